"""Trains on cells whose goals are poses, and measures those goals on the whole path, by the simulator's true pose."""

import argparse
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import shapely
from scipy.spatial.distance import pdist

from benchmarks.cells import cases as point_cases
from benchmarks.cells import goals as point_goals
from benchmarks.cells.tally import measure, summarise
from benchmarks.harness import parse_with_seeds, print_table, run_all
from benchmarks.pose.cases import NOISE, PARTS, TOLERANCE, cell_of, draw_cell, planner_in
from plangan_core.cell_evaluation import Demand
from plangan_core.sim.hardware import NoiseModel

Rows = list[list[object]]
_SCORES = ["success", "steps", "failures"]
_FINE = Demand(0.002, math.radians(2))


class Job(NamedTuple):
    suite: str
    name: str  # of a part, or the seed of a random cell
    seeds: range
    folder: Path


def on_each_arm(job: Job) -> Rows:
    rows: Rows = []
    for arm in point_cases.ARMS:
        planner, seconds = planner_in(job.folder, job.name, cell_of(job.name), job.seeds.start, arm=arm)
        rows.append([job.name, f"{seconds:.0f}", arm, *summarise(measure(planner, job.seeds, Demand(), NOISE))])
    return rows


def under_each_condition(job: Job) -> Rows:
    """On the Panda: as usual, with no latency, with no noise either and finer tolerances, and among obstacles."""
    planner, _ = planner_in(job.folder, job.name, cell_of(job.name), job.seeds.start)
    among, _ = planner_in(job.folder, job.name, cell_of(job.name), job.seeds.start, obstacles=point_goals.OBSTACLES)
    conditions = {
        "as above": (planner, Demand(), NOISE),
        "no latency": (planner, Demand(), replace(NOISE, latency_s=0.0)),
        "2 mm and 2°": (planner, _FINE, NoiseModel()),
        "obstacles": (among, Demand(), NOISE),
    }
    return [
        [job.name, name, *summarise(measure(model, job.seeds, demand, noise))]
        for name, (model, demand, noise) in conditions.items()
    ]


def in_a_random_cell(job: Job) -> Rows:
    values = point_cases.random_cell(int(job.name), job.folder / f"{job.name} files", draw_cell)
    planner, seconds = planner_in(job.folder, job.name, values, job.seeds.start)
    assert planner.task.cell is not None
    part = planner.task.cell.part
    shape = "convex" if (outline := shapely.Polygon(part.outline)).area > 0.99 * outline.convex_hull.area else "concave"
    name = f"{job.name}: {100 * pdist(part.corners).max():.0f} cm, {shape}, {len(part.outline)} corners"
    return [[name, f"{seconds:.0f}", values["arm"], *summarise(measure(planner, job.seeds, Demand(), NOISE))]]


def to_points(job: Job) -> Rows:
    """Beside PlanGAN, on its own parts and goals."""
    row: list[object] = [job.name]
    changes: dict[str, dict[str, Any]] = {"": {}, " to poses": {"tolerance": TOLERANCE}}
    for suffix, change in changes.items():
        values = {"part": point_cases.PARTS[job.name]} | change
        planner, seconds = planner_in(job.folder, job.name + suffix, values, job.seeds.start)
        tally = measure(planner, job.seeds, point_goals.DEMAND._replace(any_yaw=True), point_goals.NOISE)
        moving_s = sum(trial.seconds for trial in tally.trials) / len(tally.trials)
        row += [f"{seconds:.0f}", *summarise(tally)[:2], f"{moving_s:.1f}"]
    return [row]


SUITES: dict[str, tuple[Callable[[Job], Rows], list[str]]] = {
    "parts": (on_each_arm, ["part", "training, s", "arm", *_SCORES]),
    "conditions": (under_each_condition, ["part", "condition", *_SCORES]),
    "random": (in_a_random_cell, ["part", "training, s", "arm", *_SCORES]),
    "points": (
        to_points,
        ["part", *(each for who in ("PlanGAN", "the search") for each in (f"{who}: training, s", *_SCORES[:2], "s"))],
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--runs", type=Path, default=Path("runs/poses"), help="runs that are there are used again")
    parser.add_argument("--cells", type=int, default=20, help="for random; their seeds count up from the first")
    args, seeds = parse_with_seeds(parser, 200)
    random_cells = map(str, range(seeds.start, seeds.start + args.cells))
    names = {"random": random_cells, "points": point_cases.PARTS}.get(args.suite, PARTS)
    work, header = SUITES[args.suite]
    results = run_all(work, [Job(args.suite, name, seeds, args.runs) for name in names])
    print_table(header, [row for rows in results.values() for row in rows])


if __name__ == "__main__":
    main()
