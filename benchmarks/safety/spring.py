"""An arm that is a spring, with Coulomb friction on one plane. It is far quicker to run than MuJoCo."""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from plangan_core.runtime.box import Box
from plangan_core.safety.layer import SafetyLayer, SafetySettings
from plangan_core.sim.hardware import NoiseModel

TICK_S = 0.02

_SETTINGS = SafetySettings(
    limits=Box((-9,) * 3, (9,) * 3), max_speed_m_s=0.25, tick_s=TICK_S, noise_m=0.002, max_force_n=140
)
_STIFFNESS_N_M = 13e3
_ENABLED_AT_S = 0.3


class Plane(NamedTuple):
    inward: np.ndarray  # (3,), a unit vector
    gap_m: float  # from where the tool starts
    friction: float


NOTHING = Plane(np.array([0, 0, -1.0]), 9.0, 0.0)


class SpringArm:
    """It is behind a new safety layer, and starts at the origin."""

    def __init__(self, noise: NoiseModel, plane: Plane, seed: int) -> None:
        self._noise, self._plane, self._rng = noise, plane, np.random.default_rng(seed)
        self.layer, self._ticks = SafetyLayer(_SETTINGS), 0
        self.setpoint, self.place, self._command, self._velocity = np.zeros((4, 3))
        self._on_their_way: deque[tuple[float, np.ndarray, float]] = deque()
        self.deepest_m = 0.0  # of the setpoint, beyond the plane
        self.travelled_m = 0.0

    def run(self, wanted: Callable[[float], np.ndarray], seconds: float) -> None:
        """`wanted` gives the velocity at a time."""
        for _ in range(round(seconds / TICK_S)):
            now = self._ticks * TICK_S
            self._measure(now)
            if now < _ENABLED_AT_S:
                self.layer.restart()
            else:
                self._move(self.layer.limit(now, wanted(now)))
            self._ticks += 1

    @property
    def _depth_m(self) -> float:
        return max(0.0, float(self.setpoint @ self._plane.inward) - self._plane.gap_m)

    def _measure(self, now: float) -> None:
        noise, force_n = self._noise, self._depth_m * _STIFFNESS_N_M * math.hypot(1, self._plane.friction)
        self._on_their_way.append((now, self.place + noise.noise_m * self._rng.standard_normal(3), force_n))
        if len(self._on_their_way) > round(noise.latency_s / TICK_S):
            time, place, force_n = self._on_their_way.popleft()
            if noise.force_sensor:
                self.layer.see_force(time, force_n)
            if self._rng.random() >= noise.dropped or now < _ENABLED_AT_S:
                self.layer.see_tool(time, place)

    def _move(self, command: np.ndarray) -> None:
        noise, (inward, gap_m, friction), before = self._noise, self._plane, self.place
        if self._rng.random() >= noise.dropped:
            self._command = command
        kept = math.exp(-TICK_S / noise.lag_s) if noise.lag_s else 0.0
        self._velocity = kept * self._velocity + (1 - kept) * noise.gain * self._command
        self.place = self.setpoint = self.setpoint + self._velocity * TICK_S
        if depth_m := self._depth_m:
            frictionless = self.setpoint - depth_m * inward
            pull = frictionless - (before - (before @ inward - gap_m) * inward)
            self.place = frictionless - pull * min(1.0, friction * depth_m / max(math.hypot(*pull), 1e-12))
        self.deepest_m = max(self.deepest_m, depth_m)
        self.travelled_m += math.dist(self.place, before)
