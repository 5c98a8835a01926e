"""Simulated hardware: an arm that takes velocities, and whose measurements are noisy, late or lost."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from plangan_core.runtime.frames import Pose
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.physics import GRIP_SITE, SPEED_PER_METRE, contact_force
from plangan_core.tasks.fetch.simulator import FetchSimulator

PERIOD_S = 0.01

_STEPS_PER_MEASUREMENT = 2
_POINTING_DOWN = np.diag([1.0, -1.0, -1.0])  # the z axis of the pose that it reports runs along the fingers
_MAX_FOLLOWING_ERROR_M = 0.05
_BODY_FROM_GRIP_M = np.array([0.0, 0.0, 0.02])
_FINGER_GAIN = 0.5  # a finger's action is the distance that it is to move


@dataclass(frozen=True, kw_only=True)
class Flaws:
    command_timeout_s: float = 0.1
    gain: float = 1.0  # of the velocity
    lag_s: float = 0.0  # its time constant, beyond the arm's own
    noise_m: float = 0.0  # standard deviation of each coordinate
    latency_s: float = 0.0  # of each measurement
    dropped: float = 0.0  # share of the measurements, and of the commands
    force_sensor: bool = False


class Measurement(NamedTuple):
    """In the model's frame. Each part is None if its message was lost."""

    time: float
    gripper: Pose | None
    object: Pose | None
    width_m: float | None
    force: np.ndarray | None  # (3,), newtons on the gripper


class Servo(Protocol):
    """An arm in a MuJoCo scene whose parts are named as Fetch's are."""

    model: Any
    data: Any

    def restart(self) -> None:
        """The arm has been put somewhere else."""

    def drive(self, velocity: np.ndarray, width_m: float, seconds: float) -> None: ...


class FetchServo:
    """Like a position-controlled arm it adds velocities up, so it presses ever harder on an obstacle."""

    def __init__(self, simulator: FetchSimulator) -> None:
        self.simulator, self.model, self.data = simulator, simulator.env.model, simulator.env.data
        self.restart()

    def restart(self) -> None:
        # Push's stock start has the fingertips on the table.
        self.setpoint = np.maximum(self.data.site(GRIP_SITE).xpos, (-np.inf, -np.inf, layout.CUBE_REST_HEIGHT))

    def drive(self, velocity: np.ndarray, width_m: float, seconds: float) -> None:
        place = self.data.site(GRIP_SITE).xpos
        error = (self.setpoint + velocity * seconds - place).clip(-_MAX_FOLLOWING_ERROR_M, _MAX_FOLLOWING_ERROR_M)
        self.setpoint = place + error
        fingers = _FINGER_GAIN * (width_m - _width(self.data))
        self.simulator.begin_motion(np.array([0, 0, 0, fingers]), holding=math.hypot(*velocity) < 0.001)
        self.data.mocap_pos[0] = self.setpoint + _BODY_FROM_GRIP_M + velocity * (1 / SPEED_PER_METRE - seconds)
        self.simulator.advance(seconds)
        self.simulator.env._step_callback()


class ServoArm:
    def __init__(self, servo: Servo, flaws: Flaws, seed: int) -> None:
        self._servo, self._flaws, self._rng = servo, flaws, np.random.default_rng(seed)
        self._steps = 0
        self.forget()

    @property
    def motion_to_come(self) -> np.ndarray:
        """What has been commanded, and is still held up by the lag."""
        return self._flaws.lag_s * self._velocity

    def forget(self) -> None:
        """Every command, and every measurement that has not arrived."""
        self._servo.restart()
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
        flaws = self._flaws
        while self._later_commands and self._later_commands[0][1] < now - PERIOD_S / 2:
            self._command, self._commanded_at = self._later_commands.popleft()
        if now - self._commanded_at > flaws.command_timeout_s:
            self._velocity = self._command = np.zeros(3)
        kept = math.exp(-PERIOD_S / flaws.lag_s) if flaws.lag_s else 0.0
        self._velocity = kept * self._velocity + (1 - kept) * flaws.gain * self._command
        self._servo.drive(self._velocity, self._width_m, PERIOD_S)

        self._steps += 1
        if self._steps % _STEPS_PER_MEASUREMENT == 0:
            self._on_their_way.append(self._measure(now))
        due = sum(now - each.time > flaws.latency_s - PERIOD_S / 2 for each in self._on_their_way)
        return [self._on_their_way.popleft() for _ in range(due)]

    def _measure(self, now: float) -> Measurement:
        model, data = self._servo.model, self._servo.data
        gripper_error, cube_error, turn_error = self._rng.normal(0, self._flaws.noise_m, (3, 3))
        cube, wobble = data.body("object0"), [*(turn_error / layout.CUBE_SIZE / 2), 1.0]
        rotation = Pose.from_quaternion((0, 0, 0), wobble).rotation @ cube.xmat.reshape(3, 3)
        return Measurement(
            now,
            Pose(data.site(GRIP_SITE).xpos + gripper_error, _POINTING_DOWN) if self._arrives() else None,
            Pose(cube.xpos + cube_error, rotation) if self._arrives() else None,
            _width(data) if self._arrives() else None,
            contact_force(model, data) if self._flaws.force_sensor and self._arrives() else None,
        )

    def _arrives(self) -> bool:
        return bool(self._rng.random() >= self._flaws.dropped)


def _width(data: Any) -> float:
    return float(sum(data.joint(f"robot0:{side}_gripper_finger_joint").qpos[0] for side in "rl"))
