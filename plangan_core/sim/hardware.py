"""Simulated hardware: an arm that takes velocities, and whose measurements are noisy, late or lost."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.spatial.transform import Rotation

from plangan_core.frames import Pose

PERIOD_S = 0.01

_STEPS_PER_MEASUREMENT = 2
_OUTLIER_M = 0.2  # the most on each axis


@dataclass(frozen=True, kw_only=True)
class Tracker:
    """A camera that follows the part at a pace of its own."""

    rate_hz: float = 15.0
    latency_s: float = 0.04
    stamps_on_arrival: bool = False  # so that its latency does not show in its stamps


@dataclass(frozen=True, kw_only=True)
class NoiseModel:
    command_timeout_s: float = 0.1
    gain: float = 1.0  # of the velocity
    lag_s: float = 0.0  # its time constant, beyond the arm's own
    noise_m: float = 0.0  # standard deviation of each coordinate
    angle_noise: float | None = None  # of the part's pose about each axis, radians; None follows from `noise_m`
    latency_s: float = 0.0  # of each measurement
    dropped: float = 0.0  # share of the measurements, and of the commands
    outliers: float = 0.0  # share of the part's poses that lie far from it
    force_sensor: bool = False
    tracker: Tracker | None = None  # None measures the part together with the arm


class Measurement(NamedTuple):
    """In the model's frame. Each part is None if its message was lost."""

    time: float
    gripper: Pose | None
    object: Pose | None
    width_m: float | None
    force: np.ndarray | None  # (3,), newtons on the gripper
    joints: Mapping[str, float] | None = None  # of an arm that takes trajectories


class Servo(Protocol):
    """An arm and its part in a MuJoCo scene. What it tells of them is true, and in the model's frame."""

    model: Any
    data: Any
    part_size_m: float  # across which a tracker's noise becomes an angle

    def restart(self) -> None:
        """The arm has been put somewhere else."""

    def drive(self, velocity: np.ndarray, width_m: float, seconds: float, turn_rate: float = 0.0) -> None:
        """`turn_rate` is the wrist's, about the world's z axis, if it has one that turns."""

    def tool_pose(self) -> Pose:
        """Its z axis runs along the tool."""

    def part_pose(self) -> Pose: ...

    def width_m(self) -> float | None:
        """Between the fingers, if there are any."""

    def force(self) -> np.ndarray:
        """(3,), newtons, on the tool."""


class SimulatedHardware:
    def __init__(self, servo: Servo, noise: NoiseModel, seed: int) -> None:
        self._servo, self._noise, self._rng = servo, noise, np.random.default_rng(seed)
        self._steps = 0
        self.forget()

    @property
    def motion_to_come(self) -> np.ndarray:
        """What has been commanded, and is still held up by the lag."""
        return self._noise.lag_s * self._twist[:3]

    def forget(self) -> None:
        """Every command, and every measurement that has not arrived."""
        self._servo.restart()
        self._command, self._commanded_at = np.zeros(4), -math.inf
        self._later_commands: deque[tuple[np.ndarray, float]] = deque()
        self._twist: np.ndarray = np.zeros(4)  # the velocity, and the rate of turn
        self._width_m = 0.0
        self._on_their_way: deque[Measurement] = deque()
        self._frames_on_their_way: deque[Measurement] = deque()

    def move(self, now: float, velocity: np.ndarray, turn_rate: float = 0.0) -> None:
        """From `now` on, even if the simulation has fallen behind that."""
        twist = np.append(velocity, turn_rate)
        if self._arrives() and np.isfinite(twist).all():
            self._later_commands.append((twist, now))

    def grip(self, width_m: float) -> None:
        if self._arrives() and math.isfinite(width_m):
            self._width_m = width_m

    def step(self, now: float) -> list[Measurement]:
        """Advance by `PERIOD_S`, to `now`, and give the measurements that arrive."""
        noise, tracker = self._noise, self._noise.tracker
        self._drive(now)
        self._steps += 1
        if self._steps % _STEPS_PER_MEASUREMENT == 0:
            measurement = self._measure(now)
            self._on_their_way.append(measurement._replace(object=None) if tracker else measurement)
        arrived = _due(self._on_their_way, now - noise.latency_s)
        if tracker is None:
            return arrived
        if self._steps * PERIOD_S * tracker.rate_hz % 1 < PERIOD_S * tracker.rate_hz - 1e-9:
            self._frames_on_their_way.append(Measurement(now, None, self._measure(now).object, None, None))
        frames = _due(self._frames_on_their_way, now - tracker.latency_s)
        return arrived + [each._replace(time=now) if tracker.stamps_on_arrival else each for each in frames]

    def _drive(self, now: float) -> None:
        noise = self._noise
        while self._later_commands and self._later_commands[0][1] < now - PERIOD_S / 2:
            self._command, self._commanded_at = self._later_commands.popleft()
        if now - self._commanded_at > noise.command_timeout_s:
            self._twist = self._command = np.zeros(4)
        self._twist = self._lagging(self._twist, noise.gain * self._command)
        self._servo.drive(self._twist[:3], self._width_m, PERIOD_S, float(self._twist[3]))

    def _lagging(self, present: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        kept = math.exp(-PERIOD_S / self._noise.lag_s) if self._noise.lag_s else 0.0
        return kept * present + (1 - kept) * wanted

    def _measure(self, now: float) -> Measurement:
        servo = self._servo
        noise_m, angle_noise = self._noise.noise_m, self._noise.angle_noise
        draws = self._rng.standard_normal((3, 3))
        tool_error, part_error, rim_error = noise_m * draws
        turn_error = rim_error / servo.part_size_m if angle_noise is None else angle_noise * draws[2]
        if self._noise.outliers and self._rng.random() < self._noise.outliers:
            part_error = self._rng.uniform(-_OUTLIER_M, _OUTLIER_M, 3)
        tool, part = servo.tool_pose(), servo.part_pose()
        wobble = Rotation.from_rotvec(turn_error).as_matrix()
        return Measurement(
            now,
            Pose(tool.position + tool_error, tool.rotation) if self._arrives() else None,
            Pose(part.position + part_error, wobble @ part.rotation) if self._arrives() else None,
            servo.width_m() if self._arrives() else None,
            servo.force() if self._noise.force_sensor and self._arrives() else None,
        )

    def _arrives(self) -> bool:
        return bool(self._rng.random() >= self._noise.dropped)


def _due(queue: deque[Measurement], taken_by: float) -> list[Measurement]:
    count = sum(each.time < taken_by + PERIOD_S / 2 for each in queue)
    return [queue.popleft() for _ in range(count)]
