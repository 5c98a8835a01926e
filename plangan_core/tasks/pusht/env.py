"""The unmodified Push-T environment, with its observation and its goal in the form of a goal environment."""

import os
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from plangan_core.tasks.registry import make_env


class PushTGoals(gymnasium.Wrapper):
    def __init__(self, env_id: str) -> None:
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # it would be printed among a command's results
        import gym_pusht  # noqa: F401  # it registers the environment

        super().__init__(make_env(env_id))
        pose = spaces.Box(-np.inf, np.inf, (3,), np.float64)
        self.observation_space = spaces.Dict(
            observation=self.env.observation_space, achieved_goal=pose, desired_goal=pose
        )

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict, dict]:
        state, info = self.env.reset(seed=seed, options=options)
        return _with_goals(state, info), info

    def step(self, action: np.ndarray) -> tuple[dict, Any, bool, bool, dict]:
        state, reward, terminated, truncated, info = self.env.step(action)
        return _with_goals(state, info), reward, terminated, truncated, info


def _with_goals(state: np.ndarray, info: dict[str, Any]) -> dict[str, np.ndarray]:
    return {"observation": state, "achieved_goal": state[2:], "desired_goal": info["goal_pose"]}
