"""Estimates the state for a cell's gripper: every pose as it will be once the commanded motion has ended."""

import math

import numpy as np

from plangan_core.cell.description import Cell
from plangan_core.cell.grasps import holds
from plangan_core.frames import Pose
from plangan_core.robot.estimator import Estimate
from plangan_core.robot.pose_estimator import PoseEstimator
from plangan_core.safety.monitor import ContactMonitor
from plangan_core.safety.wrist import WristLimiter

_MOST_TABLE_ERROR_M = 0.012
_REST_SAMPLES = 30
_STILL_M, _STILL = 1e-4, 1e-3  # the latter in radians


class GraspEstimator(PoseEstimator):
    """A part that is held moves with the gripper, whose motion since the part was seen is known from the commands."""

    def __init__(self, noise_m: float, cell: Cell, monitor: ContactMonitor, wrist: WristLimiter) -> None:
        super().__init__(noise_m, cell, monitor)
        self._cell, self._wrist = cell, wrist
        self._rest_height, self._rest_samples = cell.rest_height, 0
        self._last_hand = np.zeros(2)  # the wrist's turn and the fingers' width

    def see_object(self, time: float, pose: Pose, *, jumped: bool) -> None:
        offset = pose.position - self._monitor.position(time)
        free = not holds(self._cell, offset, self.width_m)
        if free and abs(pose.position[2] - self._cell.rest_height) < _MOST_TABLE_ERROR_M:
            self._rest_samples = min(self._rest_samples + 1, _REST_SAMPLES)
            self._rest_height += (pose.position[2] - self._rest_height) / self._rest_samples
        hand = np.array([self._turned(time), self.width_m])
        if not free and (np.abs(hand - self._last_hand) > (_STILL, _STILL_M)).any():
            self._pushed_at = time
        self._last_hand = hand
        super().see_object(time, pose, jumped=jumped)

    def estimate(self, now: float, tool: np.ndarray, before: Estimate | None = None) -> Estimate:
        _, state, uncertainty_m = super().estimate(now, tool, before)
        wrist, part, tool = self._wrist, state.part, state.tool_then + state.unseen
        if holds(self._cell, part.position - state.tool_then, self.width_m):
            times, _ = self._poses.window(self.window_s)
            turn = wrist.turned(now) - math.fsum(map(self._turned, times)) / len(times)
            part = Pose.level(tool.tolist(), turn) @ Pose.level((-state.tool_then).tolist()) @ part
        tool_yaw = wrist.yaw + wrist.turned(now) - self._turned(wrist.seen_at)
        state = state._replace(tool=tool, part=part, width_m=self.width_m, tool_yaw=tool_yaw)
        return Estimate(now, state._replace(rest_height=self._rest_height), uncertainty_m)

    def _turned(self, time: float) -> float:
        return self._wrist.turned(time - self._response.lag_s)
