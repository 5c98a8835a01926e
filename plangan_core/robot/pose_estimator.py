"""Estimates the state for the pose skill, which is told how late the part's pose is and makes up for that itself.

A push starts and stops within a tracker's latency, so no line through the part's last places tells where it is now.
The tool's motion since then does, and that is known from the commands.
"""

import math

import numpy as np
import shapely

from plangan_core.cell.description import Cell
from plangan_core.frames import Pose
from plangan_core.robot.estimator import Estimate, StateEstimator
from plangan_core.robot.state import State
from plangan_core.robot.track import Track
from plangan_core.safety.monitor import ContactMonitor
from plangan_core.safety.noise import NoiseGauge

_WINDOW_S, _WINDOW_AT_REST_S = 0.1, 0.6
_HIDDEN_AFTER_S = 0.2  # beyond the usual age of the newest pose
_LONGEST_USUAL_AGE_S, _AGE_GAIN = 0.35, 0.05
_NEAR_M = 0.002  # and three times the noise: a tool that is farther from the part does not move it
_STILL_M = 1e-4


class PoseEstimator(StateEstimator):
    longest_gap_s = 1.5  # an arm that stopped as soon as it hid the part would hide it for good

    def __init__(self, noise_m: float, cell: Cell, monitor: ContactMonitor) -> None:
        super().__init__(_WINDOW_S, noise_m)
        self._monitor, self._response = monitor, monitor.response
        self._outline, self._tool_radius_m = shapely.Polygon(cell.part.outline), cell.tool.diameter / 2
        self._yaw, self._yaw_gauge = 0.0, NoiseGauge(noise_m / (2 * cell.part.radius))
        self._poses, self._tools = Track(), Track()  # each sample ends in the tool's travel until then
        self._pushed_at, self._last_travel = -math.inf, np.zeros(3)

    def note_age(self, now: float) -> None:
        if (age_s := now - self.object_seen_at) < _LONGEST_USUAL_AGE_S:
            self.usual_age_s += _AGE_GAIN * (age_s - self.usual_age_s)

    def see_object(self, time: float, pose: Pose, *, jumped: bool) -> None:
        turn = math.remainder(pose.yaw - self._yaw, 2 * math.pi)  # so that a mean of yaws near half a turn is right
        if jumped or (self._pose and time - self.object_seen_at > _HIDDEN_AFTER_S + _WINDOW_S):
            self._poses = Track()
        elif self._pose:
            self._yaw_gauge.add(np.array([turn]))
        self._yaw, travel = self._yaw + turn, self._travel(time)
        self._poses.add(time, np.concatenate([pose.position, [self._yaw], travel]))
        if (moved_m := math.dist(travel, self._last_travel)) > _STILL_M:
            tool = shapely.Point((self._monitor.position(time) - pose.position) @ pose.rotation)
            if self._outline.distance(tool) < self._tool_radius_m + moved_m + _NEAR_M + 3 * self.noise_m:
                self._pushed_at = time
        self._last_travel = travel
        super().see_object(time, pose, jumped=jumped)

    def see_tool(self, time: float, position: np.ndarray, *, jumped: bool) -> None:
        if jumped:
            self._tools = Track()
        self._tools.add(time, np.concatenate([position, self._travel(time)]))

    def estimate(self, now: float, tool: np.ndarray, before: Estimate | None = None) -> Estimate:
        assert self._pose is not None
        (times, recent), (_, tools) = self._poses.window(_WINDOW_S), self._tools.window(_WINDOW_S)
        # The longer the part has been left alone, the more of its poses can be averaged.
        _, poses = self._poses.window(float(np.clip(times[0] - self._pushed_at, _WINDOW_S, _WINDOW_AT_REST_S)))
        position, yaw, travel = poses[:, :3].mean(0), poses[:, 3].mean(), recent[:, 4:].mean(0)
        tool_seen, tool_travel = np.split(tools.mean(0), 2)
        gain, root_count = self._response.gain, math.sqrt(len(poses))
        state = State(
            tool,
            Pose(position, Pose.level((0, 0, 0), yaw - self._yaw).rotation @ self._pose.rotation),
            tool_then=tool_seen + gain * (travel - tool_travel),
            unseen=gain * (self._response.travel(now) - travel),
            yaw_uncertainty=self._yaw_gauge.noise_m / root_count,
            hidden=now - self.object_seen_at > self.usual_age_s + _HIDDEN_AFTER_S,
        )
        return Estimate(now, state, self.noise_m / root_count)

    def _travel(self, time: float) -> np.ndarray:
        return np.asarray(self._response.lagged_travel(time)[self._response.best])
