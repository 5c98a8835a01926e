"""Trains on gym-pusht from three seeds, one at a time, and measures each model by the environment's own flag."""

import argparse
import time
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from benchmarks.cells.cases import train_once
from benchmarks.harness import parse_with_seeds, print_table
from plangan_core import Planner
from plangan_core.cli.evaluate import TimedPlanner


def trained(folder: Path, seed: int) -> tuple[Path, dict[str, Any]]:
    run = folder / f"pusht {seed}"
    return run, train_once("pusht", run, seed)


def measure(planner: Planner, seeds: range) -> tuple[str, str]:
    """The share of successes, and the mean steps of every episode. Nothing of ours wraps the environment."""
    env, successes, steps = gymnasium.make("gym_pusht:gym_pusht/PushT-v0"), 0, 0
    for seed in seeds:
        (observation, info), ended = env.reset(seed=seed), False
        planner.reset()
        while not ended:
            observation, _, terminated, truncated, info = env.step(planner.act(observation, info["goal_pose"]))
            ended, steps = terminated or truncated, steps + 1
        successes += info["is_success"]
    return f"{successes / len(seeds):.1%}", f"{steps / len(seeds):.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/poses"), help="runs that are there are used again")
    args, seeds = parse_with_seeds(parser, 500)
    rows = []
    for seed in range(seeds.start, seeds.start + 3):
        began = time.monotonic()
        run, report = trained(args.runs, seed)
        training = [report["env_steps"], f"{report['seconds']:.0f}", f"{time.monotonic() - began:.0f}"]
        scores = measure(planner := TimedPlanner.load(run), seeds)
        rows.append(
            [seed, *training, *scores, *(f"{each:.2f}" for each in np.percentile(planner.milliseconds, [50, 99]))]
        )
    header = [
        "seed",
        "steps learned from",
        "training, s",
        "with start-up",
        "success",
        "steps",
        "plan, ms",
        "99th percentile",
    ]
    print_table(header, rows)


if __name__ == "__main__":
    main()
