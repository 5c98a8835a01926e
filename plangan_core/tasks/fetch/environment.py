"""Builds the MuJoCo environment."""

import contextlib
import io

import gymnasium

with contextlib.redirect_stderr(io.StringIO()):  # the import prints a notice about unrelated environments
    import gymnasium_robotics

gymnasium.register_envs(gymnasium_robotics)


def make_push_env() -> gymnasium.Env:
    return gymnasium.make("FetchPush-v4").unwrapped
