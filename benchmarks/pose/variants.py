"""Sets the planner beside itself with the textbook model, or with PlanGAN's generators as its proposers."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.cells.cases import trained
from benchmarks.cells.tally import measure, summarise
from benchmarks.harness import parse_with_seeds, print_table, run_all
from benchmarks.pose import pusht
from benchmarks.pose.cases import NOISE, PARTS, cell_of
from benchmarks.pose.proposers import ProposingGraph
from benchmarks.pose.textbook import textbook_graph
from plangan_core.cell_evaluation import Demand
from plangan_core.cli.evaluate import TimedPlanner
from plangan_core.push_search.graph import PushGraph
from plangan_core.tasks import get_task
from plangan_core.training.checkpoint import Checkpoint
from plangan_core.training.export import export_model
from plangan_core.training.push_trainer import PushTrainer
from plangan_core.training.run import CHECKPOINT_FILE

VARIANTS: dict[str, Callable[[PushTrainer], PushGraph]] = {"textbook": textbook_graph, "generators": ProposingGraph}


class Job(NamedTuple):
    part: str
    seeds: range
    folder: Path


def scores(model: Path, seeds: range) -> str:
    planner = TimedPlanner.load(model)
    if planner.task.cell:
        success, steps, _ = summarise(measure(planner, seeds, Demand(), NOISE))
    else:
        success, steps = pusht.measure(planner, seeds)
    return f"{success}, {steps}, {np.median(planner.milliseconds):.2f}"


def run(job: Job) -> list[str]:
    if job.part == "pusht":
        folder, _ = pusht.trained(job.folder, job.seeds.start)
    else:
        folder, _ = trained(job.folder, job.part, cell_of(job.part), job.seeds.start)
    checkpoint, row = Checkpoint.read(folder / CHECKPOINT_FILE), [job.part, scores(folder, job.seeds)]
    for name, make in VARIANTS.items():
        trainer = checkpoint.trainer(get_task(checkpoint.cell or job.part))
        assert isinstance(trainer, PushTrainer)
        began = time.monotonic()
        export_model(make(trainer), {}, model := job.folder / f"{job.part}, {name}.onnx")
        seconds = f"{time.monotonic() - began:.0f}"
        row.append(scores(model, job.seeds))
    return [*row, seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/poses"), help="runs that are there are used again")
    parser.add_argument("--parts", nargs="+", default=["pusht", *PARTS], choices=["pusht", *PARTS])
    args, seeds = parse_with_seeds(parser, 50)
    rows = run_all(run, [Job(part, seeds, args.runs) for part in args.parts]).values()
    print("Success, steps, and milliseconds for a plan:\n")
    print_table(["part", "as shipped", *VARIANTS, "their training, s"], rows)


if __name__ == "__main__":
    main()
