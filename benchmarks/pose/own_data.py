"""The cell says that the mass is centred, and it is not. A model learns from a recording of `explore`'s goals alone."""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.cells.cases import train_once, trained, write_cell
from benchmarks.cells.tally import measure, summarise
from benchmarks.harness import parse_with_seeds, print_table, run_all
from benchmarks.pose.cases import NOISE, cell_of
from plangan_core import Planner
from plangan_core.cell_evaluation import Demand
from plangan_core.data.recording import recording
from plangan_core.runtime.goal import MAX_EXPLORATION, Goal, Outcome
from plangan_core.sim.cell_simulator import CellSimulator
from plangan_core.sim.world import World
from plangan_core.simulation import reach
from plangan_core.tasks import cell_task

STEPS, STEPS_PER_GOAL = 2000, 100


class Job(NamedTuple):
    part: str
    seeds: range
    folder: Path


def explore(planner: Planner, bag: Path, seed: int) -> None:
    """As the node does, on simulated hardware and behind the safety layer, but with no ROS."""
    assert planner.task.cell is not None
    simulator, rng = CellSimulator(cell_task(planner.task.cell), World(), NOISE, seed), np.random.default_rng(seed)
    left = STEPS
    with recording(planner.task, bag) as recorder:
        while left > 0:
            recorder.add(simulator.observation, np.empty(0))
            target, steps = planner.task.goals.sample(rng), min(left, STEPS_PER_GOAL)
            goal = Goal(target, max_steps=steps, exploration=MAX_EXPLORATION, yaw=0.0)
            result = reach(
                planner, simulator, goal, lambda: recorder.add(simulator.observation, simulator.applied_action)
            )
            assert result.outcome in (Outcome.REACHED, Outcome.OUT_OF_STEPS), result.message
            left -= result.steps


def run(job: Job) -> list[object]:
    seed, files, true_part = job.seeds.start, job.folder / f"{job.part} files", f"off-centre {job.part}"
    as_told, _ = trained(job.folder, job.part, cell_of(job.part), seed)
    on_truth, _ = trained(job.folder, true_part, cell_of(true_part), seed)
    truth, bag, from_bag = write_cell(files, "truth", cell_of(true_part)), files / "bag", files / "from the bag"
    if not bag.exists():
        explore(Planner.load(as_told, seed, cell=truth), bag, seed)
    train_once(files / "cell.yaml", from_bag, seed, "--data", bag)
    tallies = (
        measure(Planner.load(model, cell=truth), job.seeds, Demand(), NOISE) for model in (as_told, from_bag, on_truth)
    )
    return [true_part, *(", ".join(map(str, summarise(tally)[:2])) for tally in tallies)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/poses"), help="runs that are there are used again")
    args, seeds = parse_with_seeds(parser, 100)
    rows = run_all(run, [Job(part, seeds, args.runs) for part in ("T", "L", "box")]).values()
    print_table(["part", "trained on the cell", "on the recording", "on the truth"], rows)


if __name__ == "__main__":
    main()
