"""The contact monitor: how far the tool has fallen short of its commands. It knows no part and no learned model."""

import math

import numpy as np

from plangan_core.safety.noise import NoiseGauge
from plangan_core.safety.response import ArmResponse
from plangan_core.vectors import unit

# No arm's response is known exactly, so a shortfall fades as the tool gets on. Metres of progress for a factor of e:
_FADE_ALONG_M = 0.03
_FADE_ACROSS_M = 0.3  # slowly, because a tool that slides along a wall makes progress too
_FADE_QUICKLY_M = 0.01  # in a probe, which asks only for progress; and when ahead, which must not buy room to press
_FADE_STRAIN_M = 0.15  # only along the way that the tool is seen to go: sliding says nothing of the pressure across it
_FADE_UNTOUCHED_M = 0.002  # when a force sensor feels nothing

_COURSE_M = 0.012  # of the latest motion, which gives its direction
_STRIDE_M = 0.02  # long enough for its direction to stand out from the noise
_STILL_M = 1e-5
_SETTLING_S = 0.3
_STEADY_M = 0.001  # the noise that smoothing aims to leave
_MOST_SMOOTHING = 0.75
_MOST_KEPT_M = 0.002  # of a shortfall that is forgiven, or a probe would stall on it


class ContactMonitor:
    """It is fed the commands and the tool's measured places. Vectors have shape (3,), in metres."""

    def __init__(self, response: ArmResponse, noise_m: float) -> None:
        """`noise_m` is a first guess at the standard deviation of a measured coordinate."""
        self.response = response
        self.seen_at = -math.inf
        self._gauge = NoiseGauge(noise_m)
        self._position, self._travel = np.zeros(3), np.zeros((len(response.gains), 3))  # at `seen_at`
        # One row for each lag, so that nothing jumps when another comes to fit best.
        self._shortfalls, self._smoothed = np.zeros((2, len(response.gains), 3))
        self._faded, self._course, self._stride = np.zeros((3, 3))
        self._heading = np.zeros(3)  # of the latest expected motion
        self._smoothed_out = np.zeros(3)  # of the expected motion: what a shortfall would not show yet

    @property
    def shortfall(self) -> np.ndarray:
        """From where the tool was last seen to where a free one would have been."""
        return self._smoothed[self.response.best]

    @property
    def strain(self) -> np.ndarray:
        """The shortfall with a longer memory, which shows a load that grows while the tool creeps on."""
        return self.shortfall + self._faded

    @property
    def steady_position(self) -> np.ndarray:
        """Where the tool was last seen, less as much of the noise as smoothing takes out."""
        best = self.response.best
        return self._position + self._shortfalls[best] - self._smoothed[best]

    @property
    def noise_m(self) -> float:
        """The standard deviation of a measured coordinate."""
        return self._gauge.noise_m

    @property
    def scatter_m(self) -> float:
        """The standard deviation that the noise gives each coordinate of `shortfall`."""
        kept = self._smoothing
        return self.noise_m * math.sqrt((1 - kept) / (1 + kept))

    def see(self, time: float, position: np.ndarray, *, untouched: bool = False, probing: bool = False) -> None:
        """Take a measurement. `untouched` says that a force sensor feels nothing."""
        if time <= self.seen_at:
            return
        response, travel = self.response, self.response.lagged_travel(time)
        if self.seen_at > -math.inf:
            expected = response.gains[:, None] * (travel - self._travel)
            surprises = expected - (position - self._position)
            self._gauge.add(surprises[response.best])
            self._shortfalls += surprises
            growth = (1 - self._smoothing) * (self._shortfalls - self._smoothed)
            self._smoothed += growth
            self._smoothed_out = self._smoothing * (self._smoothed_out + expected[response.best])
            self._fade(expected[response.best], growth, untouched, probing)
            self._fade_strain(expected[response.best] - growth[response.best])
            if math.hypot(*expected[response.best]) < _STILL_M and math.hypot(*self.shortfall) < 3 * self.scatter_m:
                # Whatever noise has left in it. Should that be pressure, the strain remembers it.
                self._take_off(self._smoothed * -math.expm1((self.seen_at - time) / _SETTLING_S), remembered=True)
        response.learn(time, travel, position)
        self.seen_at, self._position, self._travel = time, position, travel

    def unseen(self, now: float) -> np.ndarray:
        """The motion that has been commanded, and that no measurement can show yet."""
        response = self.response
        return response.gain * (response.travel(now) - self._travel[response.best])

    def hidden_m(self, heading: np.ndarray) -> float:
        """How much more shortfall the smoothing may hide along `heading`, once some stands out from the noise."""
        scatters = float(self.shortfall @ heading) / max(self.scatter_m, 1e-9)
        return min(max((scatters - 1) / 2, 0.0), 1.0) * max(0.0, float(self._smoothed_out @ heading))

    def position(self, now: float) -> np.ndarray:
        """Where the tool is, if it has been free since it was last seen."""
        response, best = self.response, self.response.best
        return self.steady_position + response.gain * (response.lagged_travel(now)[best] - self._travel[best])

    def forgive(self, way: np.ndarray) -> None:
        """The tool was seen to come away by `way`. That ends the shortfall, and so much of the strain along it."""
        # Noise is no shortfall. Taking it off would leave the tool seeming ahead, with that much more room to press.
        back = -unit(way)
        kept_m = min(max(float(self.shortfall @ back), 0.0), 3 * self.scatter_m, _MOST_KEPT_M)
        self._take_off(self._smoothed - kept_m * back, remembered=True)
        along = self._strain_along(way)
        self._faded -= along * min(1.0, math.hypot(*way) / max(math.hypot(*along), 1e-9))

    def clear(self, direction: np.ndarray | None = None) -> None:
        """Nothing is pressed along this unit vector, or at all if there is none."""
        strain = self.strain
        self._take_off(self._smoothed.copy())
        self._faded = np.zeros(3) if direction is None else strain - direction * (strain @ direction)

    def suspect(self, pressed: np.ndarray) -> None:
        """The tool may be pressed by this much more than its shortfall shows."""
        self._faded += pressed

    @property
    def _smoothing(self) -> float:
        """The share of the smoothed shortfall that outlasts a measurement."""
        excess = (self.noise_m / _STEADY_M) ** 2
        return min(_MOST_SMOOTHING, max(0.0, (excess - 1) / (excess + 1)))

    def _fade(self, expected: np.ndarray, growth: np.ndarray, untouched: bool, probing: bool) -> None:
        """`growth` is that of the shortfalls. Only what lies along the tool's course can be an error of its gain."""
        move = expected - growth[self.response.best]
        course = unit(self._course)
        self._course = self._course * math.exp(-math.hypot(*move) / _COURSE_M) + move
        if math.hypot(*expected) < _STILL_M:
            return
        self._heading = unit(expected)
        # Signed, so that noise on a tool that stands still adds up to no progress.
        progress = min(max(float(move @ self._heading), -_COURSE_M / 4), _COURSE_M)
        # Halfway through the move, or the same noise in both factors would add up to a shortfall.
        best, along = self.response.best, (self._smoothed - growth / 2) @ course
        if untouched:
            share = -math.expm1(-max(0.0, progress) / _FADE_UNTOUCHED_M)
            self._take_off(share * self._smoothed)
            self._faded *= 1 - share
            return
        fade_m = _FADE_QUICKLY_M if probing or along[best] < -2 * self.scatter_m else _FADE_ALONG_M
        faded = self._smoothed * (progress / _FADE_ACROSS_M) + np.outer(along * -math.expm1(-progress / fade_m), course)
        self._take_off(faded, remembered=True)

    def _fade_strain(self, move: np.ndarray) -> None:
        self._stride += move
        if (length_m := math.hypot(*self._stride)) > _STRIDE_M:
            # A strain that the tool moves away from is no pressure, and would hide as much of the next contact's.
            fade_m = _FADE_STRAIN_M if self._stride @ self._faded > 0 else _FADE_QUICKLY_M
            self._faded -= self._strain_along(self._stride) * -math.expm1(-length_m / fade_m)
            self._stride[:] = 0

    def _strain_along(self, way: np.ndarray) -> np.ndarray:
        """The faded strain along a measured way. There is none if noise alone could have tilted the way toward it."""
        if abs(way @ unit(self._faded)) < 3 * self.scatter_m:
            return np.zeros(3)
        return unit(way) * float(self._faded @ unit(way))

    def _take_off(self, amounts: np.ndarray, *, remembered: bool = False) -> None:
        """(lags, 3), from the shortfalls. What is `remembered` stays in the strain."""
        self._shortfalls -= amounts
        self._smoothed -= amounts
        if remembered:
            amount, heading = amounts[self.response.best], self._heading
            # A gain that is still rough explains what lies along the commands, and nothing across them.
            self._faded += amount if self.response.accurate else amount - heading * (amount @ heading)
