"""Gymnasium's registry, with Gymnasium-Robotics' environments and our own in it."""

import contextlib
import io

import gymnasium

from plangan_core.errors import InputError

with contextlib.redirect_stderr(io.StringIO()):  # the import prints a notice about unrelated environments
    import gymnasium_robotics

gymnasium.register_envs(gymnasium_robotics)
for _name in ("FourRooms", "Reacher"):
    gymnasium.register(
        f"plangan/{_name}-v0", f"plangan_core.tasks.planar.environments:{_name}Env", max_episode_steps=50
    )
gymnasium.register("plangan/Cell-v0", "plangan_core.tasks.cell.env:CellEnv", max_episode_steps=100)


def make_env(env_id: str) -> gymnasium.Env:
    """The environment with no time limit. An id of the form `module:Name-v0` first imports that module."""
    try:
        return gymnasium.make(env_id, max_episode_steps=-1, disable_env_checker=True)
    except (gymnasium.error.Error, ModuleNotFoundError) as error:
        raise InputError(f"Gymnasium cannot make '{env_id}': {error}") from error
