"""Trains on cells with a gripper, and measures released goals at 5 mm and 5 degrees, beside a script."""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.cells.cases import random_cell, trained, write_cell
from benchmarks.cells.goals import NOISE, OBSTACLES
from benchmarks.cells.tally import Tally, measure, summarise
from benchmarks.harness import parse_with_seeds, print_table, run_all
from benchmarks.picking.cases import ARMS, PARTS, cell_of, draw_cell
from benchmarks.picking.script import ScriptedPicker
from plangan_core import Planner
from plangan_core.cell_evaluation import Demand


class Job(NamedTuple):
    suite: str
    name: str  # of a part, or the seed of a random cell
    seeds: range
    script_goals: int
    folder: Path


def scores(tally: Tally) -> list[object]:
    success, steps, failures = summarise(tally)
    errors = np.median([(1e3 * each.error_m, np.degrees(each.angle_error)) for each in tally.trials], 0)
    return [success, steps, "{:.1f} mm, {:.1f}°".format(*errors), sum(each.dropped for each in tally.trials), failures]


def run(job: Job) -> list[list[object]]:
    files = job.folder / f"{job.name} files"
    values = random_cell(int(job.name), files, draw_cell) if job.suite == "random" else cell_of(PARTS[job.name])
    folder, report = trained(job.folder, job.name, values, job.seeds.start)
    changes: dict[str, list[dict[str, Any]]] = {
        "parts": [{"arm": arm} for arm in ARMS],
        "obstacles": [{"obstacles": OBSTACLES}],
        "random": [{}],
    }
    rows = []
    for change in changes[job.suite]:
        cell = write_cell(files, job.suite, values | change)
        planner, script = (kind.load(folder, job.seeds.start, cell=cell) for kind in (Planner, ScriptedPicker))
        own = planner.task.cell
        assert own is not None
        assert own.arm is not None
        size = " x ".join(f"{100 * side:.0f}" for side in (*np.ptp(own.part.corners, axis=0), own.part.height))
        name = f"{job.name}: {size} cm, {len(own.part.outline)} corners" if job.suite == "random" else job.name
        ours = scores(measure(planner, job.seeds, Demand(), NOISE))
        theirs = scores(measure(script, job.seeds[: job.script_goals], Demand(), NOISE))
        rows.append([name, f"{report['seconds']:.0f}", own.arm.name, *ours, *theirs])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=("parts", "random", "obstacles"))
    parser.add_argument("--runs", type=Path, default=Path("runs/picking"), help="runs that are there are used again")
    parser.add_argument("--cells", type=int, default=10, help="for random; their seeds count up from the first")
    parser.add_argument("--script-goals", type=int, default=40, help="the first so many go to the script too")
    args, seeds = parse_with_seeds(parser, 200)
    names = map(str, range(seeds.start, seeds.start + args.cells)) if args.suite == "random" else PARTS
    results = run_all(run, [Job(args.suite, name, seeds, args.script_goals, args.runs) for name in names])
    measures = ["steps", "error", "dropped", "failures"]
    header = ["part", "training, s", "arm", "success", *measures, "the script's", *measures]
    print_table(header, [row for rows in results.values() for row in rows])


if __name__ == "__main__":
    main()
