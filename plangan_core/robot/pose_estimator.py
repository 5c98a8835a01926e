"""Estimates the state for the pose skill, which is told how late the part's pose is and makes up for that itself.

A push starts and stops within a tracker's latency, so no line through the part's last places tells where it is now.
The tool's motion since then does, and that is known from the commands.
"""

import math

import numpy as np

from plangan_core.frames import Pose
from plangan_core.robot.estimator import Estimate, StateEstimator
from plangan_core.robot.state import State
from plangan_core.robot.track import Track
from plangan_core.safety.noise import NoiseGauge
from plangan_core.safety.response import ArmResponse

_WINDOW_S = 0.1


class PoseEstimator(StateEstimator):
    def __init__(self, noise_m: float, part_size_m: float, response: ArmResponse) -> None:
        super().__init__(_WINDOW_S, noise_m)
        self._response, self._yaw, self._yaw_gauge = response, 0.0, NoiseGauge(noise_m / part_size_m)
        self._poses, self._tools = Track(), Track()  # each sample ends in the tool's travel until then

    def see_object(self, time: float, pose: Pose, *, jumped: bool) -> None:
        turn = math.remainder(pose.yaw - self._yaw, 2 * math.pi)  # so that a mean of yaws near half a turn is right
        if jumped:
            self._poses = Track()
        elif self._pose:
            self._yaw_gauge.add(np.array([turn]))
        self._yaw += turn
        self._poses.add(time, np.concatenate([pose.position, [self._yaw], self._travel(time)]))
        super().see_object(time, pose, jumped=jumped)

    def see_tool(self, time: float, position: np.ndarray, *, jumped: bool) -> None:
        if jumped:
            self._tools = Track()
        self._tools.add(time, np.concatenate([position, self._travel(time)]))

    def estimate(self, now: float, tool: np.ndarray, before: Estimate | None = None) -> Estimate:
        assert self._pose is not None
        (_, poses), (_, tools) = self._poses.window(_WINDOW_S), self._tools.window(_WINDOW_S)
        (position, (yaw,), travel), (tool_seen, tool_travel) = (
            np.split(poses.mean(0), [3, 4]),
            np.split(tools.mean(0), 2),
        )
        gain, root_count = self._response.gain, math.sqrt(len(poses))
        state = State(
            tool,
            Pose(position, Pose.level((0, 0, 0), yaw - self._yaw).rotation @ self._pose.rotation),
            tool_then=tool_seen + gain * (travel - tool_travel),
            unseen=gain * (self._response.travel(now) - travel),
            yaw_uncertainty=self._yaw_gauge.noise_m / root_count,
        )
        return Estimate(now, state, self.noise_m / root_count)

    def _travel(self, time: float) -> np.ndarray:
        return np.asarray(self._response.lagged_travel(time)[self._response.best])
