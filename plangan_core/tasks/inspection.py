"""Works out a task's description from its environment, or says what the environment lacks."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from plangan_core.errors import InputError
from plangan_core.runtime.box import Box
from plangan_core.runtime.spec import TaskSpec

_KEYS = ("observation", "achieved_goal", "desired_goal")
_RESETS = 100
_STEPS = 10


def inspect_env(
    env: gymnasium.Env,
    name: str,
    env_id: str,
    tolerance: float | None = None,
    length_scale: float | None = None,
    workspace: Box | None = None,
) -> TaskSpec:
    """Finds whatever is given as None. It takes a few steps, from which nothing is learned."""
    try:
        return _inspect(env, name, env_id, tolerance, length_scale, workspace)
    except InputError as error:
        raise InputError(f"{env_id} does not fit: {error}") from error


def _inspect(
    env: gymnasium.Env,
    name: str,
    env_id: str,
    tolerance: float | None,
    length_scale: float | None,
    workspace: Box | None,
) -> TaskSpec:
    action_space = _check_spaces(env)
    episode_steps = gymnasium.spec(env_id.rpartition(":")[2]).max_episode_steps
    if episode_steps is None:
        raise InputError("it is registered with no max_episode_steps")

    samples = [env.reset(seed=seed)[0] for seed in range(_RESETS)]
    action_space.seed(0)
    for _ in range(_STEPS):
        sample, _, terminated, truncated, _ = env.step(action_space.sample())
        samples.append(sample)
        if terminated or truncated:
            break
    observations, achieved, goals = (np.array([sample[key] for sample in samples], float) for key in _KEYS)
    tolerance = tolerance or _find_tolerance(env.unwrapped, goals[0])
    low, high = np.round([goals.min(0) - tolerance, goals.max(0) + tolerance], 4).tolist()
    return TaskSpec(
        name=name,
        observation_dim=observations.shape[1],
        actions=Box(tuple(action_space.low.tolist()), tuple(action_space.high.tolist())),
        achieved_index=_find_achieved(observations, achieved),
        tolerance_m=tolerance,
        length_scale_m=length_scale or tolerance,
        workspace=workspace or Box(tuple(low), tuple(high)),
        control_period_s=getattr(env.unwrapped, "dt", 1 / (env.metadata.get("render_fps") or 25)),
        episode_steps=episode_steps,
    )


def _check_spaces(env: gymnasium.Env) -> spaces.Box:
    parts = env.observation_space.spaces if isinstance(env.observation_space, spaces.Dict) else {}
    if missing := [key for key in _KEYS if key not in parts]:
        raise InputError(f"a goal environment's observation is a Dict, and this one lacks {', '.join(missing)}")
    for name, space in [*((key, parts[key]) for key in _KEYS), ("action", env.action_space)]:
        if not isinstance(space, spaces.Box) or len(space.shape) != 1:
            raise InputError(f"its {name} must be a vector (a 1-dimensional Box), but is {space}")
    if not isinstance(env.action_space, spaces.Box) or not env.action_space.is_bounded():
        raise InputError(f"its actions need finite limits, but are {env.action_space}")
    return env.action_space


def _find_achieved(observations: np.ndarray, achieved: np.ndarray) -> int:
    width = achieved.shape[1]
    for index in range(observations.shape[1] - width + 1):
        if np.allclose(observations[:, index : index + width], achieved, atol=1e-6):
            return index
    raise InputError("achieved_goal must be a run of values within observation, for the planner to predict it")


def _find_tolerance(env: Any, goal: np.ndarray) -> float:
    """The distance at which the sparse reward changes, by bisection."""

    def reward(distance: float) -> float:
        return float(env.compute_reward(goal + distance * np.eye(len(goal))[0], goal, {}))

    near, far = 1e-6, 1e6
    if not hasattr(env, "compute_reward") or not reward(0) == reward(near) != reward(far) == reward(far / 2):
        raise InputError("it has no sparse compute_reward that shows how near is near enough: set a Task's tolerance")
    for _ in range(60):
        middle = (near * far) ** 0.5
        near, far = (middle, far) if reward(middle) == reward(0) else (near, middle)
    return float(f"{near:.4g}")
