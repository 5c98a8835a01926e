"""Take the part from target to target in a world that the model has never seen."""

import argparse
from contextlib import closing
from typing import Any

from plangan_core.arguments import (
    add_picture_argument,
    add_simulation_arguments,
    simulated_planner,
    user_path,
    whole_number,
)
from plangan_core.causal_infogan.routes import Routes
from plangan_core.errors import InputError
from plangan_core.repetition.assembly import STRATEGIES, make_router
from plangan_core.repetition.executor import MAX_REPETITIONS, Executor
from plangan_core.repetition.memory_file import MemoryFile
from plangan_core.runtime.goal import Goal, Outcome
from plangan_core.runtime.planner import Planner
from plangan_core.tasks import task_of
from plangan_core.tasks.arm_task import ArmTask


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_simulation_arguments(parser)
    parser.add_argument("--world", required=True, metavar="NAME_OR_FILE", help="a shipped world, or a world file")
    parser.add_argument("--strategy", choices=STRATEGIES, default=STRATEGIES[0], help="default: %(default)s")
    parser.add_argument(
        "--repetitions", type=whole_number(1, MAX_REPETITIONS), default=10, metavar="N", help="default: 10"
    )
    add_picture_argument(parser, "draw each repetition's route")
    parser.add_argument(
        "--memory", type=user_path, metavar="FILE", help="start from what this file holds, and add to it"
    )
    parser.add_argument(
        "--routes", type=user_path, metavar="FILE", help="follow the waypoints that `plangan learn-routes` learned"
    )
    parser.add_argument("--forget", action="store_true", help="first empty the --memory")


def run(args: argparse.Namespace) -> dict[str, Any]:
    planner = simulated_planner(args, Planner)
    with closing(MemoryFile(args.memory, planner.task)) as memory_file:
        return _repeat(args, planner, memory_file)


def _repeat(args: argparse.Namespace, planner: Planner, memory_file: MemoryFile) -> dict[str, Any]:
    from tqdm import tqdm

    from plangan_core.data.recording import recording
    from plangan_core.sim.world import load_world, world_targets, world_yaws
    from plangan_core.simulation import repeat
    from plangan_core.viz.routes import draw_routes
    from plangan_core.viz.video import filming

    task = task_of(planner.task) if planner.task.arm else None
    if not isinstance(task, ArmTask):
        raise InputError(f"worlds are for cells and the Fetch tasks, but this model is for {planner.task.name}")
    world = load_world(args.world, task.cell)
    routes = Routes.load(args.routes, planner.task).plan if args.routes else None
    router = make_router(args.strategy, planner.task, memory_file.memory, routes)
    targets, yaws = world_targets(world, task.cell), world_yaws(world, task.cell)
    executor = Executor(planner.task, router, targets, args.repetitions, yaws, release=planner.task.grasps)
    simulator = task.make_simulator(args.world, args.seed)

    with (
        recording(planner.task, args.record) as recorder,
        filming(simulator.env, task, args.video) as film,
        tqdm(total=args.repetitions, unit="repetition", mininterval=1) as bar,
    ):
        if args.forget:
            memory_file.memory.forget()
        recorder.add(simulator.observation, simulator.applied_action)

        def after_step() -> None:
            recorder.add(simulator.observation, simulator.applied_action)
            memory_file.save_if_due()
            film(Goal(executor.current.target, yaw=executor.current.yaw).pose)
            bar.update(len(executor.steps) - bar.n)

        try:
            repetitions, ending = repeat(planner, simulator, executor, after_step)
        finally:
            memory_file.save()
        bar.update(len(executor.steps) - bar.n)
    if args.picture:
        draw_routes(repetitions, task.cell, world, args.picture)
    completed = ending.outcome is Outcome.REACHED
    error = {} if completed else {"error": f"{ending.outcome.name}: {ending.message}"}
    return {"steps": executor.steps, "completed": completed, **error}
