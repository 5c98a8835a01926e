"""Measures a model in a cell, on the whole path: the simulated arm, the safety layer and the goal loop."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from plangan_core.evaluation import LIFT_M
from plangan_core.runtime.drive import Drive
from plangan_core.runtime.goal import Goal, Outcome
from plangan_core.runtime.planner import Planner
from plangan_core.sim.cell_simulator import CellSimulator
from plangan_core.simulation import reach


class Trial(NamedTuple):
    """One goal, judged by the simulator's true pose."""

    outcome: Outcome
    errors_m: list[float]  # at the start, and after each step
    steps: int
    seconds: float  # simulated
    lifted: bool

    def succeeded(self, tolerance_m: float) -> bool:
        return self.outcome is Outcome.REACHED and self.errors_m[-1] < tolerance_m


def run_trial(
    planner: Planner,
    simulator: CellSimulator,
    seed: int,
    tolerance_m: float,
    on_step: Callable[[np.ndarray], object] = lambda target: None,
) -> Trial:
    """The seed draws the part's pose, the tool's side of it, the target and the noise."""
    simulator.reset(seed)
    goals, places, began = simulator.spec.goals, [], simulator.arm.now
    goal = Goal(goals.sample(np.random.default_rng([seed, 1])), tolerance_m)
    Drive(planner, goal, simulator.report().noise_m)  # so that a tolerance that is too fine is an error, not a failure

    def watch() -> None:
        places.append(simulator.env.part_pose().position)
        on_step(goal.target)

    watch()
    result = reach(planner, simulator, goal, watch)
    errors_m, rise_m = [goals.error(place, goal.target) for place in places], np.max(places, 0)[2] - places[0][2]
    return Trial(result.outcome, errors_m, result.steps, simulator.arm.now - began, bool(rise_m > LIFT_M))


def summarise(trials: Sequence[Trial], tolerance_m: float) -> dict[str, Any]:
    """It has the keys of `Scores`, and more."""
    means: dict[str, list[float]] = {
        "success_final": [trial.succeeded(tolerance_m) for trial in trials],
        "success_any": [min(trial.errors_m) < tolerance_m for trial in trials],
        "solved_at_start": [trial.errors_m[0] < tolerance_m for trial in trials],
        "lifted": [trial.lifted for trial in trials],
        "steps_mean": [trial.steps for trial in trials],
        "seconds_mean": [trial.seconds for trial in trials],
    }
    return {name: float(np.mean(values)) for name, values in means.items()} | {
        "position_error_p50": float(np.median([trial.errors_m[-1] for trial in trials])),
        "outcomes": dict(Counter(trial.outcome.name for trial in trials)),
    }
