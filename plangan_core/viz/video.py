"""Films a simulation."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import imageio.v2 as imageio
import numpy as np

from plangan_core.atomic import replacing, writing
from plangan_core.errors import InputError, MissingDependencyError
from plangan_core.sim.cameras import Camera, OwnCamera
from plangan_core.tasks.task import Task

_MAX_FRAMES = 1500  # a minute of Fetch; a GIF is built in memory
_ROOM_BYTES = 200 * 10**6


@contextmanager
def filming(env: Any, task: Task, path: Path | None) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that adds a frame, with a given goal marked. With no path it does nothing.

    `env` has MuJoCo's `model` and `data`, or renders arrays itself.
    """
    if path is None:
        yield lambda goal: None
        return

    with writing(path):  # the encoders fail obscurely on a full disk, or not at all
        path.parent.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(path.parent).free < _ROOM_BYTES:
            raise InputError(f"cannot write {path}: a video needs {_ROOM_BYTES // 10**6} MB free on its disk")
    spec, frames = task.spec, iter(range(_MAX_FRAMES))
    gif = path.suffix.lower() == ".gif"
    timing: dict[str, Any] = (
        {"duration": 1e3 * spec.control_period_s, "loop": 0} if gif else {"fps": 1 / spec.control_period_s}
    )
    writer: Any  # before 2.39, imageio's types leave out how to write
    with (
        closing(_open_camera(env, task)) as camera,
        replacing(path) as scratch,
        imageio.get_writer(scratch, **timing) as writer,
    ):

        def add_frame(goal: np.ndarray) -> None:
            if next(frames, None) is not None:
                writer.append_data(camera.capture(goal))

        yield add_frame


def _open_camera(env: Any, task: Task) -> Camera | OwnCamera:
    if not hasattr(env, "model") and env.render_mode == "rgb_array":
        return OwnCamera(env)
    try:
        return Camera(env, task.spec, task.camera)
    except InputError:
        raise
    except Exception as error:  # each OpenGL back end fails in a way of its own
        raise MissingDependencyError(
            f"MuJoCo cannot render here ({error}). On Debian or Ubuntu: apt install libegl1 libgl1-mesa-dri"
        ) from error
