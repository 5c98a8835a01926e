"""Walkthroughs of the cube going round a wall, learned from frames alone."""

import argparse
import os
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from matplotlib.figure import Figure

from benchmarks.causal_infogan.overhead import Overhead
from benchmarks.executor import crosses
from benchmarks.harness import parse_with_seeds, print_table, run_all
from plangan_core.causal_infogan.model import CausalInfoGan, Settings
from plangan_core.causal_infogan.planning import interpolate, state_graph, state_numbers
from plangan_core.sim.world import load_world
from plangan_core.tasks.fetch import layout

WORLD, QUERIES = load_world("wall", layout.CELL), 100
JUMP_M = 2 * layout.CUBE_SIZE
_FOR_IMAGES = partial(Settings, batch=128, most_steps_apart=3)
METHODS = {
    "binary": _FOR_IMAGES,
    "continuous": partial(_FOR_IMAGES, continuous=True, state_width=3),
    "cross-fade": None,
}

Walkthrough = Callable[[np.ndarray, np.ndarray], np.ndarray | None]  # two frames -> the frames between


class Run(NamedTuple):
    verdicts: list[str]
    example: np.ndarray  # the first query's frames
    seconds: float


@cache
def _overhead() -> Overhead:
    return Overhead(WORLD)


def learn(method: str, walks: np.ndarray, seed: int) -> Walkthrough:
    if (settings := METHODS[method]) is None:
        return lambda start, goal: np.linspace(start, goal, 11)
    model = CausalInfoGan(list(walks), settings(seed=seed)).fit()
    if model.settings.continuous:
        return partial(interpolate, model)
    graph = state_graph(model)
    return lambda *ends: graph.walkthrough(*state_numbers(model.encode(torch.tensor(np.array(ends)))).tolist())


def judge(frames: np.ndarray) -> str:
    places = [place for frame in frames if (place := _overhead().find_cube(frame)) is not None]
    if len(places) < len(frames):
        return "no clear cube"
    if np.linalg.norm(np.diff(places, axis=0), axis=1).max() > JUMP_M:
        return "jumps"
    return "crosses the wall" if crosses(places, WORLD) else "sound"


def run(job: tuple[str, int]) -> Run:
    method, seed = job
    overhead, rng = _overhead(), np.random.default_rng(seed)
    began = time.monotonic()
    walkthrough = learn(method, overhead.frames[overhead.walks(rng)], seed)
    seconds = time.monotonic() - began
    pairs = rng.choice(np.flatnonzero(overhead.free), (40 * QUERIES, 2))
    queries = [overhead.frames[pair] for pair in pairs if crosses(list(overhead.places[pair]), WORLD)][:QUERIES]
    plans = [
        None if (between := walkthrough(*ends)) is None else np.vstack([ends[:1], between, ends[1:]])
        for ends in queries
    ]
    verdicts = ["no plan" if plan is None else judge(plan) for plan in plans]
    return Run(verdicts, queries[0] if plans[0] is None else plans[0], seconds)


def draw(rows: list[tuple[str, Run]], path: Path) -> None:
    columns = max(len(each.example) for _, each in rows)
    figure = Figure(figsize=(0.72 * columns, 0.95 * len(rows)), layout="constrained")
    for panel, (label, each) in zip(figure.subfigures(len(rows), squeeze=False)[:, 0], rows, strict=True):
        panel.suptitle(f"{label}: {each.verdicts[0]}", x=0.005, ha="left", fontsize=9)
        for column, axes in enumerate(panel.subplots(1, columns)):
            axes.set(xticks=[], yticks=[], visible=column < len(each.example))
            if column < len(each.example):
                axes.imshow(each.example[column], cmap="gray", vmin=0.2, vmax=1.1)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, default=Path("walkthrough.png"))
    args, seeds = parse_with_seeds(parser, 3)

    os.environ.setdefault("MUJOCO_GL", "egl")  # for the workers
    kinds = ["sound", "jumps", "crosses the wall", "no clear cube", "no plan"]
    runs = run_all(run, [(method, seed) for method in METHODS for seed in seeds])
    rows = []
    for method in METHODS:
        verdicts = np.array([runs[method, seed].verdicts for seed in seeds])
        by_seed = ", ".join(f"{share:.0%}" for share in (verdicts == "sound").mean(1))
        seconds = max(runs[method, seed].seconds for seed in seeds)
        rows.append([method, *(f"{(verdicts == kind).mean():.0%}" for kind in kinds), by_seed, f"{seconds:.0f}"])
    print_table(["states", *kinds, "sound, by seed", "seconds"], rows)
    draw(
        [
            (f"{method}, seed {seed}", runs[method, seed])
            for method, seed in runs
            if method == "binary" or seed == seeds[0]
        ],
        args.plot,
    )


if __name__ == "__main__":
    main()
