"""Finds the measurements that cannot be true: outliers, and a tracker that has frozen. Places are (3,), in metres."""

import math

import numpy as np
import shapely

from plangan_core.cell.description import Part
from plangan_core.frames import Pose

_SIGMAS = 7.0  # two measurements of a still thing differ by more less than once in ten thousand
_LEEWAY_M = 0.005
_BELIEVED_AFTER_S = 0.15
_FASTEST_M_S = 3.0  # as of a thing that falls off the table

_FROZEN_AFTER_S = 0.25
_TRIAL_FRAMES = 25
_NOISE_FLOOR_M = 1e-5
_SKIN = 0.2  # of the way from the object's sides and top to its middle, which a tool may seem to enter
_SURELY_MOVED_M = 0.01


class OutlierGate:
    """It drops a place that lies too far from the last, until enough others agree that the thing is really there."""

    def __init__(self) -> None:
        self._accepted: tuple[float, np.ndarray] | None = None
        self._suspect: tuple[float, np.ndarray] | None = None  # the latest dropped
        self._suspect_since = math.inf
        self.jumped = False  # the latest place was accepted although it was far from the one before

    def admits(self, time: float, position: np.ndarray, noise_m: float, speed_m_s: float) -> bool:
        def near(other: tuple[float, np.ndarray], speed_m_s: float) -> bool:
            return math.dist(position, other[1]) < _SIGMAS * noise_m + _LEEWAY_M + speed_m_s * (time - other[0])

        if self._accepted and time <= self._accepted[0]:
            return False
        # Time spent on outliers widens nothing, or a lasting one would slip in as a motion.
        far = self._accepted is not None and not near(
            (max(self._accepted[0], time - 0.1), self._accepted[1]), speed_m_s
        )
        if far:
            if not (self._suspect and near(self._suspect, _FASTEST_M_S)):
                self._suspect_since = time
            self._suspect = time, position
            if time - self._suspect_since < _BELIEVED_AFTER_S:
                return False
        self._accepted, self._suspect, self.jumped = (time, position), None, far
        return True


class FreezeWatch:
    """Notices a tracker that sends one pose again and again, with fresh stamps.

    A tracker that rounds its poses repeats them whenever the object rests. So for one that does so from the start, it
    also takes closed fingers that move within the object.
    """

    def __init__(self, part: Part) -> None:
        outline = shapely.Polygon(part.outline)
        self._core = outline.buffer(-_SKIN * shapely.maximum_inscribed_circle(outline).length)
        self._half_height_m = part.height / 2
        self._pose: Pose | None = None
        self._frames, self._rounds = 0, False
        self._changed_at, self._change_m = 0.0, 0.0
        self._intruded_at: np.ndarray | None = None  # the gripper's place
        self.frozen = False

    def see(self, time: float, pose: Pose, closed_gripper: np.ndarray | None) -> None:
        """`closed_gripper` is where the fingers are, if they are closed."""
        last, self._pose = self._pose, pose
        self._frames += 1
        change_m = math.inf if last is None else math.dist(pose.position, last.position)
        if last is None or change_m or not np.array_equal(pose.rotation, last.rotation):
            self._changed_at, self._change_m, self._intruded_at, self.frozen = time, change_m, None, False
            return
        self._rounds |= self._frames <= _TRIAL_FRAMES
        if not self._rounds and self._change_m > _NOISE_FLOOR_M and time - self._changed_at > _FROZEN_AFTER_S:
            self.frozen = True
        if closed_gripper is not None:
            if self._intruded_at is None and self._holds(pose, closed_gripper):
                self._intruded_at = closed_gripper
            if self._intruded_at is not None and math.dist(closed_gripper, self._intruded_at) > _SURELY_MOVED_M:
                self.frozen = True

    def _holds(self, pose: Pose, place: np.ndarray) -> bool:
        x, y, z = (place - pose.position) @ pose.rotation
        return bool(-1 < z / self._half_height_m < 1 - _SKIN and shapely.contains_xy(self._core, x, y))
