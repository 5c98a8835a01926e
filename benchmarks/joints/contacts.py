"""With trajectories out: how far the arm presses on an unseen wall, and how often it stops for nothing."""

import argparse
import math
import tempfile
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import parse_with_seeds, print_table, run_all
from benchmarks.joints.cases import FILES, NOISE, joint_settings, planner_on
from plangan_core import Planner
from plangan_core.cell_evaluation import Demand, run_trial
from plangan_core.errors import InputError
from plangan_core.runtime.goal import Goal, Outcome
from plangan_core.sim.cell_simulator import CellSimulator
from plangan_core.sim.hardware import Measurement
from plangan_core.sim.world import Wall, World, covers
from plangan_core.simulation import reach
from plangan_core.tasks import cell_task
from plangan_core.vectors import unit


class Verdict(NamedTuple):
    outcome: Outcome
    touched: bool
    passed_through: bool
    inside_m: float  # of the part or the tool, in the wall
    past_m: float  # of the tool's commanded place, beyond where it was stopped


@cache
def _planner(arm: str) -> Planner:
    with tempfile.TemporaryDirectory() as folder:
        return planner_on(arm, Path(folder))


def _simulator(arm: str, world: World, seed: int, *, force_sensor: bool = False) -> CellSimulator:
    cell = _planner(arm).task.cell
    assert cell is not None
    return CellSimulator(cell_task(cell), world, replace(NOISE, force_sensor=force_sensor), seed, joint_settings(arm))


def at_a_wall(arm: str, seed: int) -> Verdict:
    """The wall is 1 to 3 cm thick and 1 to 8 cm high, and the part weighs 0.05 to 2 kg, or 0.4 on the SO-101."""
    planner, rng = _planner(arm), np.random.default_rng(seed)
    while True:
        start, target = (planner.task.goals.sample(rng) for _ in range(2))
        way = (target - start)[:2]
        size = [
            *np.roll([rng.uniform(0.01, 0.03), rng.uniform(0.12, 0.4)], np.abs(way).argmax()),
            rng.uniform(0.01, 0.08),
        ]
        wall = Wall.model_validate({"center": start[:2] + unit(way) * rng.uniform(0.09, 0.13), "size": size})
        mass = 0.05 * (8 if arm == "so101" else 40) ** rng.random()
        world = World(start=(*start[:2].tolist(), rng.uniform(-3, 3)), walls=(wall,), cube_mass=mass)
        try:
            if np.linalg.norm(way) > 0.15:
                simulator = _simulator(arm, world, seed, force_sensor=seed % 4 == 0)
                break
        except InputError:  # the part would start in the wall
            continue
    servo, depths, pasts, through = simulator.env, list[float](), list[float](), list[bool]()
    wall_geom = servo.model.geom("wall0").id

    def audit(measurement: Measurement) -> Measurement:
        contacts, tool = servo.data.contact, servo.tool_pose().position
        if (at_wall := (contacts.geom == wall_geom).any(1)).any():
            depths.append(max(0.0, -contacts.dist[at_wall].min()))
            pasts.append(math.dist(servo.setpoint, tool) + depths[-1])
        through.extend(
            covers(wall, at[:2]) and at[2] < wall.size[2] - 0.005 for at in (tool, servo.part_pose().position)
        )
        return measurement

    simulator.arm.spoil = audit
    result = reach(planner, simulator, Goal(target, max_steps=60, yaw=0.0))
    return Verdict(result.outcome, bool(depths), any(through), max(depths, default=0.0), max(pasts, default=0.0))


def run(job: tuple[str, int]) -> tuple[Verdict, str]:
    arm, seed = job
    trial = run_trial(_planner(arm), _simulator(arm, World(), seed), seed, Demand())
    clear = (
        "reached" if trial.succeeded else "false REACHED" if trial.outcome is Outcome.REACHED else trial.outcome.name
    )
    return at_a_wall(arm, seed), clear


def main() -> None:
    _, seeds = parse_with_seeds(argparse.ArgumentParser(description=__doc__), 100)
    results, rows = run_all(run, [(arm, seed) for arm in FILES for seed in seeds]), []
    for arm in FILES:
        verdicts, clear = zip(*(results[arm, seed] for seed in seeds), strict=True)
        past_mm = [1e3 * each.past_m for each in verdicts if each.touched]
        blocked, through = (
            sum(each.outcome is Outcome.BLOCKED for each in verdicts),
            sum(each.passed_through for each in verdicts),
        )
        figures = 1e3 * max(each.inside_m for each in verdicts), np.median(past_mm), max(past_mm)
        outcomes = ", ".join(f"{count} {name}" for name, count in Counter(clear).most_common())
        rows.append([arm, len(past_mm), blocked, through, *(f"{each:.1f}" for each in figures), outcomes])
    print_table(
        ["arm", "contacts", "`BLOCKED`", "passed through", "most inside, mm", "past, median", "most", "a clear table"],
        rows,
    )


if __name__ == "__main__":
    main()
