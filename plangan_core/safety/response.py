"""How an arm answers velocity commands in free space: with a gain and a first-order lag, both learned as it moves."""

import math
from collections import deque

import numpy as np

_LAGS_S = np.geomspace(0.003, 0.6, 24)  # the candidates, which are all followed at once
FIRST_GUESS_S = 0.02
_PRIOR_M2 = 0.003**2  # the weight of the guess that the gain is 1
_LEARNED_M2 = 0.03**2  # the weight from which the gain and the lag can be relied on
_MEMORY_M2 = 0.5**2  # the weight beyond which old motion fades
# Most arms follow positions exactly, so a gain is taken for 1 until it is clearly not.
_EXACT_WITHIN, _GAIN_ERROR_M = 0.03, 0.01
_WINDOW_S = 0.2  # over which a displacement is taken, so that it stands out from the noise
_QUARANTINE_S = 0.25  # by when a contact would have been noticed
_COMMANDS_KEPT = 500


class ArmResponse:
    """Times are seconds on one steady clock. A *travel* is the sum of the commanded motion so far, in metres."""

    def __init__(self, known: tuple[float, float] | None = None, guess_s: float = FIRST_GUESS_S) -> None:
        """A gain and a lag that are `known`, as a simulator's are, are not learned."""
        self._learning = known is None
        self._lags_s = _LAGS_S if known is None else np.array(known[1:])
        self.gains = np.ones_like(_LAGS_S) if known is None else np.array(known[:1])  # for each lag
        self.best = int(np.abs(self._lags_s - guess_s).argmin())
        # From when, the travel until then, the velocity, and that velocity's history as each lag has smoothed it.
        at_rest = -1e9, np.zeros(3), np.zeros(3), np.zeros((len(self._lags_s), 3))
        self._commands = deque([at_rest], maxlen=_COMMANDS_KEPT)
        self._seen: deque[tuple[float, np.ndarray, np.ndarray]] = deque()
        self._unconfirmed: deque[tuple[float, np.ndarray]] = deque()
        self._sums = np.full((2, len(self._lags_s)), _PRIOR_M2)  # of expected * expected and expected * measured

    @property
    def gain(self) -> float:
        return float(self.gains[self.best])

    @property
    def lag_s(self) -> float:
        return float(self._lags_s[self.best])

    @property
    def learned(self) -> bool:
        return not self._learning or bool(self._sums[0, 0] > _LEARNED_M2)

    @property
    def accurate(self) -> bool:
        """Enough for a shortfall to mean something over a long way."""
        return not self._learning or (self.learned and self.gain == 1) or bool(self._sums[0, 0] > _MEMORY_M2 / 10)

    def command(self, time: float, velocity: np.ndarray) -> None:
        """The tool is told to move like this from now on, in metres a second."""
        travel, smoothed = self._at(time)
        self._commands.append((time, travel, velocity, smoothed))

    def travel(self, time: float) -> np.ndarray:
        """Shape (3,)."""
        start, travel, velocity, _ = self._command_at(time)
        return travel + velocity * (time - start)

    def lagged_travel(self, time: float) -> np.ndarray:
        """(lags, 3): as much of the travel as an arm with each lag has made by then."""
        travel, smoothed = self._at(time)
        return travel - self._lags_s[:, None] * smoothed

    def learn(self, time: float, lagged_travel: np.ndarray, position: np.ndarray) -> None:
        """Take a measurement of the tool. It counts only after `confirm`, as the tool may be touching something."""
        if not self._learning or (self._seen and time - self._seen[-1][0] < _WINDOW_S / 12):
            return
        self._seen.append((time, lagged_travel, position))
        while len(self._seen) > 1 and time - self._seen[1][0] >= _WINDOW_S:
            self._seen.popleft()
        expected, measured = lagged_travel - self._seen[0][1], position - self._seen[0][2]
        self._unconfirmed.append((time, np.array([(expected * expected).sum(1), expected @ measured])))

    def confirm(self, free_at: float, quarantine_s: float = _QUARANTINE_S) -> None:
        """The tool was free at this time, so it was surely free a little earlier."""
        while self._unconfirmed and self._unconfirmed[0][0] <= free_at - quarantine_s:
            self._sums += self._unconfirmed.popleft()[1]
            self._sums *= min(1.0, _MEMORY_M2 / self._sums[0, 0])
            squares, products = self._sums
            # Until the tool has stopped a few times, a long lag with a high gain fits too. But few arms overshoot.
            doubt_m2 = np.where(products > squares, _LEARNED_M2, 0.0)
            self.gains = ((products + doubt_m2) / (squares + doubt_m2)).clip(0.1, 3.0)
            if self.learned:
                errors = self.gains * (self.gains * squares - 2 * products) + doubt_m2 * (self.gains - 1) ** 2
                self.best = int(errors.argmin())
            self.gains[np.abs(self.gains - 1) < _EXACT_WITHIN + _GAIN_ERROR_M / math.sqrt(squares[0])] = 1.0

    def discard(self) -> None:
        """What is not confirmed yet says nothing about free space."""
        self._seen.clear()
        self._unconfirmed.clear()

    def _at(self, time: float) -> tuple[np.ndarray, np.ndarray]:
        start, travel, velocity, smoothed = self._command_at(time)
        elapsed = max(0.0, time - start)
        return travel + velocity * elapsed, velocity + (smoothed - velocity) * np.exp(-elapsed / self._lags_s)[:, None]

    def _command_at(self, time: float) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        for command in reversed(self._commands):
            if command[0] <= time:
                break
        return command
