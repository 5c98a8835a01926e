"""Success and time per action of any model files, side by side."""

import argparse
import time
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from benchmarks.harness import print_table, run_all
from plangan_core import Planner
from plangan_core.evaluation import evaluate
from plangan_core.tasks import get_task

FIRST_SEED = 1_000_000  # nothing was tuned on these
_TIMED_EPISODES = 40


class Job(NamedTuple):
    model: str
    episodes: int
    position_noise_m: float


class Outcome(NamedTuple):
    success: float
    unsafe_episodes: int


def measure(job: Job) -> Outcome:
    planner = Planner.load(job.model, seed=0)
    task, rng, unsafe = get_task(planner.task.name), np.random.default_rng(0), []

    def before_episode() -> None:
        planner.reset()
        unsafe.append(False)

    def policy(observations: np.ndarray, goals: np.ndarray) -> np.ndarray:
        unsafe[-1] |= task.is_unsafe(observations[0])
        return planner.act(task.with_noise(observations, job.position_noise_m, rng), goals)

    scores = evaluate(
        policy, [task.make_env()], task.spec, range(FIRST_SEED, FIRST_SEED + job.episodes), before_episode
    )
    return Outcome(scores.success_final, sum(unsafe))


def time_actions(models: list[str]) -> np.ndarray:
    """(models, 2): median microseconds with the simulator running between calls, and back to back.

    The models take turns by episode, so that a computer whose speed drifts treats them alike.
    """
    planners = [Planner.load(model, seed=0) for model in models]
    envs = [get_task(planner.task.name).make_env() for planner in planners]
    seconds: list[list[tuple[float, float]]] = [[] for _ in models]
    for seed in range(FIRST_SEED, FIRST_SEED + _TIMED_EPISODES):
        for planner, env, times in zip(planners, envs, seconds, strict=True):
            planner.reset()
            steps, between = [env.reset(seed=seed)[0]], []
            for _ in range(planner.task.episode_steps):
                action, elapsed = _timed(planner, steps[-1])
                between.append(elapsed)
                steps.append(env.step(action)[0])
            times += zip(between, [_timed(planner, step)[1] for step in steps[1:]], strict=True)
    return 1e6 * np.array([np.median(times, 0) for times in seconds])


def _timed(planner: Planner, step: Mapping[str, np.ndarray]) -> tuple[np.ndarray, float]:
    observation, goal = step["observation"], step["desired_goal"]
    began = time.perf_counter()
    action = planner.act(observation, goal)
    return action, time.perf_counter() - began


def compare(models: Mapping[str, str], episodes: int, position_noise_m: float = 0.0) -> None:
    """`models` maps a row's name to its file."""
    outcomes = run_all(measure, [Job(model, episodes, position_noise_m) for model in models.values()]).values()
    print_table(
        ["controller", "success", "unsafe episodes", "µs between simulator steps", "back to back"],
        [
            [name, f"{success:.1%}", unsafe, f"{between:.0f}", f"{back_to_back:.0f}"]
            for name, (success, unsafe), (between, back_to_back) in zip(
                models, outcomes, time_actions(list(models.values())), strict=True
            )
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="MODEL")
    parser.add_argument("--episodes", type=int, default=500)
    parser.add_argument("--position-noise", type=float, default=0.0, metavar="METRES")
    args = parser.parse_args()
    compare({model: model for model in args.models}, args.episodes, args.position_noise)


if __name__ == "__main__":
    main()
