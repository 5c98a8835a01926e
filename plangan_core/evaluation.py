"""Measures a policy on a task's stock episodes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from plangan_core.runtime.spec import TaskSpec
from plangan_core.tasks.inspection import is_success

LIFT_M = 0.02


@dataclass(frozen=True)
class Scores:
    """All but the last are shares of the episodes."""

    success_final: float  # within tolerance at the last step: the headline
    success_any: float  # at any step, as the PlanGAN paper counts
    solved_at_start: float  # what doing nothing scores
    lifted: float  # a goal's third value rose by more than LIFT_M: on Push, the cube was thrown
    steps_mean: float  # to the first success, or to the episode's end


def evaluate(
    policy: Callable[[np.ndarray, np.ndarray], np.ndarray],
    envs: Sequence[gymnasium.Env],
    spec: TaskSpec,
    seeds: Sequence[int],
    before_episode: Callable[[], object] = lambda: None,
    *,
    by_flag: bool = True,
) -> Scores:
    """Run one episode for each seed, as many at a time as there are environments.

    The policy maps batches of observations and goals to actions. An environment's own success flag is the judge, and
    the tolerance only where there is none or `by_flag` is false. A pose's episode ends at its first success.
    """

    def judge(step: Mapping[str, np.ndarray], info: Mapping[str, Any]) -> bool:
        return is_success(spec, step, info if by_flag else {})

    outcomes = []
    for first in range(0, len(seeds), len(envs)):
        before_episode()
        starts = [env.reset(seed=seed) for env, seed in zip(envs, seeds[first:], strict=False)]
        goals = np.array([start["desired_goal"] for start, _ in starts])
        observations = np.array([spec.vector(start) for start, _ in starts])
        running, path = list(range(len(starts))), [spec.goals.achieved(observations).copy()]
        verdicts = [[judge(*start) for start in starts]]
        while running and len(path) <= spec.episode_steps:
            verdicts.append(verdicts[-1].copy())
            for index, action in zip(running.copy(), policy(observations[running], goals[running]), strict=True):
                step, _, terminated, truncated, info = envs[index].step(action)
                observations[index], goals[index] = spec.vector(step), step["desired_goal"]
                verdicts[-1][index] = judge(step, info)
                if terminated or truncated or (spec.turning and verdicts[-1][index]):
                    running.remove(index)
            path.append(spec.goals.achieved(observations).copy())
        at_goal = np.array(verdicts)  # (steps + 1, envs)
        lifted = (np.max(path, 0) - path[0])[:, 2:3].sum(-1) > LIFT_M
        steps = np.where(at_goal.any(0), at_goal.argmax(0), spec.episode_steps)
        outcomes.append(np.stack([at_goal[-1], at_goal[1:].any(0), at_goal[0], lifted, steps], 1))
    return Scores(*np.concatenate(outcomes).mean(0).tolist())
