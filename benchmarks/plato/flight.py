"""The paper's experiment: crashes while a quadrotor learns to fly, and how long it then flies alone."""

import argparse
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from matplotlib.figure import Figure

from benchmarks.curves import draw_mean
from benchmarks.harness import parse_with_seeds, print_table, run_all
from benchmarks.plato.quadrotor import STEP_S, Fleet, Pilot, camera, laser
from benchmarks.plato.terrain import WORLDS, Terrain
from plangan_core.networks import mlp
from plangan_core.plato.learner import SupervisedLearner
from plangan_core.plato.loop import Iterations, teach
from plangan_core.plato.methods import METHODS, Method

VARIANTS = {**METHODS, "dagger, halving": Method(teacher_decay=0.5)}
SENSORS = {"laser": laser, "camera": camera}
SCHEDULE = Iterations(iterations=15, steps=100, updates=300)
FLEET = 2  # so an iteration is 20 s of flight
KL_WEIGHT = 3.0
TEST_FLIGHTS, TEST_STEPS = 40, 300


class Job(NamedTuple):
    world: str
    sensor: str
    method: str
    seed: int


class Run(NamedTuple):
    crashes: list[int]  # in each iteration of training
    flight_s: list[float]  # after each: the mean time to the first crash, which is at most a test's length


@cache
def _terrains(world: str, seed: int) -> list[Terrain]:
    """For training, and unseen ones for testing."""
    rng = np.random.default_rng(seed)
    return [Terrain([WORLDS[world](rng) for _ in range(2)]) for _ in range(2)]


def run(job: Job) -> Run:
    torch.manual_seed(job.seed)
    rng, sensor = np.random.default_rng(job.seed), SENSORS[job.sensor]
    known, unseen = _terrains(job.world, job.seed)
    fleet = Fleet(known, sensor, FLEET, rng)
    inputs = fleet.sense()[1].shape[1]
    net = mlp(inputs, 40, 40, 1)
    learner, result = SupervisedLearner(net, batch=128), Run([], [])
    for crashes in teach(fleet, Pilot(known), learner, VARIANTS[job.method], KL_WEIGHT, SCHEDULE, rng):
        result.crashes.append(crashes)
        result.flight_s.append(
            _fly_alone(learner, Fleet(unseen, sensor, TEST_FLIGHTS, np.random.default_rng(job.seed)))
        )
    return result


def _fly_alone(learner: SupervisedLearner, fleet: Fleet) -> float:
    flying, steps = np.ones(TEST_FLIGHTS, bool), 0
    for _ in range(TEST_STEPS):
        fleet.step(learner.predict(fleet.sense()[1]))
        flying &= ~fleet.crashed
        steps += int(flying.sum())
    return STEP_S * steps / TEST_FLIGHTS


def plot(curves: dict[tuple[str, str, str], np.ndarray], path: Path) -> None:
    """Each value is (seeds, the fields of `Run`, iterations)."""
    figure = Figure(figsize=(9, 6), layout="constrained")
    grid, iterations = figure.subplots(2, len(WORLDS), sharex=True, sharey="row"), range(1, SCHEDULE.iterations + 1)
    for (world, sensor, method), runs in curves.items():
        label, style = (method, "-") if sensor == "laser" else (f"{method}, {sensor}", "--")
        colour = f"C{list(VARIANTS).index(method)}"
        for axes, values in zip(grid[:, list(WORLDS).index(world)], runs.swapaxes(0, 1), strict=True):
            width = 2.5 if method == "plato" else 1.3
            draw_mean(axes, iterations, values, colour, linestyle=style, label=label, linewidth=width)
    for column, world in enumerate(WORLDS):
        grid[0, column].set_title(world)
        grid[1, column].set_xlabel("iteration")
    grid[0, 0].set_ylabel("crashes in training")
    grid[1, 0].set_ylabel(f"time to failure, of at most {STEP_S * TEST_STEPS:g} s")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, default=Path("plato_flight.png"))
    args, seeds = parse_with_seeds(parser, 5)

    rows = [*((world, "laser", method) for world in WORLDS for method in VARIANTS), ("canyon", "camera", "plato")]
    runs = run_all(run, [Job(*row, seed) for row in rows for seed in seeds])
    curves = {row: np.array([runs[Job(*row, seed)] for seed in seeds]) for row in rows}
    print_table(
        ["world", "sensor", "method", "crashes an iteration", "in all", "final time to failure, s", "worst seed"],
        [
            [
                *row,
                f"{crashes.mean():.2f}",
                f"{crashes.sum():g}",
                f"{time[:, -1].mean():.1f}",
                f"{time[:, -1].min():.1f}",
            ]
            for row, (crashes, time) in ((row, each.swapaxes(0, 1)) for row, each in curves.items())
        ],
    )
    plot(curves, args.plot)


if __name__ == "__main__":
    main()
