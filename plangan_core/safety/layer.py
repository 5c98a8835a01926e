"""Holds every velocity to the speed and workspace limits, and stops, probes and backs off at a contact.

One rule keeps a contact gentle: the commanded place is never far ahead of where the tool has been *seen*. So an arm
that reports late, or answers slowly, is driven more slowly. The layer never waits: it is fed measurements and the time.
"""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from plangan_core.runtime.box import Box
from plangan_core.runtime.protocol import SafetyReport, Stall, StallCause
from plangan_core.safety.monitor import ContactMonitor
from plangan_core.safety.response import FIRST_GUESS_S, ArmResponse
from plangan_core.vectors import LEVEL, unit

_MAX_LEAD_M = 0.0115  # of the commanded place over the measured one, less an allowance for noise
_LEAST_LEAD_M = 0.005
_CRUISE_SHARE = 0.9  # of the lead that free motion may use, so that its speed is even
_DOUBT_M = 0.004  # of shortfall
_MAX_STRAIN_M = 0.007
_STRAIN_SHARE = 0.6  # that counts as lead: less than all, so that a strain can still grow into a doubt
_PROBE_LEAD_M = 0.008
_PROBE_NOISE_ALLOWANCE_M = 0.001  # at most, or a probe could not fall short enough to stall
_STALLED_M = 0.005  # of shortfall, in a probe
_CREEP_M = 0.001  # between two overloads in a probe
_PAST_M = 0.005  # beyond the place of the stop: a tool that gets so far is free
_BACK_OFF_M = 0.004  # from the obstacle, once the force is off
_BACK_OFF_TRIES = 3
_RISING = (0.2, 0.95)  # of a unit vector's z: upward, but not straight up
_RETURN_SHARE = 0.5  # of a back-off that did not free the tool
_WAY_M = 0.01  # of the latest motion, which gives the direction that a probe tries again
_LONGEST_RETREAT_M = 0.018
_LEAST_RETREAT_M = 0.0005  # of room in the lead, that is worth going on for
_UNKNOWN_LAG_S = 0.2  # waited for an arm whose own has not been learned
_PROBE_SPEED_M_S = 0.15
_RETREAT_SPEED_M_S = 0.5
_PROBE_PATIENCE_S = 0.15  # without a command, after which a probe is given up
_IMPACT_S = 0.015  # over which a force is smoothed, so that meeting a heavy object is no overload
_FORCE_LASTS_S = 0.1
_LOADED = 0.1  # of the most force, above which the lead is a probe's
_EASING = 0.85  # of the force along the latest way, below which the load is coming off
_STILL = np.zeros(3)

T = TypeVar("T")
_Behaviour = Generator[np.ndarray, None, T]  # it yields a velocity, and is resumed at the next tick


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


class _Stuck(NamedTuple):
    """A back-off did not free the tool, and it has not been seen to move since."""

    place: np.ndarray
    direction: np.ndarray  # in which it may still be pressed


class SafetyLayer:
    """One for each robot, for as long as it runs. Vectors have shape (3,), in metres and seconds."""

    def __init__(self, settings: SafetySettings) -> None:
        self._settings, self._low, self._high = settings, np.array(settings.limits.low), np.array(settings.limits.high)
        self.monitor = ContactMonitor(ArmResponse(settings.known_response, settings.lag_s), settings.noise_m)
        self._force_n, self._felt_at = 0.0, -math.inf
        self._left_on_n = 0.0  # by the latest back-off
        self._force_on_way_n = 0.0  # averaged over the motion in `_way`
        self._now, self.age_s = -math.inf, 0.0  # the age is the newest measurement's, on average
        self.stall: Stall | None = None  # the latest
        self.arm_speed_m_s = math.inf  # that the arm's joints allow where it is now, if that is known
        self.restart()

    def restart(self) -> None:
        """The arm has been out of our hands."""
        self.monitor.clear()
        self.monitor.response.discard()
        self._probe: _Behaviour[None] | None = None
        self._stuck: _Stuck | None = None
        self._way, self._wanted_at, self._limited = _STILL, -math.inf, False

    @property
    def probing(self) -> bool:
        return self._probe is not None

    @property
    def blind_s(self) -> float:
        """From a command until a measurement shows its effect, and the next can be sent."""
        return self.age_s + self.monitor.response.lag_s + self._settings.tick_s

    @property
    def safe_speed_m_s(self) -> float:
        """The commanded speed at which a free tool stays within its lead."""
        within_lead_m_s = _CRUISE_SHARE * self._max_lead_m / (self.monitor.response.gain * self.blind_s)
        return min(self._settings.max_speed_m_s, self.arm_speed_m_s, within_lead_m_s)

    def report(self) -> SafetyReport:
        """Of the time since the last report."""
        limited, self._limited = self._limited, False
        return SafetyReport(self.probing, limited, self.stall)

    def see_tool(self, time: float, position: np.ndarray) -> None:
        self.monitor.see(time, position, untouched=self._untouched(time), probing=self.probing)
        if not self.probing:
            self.monitor.response.confirm(time)
        if (
            self._stuck
            and math.dist(self.monitor.steady_position, self._stuck.place) > _PAST_M + 3 * self.monitor.scatter_m
        ):
            self._stuck = None

    def see_force(self, time: float, force_n: float) -> None:
        """The size of the force on the tool, less its own weight."""
        self._force_n += (force_n - self._force_n) * -math.expm1(min(0.0, self._felt_at - time) / _IMPACT_S)
        self._felt_at, self._left_on_n = time, min(self._left_on_n, self._force_n)

    def limit(self, now: float, wanted: np.ndarray | None) -> np.ndarray:
        """The velocity to send until the next tick. With none wanted the arm holds, once it presses on nothing."""
        self._now = now
        self._force_n = self._force_n if self._feels(now) else 0.0  # a sensor that falls silent counts as none
        self.age_s += 0.05 * (min(now - self.monitor.seen_at, 1.0) - self.age_s)
        if wanted is not None:
            self._wanted_at = now
        elif self._untouched(now) and not self.probing:
            self.monitor.clear()
        if not self.probing and math.hypot(*self._way) > _WAY_M / 10:
            behind = self._resistance(self._way, _DOUBT_M + self.monitor.scatter_m)
            if behind is not None and self._unloading:
                self.monitor.clear(unit(self._way))
            elif behind is not None:
                self._probe = self._investigate(behind)
        if self._probe:
            velocity = next(self._probe, None)
            if velocity is None:
                self._probe, velocity, self._left_on_n = None, _STILL, self._force_n
            velocity = self._within_workspace(velocity)
        elif wanted is None or not wanted.any():
            velocity = _STILL
        else:
            velocity = self._within_workspace(wanted)
            self._limited |= math.dist(velocity, wanted) > max(0.7 * math.hypot(*wanted), 0.15 * self.safe_speed_m_s)
            move = velocity * (min(1.0, self.safe_speed_m_s / max(math.hypot(*velocity), 1e-9)) * self._settings.tick_s)
            kept = math.exp(-math.hypot(*move) / _WAY_M)
            self._force_on_way_n = self._force_n + kept * self._way.any() * (self._force_on_way_n - self._force_n)
            self._way = kept * self._way + move
            # A loaded tool has sunk into what it presses, which no shortfall shows.
            loaded = self._force_n > _LOADED * self._settings.max_force_n
            lead_m = min(self._max_lead_m, _PROBE_LEAD_M) if loaded else self._max_lead_m
            velocity = self._within_lead(velocity, min(self._settings.max_speed_m_s, self.arm_speed_m_s), lead_m)
        self.monitor.response.command(now, velocity)
        return velocity

    def stop(self, now: float) -> np.ndarray:
        """In place of `limit`, while the measurements cannot be trusted."""
        self.monitor.response.command(now, _STILL)
        return _STILL

    @property
    def _max_lead_m(self) -> float:
        return max(_LEAST_LEAD_M, _MAX_LEAD_M - 4.5 * self.monitor.scatter_m)

    @property
    def _overloaded(self) -> bool:
        """A tool that is still pressed on something may move, so long as that does not press it harder."""
        return self._force_n > max(self._settings.max_force_n, self._left_on_n + self._settings.touch_force_n)

    @property
    def _unloading(self) -> bool:
        """A tool that is drawn off what it pressed stands still too, at first. Backing off would press it on again."""
        eased_n = _EASING * self._force_on_way_n - self._settings.touch_force_n
        return self._feels(self._now) and self._force_n < eased_n and not self._overloaded

    def _feels(self, time: float) -> bool:
        return time - self._felt_at < _FORCE_LASTS_S

    def _untouched(self, time: float) -> bool:
        return self._feels(time) and self._force_n < self._settings.touch_force_n

    def _resistance(self, heading: np.ndarray, shortfall_m: float) -> np.ndarray | None:
        """How far the tool is held back, if that is over `shortfall_m` lately or over the strain allowed in all."""
        monitor = self.monitor
        for behind, most_m in ((monitor.strain, _MAX_STRAIN_M + monitor.scatter_m), (monitor.shortfall, shortfall_m)):
            if math.hypot(*behind) > most_m and behind @ heading >= 0:
                return behind.copy()
        return monitor.shortfall.copy() if self._overloaded else None

    def _within_workspace(self, velocity: np.ndarray) -> np.ndarray:
        """From outside its limits the tool may go back, and is not made to."""
        (low, high), braking_s = self._room(), 2 * self._settings.tick_s
        return velocity.clip(low / braking_s, high / braking_s)

    def _room(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most that the tool may yet be told to move along each axis."""
        heading_for = self.monitor.steady_position + self._lead()
        return np.minimum(self._low - heading_for, 0), np.maximum(self._high - heading_for, 0)

    def _within_lead(self, velocity: np.ndarray, speed_m_s: float, lead_m: float) -> np.ndarray:
        """Slowed so that the lead is no longer than `lead_m` at the next tick, or else no longer than it is now."""
        if (speed := math.hypot(*velocity)) == 0:
            return velocity
        heading, lead = velocity / speed, self._lead()
        lead -= heading * min(0.0, float(self.monitor.shortfall @ heading))  # being ahead buys no room
        lead += heading * _STRAIN_SHARE * max(0.0, float((self.monitor.strain - self.monitor.shortfall) @ heading))
        lead += heading * self.monitor.hidden_m(heading)
        room_m = min(_room_m(lead, heading, lead_m), _room_m(self._strained_lead(), heading, _MAX_LEAD_M))
        return heading * min(speed, speed_m_s, room_m / (self.monitor.response.gain * self._settings.tick_s))

    def _investigate(self, behind: np.ndarray) -> _Behaviour[None]:
        """Back off, and try the same way again slowly. If that fails too, back off again and report a stall."""
        monitor, heading = self.monitor, unit(self._way)
        self._way = _STILL  # one doubt for each time that it is driven on
        place, direction = monitor.steady_position, _direction(behind, heading)
        came_free = yield from self._back_off(behind, direction, heading)
        if not monitor.response.learned:
            came_free = yield from self._learn_response(place, direction)
            monitor.clear()
        touching = self._force_n >= self._settings.touch_force_n
        cause = StallCause.OBSTACLE if touching else StallCause.NO_RESPONSE
        if self._untouched(self._now) and monitor.response.learned:  # a stretched arm is slow to come back too
            cause = StallCause.END_OF_REACH
        if came_free:
            monitor.response.discard()
            resisted = yield from self._probe_along(heading, float(place @ heading))
            monitor.response.discard()
            if resisted is None:
                return
            place, direction = monitor.steady_position, _direction(resisted, heading)
            untouched = self._untouched(self._now)
            yield from self._back_off(resisted, direction, heading)
            cause = StallCause.END_OF_REACH if untouched else StallCause.OBSTACLE
        self.stall = Stall(self.stall.number + 1 if self.stall else 1, cause, place, direction)
        monitor.response.discard()

    def _probe_along(self, heading: np.ndarray, stopped_at_m: float) -> _Behaviour[np.ndarray | None]:
        """How far the tool is held back, if it is. It goes on only while commands come, so it stops when they do."""
        monitor, short_since, overloaded_s, overloaded_at_m = self.monitor, math.inf, 0.0, math.inf
        while (uncommanded_s := self._now - self._wanted_at) < _PROBE_PATIENCE_S:
            resisted = self._resistance(heading, _STALLED_M)
            short_since = math.inf if resisted is None else min(short_since, self._now)
            # The force dips whenever the probe waits for it, so a tool could creep on at the limit for ever.
            # A heavy object that is only slow to get moving holds the tool in one place, and is no such case.
            along_m = float(monitor.steady_position @ heading)
            if self._overloaded:
                overloaded_s, overloaded_at_m = overloaded_s + self._settings.tick_s, min(overloaded_at_m, along_m)
            creeping = self._overloaded and along_m - overloaded_at_m > _CREEP_M
            if max(self._now - short_since, creeping * (overloaded_s - self._settings.tick_s)) > self._averaging_s():
                return resisted
            velocity = self._within_workspace(heading * _PROBE_SPEED_M_S)
            at_limit = velocity @ heading < 0.1 * _PROBE_SPEED_M_S
            beyond_m, margin_m = along_m - stopped_at_m, _PAST_M + 2 * monitor.scatter_m
            if at_limit or abs(beyond_m) > margin_m:  # the way back to the stop is free too
                monitor.response.confirm(self._now, quarantine_s=0.0)
            if at_limit or beyond_m > margin_m:
                return None
            waiting = uncommanded_s or self._overloaded
            lead_m = _PROBE_LEAD_M - min(monitor.scatter_m, _PROBE_NOISE_ALLOWANCE_M)
            yield self._within_lead(velocity, 0.0 if waiting else self.safe_speed_m_s / 2, lead_m)
        yield from self._retreat(self._lead())
        return None

    def _learn_response(self, place: np.ndarray, heading: np.ndarray) -> _Behaviour[bool]:
        """A sluggish arm cannot be told from a stopped one until it has been seen in free space, such as behind it."""
        response = self.monitor.response
        yield from self._rest(_UNKNOWN_LAG_S)
        response.discard()
        yield from self._rest(_UNKNOWN_LAG_S)
        yield from self._retreat(heading * _LONGEST_RETREAT_M)
        yield from self._rest(2 * _UNKNOWN_LAG_S)  # only the stop tells a low gain from a long lag
        if moved := self._away_m(place, heading) > _BACK_OFF_M:  # an arm that is switched off has no gain to learn
            response.confirm(self._now, quarantine_s=0.0)
        else:  # or the move was pressure on something behind it
            yield from self._retreat(self._strained_lead())
        return moved

    def _back_off(self, behind: np.ndarray, direction: np.ndarray, heading: np.ndarray) -> _Behaviour[bool]:
        """Until the tool is seen to come away, which alone shows that the force is off. Say whether it did."""
        place, pressed = self.monitor.steady_position, behind + self.monitor.unseen(self._now)
        force_before_n = self._force_n
        # A tool that is held as it rises is more likely caught by friction on what is below it than by anything above.
        if _RISING[0] < direction[2] < _RISING[1]:
            direction = unit(direction * LEVEL)
        # A retreat that a limit cuts short would pass for an arm that does not obey. The way that it came is open.
        if math.hypot(*(-2 * _BACK_OFF_M * direction).clip(*self._room())) < 1.5 * _BACK_OFF_M:
            direction = heading
        # A tool that is drawn off what it still presses stands still at first. Backing off would press it on again.
        toward_obstacle = self._stuck and not self._feels(self._now) and direction @ self._stuck.direction < 0
        for _ in range(0 if toward_obstacle else _BACK_OFF_TRIES):
            yield from self._retreat(pressed + (_BACK_OFF_M + 2 * self.monitor.scatter_m) * direction)
            if self._away_m(place, direction) > _BACK_OFF_M / 2:
                self.monitor.forgive(self.monitor.steady_position - place)
                self._stuck = None
                return True
            pressed = _STILL
            pressing_on = _EASING * self._force_n > force_before_n + self._settings.touch_force_n
            if pressing_on or (self.monitor.response.learned and self.monitor.strain @ direction < -_STALLED_M):
                break
        if self.monitor.response.learned:
            # There may be something behind it too. More likely it pressed harder than was known, so it stays short;
            # but only once, or a tool that is stuck would be pulled harder with every try.
            share = float(self._force_n > force_before_n) if self._feels(self._now) else _RETURN_SHARE
            taken_back = (1.0 if self._stuck else share) * self._lead()
            yield from self._retreat(taken_back)
            if not self._stuck:
                self.monitor.clear(direction)
                if not self._feels(self._now):  # it may have been just free, and then the return has pressed it on
                    self.monitor.suspect(direction * max(0.0, -float(taken_back @ direction)))
            self._stuck = self._stuck or _Stuck(place, direction)
        return False

    def _away_m(self, place: np.ndarray, direction: np.ndarray) -> float:
        """At the least."""
        return float((place - self.monitor.steady_position) @ direction) - 1.5 * self.monitor.scatter_m

    def _retreat(self, way: np.ndarray) -> _Behaviour[None]:
        """Take back so much of what was commanded, and wait until the measurements show the arm at rest.

        There may be something behind the tool too, so a retreat that it does not follow ends at the longest lead.
        """
        response = self.monitor.response
        heading, speed_m_s = -unit(way), min(_RETREAT_SPEED_M_S, self.safe_speed_m_s)
        left_m = min(math.hypot(*way), _LONGEST_RETREAT_M) / response.gain
        start = self.monitor.steady_position
        while left_m > 1e-4:
            if self._room_behind_m(start, heading) < _LEAST_RETREAT_M:
                yield from self._rest(self._averaging_s() if response.learned else _UNKNOWN_LAG_S)
            if (room_m := self._room_behind_m(start, heading)) < _LEAST_RETREAT_M:
                break
            speed, began = min(speed_m_s, min(left_m, room_m / response.gain) / self._settings.tick_s), self._now
            yield heading * speed
            left_m -= speed * (self._now - began)
        yield from self._rest(response.lag_s + self._averaging_s())

    def _room_behind_m(self, start: np.ndarray, heading: np.ndarray) -> float:
        """Only the lead along a retreat counts, so that pressure across it cannot hold the tool there."""
        room_m = _MAX_LEAD_M - float(max(self._lead() @ heading, self._strained_lead() @ heading))
        # An arm that follows in part may have a low gain, which this move is there to learn.
        return room_m if self.monitor.response.learned else room_m + 2 * max(0.0, self._away_m(start, -heading))

    def _rest(self, seconds: float) -> _Behaviour[None]:
        """Until so long has been measured."""
        ends_at = self._now + seconds
        while self.monitor.seen_at < ends_at:
            yield _STILL

    def _lead(self) -> np.ndarray:
        """From where the tool was last seen to where it has been told to be."""
        return self.monitor.shortfall + self.monitor.unseen(self._now)

    def _strained_lead(self) -> np.ndarray:
        """The lead, with the pressure that may have built up while the tool slid along."""
        return self.monitor.strain + self.monitor.unseen(self._now)

    def _averaging_s(self) -> float:
        """For the noise to even out, and a lagging arm to catch up."""
        return self.monitor.response.lag_s + 100 * self.monitor.scatter_m


def _room_m(lead: np.ndarray, heading: np.ndarray, most_m: float) -> float:
    """How far a lead may go along `heading` before it is longer than `most_m`, and than it is now."""
    along_m = float(lead @ heading)
    return math.sqrt(max(0.0, most_m**2 - float(lead @ lead)) + along_m**2) - along_m


def _direction(behind: np.ndarray, heading: np.ndarray) -> np.ndarray:
    """In which the tool is held back. A force sensor may have stopped it before it fell behind at all."""
    return unit(behind) if math.hypot(*behind) > _STALLED_M / 2 else heading
