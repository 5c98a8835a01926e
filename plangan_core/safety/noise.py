"""Measures a sensor's noise while what it watches moves."""

import math

import numpy as np

_SAMPLES = 100  # over which it is averaged
_GUESS_SAMPLES = 5  # that the first guess counts as


class NoiseGauge:
    """It works on second differences, in which steady motion cancels and whose variance is six times the noise's."""

    def __init__(self, guess_m: float) -> None:
        self._variance, self._samples, self._move = guess_m**2, _GUESS_SAMPLES, np.zeros(1)

    @property
    def noise_m(self) -> float:
        """The standard deviation of one measured coordinate."""
        return math.sqrt(self._variance)

    @property
    def relative_error(self) -> float:
        """Of `noise_m`: about its standard error, as a share of it."""
        return 1 / math.sqrt(self._samples)

    def add(self, move: np.ndarray) -> None:
        """`move` is from one measured vector to the next."""
        change, self._move = move - self._move, move
        self._samples = min(self._samples + 1, _SAMPLES)
        variance = min(float(change @ change) / (6 * len(move)), 9 * self._variance + 1e-8)  # an impact is no noise
        self._variance += (variance - self._variance) / self._samples
