"""Keeps episodes on disk as they happen, for `--record` and `explore`."""

import sys
import tempfile
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from plangan_core.atomic import require_writable
from plangan_core.errors import InputError
from plangan_core.runtime.spec import TaskSpec

_SAVE_PERIOD_S = 2.0


class Recorder:
    """This one keeps nothing."""

    def add(self, observation: np.ndarray, applied_action: np.ndarray) -> None:
        """An empty action begins an episode."""


class _BagRecorder(Recorder):
    """It saves from a thread of its own, where a slow disk does not hold up the arm and no signal interrupts."""

    def __init__(self, spec: TaskSpec, path: Path) -> None:
        from plangan_core.data.rosbag import EpisodeWriter  # its type stores are slow to import

        self._writer = EpisodeWriter(spec, path)
        self._steps: deque[tuple[np.ndarray, np.ndarray]] = deque()
        self._closing = threading.Event()
        self._why_moved: str | None = None
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._keep_saving, daemon=True)
        self._thread.start()

    def add(self, observation: np.ndarray, applied_action: np.ndarray) -> None:
        if self._failure:  # further steps would be for nothing
            raise self._failure
        self._steps.append((np.array(observation), np.array(applied_action)))

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        if self._failure:
            raise self._failure
        if self._why_moved:
            raise OSError(self._why_moved)

    def _keep_saving(self) -> None:
        closing = False
        try:
            while not closing:
                closing = self._closing.wait(_SAVE_PERIOD_S)
                self._write_steps()
                self._save()
        except Exception as error:  # for the main thread to raise
            self._failure = error

    def _write_steps(self) -> None:
        for _ in range(len(self._steps)):
            observation, applied_action = self._steps.popleft()
            if applied_action.size:
                self._writer.add_step(observation, applied_action)
            else:
                self._writer.begin_episode(observation)

    def _save(self) -> None:
        """A real arm's steps are dear, so if their disk is full they go among the temporary files."""
        bag = self._writer.bag
        try:
            bag.save()
        except OSError as error:
            if self._why_moved:
                raise
            bag.continue_in(Path(tempfile.mkdtemp(prefix="plangan_"), bag.path.name))
            bag.save()
            self._why_moved = f"{error}. The recording is in {bag.path}."
            print(f"\n{self._why_moved}", file=sys.stderr)  # now too, in case the run is killed


class RecordedEnv(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env, spec: TaskSpec, recorder: Recorder) -> None:
        super().__init__(env)
        self._task_spec, self._recorder = spec, recorder

    def reset(self, **options: Any) -> Any:
        start = self.env.reset(**options)
        self._recorder.add(self._task_spec.vector(start[0]), np.empty(0))
        return start

    def step(self, action: np.ndarray) -> Any:
        step = self.env.step(action)
        self._recorder.add(self._task_spec.vector(step[0]), action)
        return step


def require_new_recording(path: Path) -> None:
    require_writable(path, folder=True)
    if path.exists():
        raise InputError(f"{path} exists already. Choose a new name for the recording.")


@contextmanager
def recording(spec: TaskSpec, path: Path | None) -> Iterator[Recorder]:
    """Yield a recorder that saves every two seconds, and at the end. With no path it keeps nothing."""
    if path is None:
        yield Recorder()
        return
    require_new_recording(path)
    recorder = _BagRecorder(spec, path)
    try:
        yield recorder
    finally:
        recorder.close()
