"""Measures whether the planner server keeps up with its robot."""

from collections import deque

import numpy as np

_RECENT_STEPS = 250


class Pace:
    def __init__(self) -> None:
        self._seconds: deque[float] = deque(maxlen=_RECENT_STEPS)
        self.missed = 0

    def add(self, seconds: float, *, planned: bool, late: bool) -> None:
        if planned:
            self._seconds.append(seconds)
        self.missed += late

    def summary(self) -> dict[str, object]:
        median, tail = 1e3 * np.percentile(self._seconds, [50, 99]) if self._seconds else (np.nan, np.nan)
        return {"plan_ms_p50": f"{median:.3f}", "plan_ms_p99": f"{tail:.3f}", "missed_deadlines": self.missed}
