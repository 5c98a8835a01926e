"""Sends a cell's goals on its simulated arm, and counts what became of them."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from plangan_core import Planner
from plangan_core.cell_evaluation import Demand, Trial, run_trial
from plangan_core.joints.stream import JointSettings
from plangan_core.runtime.goal import Outcome
from plangan_core.sim.cell_simulator import CellSimulator
from plangan_core.sim.hardware import NoiseModel
from plangan_core.sim.world import World
from plangan_core.tasks import cell_task


class Tally(NamedTuple):
    trials: list[Trial]
    fell: int  # goals in which the part left the table
    touched: int  # and in which it or the tool touched a known obstacle


def measure(
    planner: Planner, seeds: range, demand: Demand, noise: NoiseModel, joints: JointSettings | None = None
) -> Tally:
    cell = planner.task.cell
    assert cell is not None
    simulator = CellSimulator(cell_task(cell, planner.task), World(), noise, joints=joints)
    model, data = simulator.env.model, simulator.env.data
    obstacles = [model.geom(f"obstacle{index}").id for index in range(len(cell.obstacles))]
    trials, fell, touched = list[Trial](), set(), set()

    def audit(_: np.ndarray) -> None:
        if not cell.table.holds(simulator.env.part_pose().position[:2]):
            fell.add(len(trials))
        if np.isin(data.contact.geom, obstacles).any():
            touched.add(len(trials))

    for seed in seeds:
        trials.append(run_trial(planner, simulator, seed, demand, audit))
    return Tally(trials, len(fell), len(touched))


def summarise(tally: Tally) -> list[object]:
    """Steps are those of the goals that succeeded."""
    steps = [trial.steps for trial in tally.trials if trial.succeeded]
    failures = Counter(
        "false REACHED" if trial.outcome is Outcome.REACHED else trial.outcome.name
        for trial in tally.trials
        if not trial.succeeded
    ) + Counter({"off the table": tally.fell, "touched": tally.touched})
    listed = ", ".join(f"{count} {name}" for name, count in failures.items())
    return [f"{len(steps) / len(tally.trials):.1%}", f"{np.mean(steps):.0f}" if steps else "-", listed or "none"]
