"""Builds Fetch's observation from what a real robot measures. Times are seconds on one steady clock."""

import math
from typing import NamedTuple

import numpy as np

from plangan_core.robot.track import Track
from plangan_core.runtime.frames import Pose
from plangan_core.safety.noise import NoiseGauge
from plangan_core.tasks.fetch import layout

# The simulated arm slows toward the end of each step, which is when its velocity is observed.
_OBSERVED_SHARE_OF_SPEED = 0.7
_MIN_WINDOW_S = 0.1
_CLEARLY_NOISIER = 1.3


class Estimate(NamedTuple):
    observation: np.ndarray
    uncertainty_m: float  # the standard error of each coordinate of the object's place


class Estimator:
    """Everything is in the model's frame. Late measurements are brought up to the present."""

    def __init__(self, period_s: float, noise_m: float) -> None:
        self.window_s, self._stated_noise_m = max(period_s, _MIN_WINDOW_S), noise_m
        self._track, self._gauge = Track(), NoiseGauge(noise_m)
        self._pose: Pose | None = None
        self.object_seen_at = self.fingers_seen_at = -math.inf
        self.width_m = 0.0

    @property
    def noise_m(self) -> float:
        """Of the object's measured place: as stated, unless it is clearly more."""
        measured_m = self._gauge.noise_m
        return measured_m if measured_m > _CLEARLY_NOISIER * self._stated_noise_m else self._stated_noise_m

    def see_object(self, time: float, pose: Pose, *, jumped: bool) -> None:
        if jumped:
            self._track = Track()
        elif self._pose:
            self._gauge.add(pose.position - self._pose.position)
        self._track.add(time, pose.position)
        self.object_seen_at, self._pose = time, pose

    def see_fingers(self, time: float, width_m: float) -> None:
        if time > self.fingers_seen_at:
            self.fingers_seen_at, self.width_m = time, width_m

    def estimate(self, now: float, gripper: np.ndarray, before: tuple[float, np.ndarray] | None = None) -> Estimate:
        """`before` is the time and the observation of one step ago, if there was one."""
        assert self._pose is not None
        cube, cube_rate, uncertainty_m = self._track.line(self.window_s, now, self.noise_m)
        observation = np.zeros(layout.OBSERVATION_DIM)
        observation[layout.GRIPPER], observation[layout.CUBE] = gripper, cube
        observation[layout.CUBE_FROM_GRIPPER], observation[layout.FINGERS] = cube - gripper, self.width_m / 2
        observation[layout.CUBE_EULER] = self._pose.euler()
        if before is not None:
            gripper_move = _OBSERVED_SHARE_OF_SPEED * (gripper - before[1][layout.GRIPPER])
            observation[layout.GRIPPER_VELOCITY] = gripper_move
            observation[layout.CUBE_RELATIVE_VELOCITY] = cube_rate * (now - before[0]) - gripper_move
        return Estimate(observation, uncertainty_m)
