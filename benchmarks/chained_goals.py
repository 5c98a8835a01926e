"""Goals one after another with no reset, as a user sends them to `reach_goal`."""

import argparse
from collections import Counter

import numpy as np

from benchmarks.harness import print_table, run_all
from plangan_core import Planner
from plangan_core.runtime.goal import Goal, Outcome
from plangan_core.simulation import reach
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.push import STOCK_GOALS, FetchPush
from plangan_core.tasks.fetch.simulator import FetchSimulator

REGIONS = {"stock goals": STOCK_GOALS, "whole workspace": FetchPush.spec.workspace}


def run(job: tuple[str, str, int, int]) -> list[object]:
    model, region, goals, seed = job
    planner, simulator, rng = (
        Planner.load(model, seed),
        FetchSimulator(FetchPush(), seed=seed),
        np.random.default_rng(seed),
    )
    results = [reach(planner, simulator, Goal(REGIONS[region].sample(rng))) for _ in range(goals)]
    failures = Counter(result.outcome.name for result in results if result.outcome is not Outcome.REACHED)
    steps = [result.steps for result in results]
    heights = np.concatenate([result.path[:, 2] for result in results]) - layout.CUBE_REST_HEIGHT
    return [
        region,
        f"{goals - sum(failures.values())} of {goals}",
        dict(failures) or "none",
        f"{np.mean(steps):.1f} / {max(steps)}",
        f"{heights.min() * 1e3:.0f} to {heights.max() * 1e3:.0f} mm",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="fetch_push")
    parser.add_argument("--goals", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rows = run_all(run, [(args.model, region, args.goals, args.seed) for region in REGIONS])
    print_table(["goals from", "reached", "failures", "steps, mean / most", "cube's height above rest"], rows.values())


if __name__ == "__main__":
    main()
