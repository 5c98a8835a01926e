"""What the executor's retries cost while a wall stands, and how soon they find that it has gone."""

import argparse
import copy
import math
from typing import NamedTuple

import numpy as np

from benchmarks.harness import parse_with_seeds, print_table, run_all
from benchmarks.random_worlds import random_world
from plangan_core import Planner
from plangan_core.repetition.assembly import STRATEGIES, make_router
from plangan_core.repetition.executor import Executor, Repetition
from plangan_core.repetition.memory import Memory
from plangan_core.repetition.retry_schedule import WAIT_REPETITIONS, RetrySchedule
from plangan_core.sim.world import World, load_world, world_targets
from plangan_core.simulation import repeat
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.push import FetchPush
from plangan_core.tasks.fetch.simulator import FetchSimulator

LEARNING = 1  # repetition
HEALING = 15  # repetitions with the walls gone, of which the last is the first to be judged
JUDGED = 4
CLOSE = 1.15


class Job(NamedTuple):
    world: str  # a shipped one, or "random", which the seed draws
    seed: int
    standing: int  # repetitions after the learning, before the walls are removed


class Run(NamedTuple):
    retrying: int  # steps while the walls stand
    not_retrying: int
    after: list[Repetition]  # the walls' removal
    direct: list[Repetition]  # of a new memory, with no walls


def shuttle(world: World, memory: Memory, repetitions: int, seed: int) -> list[Repetition]:
    """The repetitions that were finished."""
    planner = Planner.load("fetch_push", seed)
    router = make_router(STRATEGIES[0], planner.task, memory)
    executor = Executor(planner.task, router, world_targets(world, layout.CELL), repetitions)
    return [each for each in repeat(planner, FetchSimulator(FetchPush(), world, seed), executor)[0] if each.finished]


def steps(repetitions: list[Repetition]) -> int:
    return sum(each.steps for each in repetitions)


def length_m(repetition: Repetition) -> float:
    """Of the route that was chosen: from the start through the moves' ends."""
    points = [repetition.moves[0][1].path[0, :2], *(move.target[:2] for move, _ in repetition.moves)]
    return sum(map(math.dist, points, points[1:]))


def is_close(repetition: Repetition) -> bool:
    return length_m(repetition) <= CLOSE * math.dist(repetition.moves[0][1].path[0, :2], repetition.target[:2])


def run(job: Job) -> Run | None:
    """None if a repetition was not finished."""
    world = random_world(job.seed) if job.world == "random" else load_world(job.world, layout.CELL)
    cleared, memory = world.model_copy(update={"walls": ()}), Memory()
    learning = shuttle(world, memory, LEARNING, job.seed)
    never_due = copy.deepcopy(memory)
    never_due.retries = RetrySchedule(credit_steps=-math.inf)
    retrying, not_retrying = (shuttle(world, each, job.standing, job.seed) for each in (memory, never_due))
    after = shuttle(cleared, memory, HEALING - 1 + JUDGED, job.seed)
    if [*map(len, (learning, retrying, not_retrying, after))] != [LEARNING, *[job.standing] * 2, HEALING - 1 + JUDGED]:
        return None
    return Run(steps(retrying), steps(not_retrying), after, shuttle(cleared, Memory(), HEALING - 1 + JUDGED, job.seed))


def summarise(all_runs: list[Run | None]) -> list[object]:
    runs = [each for each in all_runs if each]
    retrying, not_retrying = np.array([each[:2] for each in runs]).T
    healed = sum(all(map(is_close, each.after[-JUDGED:])) for each in runs)
    after, direct = np.sum([[steps(each.after[-JUDGED:]), steps(each.direct[-JUDGED:])] for each in runs], 0)
    return [
        f"{len(runs)} of {len(all_runs)}",
        f"{retrying.sum() / not_retrying.sum() - 1:+.1%}",
        f"{(retrying / not_retrying).max() - 1:+.1%}",
        healed,
        f"{after / direct:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", nargs="+", default=["wall", "long_wall", "corner", "random"])
    # By default the walls go just after the third retry, which is the worst time.
    parser.add_argument("--standing", type=int, default=3 * WAIT_REPETITIONS, metavar="REPETITIONS")
    args, seeds = parse_with_seeds(parser, 6)

    runs = run_all(run, [Job(world, seed, args.standing) for world in args.worlds for seed in seeds])
    print_table(
        ["world", "runs finished", "steps for retries", "in the worst run", "runs healed", "steps then, over direct"],
        [[world, *summarise([runs[Job(world, seed, args.standing)] for seed in seeds])] for world in args.worlds],
    )


if __name__ == "__main__":
    main()
