"""An axis-aligned region, such as a workspace or the limits of an action."""

from dataclasses import dataclass
from itertools import chain, count

import numpy as np


@dataclass(frozen=True)
class Box:
    """An axis whose ends are equal is flat."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    def contains(self, point: np.ndarray, margin: float | np.ndarray = 0.0) -> bool:
        return bool(np.all((point >= np.subtract(self.low, margin)) & (point <= np.add(self.high, margin))))

    @property
    def centre(self) -> np.ndarray:
        return np.add(self.high, self.low) / 2

    @property
    def half_extent(self) -> np.ndarray:
        """It is never quite 0, so that it can divide."""
        return np.maximum(np.subtract(self.high, self.low), 1e-9) / 2

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(self.low, self.high)

    def __str__(self) -> str:
        return ", ".join(
            f"{axis} {low:g}" if low == high else f"{axis} {low:g} to {high:g}"
            for axis, low, high in zip(chain("xyz", count(3)), self.low, self.high, strict=False)
        )
