"""When a router should try again what it has learned to avoid, and what that has cost. It counts only steps."""

from dataclasses import dataclass

WAIT_REPETITIONS = 13  # from one failed retry to the next. A prime, so that retries fall on each target in turn.
SHARE = 0.1  # of the steps of all other repetitions, that failed retries may waste

_SMOOTHING = 0.2
_MOST_CREDIT = 4.0  # usual repetitions, so that a long calm does not pay for a string of dear retries


@dataclass
class RetrySchedule:
    """A router asks `due` before a repetition, calls `fail` if the retry meets what it feared, and always `finish`.

    A retry that succeeds leaves the next one due, since more may have changed.
    """

    waited: int = 0  # repetitions since a retry last failed, that one included
    failed: bool = False  # a retry has failed in the repetition that is under way
    usual_steps: float = 0.0  # a running mean over the repetitions with no failed retry
    credit_steps: float = 0.0  # what retries may still waste; below 0, they wait until it is earned back
    wasted_steps: float = 0.0  # by all retries so far

    @property
    def due(self) -> bool:
        return self.waited >= WAIT_REPETITIONS and self.credit_steps >= 0

    def fail(self) -> None:
        self.waited, self.failed = 0, True

    def finish(self, steps: int) -> None:
        """Count a finished repetition. One with a failed retry is charged what it took beyond the usual."""
        if self.failed:
            wasted = max(0.0, steps - self.usual_steps)
            self.wasted_steps += wasted
            self.credit_steps += SHARE * (steps - wasted) - wasted
        else:
            self.usual_steps += (_SMOOTHING if self.usual_steps else 1.0) * (steps - self.usual_steps)
            self.credit_steps = min(self.credit_steps + SHARE * steps, _MOST_CREDIT * self.usual_steps)
        self.waited, self.failed = self.waited + 1, False
