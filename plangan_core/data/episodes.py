"""Experience, as the environment gave it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Episode:
    """An unbroken run of steps toward one goal."""

    observations: np.ndarray  # (steps + 1, observation_dim)
    actions: np.ndarray  # (steps, action_dim), as applied
    failed: bool = False  # the environment ended it with no success, as after a crash
    succeeded: bool = False  # or ended it at its goal

    def __len__(self) -> int:
        return len(self.actions)

    def strided(self, stride: int) -> list["Episode"]:
        """The episodes of every so many observations, from each start, with the mean of the actions between them."""
        if stride == 1:
            return [self]
        if len(self) < stride:
            return []
        means = np.lib.stride_tricks.sliding_window_view(self.actions, stride, axis=0).mean(-1)
        firsts = range(min(stride, len(means)))
        return [Episode(self.observations[first::stride], means[first::stride]) for first in firsts]


def pack(episodes: Sequence[Episode]) -> dict[str, np.ndarray]:
    """Join episodes into flat arrays."""
    return {
        "observations": np.concatenate([episode.observations for episode in episodes], dtype=np.float32),
        "actions": np.concatenate([episode.actions for episode in episodes], dtype=np.float32),
        "lengths": np.array([len(episode) for episode in episodes], np.int64),
        "failed": np.array([episode.failed for episode in episodes]),
        "succeeded": np.array([episode.succeeded for episode in episodes]),
    }


def unpack(arrays: Mapping[str, np.ndarray]) -> list[Episode]:
    """The inverse of `pack`."""
    observations = np.split(arrays["observations"], np.cumsum(arrays["lengths"] + 1)[:-1])
    actions = np.split(arrays["actions"], np.cumsum(arrays["lengths"])[:-1])
    unsaid = np.zeros(len(actions), bool)  # by version 1 of the checkpoint
    failed, succeeded = (arrays.get(name, unsaid).tolist() for name in ("failed", "succeeded"))
    return [Episode(*parts) for parts in zip(observations, actions, failed, succeeded, strict=True)]
