"""What the arm does at a doubt: it backs off, probes the same way again, and reports a stall if that fails too."""

import math
from collections.abc import Generator
from typing import NamedTuple, TypeVar

import numpy as np

from plangan_core.runtime.protocol import Stall, StallCause
from plangan_core.safety.force import ForceMonitor
from plangan_core.safety.limits import LOADED_LEAD_M, MAX_LEAD_M, Limits
from plangan_core.safety.monitor import ContactMonitor
from plangan_core.vectors import LEVEL, unit

_MAX_STRAIN_M = 0.007
_PROBE_NOISE_ALLOWANCE_M = 0.001  # at most, or a probe could not fall short enough to stall
_STALLED_M = 0.005  # of shortfall, in a probe
_CREEP_M = 0.001  # between two overloads in a probe
_PAST_M = 0.005  # beyond the place of the stop: a tool that gets so far is free
_BACK_OFF_M = 0.004  # from the obstacle, once the force is off
_BACK_OFF_TRIES = 3
_RISING = (0.2, 0.95)  # of a unit vector's z: upward, but not straight up
_LIFTING = 0.6  # likewise
_RETURN_SHARE = 0.5  # of a back-off that did not free the tool
_LONGEST_RETREAT_M = 0.018
_LEAST_RETREAT_M = 0.0005  # of room in the lead, that is worth going on for
_FOLLOWED_M, _CLEARLY_FOLLOWED_M = 0.0025, 0.0075  # by the tool, of the move that learns the arm's response
_UNKNOWN_LAG_S = 0.2  # waited for an arm whose own has not been learned
_PROBE_SPEED_M_S = 0.15
_RETREAT_SPEED_M_S = 0.5
_PROBE_PATIENCE_S = 0.15  # without a command, after which a probe is given up
_LONGEST_PROBE_S = 6.0  # a tool that has not got past by then is held, however little it falls short
_STILL = np.zeros(3)

T = TypeVar("T")
_Behaviour = Generator[np.ndarray, None, T]  # it yields a velocity, and is resumed at the next tick


class _Stuck(NamedTuple):
    """A back-off did not free the tool, and it has not been seen to move since."""

    place: np.ndarray
    direction: np.ndarray  # in which it may still be pressed


class Prober:
    """It has the arm from `begin` until it is no longer `active`. Vectors have shape (3,), in metres and seconds."""

    def __init__(self, monitor: ContactMonitor, limits: Limits, force: ForceMonitor) -> None:
        self._monitor, self._limits, self._force = monitor, limits, force
        self.stall: Stall | None = None  # the latest
        self.restart()

    def restart(self) -> None:
        self._behaviour: _Behaviour[None] | None = None
        self._stuck: _Stuck | None = None
        self.wanted_at = -math.inf  # when a command last came

    @property
    def active(self) -> bool:
        return self._behaviour is not None

    def resistance(self, heading: np.ndarray, shortfall_m: float) -> np.ndarray | None:
        """How far the tool is held back, if that is over `shortfall_m` lately or over the strain allowed in all."""
        monitor = self._monitor
        for behind, most_m in ((monitor.strain, _MAX_STRAIN_M + monitor.scatter_m), (monitor.shortfall, shortfall_m)):
            if math.hypot(*behind) > most_m and behind @ heading >= 0:
                return behind.copy()
        return monitor.shortfall.copy() if self._force.overloaded else None

    def begin(self, behind: np.ndarray, heading: np.ndarray) -> None:
        """The tool was held back by `behind` on its way along the unit vector `heading`."""
        self._behaviour = self._investigate(behind, heading)

    def velocity(self) -> np.ndarray:
        """For this tick."""
        if self._behaviour and (velocity := next(self._behaviour, None)) is not None:
            return velocity
        self._behaviour = None
        self._force.tolerate()
        return _STILL

    def report(self, cause: StallCause, place: np.ndarray, direction: np.ndarray) -> None:
        self.stall = Stall(self.stall.number + 1 if self.stall else 1, cause, place, direction)

    def see_tool(self) -> None:
        """The monitor has taken a measurement."""
        monitor = self._monitor
        if self._stuck and math.dist(monitor.steady_position, self._stuck.place) > _PAST_M + 3 * monitor.scatter_m:
            self._stuck = None

    def _investigate(self, behind: np.ndarray, heading: np.ndarray) -> _Behaviour[None]:
        """Back off, and try the same way again slowly. If that fails too, back off again and report a stall."""
        monitor, limits, force = self._monitor, self._limits, self._force
        # Noise can make a tool seem to have sunk, and a back-off downward would rub, which passes for a low gain.
        if not monitor.response.learned and heading[2] <= 0 < behind[2]:
            behind = behind * LEVEL
        place, direction = monitor.steady_position, _direction(behind, heading)
        came_free = yield from self._back_off(behind, direction, heading)
        if not monitor.response.learned:
            if not came_free:  # the back-off has used up the lead, which the next move needs
                yield from self._retreat(limits.strained_lead())
            came_free = yield from self._learn_response(_level_if_rising(heading))
            monitor.clear()
        cause = StallCause.OBSTACLE if force.touching else StallCause.NO_RESPONSE
        if force.untouched(limits.now) and monitor.response.learned:  # a stretched arm is slow to come back too
            cause = StallCause.END_OF_REACH
        if came_free:
            monitor.response.discard()
            resisted = yield from self._probe_along(heading, float(place @ heading))
            monitor.response.discard()
            if resisted is None:
                return
            place, direction = monitor.steady_position, _direction(resisted, heading)
            untouched = force.untouched(limits.now)
            yield from self._back_off(resisted, direction, heading)
            cause = StallCause.END_OF_REACH if untouched else StallCause.OBSTACLE
        self.report(cause, place, heading if self._lifts_in_vain(heading) else direction)
        monitor.response.discard()

    def _lifts_in_vain(self, heading: np.ndarray) -> bool:
        """A part that is held has not left the table."""
        return self._limits.on_floor and heading[2] > _LIFTING

    def _probe_along(self, heading: np.ndarray, stopped_at_m: float) -> _Behaviour[np.ndarray | None]:
        """How far the tool is held back, if it is. It goes on only while commands come, so it stops when they do."""
        monitor, limits, force = self._monitor, self._limits, self._force
        short_since, overloaded_s, overloaded_at_m, returning = math.inf, 0.0, math.inf, True
        ends_at = limits.now + _LONGEST_PROBE_S
        while (uncommanded_s := limits.now - self.wanted_at) < _PROBE_PATIENCE_S:
            if limits.now > ends_at:
                return heading * _STALLED_M
            resisted = self.resistance(heading, _STALLED_M)
            short_since = math.inf if resisted is None else min(short_since, limits.now)
            # The force dips whenever the probe waits for it, so a tool could creep on at the limit for ever.
            # A heavy object that is only slow to get moving holds the tool in one place, and is no such case.
            along_m = float(monitor.steady_position @ heading)
            if force.overloaded:
                overloaded_s, overloaded_at_m = overloaded_s + limits.tick_s, min(overloaded_at_m, along_m)
            creeping = force.overloaded and along_m - overloaded_at_m > _CREEP_M
            if max(limits.now - short_since, creeping * (overloaded_s - limits.tick_s)) > self._averaging_s():
                return resisted
            velocity = limits.within_workspace(heading * _PROBE_SPEED_M_S)
            at_limit = velocity @ heading < 0.1 * _PROBE_SPEED_M_S
            beyond_m, margin_m = along_m - stopped_at_m, _PAST_M + 2 * monitor.scatter_m
            passed = at_limit or beyond_m > margin_m
            # The way back to the stop was free too, but only a tool that gets there has shown it.
            if passed or (returning and beyond_m > -margin_m):
                monitor.response.confirm(limits.now, quarantine_s=0.0)
                returning = False
            if passed:
                return None
            waiting = uncommanded_s or force.overloaded
            lead_m = LOADED_LEAD_M - min(monitor.scatter_m, _PROBE_NOISE_ALLOWANCE_M)
            yield limits.within_lead(velocity, 0.0 if waiting else limits.safe_speed_m_s / 2, lead_m)
        yield from self._retreat(limits.lead())
        return None

    def _learn_response(self, heading: np.ndarray) -> _Behaviour[bool]:
        """A sluggish arm cannot be told from a stopped one until it has been seen in free space, such as behind it."""
        monitor, limits, response = self._monitor, self._limits, self._monitor.response
        yield from self._rest(_UNKNOWN_LAG_S)
        response.discard()
        travel = response.travel(limits.now)
        away_m, least_m = (yield from self._follows_m(heading * _LONGEST_RETREAT_M)), max(_FOLLOWED_M, monitor.noise_m)
        # Noise blurs the gain of an arm that went only a little way. Going over the same way presses no further.
        if least_m / 2 < away_m < _CLEARLY_FOLLOWED_M:
            way = travel - response.travel(limits.now)
            yield from self._retreat(-way)
            away_m = (away_m + (yield from self._follows_m(way))) / 2
        if moved := away_m > least_m:  # an arm that is switched off has no gain to learn
            response.confirm(limits.now, quarantine_s=0.0)
        else:  # or the move was pressure on something behind it
            yield from self._retreat(limits.strained_lead())
        return moved

    def _follows_m(self, way: np.ndarray) -> _Behaviour[float]:
        """How far the tool goes with a retreat, from rest to rest."""
        start = yield from self._resting_place(_UNKNOWN_LAG_S)
        yield from self._retreat(way)
        end = yield from self._resting_place(2 * _UNKNOWN_LAG_S)  # only the stop tells a low gain from a long lag
        return float((start - end) @ unit(way))

    def _back_off(self, behind: np.ndarray, direction: np.ndarray, heading: np.ndarray) -> _Behaviour[bool]:
        """Until the tool is seen to come away, which alone shows that the force is off. Say whether it did."""
        monitor, limits, force = self._monitor, self._limits, self._force
        place, pressed = monitor.steady_position, behind + monitor.unseen(limits.now)
        if self._lifts_in_vain(heading):  # there is no way back, and the table takes the load as the lead is taken back
            yield from self._retreat(pressed)
            monitor.clear()
            self._stuck = None
            return True
        force_before_n = force.force_n
        direction = _level_if_rising(direction)
        # A retreat that a limit cuts short would pass for an arm that does not obey. The way that it came is open.
        if math.hypot(*(-2 * _BACK_OFF_M * direction).clip(*limits.room())) < 1.5 * _BACK_OFF_M:
            direction = heading
        # A tool that is drawn off what it still presses stands still at first. Backing off would press it on again.
        toward_obstacle = self._stuck and not force.feels(limits.now) and direction @ self._stuck.direction < 0
        for _ in range(0 if toward_obstacle else _BACK_OFF_TRIES):
            yield from self._retreat(pressed + (_BACK_OFF_M + 2 * monitor.scatter_m) * direction)
            if self._away_m(place, direction) > _BACK_OFF_M / 2:
                monitor.forgive(monitor.steady_position - place)
                self._stuck = None
                return True
            pressed = _STILL
            pressing_on = force.grown_from(force_before_n)
            if pressing_on or (monitor.response.learned and monitor.strain @ direction < -_STALLED_M):
                break
        if monitor.response.learned:
            # There may be something behind it too. More likely it pressed harder than was known, so it stays short;
            # but only once, or a tool that is stuck would be pulled harder with every try.
            share = float(force.force_n > force_before_n) if force.feels(limits.now) else _RETURN_SHARE
            taken_back = (1.0 if self._stuck else share) * limits.lead()
            yield from self._retreat(taken_back)
            if not self._stuck:
                monitor.clear(direction)
                if not force.feels(limits.now):  # it may have been just free, and then the return has pressed it on
                    monitor.suspect(direction * max(0.0, -float(taken_back @ direction)))
            self._stuck = self._stuck or _Stuck(place, direction)
        return False

    def _away_m(self, place: np.ndarray, direction: np.ndarray) -> float:
        """At the least."""
        return float((place - self._monitor.steady_position) @ direction) - 1.5 * self._monitor.scatter_m

    def _retreat(self, way: np.ndarray) -> _Behaviour[None]:
        """Take back so much of what was commanded, and wait until the measurements show the arm at rest.

        There may be something behind the tool too, so a retreat that it does not follow ends at the longest lead.
        """
        monitor, limits = self._monitor, self._limits
        response = monitor.response
        heading, speed_m_s = -unit(way), min(_RETREAT_SPEED_M_S, limits.safe_speed_m_s)
        left_m = min(math.hypot(*way), _LONGEST_RETREAT_M) / response.gain
        start = monitor.steady_position
        while left_m > 1e-4:
            if self._room_behind_m(start, heading) < _LEAST_RETREAT_M:
                yield from self._rest(self._averaging_s() if response.learned else _UNKNOWN_LAG_S)
            if (room_m := self._room_behind_m(start, heading)) < _LEAST_RETREAT_M:
                break
            speed, began = min(speed_m_s, min(left_m, room_m / response.gain) / limits.tick_s), limits.now
            yield heading * speed
            left_m -= speed * (limits.now - began)
        yield from self._rest(response.lag_s + self._averaging_s())

    def _room_behind_m(self, start: np.ndarray, heading: np.ndarray) -> float:
        """Only the lead along a retreat counts, so that pressure across it cannot hold the tool there."""
        monitor, limits = self._monitor, self._limits
        room_m = MAX_LEAD_M - float(max(limits.lead() @ heading, limits.strained_lead() @ heading))
        # An arm that follows in part may have a low gain, which this move is there to learn.
        return room_m if monitor.response.learned else room_m + 2 * max(0.0, self._away_m(start, -heading))

    def _rest(self, seconds: float) -> _Behaviour[None]:
        """Until so long has been measured."""
        ends_at = self._limits.now + seconds
        while self._monitor.seen_at < ends_at:
            yield _STILL

    def _resting_place(self, seconds: float) -> _Behaviour[np.ndarray]:
        """Rest, and give the mean of where the tool was seen meanwhile."""
        places = [self._monitor.steady_position]
        for velocity in self._rest(seconds):
            yield velocity
            places.append(self._monitor.steady_position)
        return np.array(places).mean(axis=0)

    def _averaging_s(self) -> float:
        """For the noise to even out, and a lagging arm to catch up."""
        return self._monitor.response.lag_s + 100 * self._monitor.scatter_m


def _level_if_rising(direction: np.ndarray) -> np.ndarray:
    """A tool that is held as it rises is more likely caught by friction on what is below it than by anything above."""
    return unit(direction * LEVEL) if _RISING[0] < direction[2] < _RISING[1] else direction


def _direction(behind: np.ndarray, heading: np.ndarray) -> np.ndarray:
    """In which the tool is held back. A force sensor may have stopped it before it fell behind at all."""
    return unit(behind) if math.hypot(*behind) > _STALLED_M / 2 else heading
