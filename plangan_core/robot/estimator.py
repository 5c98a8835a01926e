"""Estimates the state from what a real robot measures. Times are seconds on one steady clock."""

import math
from typing import NamedTuple

import numpy as np

from plangan_core.frames import Pose
from plangan_core.robot.state import State
from plangan_core.robot.track import Track
from plangan_core.safety.noise import NoiseGauge

_MIN_WINDOW_S = 0.1
_CLEARLY = 3.0  # standard errors


class Estimate(NamedTuple):
    time: float
    state: State
    uncertainty_m: float  # the standard error of each coordinate of the part's place


class StateEstimator:
    """Everything is in the model's frame. Late measurements are brought up to the present."""

    longest_gap_s = 0.0  # for which the arm may go on with no pose of the object, if that is longer than for the tool

    def __init__(self, period_s: float, noise_m: float) -> None:
        self.window_s, self._stated_noise_m = max(period_s, _MIN_WINDOW_S), noise_m
        self._track, self._gauge = Track(), NoiseGauge(noise_m)
        self._pose: Pose | None = None
        self.object_seen_at = self.fingers_seen_at = -math.inf
        self.width_m = 0.0
        self.usual_age_s = 0.0  # of the object's newest pose

    @property
    def noise_m(self) -> float:
        """Of the object's measured place: as stated, unless it is clearly more."""
        measured_m, most_m = self._gauge.noise_m, (1 + _CLEARLY * self._gauge.relative_error) * self._stated_noise_m
        return measured_m if measured_m > most_m else self._stated_noise_m

    def note_age(self, now: float) -> None:
        """Call this at an even rate. A line through the object's places needs no `usual_age_s`."""

    def see_object(self, time: float, pose: Pose, *, jumped: bool) -> None:
        if jumped:
            self._track = Track()
        elif self._pose:
            self._gauge.add(pose.position - self._pose.position)
        self._track.add(time, pose.position)
        self.object_seen_at, self._pose = time, pose

    def see_tool(self, time: float, position: np.ndarray, *, jumped: bool) -> None:
        """The safety layer follows the tool closely enough for a goal that is a point."""

    def see_fingers(self, time: float, width_m: float) -> None:
        if time > self.fingers_seen_at:
            self.fingers_seen_at, self.width_m = time, width_m

    def estimate(self, now: float, tool: np.ndarray, before: Estimate | None = None) -> Estimate:
        """`before` is that of one step ago, if there was one."""
        assert self._pose is not None
        position, velocity, uncertainty_m = self._track.line(self.window_s, now, self.noise_m)
        state = State(tool, Pose(position, self._pose.rotation), width_m=self.width_m)
        if before is not None:
            state = state._replace(tool_move=tool - before.state.tool, part_move=velocity * (now - before.time))
        return Estimate(now, state, uncertainty_m)
