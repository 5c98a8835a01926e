"""Smooths a noisy, late and irregular stream of measurements."""

import math
from collections import deque
from itertools import takewhile
from typing import NamedTuple

import numpy as np

_MAX_SAMPLES = 500
_SIGNIFICANT = 3.5  # standard errors


class Line(NamedTuple):
    values: np.ndarray
    rate: np.ndarray  # per second
    error: float  # the standard error of each value


class Track:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, np.ndarray]] = deque(maxlen=_MAX_SAMPLES)  # the newest first

    def add(self, time: float, values: np.ndarray) -> None:
        """One that is out of order is dropped."""
        if not self._samples or time > self._samples[0][0]:
            self._samples.appendleft((time, values))

    def window(self, window_s: float) -> tuple[np.ndarray, np.ndarray]:
        """The times and the values of the last `window_s` of samples, and of at least two if there are two."""
        since = min(self._samples[0][0] - window_s, self._samples[min(1, len(self._samples) - 1)][0])
        times, values = map(np.array, zip(*takewhile(lambda sample: sample[0] >= since, self._samples), strict=True))
        return times, values

    def line(self, window_s: float, now: float, noise: float) -> Line:
        """The values now, from the last `window_s` of samples. A rate that the noise could explain counts as rest."""
        times, values = self.window(window_s)
        offsets, mean, ahead_s = times - times.mean(), values.mean(0), now - times.mean()
        spread = offsets @ offsets
        rate = offsets @ values / spread if spread else np.zeros_like(mean)
        if np.linalg.norm(rate) * math.sqrt(spread) <= _SIGNIFICANT * noise:
            return Line(mean, np.zeros_like(mean), noise / math.sqrt(len(times)))
        return Line(mean + rate * ahead_s, rate, noise * math.sqrt(1 / len(times) + ahead_s**2 / spread))
