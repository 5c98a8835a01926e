"""What a force sensor says of a contact. An arm may have none, and then feels nothing and is never overloaded."""

import math

_IMPACT_S = 0.015  # over which a force is smoothed, so that meeting a heavy object is no overload
_LASTS_S = 0.1
_LOADED = 0.1  # of the most force
_EASING = 0.85  # of an earlier force, below which the load is coming off


class ForceMonitor:
    """Forces are sizes, in newtons. Below `touch_n` the sensor is taken to feel nothing."""

    def __init__(self, max_n: float, touch_n: float) -> None:
        self._max_n, self._touch_n = max_n, touch_n
        self.force_n, self._felt_at = 0.0, -math.inf
        self._left_on_n = 0.0  # by the latest back-off

    @property
    def touching(self) -> bool:
        return self.force_n >= self._touch_n

    @property
    def loaded(self) -> bool:
        return self.force_n > _LOADED * self._max_n

    @property
    def overloaded(self) -> bool:
        """A tool that is still pressed on something may move, so long as that does not press it harder."""
        return self.force_n > max(self._max_n, self._left_on_n + self._touch_n)

    def see(self, time: float, force_n: float) -> None:
        self.force_n += (force_n - self.force_n) * -math.expm1(min(0.0, self._felt_at - time) / _IMPACT_S)
        self._felt_at, self._left_on_n = time, min(self._left_on_n, self.force_n)

    def expire(self, now: float) -> None:
        """A sensor that falls silent counts as none."""
        if not self.feels(now):
            self.force_n = 0.0

    def tolerate(self) -> None:
        """A back-off has ended, and left the present force on."""
        self._left_on_n = self.force_n

    def feels(self, time: float) -> bool:
        return time - self._felt_at < _LASTS_S

    def untouched(self, time: float) -> bool:
        return self.feels(time) and not self.touching

    def eased_from(self, earlier_n: float) -> bool:
        return self.force_n < _EASING * earlier_n - self._touch_n

    def grown_from(self, earlier_n: float) -> bool:
        return _EASING * self.force_n > earlier_n + self._touch_n
