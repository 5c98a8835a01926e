"""Gymnasium's registry, with Gymnasium-Robotics' environments and our own in it."""

import contextlib
import ctypes
import io
import os
import sys
from collections.abc import Iterator

import gymnasium

from plangan_core.errors import InputError

with contextlib.redirect_stderr(io.StringIO()):  # the import prints a notice about unrelated environments
    import gymnasium_robotics

gymnasium.register_envs(gymnasium_robotics)
for _name in ("FourRooms", "Reacher"):
    gymnasium.register(
        f"plangan/{_name}-v0", f"plangan_core.tasks.planar.environments:{_name}Env", max_episode_steps=50
    )
gymnasium.register("plangan/Cell-v0", "plangan_core.tasks.cell.making:make_cell_env", max_episode_steps=100)


def make_env(env_id: str) -> gymnasium.Env:
    """The environment with no time limit. An id of the form `module:Name-v0` first imports that module."""
    try:
        with _printing_to_stderr():
            return gymnasium.make(env_id, max_episode_steps=-1, disable_env_checker=True)
    except (gymnasium.error.Error, ModuleNotFoundError) as error:
        raise InputError(f"Gymnasium cannot make '{env_id}': {error}") from error


@contextlib.contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Simulators announce themselves on stdout, from C too, where a command's JSON must stand alone."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        ctypes.CDLL(None).fflush(None)
        os.dup2(stdout, 1)
        os.close(stdout)
