"""Smooths a noisy, late and irregular stream of measurements."""

import math
from collections import deque

import numpy as np

_MAX_SAMPLES = 500
_SIGNIFICANT = 3.5  # standard errors


class Track:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, np.ndarray]] = deque(maxlen=_MAX_SAMPLES)

    @property
    def time(self) -> float:
        """When the newest was measured."""
        return self._samples[-1][0] if self._samples else -math.inf

    def add(self, time: float, values: np.ndarray) -> None:
        """One that is out of order is dropped."""
        if time > self.time:
            self._samples.append((time, values))

    def recent(self, window_s: float, at_least: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Times and values, from the newest back over so long."""
        since = self.time - window_s
        samples: list[tuple[float, np.ndarray]] = []
        for sample in reversed(self._samples):
            if sample[0] < since and len(samples) >= at_least:
                break
            samples.append(sample)
        times, values = zip(*samples, strict=True)
        return np.array(times), np.array(values)

    def line(self, window_s: float, now: float, noise: float) -> tuple[np.ndarray, np.ndarray]:
        """The values now, and their rate per second. A rate that the noise could explain is taken for rest."""
        times, values = self.recent(window_s, at_least=2)
        offsets, mean = times - times.mean(), values.mean(0)
        spread = offsets @ offsets
        rate = offsets @ values / spread if spread else np.zeros_like(mean)
        rate *= np.linalg.norm(rate) * math.sqrt(spread) > _SIGNIFICANT * noise
        return mean + rate * (now - times.mean()), rate
