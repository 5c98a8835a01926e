"""The simulated Fetch as a real arm is met: it takes velocities, and its measurements are noisy, late or lost."""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from plangan_core.runtime.frames import Pose
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.simulator import FetchSimulator

PERIOD_S = 0.01
_STEPS_PER_MEASUREMENT = 2
_FULL_SPEED_M_S = 1.13  # measured: of a full-scale action that is renewed this often
_FINGER_GAIN = 0.5  # a finger's action is the distance that it is to move


@dataclass(frozen=True, kw_only=True)
class Flaws:
    command_timeout_s: float = 0.1
    gain: float = 1.0  # of the velocity
    lag_s: float = 0.0  # its time constant, beyond the arm's own
    noise_m: float = 0.0  # standard deviation of each coordinate
    latency_s: float = 0.0  # of each measurement
    dropped: float = 0.0  # share of the measurements, and of the commands


class Measurement(NamedTuple):
    """In the model's frame. Each part is None if its message was lost."""

    time: float
    gripper: Pose | None
    object: Pose | None
    width_m: float | None


class ServoArm:
    def __init__(self, simulator: FetchSimulator, flaws: Flaws, seed: int) -> None:
        self._simulator, self._flaws, self._rng = simulator, flaws, np.random.default_rng(seed)
        self._steps = 0
        self.forget()

    def forget(self) -> None:
        """Every command, and every measurement that has not arrived."""
        self._command, self._commanded_at = np.zeros(3), -math.inf
        self._later_commands: deque[tuple[np.ndarray, float]] = deque()
        self._velocity: np.ndarray = np.zeros(3)
        self._width_m = 0.0
        self._on_their_way: deque[Measurement] = deque()

    def move(self, now: float, velocity: np.ndarray) -> None:
        """From `now` on, even if the simulation has fallen behind that."""
        if self._arrives() and np.isfinite(velocity).all():
            self._later_commands.append((velocity, now))

    def grip(self, width_m: float) -> None:
        if self._arrives() and math.isfinite(width_m):
            self._width_m = width_m

    def step(self, now: float) -> list[Measurement]:
        """Advance by `PERIOD_S`, to `now`, and give the measurements that arrive."""
        flaws, simulator = self._flaws, self._simulator
        while self._later_commands and self._later_commands[0][1] < now + PERIOD_S / 2:
            self._command, self._commanded_at = self._later_commands.popleft()
        if now - self._commanded_at > flaws.command_timeout_s:
            self._velocity = self._command = np.zeros(3)
        kept = math.exp(-PERIOD_S / flaws.lag_s) if flaws.lag_s else 0.0
        self._velocity = kept * self._velocity + (1 - kept) * flaws.gain * self._command
        fingers = _FINGER_GAIN * (self._width_m - simulator.observation[layout.FINGERS].sum())
        simulator.servo(self._velocity / _FULL_SPEED_M_S, fingers, PERIOD_S)

        self._steps += 1
        if self._steps % _STEPS_PER_MEASUREMENT == 0:
            self._on_their_way.append(self._measure(now))
        due = sum(now - each.time > flaws.latency_s - PERIOD_S / 2 for each in self._on_their_way)
        return [self._on_their_way.popleft() for _ in range(due)]

    def _measure(self, now: float) -> Measurement:
        observation = self._simulator.observation
        gripper_error, cube_error, turn_error = self._rng.normal(0, self._flaws.noise_m, (3, 3))
        angles = observation[layout.CUBE_EULER] + turn_error / layout.CUBE_SIZE
        return Measurement(
            now,
            Pose(observation[layout.GRIPPER] + gripper_error, np.eye(3)) if self._arrives() else None,
            Pose.from_euler(observation[layout.CUBE] + cube_error, angles) if self._arrives() else None,
            float(observation[layout.FINGERS].sum()) if self._arrives() else None,
        )

    def _arrives(self) -> bool:
        return bool(self._rng.random() >= self._flaws.dropped)
