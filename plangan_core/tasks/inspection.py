"""Works out a task's description from its environment, or says what the environment lacks."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

from plangan_core.errors import InputError
from plangan_core.runtime.box import Box
from plangan_core.runtime.spec import TaskSpec
from plangan_core.tasks.success_region import success_radii

if TYPE_CHECKING:
    from plangan_core.tasks.task import Task

INSPECTION_STEPS = 10

_KEYS = ("observation", "achieved_goal", "desired_goal")
_RESETS = 100
_UNREGISTERED_LIMIT = 1000  # steps. Such an environment usually ends its episodes itself.


class Resets(NamedTuple):
    """A row for each of some resets."""

    observations: np.ndarray
    starts: np.ndarray  # the achieved goals
    goals: np.ndarray


def sample_resets(env: gymnasium.Env, first_seed: int) -> Resets:
    samples = [env.reset(seed=first_seed + index)[0] for index in range(_RESETS)]
    return Resets(*(np.array([sample[key] for sample in samples], float) for key in _KEYS))


def is_success(spec: TaskSpec, step: Mapping[str, np.ndarray], info: Mapping[str, Any]) -> bool:
    """By the environment's own flag in `info`, and by the tolerance only if it has none."""
    flag = _success_flag(info)
    return spec.goals.reached(step["achieved_goal"], step["desired_goal"]) if flag is None else bool(flag)


def _success_flag(info: Mapping[str, Any]) -> Any:
    return info.get("is_success", info.get("success"))


def inspect_env(env: gymnasium.Env, task: "Task") -> TaskSpec:
    """Finds whatever the task leaves as None. It takes `INSPECTION_STEPS` steps, from which no network learns."""
    try:
        return _inspect(env, task)
    except InputError as error:
        raise InputError(f"{task.env_id} does not fit: {error}") from error


def _inspect(env: gymnasium.Env, task: "Task") -> TaskSpec:
    action_space = _check_spaces(env)
    observations, starts, goals = sample_resets(env, first_seed=0)
    achieved = starts
    action_space.seed(0)
    for _ in range(INSPECTION_STEPS):  # entries that agree at every reset may still differ afterwards
        step, _, terminated, truncated, info = env.step(action_space.sample())
        observations = np.vstack([observations, step["observation"]])
        achieved = np.vstack([achieved, step["achieved_goal"]])
        if terminated or truncated:
            break
    achieved_index = _find_achieved(observations, achieved)
    appended = achieved_index is None

    if task.tolerance:
        radii = np.full(goals.shape[1], task.tolerance)
    else:
        radii = success_radii(env.unwrapped, starts, goals, has_flag=_success_flag(info) is not None)
    tolerance = float(f"{radii.min():.4g}")
    weights = (radii.min() / radii).round(3)
    margin = np.where(weights > 0, radii, tolerance)
    low, high = np.round([goals.min(0) - margin, goals.max(0) + margin], 4).tolist()
    registered_limit = gymnasium.spec(task.env_id.rpartition(":")[2]).max_episode_steps
    return TaskSpec(
        name=task.name,
        observation_dim=observations.shape[1] + appended * goals.shape[1],
        actions=Box(tuple(action_space.low.tolist()), tuple(action_space.high.tolist())),
        achieved_index=observations.shape[1] if achieved_index is None else achieved_index,
        achieved_appended=appended,
        tolerance_m=tolerance,
        goal_weights=None if weights.min() > 0.99 else tuple(weights.tolist()),
        length_scale_m=task.length_scale or tolerance,
        workspace=task.workspace or Box(tuple(low), tuple(high)),
        control_period_s=getattr(env.unwrapped, "dt", 1 / (env.metadata.get("render_fps") or 25)),
        episode_steps=task.episode_steps or registered_limit or _UNREGISTERED_LIMIT,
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


def _find_achieved(observations: np.ndarray, achieved: np.ndarray) -> int | None:
    width = achieved.shape[1]
    for index in range(observations.shape[1] - width + 1):
        if np.allclose(observations[:, index : index + width], achieved, atol=1e-6):
            return index
    return None
