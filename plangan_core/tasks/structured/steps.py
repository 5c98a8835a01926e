"""Steps as tables, and the linear fits that discovery and its representation make on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from plangan_core.runtime.spec import TaskSpec


@dataclass(frozen=True)
class Steps:
    """A row for each step. Controls are actions scaled to [-1, 1]."""

    spec: TaskSpec
    observations: np.ndarray
    controls: np.ndarray
    changes: np.ndarray  # to the next observation
    episodes: np.ndarray  # each step's, by number

    def __len__(self) -> int:
        return len(self.episodes)

    def first(self, count: int) -> "Steps":
        return Steps(
            self.spec, self.observations[:count], self.controls[:count], self.changes[:count], self.episodes[:count]
        )

    def earlier(self, rows: np.ndarray) -> np.ndarray:
        """Each row's predecessor, and zeros at the start of an episode."""
        continues = np.diff(self.episodes, prepend=-1) == 0
        return np.roll(rows, 1, axis=0) * continues.reshape(-1, *[1] * (rows.ndim - 1))

    @cached_property
    def places(self) -> np.ndarray:
        """The achieved goals."""
        return self.spec.goals.achieved(self.observations)

    @cached_property
    def moves(self) -> np.ndarray:
        """Their changes."""
        return self.spec.goals.achieved(self.changes)

    @cached_property
    def speeds(self) -> np.ndarray:
        """The lengths of those, in length scales."""
        return np.linalg.norm(self.moves * (self.spec.goal_weights or 1), axis=1) / self.spec.length_scale_m

    @cached_property
    def jitter(self) -> float:
        """A speed that a sensor's noise would not reach. Noise shows as moves that mostly undo the one before."""
        reversals = ((self.moves * self.earlier(self.moves)).sum(1) < 0).mean()
        return 4 * float(np.quantile(self.speeds, 0.25)) if reversals > 0.55 else 0.0

    @cached_property
    def pushed(self) -> np.ndarray:
        """Whether the object gained speed in a step, and so was touched. One that is falling is left out."""
        before = self.earlier(self.speeds)
        follows_a_step = self.earlier(np.ones(len(self))) > 0  # it may settle after a reset
        return follows_a_step & (self.speeds > 1.5 * before + max(0.03, self.jitter))


def fit(inputs: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Least squares with an intercept: the slopes, (inputs, ...), and the unexplained variance of each output."""
    inputs, outputs = inputs - inputs.mean(0), outputs - outputs.mean(0)
    spread = np.where(inputs.std(0) > 0, inputs.std(0), 1.0)
    slopes = np.linalg.lstsq(inputs / spread, outputs, rcond=1e-5)[0]
    residuals = outputs - (inputs / spread) @ slopes
    return (slopes.T / spread).T, (residuals**2).sum(0) / max(len(inputs) - inputs.shape[1] - 1, 1)


def explained(inputs: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """R² of each output. That of a constant is 0."""
    variance = outputs.var(0)
    return np.where(variance > 0, 1 - fit(inputs, outputs)[1] / np.where(variance > 0, variance, 1), 0.0)


def as_tensor(array: np.ndarray) -> torch.Tensor:
    return torch.tensor(array, dtype=torch.float32)
