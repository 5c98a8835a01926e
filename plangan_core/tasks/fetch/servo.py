"""Fetch as simulated hardware."""

import math
from typing import Any

import numpy as np

from plangan_core.frames import Pose
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.physics import GRIP_SITE, SPEED_PER_METRE, contact_force

_POINTING_DOWN = np.diag([1.0, -1.0, -1.0])  # the z axis of the pose that it reports runs along the fingers
_MAX_FOLLOWING_ERROR_M = 0.05
_BODY_FROM_GRIP_M = np.array([0.0, 0.0, 0.02])
_FINGER_GAIN = 0.5  # a finger's action is the distance that it is to move


class FetchSensors:
    """The half of a `Servo` that reads a scene whose parts are named as Fetch's are."""

    model: Any
    data: Any
    part_size_m = layout.CUBE_SIZE

    def tool_pose(self) -> Pose:
        return Pose(self.data.site(GRIP_SITE).xpos.copy(), _POINTING_DOWN)

    def part_pose(self) -> Pose:
        cube = self.data.body("object0")
        return Pose(cube.xpos.copy(), cube.xmat.reshape(3, 3).copy())

    def width_m(self) -> float:
        return float(sum(self.data.joint(f"robot0:{side}_gripper_finger_joint").qpos[0] for side in "rl"))

    def force(self) -> np.ndarray:
        return contact_force(self.model, self.data)


class FetchServo(FetchSensors):
    """Like a position-controlled arm it adds velocities up, so it presses ever harder on an obstacle."""

    def __init__(self, simulator: Any) -> None:
        """It drives a `FetchSimulator`'s scene."""
        self.simulator, self.model, self.data = simulator, simulator.env.model, simulator.env.data
        self.restart()

    def restart(self) -> None:
        # Push's stock start has the fingertips on the table.
        self.setpoint = np.maximum(self.data.site(GRIP_SITE).xpos, (-np.inf, -np.inf, layout.CUBE_REST_HEIGHT))

    def drive(self, velocity: np.ndarray, width_m: float, seconds: float, turn_rate: float = 0.0) -> None:
        place = self.data.site(GRIP_SITE).xpos
        error = (self.setpoint + velocity * seconds - place).clip(-_MAX_FOLLOWING_ERROR_M, _MAX_FOLLOWING_ERROR_M)
        self.setpoint = place + error
        fingers = _FINGER_GAIN * (width_m - self.width_m())
        self.simulator.begin_motion(np.array([0, 0, 0, fingers]), holding=math.hypot(*velocity) < 0.001)
        self.data.mocap_pos[0] = self.setpoint + _BODY_FROM_GRIP_M + velocity * (1 / SPEED_PER_METRE - seconds)
        self.simulator.advance(seconds)
        self.simulator.env._step_callback()
