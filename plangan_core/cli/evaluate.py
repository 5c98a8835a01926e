"""Measure a model on its cell's simulated arm, or in its task's stock environment."""

import argparse
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from plangan_core.arguments import (
    add_simulation_arguments,
    add_task_argument,
    number,
    simulated_planner,
    stored_task,
    whole_number,
)
from plangan_core.errors import InputError
from plangan_core.runtime.planner import Planner, Tolerance
from plangan_core.tasks import Task
from plangan_core.tasks.arm_task import ArmTask

if TYPE_CHECKING:
    from plangan_core.data.recording import Recorder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_simulation_arguments(parser)
    parser.add_argument(
        "--episodes",
        type=whole_number(1, 10**6),
        default=100,
        metavar="N",
        help="their seeds count up from --seed; default: 100",
    )
    parser.add_argument(
        "--position-noise",
        type=number(0, 1),
        default=0.0,
        metavar="METRES",
        help="standard deviation added to each position that the model is shown; default: 0",
    )
    parser.add_argument(
        "--latency", type=number(0, 0.25), default=0.0, metavar="SECONDS", help="of a cell's measurements; default: 0"
    )
    parser.add_argument("--tolerance", type=number(1e-6, 1e6), metavar="METRES", help="default: the model's")
    parser.add_argument("--angle-tolerance", type=number(1e-6, 1e6), metavar="RADIANS", help="default: the model's")
    parser.add_argument(
        "--angle-noise",
        type=number(0, 0.2),
        metavar="RADIANS",
        help="of the pose of a cell's part; default: the position noise over the part's size",
    )
    add_task_argument(parser)


class TimedPlanner(Planner):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.milliseconds: list[float] = []

    def _run(self, observation: np.ndarray, goal: np.ndarray, tolerance: Tolerance) -> None:
        began = time.perf_counter()
        super()._run(observation, goal, tolerance)
        self.milliseconds.append(1e3 * (time.perf_counter() - began))


def _task_of(planner: Planner, reference: str | None) -> Task:
    task = stored_task(planner.task.cell or planner.task.name, reference)
    ours, theirs = ((spec.observation_dim, spec.action_dim, spec.goal_dim) for spec in (planner.task, task.spec))
    if ours != theirs:
        raise InputError(
            f"the model takes observations, actions and goals of sizes {ours}, but {task.name} has {theirs}"
        )
    return task


def run(args: argparse.Namespace) -> dict[str, Any]:
    from tqdm import tqdm

    from plangan_core.data.recording import recording

    planner = simulated_planner(args, TimedPlanner)
    measure = _in_cell if planner.task.cell else _in_stock_environment
    with (
        recording(planner.task, args.record) as recorder,
        tqdm(total=args.episodes, unit="episode", mininterval=1) as bar,
    ):
        scores = measure(planner, args, recorder, bar.update)
    p50, p99 = np.percentile(planner.milliseconds, [50, 99]).tolist() if planner.milliseconds else (None, None)
    return {"episodes": args.episodes, **scores, "plan_ms_p50": p50, "plan_ms_p99": p99}


def _in_cell(
    planner: Planner, args: argparse.Namespace, recorder: "Recorder", advance: Callable[[], object]
) -> dict[str, Any]:
    from plangan_core.cell_evaluation import Demand, run_trial, summarise
    from plangan_core.sim.cell_simulator import CellSimulator
    from plangan_core.sim.hardware import NoiseModel
    from plangan_core.sim.world import World
    from plangan_core.viz.video import filming

    task, trials = _task_of(planner, args.task), []
    assert isinstance(task, ArmTask)
    demand = Demand(args.tolerance or 0.0, args.angle_tolerance or 0.0)
    noise = NoiseModel(noise_m=args.position_noise, angle_noise=args.angle_noise, latency_s=args.latency)
    simulator = CellSimulator(task, World(), noise)
    with filming(simulator.env, task, args.video) as film:

        def on_step(goal: np.ndarray) -> None:
            recorder.add(simulator.observation, simulator.applied_action)
            film(goal)

        for seed in range(args.seed, args.seed + args.episodes):
            trials.append(run_trial(planner, simulator, seed, demand, on_step))
            advance()
    return summarise(trials, poses=bool(planner.task.turning))


def _in_stock_environment(
    planner: Planner, args: argparse.Namespace, recorder: "Recorder", advance: Callable[[], object]
) -> dict[str, Any]:
    from plangan_core.data.recording import RecordedEnv
    from plangan_core.evaluation import evaluate
    from plangan_core.viz.video import filming

    # A pose is judged by its environment's own flag, which no tolerance changes.
    for option in ("latency", "angle_noise", "angle_tolerance", *(["tolerance"] if planner.task.turning else [])):
        if getattr(args, option):
            raise InputError(
                f"--{option.replace('_', '-')} is for a cell's model, and this one is for {planner.task.name}"
            )
    task, rng = _task_of(planner, args.task), np.random.default_rng(args.seed)
    planner.task = replace(planner.task, tolerance_m=args.tolerance or planner.task.tolerance_m)
    with RecordedEnv(task.make_env(), task.spec, recorder) as env, filming(env.unwrapped, task, args.video) as film:

        def before_episode() -> None:
            planner.reset()
            advance()

        def policy(observations: np.ndarray, goals: np.ndarray) -> np.ndarray:
            film(goals[0])
            return planner.act(task.with_noise(observations[0], args.position_noise, rng), goals[0])[None]

        seeds = range(args.seed, args.seed + args.episodes)
        scores = evaluate(policy, [env], planner.task, seeds, before_episode, by_flag=not args.tolerance)
    return asdict(scores)
