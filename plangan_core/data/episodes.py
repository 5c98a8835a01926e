"""Experience, as the environment gave it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Episode:
    """An unbroken run of steps toward one goal."""

    observations: np.ndarray  # (steps + 1, observation_dim)
    actions: np.ndarray  # (steps, action_dim), as applied

    def __len__(self) -> int:
        return len(self.actions)


def pack(episodes: Sequence[Episode]) -> dict[str, np.ndarray]:
    """Join episodes into three flat arrays."""
    return {
        "observations": np.concatenate([episode.observations for episode in episodes], dtype=np.float32),
        "actions": np.concatenate([episode.actions for episode in episodes], dtype=np.float32),
        "lengths": np.array([len(episode) for episode in episodes], np.int64),
    }


def unpack(arrays: Mapping[str, np.ndarray]) -> list[Episode]:
    """The inverse of `pack`."""
    observations = np.split(arrays["observations"], np.cumsum(arrays["lengths"] + 1)[:-1])
    actions = np.split(arrays["actions"], np.cumsum(arrays["lengths"])[:-1])
    return [Episode(*pair) for pair in zip(observations, actions, strict=True)]
