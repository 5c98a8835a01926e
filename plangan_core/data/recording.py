"""Keeps the episodes of a simulation, for `--record`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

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
    try:
        yield recorder
    finally:
        if path is not None and (episodes := recorder.episodes()):
            from plangan_core.data.rosbag import write_rosbag  # its type stores are slow to import

            write_rosbag(episodes, spec, path)
