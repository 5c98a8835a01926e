"""Measures a policy on a task's stock episodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import gymnasium
import numpy as np

from plangan_core.runtime.spec import TaskSpec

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
) -> Scores:
    """Run one episode for each seed, as many at a time as there are environments.

    The policy maps batches of observations and goals to actions. A pose is judged by the environment's own flag, and
    its episode ends there.
    """
    outcomes = []
    for first in range(0, len(seeds), len(envs)):
        before_episode()
        starts, infos = zip(
            *(env.reset(seed=seed) for env, seed in zip(envs, seeds[first:], strict=False)), strict=True
        )
        goals = np.array([start["desired_goal"] for start in starts])
        observations = np.array([start["observation"] for start in starts])
        running, path = list(range(len(starts))), [spec.goals.achieved(observations).copy()]
        flags = [[bool(spec.turning and info["is_success"]) for info in infos]]
        while running and len(path) <= spec.episode_steps:
            flags.append(flags[-1].copy())
            for index, action in zip(running.copy(), policy(observations[running], goals[running]), strict=True):
                step, _, terminated, truncated, info = envs[index].step(action)
                observations[index], flags[-1][index] = step["observation"], bool(spec.turning and info["is_success"])
                if terminated or truncated or flags[-1][index]:
                    running.remove(index)
            path.append(spec.goals.achieved(observations).copy())
        # (steps + 1, envs)
        at_goal = np.array(flags) if spec.turning else np.linalg.norm(path - goals, axis=-1) < spec.tolerance_m
        lifted = (np.max(path, 0) - path[0])[:, 2:3].sum(-1) > LIFT_M
        steps = np.where(at_goal.any(0), at_goal.argmax(0), spec.episode_steps)
        outcomes.append(np.stack([at_goal[-1], at_goal[1:].any(0), at_goal[0], lifted, steps], 1))
    return Scores(*np.concatenate(outcomes).mean(0).tolist())
