"""Finds how near to a goal is near enough, by asking an environment about points round one. It takes no step."""

from collections.abc import Callable
from typing import Any

import numpy as np

from plangan_core.errors import InputError

_NEAR, _FAR = 1e-6, 1e6
_GUESSED_SHARE = 0.1  # of the starts lie within the first guess at a tolerance, which is then halved


def success_radii(env: Any, starts: np.ndarray, goals: np.ndarray, *, has_flag: bool) -> np.ndarray:
    """The half-axes of an ellipsoid that lies within the region of success: inf along an axis that does not count.

    `starts` and `goals`, (resets, goal_dim), are of the same resets.
    """
    goal, axes = goals[0], np.eye(goals.shape[1])
    succeeds, share = _success_test(env, starts, goals, has_flag)
    radii = np.array([_reach(succeeds, goal, axis) for axis in axes])
    counted = np.isfinite(radii)
    if not counted.any() or radii.min() <= _NEAR:
        raise InputError("its compute_reward does not show how near is near enough: set a Task's tolerance")
    diagonal = np.where(counted, radii, 0) / np.sqrt(counted.sum())  # a sum of errors allows less this way
    return radii * min(1.0, _reach(succeeds, goal, diagonal)) * share


def _success_test(
    env: Any, starts: np.ndarray, goals: np.ndarray, has_flag: bool
) -> tuple[Callable[[np.ndarray], bool], float]:
    """Whether a point reaches the first goal, and the share of that region to trust."""
    goal = goals[0]
    if not hasattr(env, "compute_reward"):
        raise InputError("it has no compute_reward that shows how near is near enough: set a Task's tolerance")

    def reward(achieved: np.ndarray, desired: np.ndarray = goal) -> float:
        return float(env.compute_reward(achieved, desired, {}))

    best = reward(goal)
    if len({best, *(reward(goal + step * (starts[0] - goal)) for step in np.geomspace(1e-3, 1e3, 13))}) <= 2:
        return lambda point: reward(point) == best, 1.0
    if hasattr(env, "_is_success"):  # as Gymnasium-Robotics and highway-env call it
        return lambda point: bool(env._is_success(point, goal)), 1.0
    if not has_flag:
        raise InputError("its reward is dense, and its info has no is_success or success: set a Task's tolerance")
    # The reward gives the region's shape but not its size. The flag judges, so a guess only sets the learner's scale.
    level = np.quantile([reward(*pair) for pair in zip(starts, goals, strict=True)], 1 - _GUESSED_SHARE)
    return lambda point: reward(point) > level, 0.5


def _reach(succeeds: Callable[[np.ndarray], bool], goal: np.ndarray, direction: np.ndarray) -> float:
    """The most times `direction`, either way from the goal, that still succeeds. It bisects."""

    def within(distance: float) -> bool:
        return succeeds(goal + distance * direction) and succeeds(goal - distance * direction)

    if within(_FAR):
        return np.inf
    near, far = _NEAR, _FAR
    for _ in range(40):
        middle = (near * far) ** 0.5
        near, far = (middle, far) if within(middle) else (near, middle)
    return float(f"{near:.4g}")
