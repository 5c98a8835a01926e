"""Takes each part from target to target on the Panda, in the shipped worlds with walls, which it has never seen."""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.cells.cases import PARTS, trained
from benchmarks.cells.goals import NOISE
from benchmarks.harness import parse_with_seeds, print_table, run_all
from plangan_core import Planner
from plangan_core.repetition.assembly import make_router
from plangan_core.repetition.executor import Executor
from plangan_core.repetition.memory import Memory
from plangan_core.sim.cell_simulator import CellSimulator
from plangan_core.sim.world import load_world, world_targets
from plangan_core.simulation import repeat
from plangan_core.tasks.cell.task import CellTask

WORLDS = ("wall", "long_wall", "corner")
REPETITIONS = 6


class Job(NamedTuple):
    part: str
    seeds: range
    folder: Path


def steps_of(model: Path, world_name: str, seed: int) -> list[int]:
    """Of each repetition that was finished."""
    planner = Planner.load(model, seed)
    assert planner.task.cell is not None
    task = CellTask(planner.task.cell)
    world = load_world(world_name, task.cell)
    router = make_router("adaptive", task.spec, Memory())
    executor = Executor(task.spec, router, world_targets(world, task.cell), REPETITIONS)
    repeat(planner, CellSimulator(task, world, NOISE, seed), executor)
    return executor.steps


def run(job: Job) -> list[str]:
    """For each world: the runs that finished, and their mean steps in the first repetition and in the last three."""
    model, _ = trained(job.folder, job.part, {"part": PARTS[job.part]}, job.seeds.start)
    cells = [job.part]
    for world in WORLDS:
        runs = np.array([steps for seed in job.seeds if len(steps := steps_of(model, world, seed)) == REPETITIONS])
        means = f": {runs[:, 0].mean():.0f}, {runs[:, -3:].mean():.0f}" if len(runs) else ""
        cells.append(f"{len(runs)} of {len(job.seeds)}{means}")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/cells"), help="runs that are there are used again")
    args, seeds = parse_with_seeds(parser, 4)
    print_table(
        ["part", *(f"`{world}`" for world in WORLDS)],
        run_all(run, [Job(part, seeds, args.runs) for part in PARTS]).values(),
    )


if __name__ == "__main__":
    main()
