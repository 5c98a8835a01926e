"""Takes each part from target to target on the Panda, in the shipped worlds with walls, which it has never seen."""

import argparse
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.cells.cases import PARTS, trained
from benchmarks.cells.goals import NOISE
from benchmarks.harness import parse_with_seeds, print_table, run_all
from benchmarks.pose import cases as poses
from plangan_core import Planner
from plangan_core.repetition.assembly import make_router
from plangan_core.repetition.executor import Executor
from plangan_core.repetition.memory import Memory
from plangan_core.sim.cell_simulator import CellSimulator
from plangan_core.sim.world import load_world, world_targets, world_yaws
from plangan_core.simulation import repeat
from plangan_core.tasks import cell_task

WORLDS = ("wall", "long_wall", "corner")
REPETITIONS = 6


class Job(NamedTuple):
    part: str
    seeds: range
    folder: Path
    poses: bool


def steps_of(model: Path, world_name: str, seed: int) -> list[int]:
    """Of each repetition that was finished, up to the first that did not truly end within the tolerances."""
    planner = Planner.load(model, seed)
    assert planner.task.cell is not None
    task = cell_task(planner.task.cell)
    world, turning = load_world(world_name, task.cell), task.spec.turning
    router = make_router("adaptive", task.spec, Memory())
    executor = Executor(task.spec, router, world_targets(world, task.cell), REPETITIONS, world_yaws(world, task.cell))
    simulator, within = CellSimulator(task, world, poses.NOISE if turning else NOISE, seed), {}

    def judge() -> None:
        goal, pose = executor.current, simulator.env.part_pose()
        turned = not turning or goal.yaw is None or turning.error(pose.yaw, goal.yaw) < turning.tolerance_rad
        within[len(executor.steps)] = turned and task.spec.goals.reached(pose.position, goal.target)

    repeat(planner, simulator, executor, judge)
    return [steps for index, steps in takewhile(lambda each: within[each[0]], enumerate(executor.steps))]


def run(job: Job) -> list[str]:
    """For each world: the runs that finished, and their mean steps in the first repetition and in the last three."""
    values = poses.cell_of(job.part) if job.poses else {"part": PARTS[job.part]}
    model, _ = trained(job.folder, job.part, values, job.seeds.start)
    cells = [job.part]
    for world in WORLDS:
        runs = np.array([steps for seed in job.seeds if len(steps := steps_of(model, world, seed)) == REPETITIONS])
        means = f": {runs[:, 0].mean():.0f}, {runs[:, -3:].mean():.0f}" if len(runs) else ""
        cells.append(f"{len(runs)} of {len(job.seeds)}{means}")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/cells"), help="runs that are there are used again")
    parser.add_argument("--poses", action="store_true", help="the parts and the noise of benchmarks.pose, to poses")
    args, seeds = parse_with_seeds(parser, 4)
    print_table(
        ["part", *(f"`{world}`" for world in WORLDS)],
        run_all(
            run, [Job(part, seeds, args.runs, args.poses) for part in (poses.PARTS if args.poses else PARTS)]
        ).values(),
    )


if __name__ == "__main__":
    main()
