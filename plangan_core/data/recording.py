"""Keeps the episodes of a simulation, for `--record`."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from plangan_core.atomic import writing
from plangan_core.data.episodes import Episode
from plangan_core.errors import InputError
from plangan_core.runtime.spec import TaskSpec


class Recorder:
    def __init__(self, enabled: bool = True) -> None:
        self._enabled = enabled
        self._runs: list[tuple[list[np.ndarray], list[np.ndarray]]] = []

    def add(self, observation: np.ndarray, applied_action: np.ndarray) -> None:
        """An empty action begins an episode."""
        if not self._enabled:
            return
        if applied_action.size:
            self._runs[-1][0].append(observation)
            self._runs[-1][1].append(applied_action)
        else:
            self._runs.append(([observation], []))

    def episodes(self) -> list[Episode]:
        return [Episode(np.array(observations), np.array(actions)) for observations, actions in self._runs if actions]


class RecordedEnv(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env, recorder: Recorder) -> None:
        super().__init__(env)
        self._recorder = recorder

    def reset(self, **options: Any) -> Any:
        start = self.env.reset(**options)
        self._recorder.add(start[0]["observation"], np.empty(0))
        return start

    def step(self, action: np.ndarray) -> Any:
        step = self.env.step(action)
        self._recorder.add(step[0]["observation"], action)
        return step


@contextmanager
def recording(spec: TaskSpec, path: Path | None) -> Iterator[Recorder]:
    """Yield a recorder whose episodes are written at the end, after Ctrl-C too. With no path it keeps nothing."""
    recorder = Recorder(enabled=path is not None)
    if path is not None and path.exists():
        raise InputError(f"{path} exists already. Choose a new name for the recording.")
    if path is not None:
        with writing(path):  # find out now, and not when the steps have been taken
            path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path.parent).close()
    try:
        yield recorder
    finally:
        if path is not None and (episodes := recorder.episodes()):
            _keep(episodes, spec, path)


def _keep(episodes: list[Episode], spec: TaskSpec, path: Path) -> None:
    """A real arm's steps are dear, so if their disk is full they go among the temporary files."""
    from plangan_core.data.rosbag import write_rosbag  # its type stores are slow to import

    try:
        write_rosbag(episodes, spec, path)
    except OSError as error:
        spare = Path(tempfile.mkdtemp(prefix="plangan_"), path.name)
        write_rosbag(episodes, spec, spare)
        raise OSError(f"{error}. The recording is in {spare}.") from error
