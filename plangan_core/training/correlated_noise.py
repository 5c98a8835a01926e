"""Exploration noise that persists, so that it leads somewhere."""

from collections.abc import Iterator

import numpy as np

_REDRAW_CHANCE = 0.2  # of each value at each step


def correlated_noise(rng: np.random.Generator, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    """Standard normal values, each of which holds for about five steps."""

    def drifting(drift: np.ndarray) -> Iterator[np.ndarray]:
        while True:
            drift = np.where(rng.random(shape) < _REDRAW_CHANCE, rng.normal(size=shape), drift)
            yield drift

    return drifting(rng.normal(size=shape))
