"""Holds every velocity to the limits, and hands the arm to a probe at the first doubt.

The layer never waits: it is fed measurements and the time.
"""

import math
from dataclasses import dataclass

import numpy as np

from plangan_core.runtime.box import Box
from plangan_core.runtime.protocol import SafetyReport, Stall, StallCause
from plangan_core.safety.force import ForceMonitor
from plangan_core.safety.limits import LOADED_LEAD_M, Limits
from plangan_core.safety.monitor import ContactMonitor
from plangan_core.safety.probe import Prober
from plangan_core.safety.response import FIRST_GUESS_S, ArmResponse
from plangan_core.vectors import unit

_DOUBT_M = 0.004  # of shortfall
_WAY_M = 0.01  # of the latest motion, which gives the direction that a probe tries again
_STILL = np.zeros(3)


@dataclass(frozen=True, kw_only=True)
class SafetySettings:
    limits: Box  # of the tool's place
    max_speed_m_s: float
    tick_s: float  # between calls of `limit`
    max_force_n: float = math.inf
    touch_force_n: float = 5.0  # below which a force sensor is taken to feel nothing
    noise_m: float = 0.0  # a first guess at that of the tool's measured place
    known_response: tuple[float, float] | None = None  # the arm's gain and its lag in seconds; None learns them
    lag_s: float = FIRST_GUESS_S  # of an arm whose response is to be learned


class SafetyLayer:
    """One for each robot, for as long as it runs. Vectors have shape (3,), in metres and seconds."""

    def __init__(self, settings: SafetySettings) -> None:
        self.monitor = ContactMonitor(ArmResponse(settings.known_response, settings.lag_s), settings.noise_m)
        self._force = ForceMonitor(settings.max_force_n, settings.touch_force_n)
        self._limits = Limits(self.monitor, settings.limits, settings.max_speed_m_s, settings.tick_s)
        self._prober = Prober(self.monitor, self._limits, self._force)
        self._simulated = settings.known_response is not None
        self._force_on_way_n = 0.0  # averaged over the motion in `_way`
        self.restart()

    def restart(self) -> None:
        """The arm has been out of our hands."""
        self.monitor.clear()
        self.monitor.response.discard()
        self._prober.restart()
        self._way, self._limited = _STILL, False

    @property
    def probing(self) -> bool:
        return self._prober.active

    @property
    def stall(self) -> Stall | None:
        """The latest."""
        return self._prober.stall

    @property
    def age_s(self) -> float:
        """Of the newest measurement, on average."""
        return self._limits.age_s

    @property
    def blind_s(self) -> float:
        return self._limits.blind_s

    @property
    def safe_speed_m_s(self) -> float:
        return self._limits.safe_speed_m_s

    @property
    def arm_speed_m_s(self) -> float:
        """That the arm's joints allow where it is now, if that is known."""
        return self._limits.arm_speed_m_s

    @arm_speed_m_s.setter
    def arm_speed_m_s(self, speed_m_s: float) -> None:
        self._limits.arm_speed_m_s = speed_m_s

    def report(self) -> SafetyReport:
        """Of the time since the last report."""
        limited, self._limited = self._limited, False
        return SafetyReport(self.probing, limited, self.stall)

    def set_floor(self, height_m: float) -> None:
        """The tool's height at which a part that it holds meets the table. With none held, it is minus infinity."""
        self._limits.floor_m = height_m

    def report_wrist_stall(self) -> None:
        """It has no direction."""
        self._prober.report(StallCause.OBSTACLE, self.monitor.steady_position, _STILL)

    def see_tool(self, time: float, position: np.ndarray) -> None:
        self.monitor.see(time, position, untouched=self._force.untouched(time), probing=self.probing)
        if not self.probing:
            self.monitor.response.confirm(time)
        self._prober.see_tool()

    def see_force(self, time: float, force_n: float) -> None:
        """The size of the force on the tool, less its own weight."""
        self._force.see(time, force_n)

    def limit(self, now: float, wanted: np.ndarray | None) -> np.ndarray:
        """The velocity to send until the next tick. With none wanted the arm holds, once it presses on nothing."""
        self._limits.begin_tick(now)
        self._force.expire(now)
        if wanted is not None:
            self._prober.wanted_at = now
        elif self._force.untouched(now) and not self.probing:
            self.monitor.clear()
        if not self.probing and math.hypot(*self._way) > _WAY_M / 10:
            self._look_for_doubt(now)
        if self.probing:
            velocity = self._limits.within_workspace(self._prober.velocity())
        elif wanted is None or not wanted.any():
            velocity = _STILL
        else:
            velocity = self._follow(wanted)
        self.monitor.response.command(now, velocity)
        return velocity

    def stop(self, now: float) -> np.ndarray:
        """In place of `limit`, while the measurements cannot be trusted."""
        self.monitor.response.command(now, _STILL)
        return _STILL

    def _look_for_doubt(self, now: float) -> None:
        behind, force = self._prober.resistance(self._way, _DOUBT_M + self.monitor.scatter_m), self._force
        if behind is None:
            return
        # A tool that is drawn off what it pressed stands still too, at first. Backing off would press it on again.
        if force.feels(now) and force.eased_from(self._force_on_way_n) and not force.overloaded:
            self.monitor.clear(unit(self._way))
        else:
            self._prober.begin(behind, unit(self._way))
            self._way = _STILL  # one doubt for each time that it is driven on

    def _follow(self, wanted: np.ndarray) -> np.ndarray:
        """As much of the wanted velocity as the limits allow."""
        limits, force_n = self._limits, self._force.force_n
        velocity = limits.within_workspace(wanted)
        self._limited |= math.dist(velocity, wanted) > max(0.7 * math.hypot(*wanted), 0.15 * limits.safe_speed_m_s)
        move = velocity * (min(1.0, limits.safe_speed_m_s / max(math.hypot(*velocity), 1e-9)) * limits.tick_s)
        kept = math.exp(-math.hypot(*move) / _WAY_M)
        self._force_on_way_n = force_n + kept * self._way.any() * (self._force_on_way_n - force_n)
        self._way = kept * self._way + move
        # A loaded tool has sunk into what it presses, which no shortfall shows.
        lead_m = min(limits.max_lead_m, LOADED_LEAD_M) if self._force.loaded else limits.max_lead_m
        # An arm that loses a command keeps to the one before, so a dash up to the lead could carry it far beyond.
        return limits.within_lead(velocity, limits.top_speed_m_s if self._simulated else limits.even_speed_m_s, lead_m)
