"""Sets of the transitions at which the model was seen to be wrong."""

from collections import defaultdict
from collections.abc import Callable
from typing import Protocol

from plangan_core.cmax.search import Action, State


class Discrepancies(Protocol):
    def observe(self, state: State, action: Action, predicted: State, actual: State) -> None: ...

    def __contains__(self, pair: tuple[State, Action]) -> bool: ...


class Pairs(set[tuple[State, Action]]):
    """For small state spaces: exactly the pairs seen."""

    def observe(self, state: State, action: Action, predicted: State, actual: State) -> None:
        if predicted != actual:
            self.add((state, action))


class Balls:
    """For large ones: an error above `threshold` (xi) condemns its action within `radius` (delta) of the state."""

    def __init__(self, metric: Callable[[State, State], float], radius: float, threshold: float = 0.0) -> None:
        self._metric, self._radius, self._threshold = metric, radius, threshold
        self._centres: defaultdict[Action, set[State]] = defaultdict(set)

    def observe(self, state: State, action: Action, predicted: State, actual: State) -> None:
        if self._metric(predicted, actual) > self._threshold:
            self._centres[action].add(state)

    def __contains__(self, pair: tuple[State, Action]) -> bool:
        state, action = pair
        return any(self._metric(state, centre) <= self._radius for centre in self._centres.get(action, ()))
