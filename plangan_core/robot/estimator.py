"""Builds Fetch's observation from what a real robot measures. Times are seconds on one steady clock."""

from collections import deque

import numpy as np

from plangan_core.robot.track import Track
from plangan_core.runtime.blockage import LEVEL, unit
from plangan_core.runtime.frames import Pose
from plangan_core.runtime.spec import Pushing
from plangan_core.tasks.fetch import layout

# The simulated arm slows toward the end of each step, which is when its velocity is observed.
_OBSERVED_SHARE_OF_SPEED = 0.7
_MIN_OBJECT_WINDOW_S = 0.08
_CLEARLY_M = 0.015
_COMMANDS_KEPT = 500


class Estimator:
    """Everything is in the model's frame. Late measurements are brought up to the present."""

    def __init__(self, period_s: float, noise_m: float, pushing: Pushing | None) -> None:
        self._period_s, self._noise_m, self._pushing = period_s, noise_m, pushing
        self._gripper, self._object, self._fingers = Track(), Track(), Track()
        self._euler = np.zeros(3)
        # From when, the commanded travel in all until then, and the commanded velocity.
        self._commands: deque[tuple[float, np.ndarray, np.ndarray]] = deque(maxlen=_COMMANDS_KEPT)

    def see_gripper(self, time: float, pose: Pose) -> None:
        self._gripper.add(time, pose.position - self.commanded_by(time))

    def see_object(self, time: float, pose: Pose) -> None:
        if time > self._object.time:
            self._euler = pose.euler()
        self._object.add(time, pose.position)

    def see_fingers(self, time: float, width_m: float) -> None:
        self._fingers.add(time, np.array([width_m]))

    def commanded(self, time: float, velocity: np.ndarray) -> None:
        """The gripper is told to move like this from now on, in metres a second."""
        self._commands.append((time, self.commanded_by(time), velocity))

    def ages(self, now: float) -> dict[str, float]:
        tracks = {"end effector": self._gripper, "object": self._object, "finger joints": self._fingers}
        return {name: now - track.time for name, track in tracks.items()}

    def gripper(self, now: float) -> np.ndarray:
        """Where it was seen, and then as far again as it has been told to go since."""
        return np.asarray(self._gripper.recent(self._period_s / 3)[1].mean(0) + self.commanded_by(now))

    def width(self) -> float:
        return float(self._fingers.recent(0)[1][0, 0])

    def observe(self, now: float, before: np.ndarray | None = None) -> np.ndarray:
        """`before` is the observation of one step ago, if there was one."""
        window_s = max(self._period_s, _MIN_OBJECT_WINDOW_S)
        cube, cube_rate = self._object.line(window_s, now, self._noise_m)
        gripper, fingers = self.gripper(now), self.width() / 2
        if self._pushing and gripper[2] < self._pushing.touch_height_m - _CLEARLY_M:
            # A push shows late in the object's track, but the fingers cannot be inside the object.
            away = (cube - gripper) * LEVEL
            overlap_m = self._pushing.object_radius_m + self._pushing.finger_radius_m - float(np.linalg.norm(away))
            cube = cube + unit(away) * max(0.0, overlap_m)
        observation = np.zeros(layout.OBSERVATION_DIM)
        if before is not None:
            observation[layout.GRIPPER_VELOCITY] = _OBSERVED_SHARE_OF_SPEED * (gripper - before[layout.GRIPPER])
        observation[layout.GRIPPER], observation[layout.CUBE] = gripper, cube
        observation[layout.CUBE_FROM_GRIPPER], observation[layout.FINGERS] = cube - gripper, fingers
        observation[layout.CUBE_EULER] = self._euler
        observation[layout.CUBE_RELATIVE_VELOCITY] = cube_rate * self._period_s - observation[layout.GRIPPER_VELOCITY]
        return observation

    def commanded_by(self, time: float) -> np.ndarray:
        """The way that the gripper has been told to go in all, shape (3,)."""
        for start, travel, velocity in reversed(self._commands):
            if start <= time:
                return travel + velocity * (time - start)
        return self._commands[0][1] if self._commands else np.zeros(3)
