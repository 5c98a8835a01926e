"""The executor with a part that is carried and released, on shipped and random worlds, beside its baselines."""

import argparse
from itertools import count, takewhile
from typing import NamedTuple

import numpy as np

from benchmarks.cells.goals import NOISE
from benchmarks.harness import parse_with_seeds, print_table, run_all
from benchmarks.picking.routers import AsPublished, OverTheWalls
from benchmarks.random_worlds import random_world
from plangan_core import Planner
from plangan_core.repetition.assembly import STRATEGIES, make_router
from plangan_core.repetition.executor import Executor
from plangan_core.repetition.memory import Memory
from plangan_core.repetition.router import Router
from plangan_core.sim.cell_simulator import CellSimulator
from plangan_core.sim.simulator import Simulator
from plangan_core.sim.world import World, load_world, world_targets, world_yaws
from plangan_core.simulation import repeat
from plangan_core.tasks import task_of
from plangan_core.tasks.arm_task import ArmTask
from plangan_core.tasks.fetch.simulator import FetchSimulator

REPETITIONS = 20


class Job(NamedTuple):
    model: str
    world: str  # a shipped one, or "random", which the seed draws
    method: str  # a strategy, "waypoints" or "published"
    seed: int


def world_of(job: Job, task: ArmTask) -> World:
    if job.world != "random":
        return load_world(job.world, task.cell)
    worlds = (random_world(job.seed + 10**6 * draw) for draw in count())  # they are drawn for Push's larger workspace
    return next(
        w
        for w in worlds
        if all(task.spec.workspace.contains(np.array([*t, task.cell.rest_height])) for t in w.targets or ())
    )


def run(job: Job) -> list[int]:
    """The steps of each repetition, up to the first that did not end with the part truly at its target."""
    planner = Planner.load(job.model, job.seed)
    task = task_of(spec := planner.task)
    assert isinstance(task, ArmTask)
    world = world_of(job, task)
    router: Router
    if job.method == "waypoints":
        router = OverTheWalls(spec, world, task.cell.part.radius)
    else:
        router = AsPublished(spec) if job.method == "published" else make_router(job.method, spec, Memory())
    targets, yaws = world_targets(world, task.cell), world_yaws(world, task.cell)
    executor, within = Executor(spec, router, targets, REPETITIONS, yaws, release=True), {}
    simulator: Simulator = (
        CellSimulator(task, world, NOISE, job.seed) if spec.cell else FetchSimulator(task, world, job.seed)
    )
    servo = simulator.servo()

    def judge() -> None:
        goal, pose, turning = executor.current, servo.part_pose(), spec.turning
        turned = not turning or goal.yaw is None or turning.error(pose.yaw, goal.yaw) < turning.tolerance_rad
        within[len(executor.steps)] = turned and spec.goals.reached(pose.position, goal.target)

    repeat(planner, simulator, executor, judge)
    return [steps for index, steps in takewhile(lambda each: within[each[0]], enumerate(executor.steps))]


def summarise(runs: list[list[int]]) -> list[str]:
    def mean(part: slice) -> str:
        steps = [each for run in runs for each in run[part]]
        return f"{np.mean(steps):.1f}" if steps else "-"

    finished = sum(map(len, runs)) / (REPETITIONS * len(runs))
    return [f"{finished:.1%}", *(mean(slice(index - 1, index)) for index in (1, 5, REPETITIONS)), mean(slice(10, None))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="fetch_pick_and_place")
    parser.add_argument("--worlds", nargs="+", default=["wall", "long_wall", "corner", "random"])
    parser.add_argument(
        "--methods", nargs="+", choices=[*STRATEGIES, "waypoints", "published"], default=["adaptive", "waypoints"]
    )
    args, seeds = parse_with_seeds(parser, 10)
    rows = [(world, method) for world in args.worlds for method in args.methods]
    runs = run_all(run, [Job(args.model, *row, seed) for row in rows for seed in seeds])
    print_table(
        ["world", "method", "finished", "steps, repetition 1", "5", "20", "last 10"],
        [[*row, *summarise([runs[Job(args.model, *row, seed)] for seed in seeds])] for row in rows],
    )
    for job, steps in runs.items():
        if job.method in STRATEGIES[:3] and len(steps) < REPETITIONS:
            print(f"{job.world}, {job.method}, seed {job.seed}: {steps}")


if __name__ == "__main__":
    main()
