"""Keeps the turn of a wrist gentle: its commanded yaw is never far ahead of the one that has been seen. Radians."""

import math
from collections import deque

import numpy as np

_MAX_LEAD_M = 0.008  # at the far end of what is turned
_MAX_LEAD, _MAX_RATE = 0.25, 1.5  # the latter a second
_FADE = 0.7  # of the most lead: the progress over which a lead fades by a factor of e, since no gain is known exactly
_PROGRESS = 0.01
_PATIENCE_S = 0.6  # at the most lead and with no progress, after which the wrist is stalled
_TICKS_KEPT = 200


class WristLimiter:
    """Like the safety layer it never waits: it is fed measurements and the time, in seconds."""

    def __init__(self, radius_m: float, tick_s: float) -> None:
        """`radius_m` is from the wrist's axis to the farthest point of the hand or the part."""
        self._max_lead, self._tick_s = min(_MAX_LEAD, _MAX_LEAD_M / radius_m), tick_s
        self.yaw, self.seen_at = 0.0, -math.inf
        self.arm_rate = math.inf  # that the arm's joints allow, if that is known
        self.stalls = 0
        self._commands: deque[tuple[float, float, float]] = deque([(0.0, 0.0, 0.0)], _TICKS_KEPT)  # time, turn, rate
        self.restart()

    def restart(self) -> None:
        self._lead, self._unwinding = 0.0, 0.0
        self._stuck: tuple[float, float] | None = None  # since when, and at which yaw

    def safe_rate(self, blind_s: float) -> float:
        """At which a free wrist stays within its lead, if it takes so long for a command to show."""
        return min(_MAX_RATE, self.arm_rate, self._max_lead / blind_s)

    def turned(self, time: float) -> float:
        """All that it had been told to turn by then."""
        began, turn, rate = next((each for each in reversed(self._commands) if each[0] <= time), self._commands[0])
        return turn + rate * max(0.0, time - began)

    def see(self, time: float, yaw: float) -> None:
        turn = math.remainder(yaw - self.yaw, math.tau) if self.seen_at > -math.inf else 0.0
        self._lead = (self._lead - turn) * math.exp(-abs(turn) / (_FADE * self._max_lead) * (turn * self._lead > 0))
        self.yaw, self.seen_at = yaw, time

    def limit(self, now: float, wanted: float) -> float:
        """The rate to send until the next tick. After a stall, it first takes back what was not followed."""
        last_at, last_turn, last_rate = self._commands[-1]
        turn = last_rate * min(now - last_at, 5 * self._tick_s)
        self._lead += turn
        if self._unwinding:
            self._unwinding = max(0.0, self._unwinding - abs(turn))
            rate = -math.copysign(min(self._unwinding / self._tick_s, _MAX_RATE), self._lead)
        else:
            least, most = (np.array([-1, 1]) * self._max_lead - self._lead) / self._tick_s
            rate = float(np.clip(wanted, min(least, 0), max(most, 0)))
            self._watch(now, held_back=abs(rate) < abs(wanted) / 2)
        self._commands.append((now, last_turn + turn, rate))
        return rate

    def _watch(self, now: float, *, held_back: bool) -> None:
        if self._stuck and abs(math.remainder(self.yaw - self._stuck[1], math.tau)) > _PROGRESS:
            self._stuck = None
        if held_back:
            self._stuck = self._stuck or (now, self.yaw)
            if self.seen_at - self._stuck[0] > _PATIENCE_S:
                self._unwinding, self._stuck, self.stalls = abs(self._lead), None, self.stalls + 1
