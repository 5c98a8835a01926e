"""The adaptive teacher: it follows the learner where that costs little, and overrules it where it costs much."""

from typing import Protocol

import numpy as np

BLENDS = 6  # first actions compared, from the planner's own to the learner's
LEARNER_SD = 0.3  # of an action. It is fixed, because one that shrank would silently raise the weight.


class SamplingPlanner(Protocol):
    """States are (robots, state_dim), and actions (robots, action_dim)."""

    def plan(self, states: np.ndarray) -> np.ndarray:
        """Its own actions."""

    def within_limits(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Another's actions, under the limits that it keeps to."""

    def costs(self, states: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """(robots, BLENDS): the expected cost of taking each of (robots, BLENDS, action_dim), and then planning on."""


def adapt(
    planner: SamplingPlanner, states: np.ndarray, planned: np.ndarray, wished: np.ndarray, kl_weight: float
) -> np.ndarray:
    """The actions that minimise the task's cost plus `kl_weight` times the KL divergence from the learner.

    For Gaussians of one spread, that divergence is a squared distance, and its minimum lies on the line from the
    planner's actions, `planned`, to the learner's, `wished`. Points on the line are rolled out and scored, never
    averaged: midway between two ways round an obstacle is the obstacle.
    """
    wished = planner.within_limits(states, wished)
    candidates = planned[:, None] + np.linspace(0, 1, BLENDS)[:, None] * (wished - planned)[:, None]
    costs = planner.costs(states, candidates)
    # The planner has searched, so a candidate that seems to beat its choice does so by the rollouts' luck.
    regrets = np.maximum(costs - costs[:, :1], 0)
    divergences = np.sum((candidates - wished[:, None]) ** 2, -1) / (2 * LEARNER_SD**2)
    return np.asarray(candidates[np.arange(len(states)), np.argmin(regrets + kl_weight * divergences, 1)])
