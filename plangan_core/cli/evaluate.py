"""Measure a model on its task's stock environment."""

import argparse
import time
from dataclasses import asdict
from typing import Any

import numpy as np

from plangan_core.cli.arguments import (
    add_simulation_arguments,
    add_task_argument,
    number,
    simulated_planner,
    stored_task,
    whole_number,
)
from plangan_core.errors import InputError
from plangan_core.runtime.planner import Planner
from plangan_core.tasks import Task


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
    add_task_argument(parser)


def _task_of(planner: Planner, reference: str | None) -> Task:
    task = stored_task(planner.task.name, reference)
    ours, theirs = ((spec.observation_dim, spec.action_dim, spec.goal_dim) for spec in (planner.task, task.spec))
    if ours != theirs:
        raise InputError(
            f"the model takes observations, actions and goals of sizes {ours}, but {task.name} has {theirs}"
        )
    return task


def run(args: argparse.Namespace) -> dict[str, Any]:
    from tqdm import tqdm

    from plangan_core.data.recording import RecordedEnv, recording
    from plangan_core.evaluation import evaluate
    from plangan_core.video import filming

    planner = simulated_planner(args)
    task = _task_of(planner, args.task)
    seeds = range(args.seed, args.seed + args.episodes)
    rng, plan_ms = np.random.default_rng(args.seed), []
    with (
        recording(planner.task, args.record) as recorder,
        RecordedEnv(task.make_env(), recorder) as env,
        filming(env, task, args.video) as film,
        tqdm(total=args.episodes, unit="episode", mininterval=1) as bar,
    ):

        def before_episode() -> None:
            planner.reset()
            bar.update()

        def timed_policy(observations: np.ndarray, goals: np.ndarray) -> np.ndarray:
            observation, goal = task.with_noise(observations[0], args.position_noise, rng), goals[0]
            film(goal)
            start = time.perf_counter()
            action = planner.act(observation, goal)
            plan_ms.append(1e3 * (time.perf_counter() - start))
            return action[None]

        scores = evaluate(timed_policy, [env], planner.task, seeds, before_episode)
    p50, p99 = np.percentile(plan_ms, [50, 99]).tolist()
    return {"episodes": args.episodes, **asdict(scores), "plan_ms_p50": p50, "plan_ms_p99": p99}
