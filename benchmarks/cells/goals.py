"""Trains on cells, and measures goals at 1 cm with 1 mm of pose noise and 20 ms of latency, beside a script."""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.cells.cases import ARMS, PARTS, draw_cell, random_cell, trained, write_cell
from benchmarks.cells.script import ScriptedPusher
from benchmarks.cells.tally import measure, summarise
from benchmarks.harness import parse_with_seeds, print_table, run_all
from plangan_core import Planner
from plangan_core.cell_evaluation import Demand
from plangan_core.sim.hardware import NoiseModel

DEMAND = Demand(0.01)
NOISE = NoiseModel(noise_m=0.001, latency_s=0.02)
OBSTACLES = [{"center": [0.4, 0.0], "size": [0.22, 0.02, 0.05]}, {"center": [0.58, -0.22], "size": [0.05, 0.05, 0.08]}]


class Job(NamedTuple):
    suite: str
    name: str  # of a part, or the seed of a random cell
    seeds: range
    folder: Path


def run(job: Job) -> list[list[object]]:
    values = (
        random_cell(int(job.name), job.folder / f"{job.name} files", draw_cell)
        if job.suite == "random"
        else {"part": PARTS[job.name]}
    )
    folder, report = trained(job.folder, job.name, values, job.seeds.start)
    changes: list[dict[str, Any]] = [{"arm": arm} for arm in ARMS] if job.suite == "parts" else [{}]
    rows = []
    for change in [{"obstacles": OBSTACLES}] if job.suite == "obstacles" else changes:
        cell = write_cell(job.folder / f"{job.name} files", job.suite, values | change)
        planner, script = (kind.load(folder, job.seeds.start, cell=cell) for kind in (Planner, ScriptedPusher))
        own = planner.task.cell
        assert own is not None
        assert own.arm is not None
        name = (
            f"{job.name}: {200 * own.part.radius:.0f} cm, {len(own.part.outline)} corners"
            if job.suite == "random"
            else job.name
        )
        scores = [score for each in (planner, script) for score in summarise(measure(each, job.seeds, DEMAND, NOISE))]
        rows.append([name, f"{report['seconds']:.0f}", own.arm.name, *scores])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=("parts", "random", "obstacles"))
    parser.add_argument("--runs", type=Path, default=Path("runs/cells"), help="runs that are there are used again")
    parser.add_argument("--cells", type=int, default=10, help="for random; their seeds count up from the first")
    args, seeds = parse_with_seeds(parser, 200)
    names = map(str, range(seeds.start, seeds.start + args.cells)) if args.suite == "random" else PARTS
    results = run_all(run, [Job(args.suite, name, seeds, args.runs) for name in names])
    header = ["part", "training, s", "arm", "success", "steps", "failures", "the script's", "steps", "failures"]
    print_table(header, [row for rows in results.values() for row in rows])


if __name__ == "__main__":
    main()
