"""Measures a policy on a task's stock episodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import gymnasium
import numpy as np

from plangan_core.runtime.spec import TaskSpec

LIFT_M = 0.02


@dataclass(frozen=True)
class Scores:
    """Shares of the episodes."""

    success_final: float  # within tolerance at the last step: the headline
    success_any: float  # at any step, as the PlanGAN paper counts
    solved_at_start: float  # what doing nothing scores
    lifted: float  # the object rose by more than LIFT_M


def evaluate(
    policy: Callable[[np.ndarray, np.ndarray], np.ndarray],
    envs: Sequence[gymnasium.Env],
    spec: TaskSpec,
    seeds: Sequence[int],
    before_episode: Callable[[], object] = lambda: None,
) -> Scores:
    """Run one episode for each seed, as many at a time as there are environments.

    The policy maps batches of observations and goals to actions. Success is the environment's own verdict.
    """
    outcomes = []
    for first in range(0, len(seeds), len(envs)):
        running = list(zip(envs, seeds[first:], strict=False))
        before_episode()
        starts = [env.reset(seed=seed)[0] for env, seed in running]
        goals = np.array([start["desired_goal"] for start in starts])
        observations = [np.array([start["observation"] for start in starts])]
        successes = []
        for _ in range(spec.episode_steps):
            actions = policy(observations[-1], goals)
            steps = [env.step(action) for (env, _), action in zip(running, actions, strict=True)]
            observations.append(np.array([step[0]["observation"] for step in steps]))
            successes.append([bool(step[-1]["is_success"]) for step in steps])
        path = spec.achieved(np.array(observations))  # (steps + 1, envs, 3)
        solved_at_start = np.linalg.norm(path[0] - goals, axis=-1) < spec.tolerance_m
        lifted = path[..., 2].max(0) - path[0, :, 2] > LIFT_M
        outcomes.append(np.stack([successes[-1], np.any(successes, 0), solved_at_start, lifted], 1))
    return Scores(*np.concatenate(outcomes).mean(0).tolist())
