"""Where an agent keeps its costs to go. A function approximator needs only the same two methods as the table."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

Prior = Callable[[Any], float]


class Estimator(Protocol):
    """Maps keys to costs, starting from a prior. A key is a state for V, and a (state, action) for Q."""

    def __call__(self, keys: Sequence[Any]) -> Sequence[float]: ...

    def fit(self, targets: Mapping[Any, float]) -> None: ...


class Table:
    def __init__(self, prior: Prior) -> None:
        self._prior = prior
        self._values: dict[Any, float] = {}

    def __call__(self, keys: Sequence[Any]) -> list[float]:
        return [self._values[key] if key in self._values else self._prior(key) for key in keys]

    def fit(self, targets: Mapping[Any, float]) -> None:
        # Every target is a lower bound, but one that rests on an old Q can be a weaker bound than the last.
        for (key, target), value in zip(targets.items(), self(list(targets)), strict=True):
            self._values[key] = max(value, target)
