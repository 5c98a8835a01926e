"""Measures a model in a cell, on the whole path: the simulated arm, the safety layer and the goal loop."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from plangan_core.errors import InputError
from plangan_core.evaluation import LIFT_M
from plangan_core.frames import Pose
from plangan_core.runtime.arrival import Arrival
from plangan_core.runtime.goal import Goal, Outcome
from plangan_core.runtime.planner import Planner
from plangan_core.sim.cell_simulator import CellSimulator
from plangan_core.simulation import reach

_DROPPED_M_S = 0.34  # the speed after a fall of 1 cm, less what is gained between two looks


class Demand(NamedTuple):
    """What each goal asks for. A tolerance of 0 is the model's own."""

    tolerance_m: float = 0.0
    angle_tolerance: float = 0.0
    any_yaw: bool = False


class Trial(NamedTuple):
    """One goal, judged by the simulator's true pose."""

    outcome: Outcome
    within: list[bool]  # the tolerances: at the start, and after each step
    error_m: float  # at the end, as is the next
    angle_error: float  # radians; 0 if any yaw will do
    steps: int
    seconds: float  # simulated
    lifted: bool
    dropped: bool  # from more than a centimetre

    @property
    def succeeded(self) -> bool:
        return self.outcome is Outcome.REACHED and self.within[-1]


def run_trial(
    planner: Planner,
    simulator: CellSimulator,
    seed: int,
    demand: Demand,
    on_step: Callable[[np.ndarray], object] = lambda goal: None,
) -> Trial:
    """The seed draws the part's pose, the tool's side of it, the goal and the noise. A gripper must let go."""
    simulator.reset(seed)
    task, rng, began = simulator.spec, np.random.default_rng([seed, 1]), simulator.arm.now
    goal = Goal(task.goals.sample(rng), demand.tolerance_m, angle_tolerance=demand.angle_tolerance, release=task.grasps)
    if not demand.any_yaw:
        goal = replace(goal, yaw=rng.uniform(-math.pi, math.pi) if task.turning else 0.0)
    goal, poses = goal.resolved(task), list[Pose]()
    if refusal := Arrival(planner, goal).too_fine(simulator.report().noise_m):  # an error, and not a failed trial
        raise InputError(refusal)

    def watch() -> None:
        poses.append(simulator.env.part_pose())
        on_step(goal.pose)

    watch()
    result = reach(planner, simulator, goal, watch)
    places = np.array([pose.position for pose in poses])
    errors_m, angle_errors = np.array([task.goals.error(place, goal.target) for place in places]), np.zeros(len(poses))
    if task.turning and goal.yaw is not None:
        angle_errors += task.turning.error(np.array([pose.yaw for pose in poses]), goal.yaw)
    return Trial(
        outcome=result.outcome,
        within=((errors_m < goal.tolerance_m) & (angle_errors <= goal.angle_tolerance)).tolist(),
        error_m=float(errors_m[-1]),
        angle_error=float(angle_errors[-1]),
        steps=result.steps,
        seconds=simulator.arm.now - began,
        lifted=bool(places[:, 2].max() - places[0, 2] > LIFT_M),
        dropped=bool(simulator.fastest_fall_m_s > _DROPPED_M_S),
    )


def summarise(trials: Sequence[Trial], *, poses: bool) -> dict[str, Any]:
    """It has the keys of `Scores`, and more."""
    means: dict[str, list[float]] = {
        "success_final": [trial.succeeded for trial in trials],
        "success_any": [any(trial.within) for trial in trials],
        "solved_at_start": [trial.within[0] for trial in trials],
        "lifted": [trial.lifted for trial in trials],
        "dropped": [trial.dropped for trial in trials],
        "steps_mean": [trial.steps for trial in trials],
        "seconds_mean": [trial.seconds for trial in trials],
    }
    return {name: float(np.mean(values)) for name, values in means.items()} | {
        "position_error_p50": float(np.median([trial.error_m for trial in trials])),
        "angle_error_p50": float(np.median([trial.angle_error for trial in trials])) if poses else None,
        "outcomes": dict(Counter(trial.outcome.name for trial in trials)),
    }
