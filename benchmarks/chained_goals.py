"""Goals one after another with no reset, as a user sends them to `reach_goal`."""

import argparse
from collections import Counter

import numpy as np

from benchmarks.harness import print_table, run_all
from plangan_core import Planner
from plangan_core.runtime.goal import Goal, Outcome
from plangan_core.simulation import reach
from plangan_core.tasks import TASKS, get_shipped_task
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.push import STOCK_GOALS, FetchPush

PUSH_REGIONS = {"stock goals": STOCK_GOALS, "whole workspace": FetchPush.spec.workspace}


def run(job: tuple[str, str, int, int]) -> list[object]:
    model, region, goals, seed = job
    planner, rng = Planner.load(model, seed), np.random.default_rng(seed)
    task = get_shipped_task(planner.task.name)
    simulator = task.make_simulator("", seed)
    sample = PUSH_REGIONS[region].sample if task.spec.pushing else task.sample_goal
    results = []
    for _ in range(goals):
        results.append(reach(planner, simulator, Goal(sample(rng))))
        if results[-1].outcome is Outcome.OBJECT_LOST:  # as a person would
            simulator.reset()
    failures = Counter(result.outcome.name for result in results if result.outcome is not Outcome.REACHED)
    steps, height = [result.steps for result in results], "-"
    if task.spec.pushing:
        heights = np.concatenate([result.path[:, 2] for result in results]) - layout.CUBE_REST_HEIGHT
        height = f"{heights.min() * 1e3:.0f} to {heights.max() * 1e3:.0f} mm"
    reached = f"{goals - sum(failures.values())} of {goals}"
    return [model, region, reached, dict(failures) or "none", f"{np.mean(steps):.1f} / {max(steps)}", height]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", nargs="+", default=[name for name, task in TASKS.items() if not task.spec.turning])
    parser.add_argument("--goals", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    jobs = [
        (model, region, args.goals, args.seed)
        for model in args.model
        for region in (PUSH_REGIONS if Planner.load(model).task.pushing else ["the task's own"])
    ]
    columns = ["model", "goals from", "reached", "failures", "steps, mean / most", "cube's height above rest"]
    print_table(columns, run_all(run, jobs).values())


if __name__ == "__main__":
    main()
