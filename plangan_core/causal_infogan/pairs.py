"""Draws observations that lie close together in time. It never pairs across two episodes."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

_NEARBY_STEPS = 25


class PairSampler:
    """It standardises and flattens the observations, and draws with torch's global generator."""

    def __init__(self, episodes: Sequence[np.ndarray], most_steps_apart: int) -> None:
        """Each episode is (steps, width) for vectors, or (steps, height, width) for grey images."""
        observations = torch.tensor(np.concatenate(episodes)).float()
        self.shape, flat = observations.shape[1:], observations.flatten(1)
        self.mean, spread = flat.mean(0), flat.std(0)
        # Pixels share a scale, or one that hardly changes would be blown up into noise.
        self.scale = (spread if len(self.shape) == 1 else spread.max().expand_as(spread)).clamp(min=1e-6)
        self.observations = (flat - self.mean) / self.scale

        self.lengths = [len(episode) for episode in episodes]
        lengths = torch.tensor(self.lengths)
        self._last = (lengths.cumsum(0) - 1).repeat_interleave(lengths)  # of each row's episode, as is the first
        self._first = self._last + 1 - lengths.repeat_interleave(lengths)
        self._starts = (torch.arange(len(flat)) < self._last).nonzero()[:, 0]  # rows that have a successor
        self._most_steps_apart = most_steps_apart

    def draw(self, count: int) -> Tensor:
        """(3, count, width): an observation, one a few steps later, and one from the same stretch of its episode."""
        rows = self._starts[torch.randint(len(self._starts), (count,))]
        later = _between(rows + 1, torch.minimum(rows + self._most_steps_apart, self._last[rows]))
        nearby = _between(
            torch.maximum(rows - _NEARBY_STEPS, self._first[rows]),
            torch.minimum(rows + _NEARBY_STEPS, self._last[rows]),
        )
        return self.observations[torch.stack([rows, later, nearby])]


def _between(low: Tensor, high: Tensor) -> Tensor:
    return low + torch.randint(2**31, low.shape) % (high - low + 1)
