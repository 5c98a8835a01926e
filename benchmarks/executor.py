"""The repetition executor on the shipped worlds and on random ones, beside its baselines."""

import argparse
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from benchmarks.harness import parse_with_seeds, print_table, run_all
from benchmarks.random_worlds import random_world
from plangan_core import Planner
from plangan_core.repetition.assembly import STRATEGIES, make_router
from plangan_core.repetition.executor import Executor
from plangan_core.repetition.memory import Memory
from plangan_core.repetition.moves import waypoint_tolerance_m
from plangan_core.repetition.router import Router
from plangan_core.runtime.goal import Approach, Goal, Outcome, Result
from plangan_core.sim.world import World, load_world, world_targets
from plangan_core.simulation import repeat
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.push import FetchPush
from plangan_core.tasks.fetch.simulator import FetchSimulator

REPETITIONS = 20

# Chosen with the walls in view, as the fastest of three tried. On the way back they are taken in reverse.
GOOD_WAYPOINTS = {
    "wall": [(1.34, 0.87)],
    "long_wall": [(1.30, 0.94), (1.38, 0.94)],
    "corner": [(1.19, 0.87)],
}


class Job(NamedTuple):
    model: str
    world: str  # a shipped one, or "random", which the seed draws
    method: str  # a strategy, "forgetful" or "waypoints"
    seed: int


@dataclass(frozen=True)
class Run:
    steps: list[int]
    fell: bool
    crossed: bool


class Forgetful(Router):
    """The default router, with its memory emptied after each repetition."""

    def __init__(self, router: Router, memory: Memory) -> None:
        self._router, self._memory = router, memory

    def next_move(self, position: np.ndarray, target: np.ndarray) -> Goal:
        return self._router.next_move(position, target)

    def observe(self, move: Goal, result: Result) -> None:
        self._router.observe(move, result)
        if self._memory.repetitions:
            self._memory.forget()


class FixedWaypoints(Router):
    """Follows given waypoints, and after a failed move comes at the cube again from above."""

    def __init__(self, waypoints: list[tuple[float, float]]) -> None:
        self._waypoints, self._passed, self._failures = waypoints, 0, 0

    def next_move(self, position: np.ndarray, target: np.ndarray) -> Goal:
        move = Goal(target)
        if self._passed < len(self._waypoints):
            move = Goal(
                np.array([*self._waypoints[self._passed], 0]), waypoint_tolerance_m(FetchPush.spec), pass_through=True
            )
        return replace(move, approach=Approach(min(self._failures, Approach.DRAG)))

    def observe(self, move: Goal, result: Result) -> None:
        self._failures = 0 if result.outcome is Outcome.REACHED else self._failures + 1
        if not self._failures and move.pass_through:
            self._passed += 1
        elif not self._failures:
            self._waypoints, self._passed = self._waypoints[::-1], 0


def run(job: Job) -> Run:
    world = random_world(job.seed) if job.world == "random" else load_world(job.world, layout.CELL)
    planner, memory = Planner.load(job.model, job.seed), Memory()
    router: Router
    if job.method == "waypoints":
        router = FixedWaypoints(GOOD_WAYPOINTS[job.world])
    elif job.method == "forgetful":
        router = Forgetful(make_router(STRATEGIES[0], planner.task, memory), memory)
    else:
        router = make_router(job.method, planner.task, memory)
    executor = Executor(planner.task, router, world_targets(world, layout.CELL), REPETITIONS)
    simulator = FetchSimulator(FetchPush(), world, job.seed)
    path: list[np.ndarray] = []  # from the simulator's own state, not from what the executor reports
    repeat(planner, simulator, executor, lambda: path.append(simulator.env.data.body("object0").xpos.copy()))
    return Run(executor.steps, fell=bool(np.min(path, 0)[2] < layout.TABLE_HEIGHT), crossed=crosses(path, world))


def crosses(path: list[np.ndarray], world: World) -> bool:
    """Whether the cube's centre was ever within a wall's footprint, at a step or between two."""
    points = np.linspace(path[:-1], path[1:], 8)[..., :2]
    return any((np.abs(points - wall.center) < np.divide(wall.size[:2], 2)).all(-1).any() for wall in world.walls)


def summarise(runs: list[Run]) -> list[object]:
    def mean_steps(part: slice) -> str:
        steps = [count for each in runs for count in each.steps[part]]
        return f"{np.mean(steps):.1f}" if steps else "-"

    finished = sum(len(each.steps) for each in runs) / (REPETITIONS * len(runs))
    incidents = sum(each.fell for each in runs), sum(each.crossed for each in runs)
    return [
        f"{finished:.1%}",
        mean_steps(slice(2)),
        mean_steps(slice(-10 + REPETITIONS, None)),
        mean_steps(slice(None)),
        *incidents,
    ]


def steps_at(runs: list[Run], repetition: int) -> str:
    """The mean and its standard error, with the number of runs that got that far if not all did."""
    steps = [each.steps[repetition - 1] for each in runs if len(each.steps) >= repetition]
    mean = f"{np.mean(steps):.1f} ± {np.std(steps) / np.sqrt(len(steps)):.1f}" if steps else "-"
    return mean if len(steps) == len(runs) else f"{mean} ({len(steps)})"


def main() -> None:
    methods = [*STRATEGIES, "forgetful", "waypoints"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="fetch_push")
    parser.add_argument("--worlds", nargs="+", default=[*GOOD_WAYPOINTS, "random", "empty", "ice", "heavy", "conveyor"])
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    parser.add_argument("--at", nargs="+", type=int, default=[], help="also give the steps of these repetitions")
    args, seeds = parse_with_seeds(parser, 10)

    rows = [(w, m) for w in args.worlds for m in args.methods if m in STRATEGIES or w in GOOD_WAYPOINTS]
    runs = run_all(run, [Job(args.model, *row, seed) for row in rows for seed in seeds])
    by_row = {row: [runs[Job(args.model, *row, seed)] for seed in seeds] for row in rows}
    header = ["finished", "steps, first 2", "last 10", "all", "runs with a fall", "with a wall crossed"]
    print_table(
        ["world", "method", *header, *(f"repetition {number}" for number in args.at)],
        [[*row, *summarise(each), *(steps_at(each, number) for number in args.at)] for row, each in by_row.items()],
    )
    for job, each in runs.items():
        if job.method == STRATEGIES[0] and (len(each.steps) < REPETITIONS or each.fell or each.crossed):
            print(f"{job.world}, seed {job.seed}: {each}")


if __name__ == "__main__":
    main()
