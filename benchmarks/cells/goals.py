"""Trains on cells, and measures goals at 1 cm with 1 mm of pose noise and 20 ms of latency, beside a script."""

import argparse
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.cells.cases import ARMS, PARTS, random_cell, trained, write_cell
from benchmarks.cells.script import ScriptedPusher
from benchmarks.harness import parse_with_seeds, print_table, run_all
from plangan_core import Planner
from plangan_core.cell_evaluation import Trial, run_trial
from plangan_core.runtime.goal import Outcome
from plangan_core.sim.cell_simulator import CellSimulator
from plangan_core.sim.hardware import NoiseModel
from plangan_core.sim.world import World
from plangan_core.tasks.cell.task import CellTask

TOLERANCE_M = 0.01
NOISE = NoiseModel(noise_m=0.001, latency_s=0.02)
OBSTACLES = [{"center": [0.4, 0.0], "size": [0.22, 0.02, 0.05]}, {"center": [0.58, -0.22], "size": [0.05, 0.05, 0.08]}]


class Job(NamedTuple):
    suite: str
    name: str  # of a part, or the seed of a random cell
    seeds: range
    folder: Path


class Tally(NamedTuple):
    trials: list[Trial]
    fell: int  # goals in which the part left the table
    touched: int  # and in which it or the tool touched a known obstacle


def measure(planner: Planner, seeds: range) -> Tally:
    cell = planner.task.cell
    assert cell is not None
    simulator = CellSimulator(CellTask(cell, planner.task), World(), NOISE)
    model, data = simulator.env.model, simulator.env.data
    obstacles = [model.geom(f"obstacle{index}").id for index in range(len(cell.obstacles))]
    trials, fell, touched = list[Trial](), set(), set()

    def audit(_: np.ndarray) -> None:
        if not cell.table.holds(simulator.env.part_pose().position[:2]):
            fell.add(len(trials))
        if np.isin(data.contact.geom, obstacles).any():
            touched.add(len(trials))

    for seed in seeds:
        trials.append(run_trial(planner, simulator, seed, TOLERANCE_M, audit))
    return Tally(trials, len(fell), len(touched))


def summarise(tally: Tally) -> list[object]:
    """Steps are those of the goals that succeeded."""
    steps = [trial.steps for trial in tally.trials if trial.succeeded(TOLERANCE_M)]
    failures = Counter(
        "false REACHED" if trial.outcome is Outcome.REACHED else trial.outcome.name
        for trial in tally.trials
        if not trial.succeeded(TOLERANCE_M)
    ) + Counter({"off the table": tally.fell, "touched": tally.touched})
    listed = ", ".join(f"{count} {name}" for name, count in failures.items())
    return [f"{len(steps) / len(tally.trials):.1%}", f"{np.mean(steps):.0f}" if steps else "-", listed or "none"]


def run(job: Job) -> list[list[object]]:
    values = (
        random_cell(int(job.name), job.folder / f"{job.name} files")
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
        scores = [*summarise(measure(planner, job.seeds)), *summarise(measure(script, job.seeds))]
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
