"""The limits on the tool's speed, its place and its lead.

One rule keeps a contact gentle: the commanded place is never far ahead of where the tool has been *seen*. So an arm
that reports late, or answers slowly, is driven more slowly.
"""

import math

import numpy as np

from plangan_core.runtime.box import Box
from plangan_core.safety.monitor import ContactMonitor

MAX_LEAD_M = 0.0115  # of the commanded place over the measured one, less an allowance for noise
LOADED_LEAD_M = 0.008  # in a probe, or under a force
_LEAST_LEAD_M = 0.005
_FLOOR_LEEWAY_M = 0.0015
_CRUISE_SHARE = 0.9  # of the lead that free motion may use, so that its speed is even
_STRAIN_SHARE = 0.6  # that counts as lead: less than all, so that a strain can still grow into a doubt


class Limits:
    """They hold for the tick that begins at `now`. Vectors have shape (3,), in metres and seconds."""

    def __init__(self, monitor: ContactMonitor, workspace: Box, max_speed_m_s: float, tick_s: float) -> None:
        self._monitor, self._low, self._high = monitor, np.array(workspace.low), np.array(workspace.high)
        self._max_speed_m_s, self.tick_s = max_speed_m_s, tick_s
        self.now, self.age_s = -math.inf, 0.0  # the age is the newest measurement's, on average
        self.arm_speed_m_s = math.inf
        self.floor_m = -math.inf  # the tool's height at which a part that it holds meets the table

    @property
    def blind_s(self) -> float:
        """From a command until a measurement shows its effect, and the next can be sent."""
        return self.age_s + self._monitor.response.lag_s + self.tick_s

    @property
    def top_speed_m_s(self) -> float:
        return min(self._max_speed_m_s, self.arm_speed_m_s)

    @property
    def safe_speed_m_s(self) -> float:
        """The commanded speed at which a free tool stays within its lead."""
        return min(self.top_speed_m_s, _CRUISE_SHARE * self.max_lead_m / (self._monitor.response.gain * self.blind_s))

    @property
    def even_speed_m_s(self) -> float:
        """The highest that a free tool can keep up, with all of its lead."""
        return min(self.top_speed_m_s, self.safe_speed_m_s / _CRUISE_SHARE)

    @property
    def max_lead_m(self) -> float:
        return max(_LEAST_LEAD_M, MAX_LEAD_M - 4.5 * self._monitor.scatter_m)

    @property
    def on_floor(self) -> bool:
        return bool(self._monitor.steady_position[2] < self.floor_m + 2 * _FLOOR_LEEWAY_M + self._monitor.scatter_m)

    def begin_tick(self, now: float) -> None:
        self.now = now
        self.age_s += 0.05 * (min(now - self._monitor.seen_at, 1.0) - self.age_s)

    def lead(self) -> np.ndarray:
        """From where the tool was last seen to where it has been told to be."""
        return self._monitor.shortfall + self._monitor.unseen(self.now)

    def strained_lead(self) -> np.ndarray:
        """The lead, with the pressure that may have built up while the tool slid along."""
        return self._monitor.strain + self._monitor.unseen(self.now)

    def room(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most that the tool may yet be told to move along each axis."""
        heading_for = self._monitor.steady_position + self.lead()
        low = np.maximum(self._low, [-math.inf, -math.inf, self.floor_m - _FLOOR_LEEWAY_M])
        return np.minimum(low - heading_for, 0), np.maximum(self._high - heading_for, 0)

    def within_workspace(self, velocity: np.ndarray) -> np.ndarray:
        """From outside its limits the tool may go back, and is not made to."""
        (low, high), braking_s = self.room(), 2 * self.tick_s
        return velocity.clip(low / braking_s, high / braking_s)

    def within_lead(self, velocity: np.ndarray, speed_m_s: float, lead_m: float) -> np.ndarray:
        """Slowed so that the lead is no longer than `lead_m` at the next tick, or else no longer than it is now."""
        if (speed := math.hypot(*velocity)) == 0:
            return velocity
        monitor, heading, lead = self._monitor, velocity / speed, self.lead()
        lead -= heading * min(0.0, float(monitor.shortfall @ heading))  # being ahead buys no room
        lead += heading * _STRAIN_SHARE * max(0.0, float((monitor.strain - monitor.shortfall) @ heading))
        lead += heading * monitor.hidden_m(heading)
        room_m = min(_room_m(lead, heading, lead_m), _room_m(self.strained_lead(), heading, MAX_LEAD_M))
        return heading * min(speed, speed_m_s, room_m / (monitor.response.gain * self.tick_s))


def _room_m(lead: np.ndarray, heading: np.ndarray, most_m: float) -> float:
    """How far a lead may go along `heading` before it is longer than `most_m`, and than it is now."""
    along_m = float(lead @ heading)
    return math.sqrt(max(0.0, most_m**2 - float(lead @ lead)) + along_m**2) - along_m
