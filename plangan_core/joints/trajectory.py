"""Joint positions and velocities at some times, joined by cubics as ros2_control joins them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicHermiteSpline


@dataclass(frozen=True)
class Trajectory:
    names: tuple[str, ...]
    times: np.ndarray  # (points,), seconds on the arm's clock
    positions: np.ndarray  # (points, joints), radians or metres
    velocities: np.ndarray  # (points, joints)

    def at(self, time: float) -> tuple[np.ndarray, np.ndarray]:
        """Positions and velocities. Beyond an end, they are that end's."""
        if not self.times[0] < time < self.times[-1]:
            end = 0 if time <= self.times[0] else -1
            return self.positions[end], self.velocities[end]
        return self._spline(time), self._spline(time, 1)

    @cached_property
    def _spline(self) -> CubicHermiteSpline:
        return CubicHermiteSpline(self.times, self.positions, self.velocities)
