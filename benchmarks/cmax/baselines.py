"""The paper's baselines: two that repair the model, and one that does without it. States are tuples of integers."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

import numpy as np

from benchmarks.cmax.network import Regressor
from plangan_core.cmax import Edge, Estimator, Model
from plangan_core.cmax.estimators import Prior

State = tuple[int, ...]


class Residual(Protocol):
    """Learns by how much the real successor differs from the model's."""

    def add(self, state: State, action: int, error: np.ndarray) -> None: ...

    def errors(self, state: State, actions: Sequence[int]) -> np.ndarray: ...


class NeighbourResidual:
    """The mean error of the same action within a Manhattan radius, or none."""

    def __init__(self, radius: int) -> None:
        self._radius = radius
        self._seen: set[tuple[State, int]] = set()
        self._rows: defaultdict[int, np.ndarray] = defaultdict(lambda: np.empty(0))  # states beside their errors

    def add(self, state: State, action: int, error: np.ndarray) -> None:
        if (state, action) not in self._seen:  # the world is deterministic, so once is enough
            self._seen.add((state, action))
            self._rows[action] = np.append(self._rows[action], np.array([state, error])).reshape(-1, 2, len(state))

    def errors(self, state: State, actions: Sequence[int]) -> np.ndarray:
        errors = np.zeros((len(actions), len(state)))
        for index, action in enumerate(actions):
            if action in self._rows:
                rows = self._rows[action]
                near = np.abs(rows[:, 0] - state).sum(1) <= self._radius
                errors[index] = rows[near, 1].sum(0) / max(1, near.sum())
        return errors


class NetworkResidual:
    """A two-layer network on the state's features and the action, refitted a little after every step."""

    def __init__(self, features: Callable[[tuple[State, int]], np.ndarray], seed: int) -> None:
        self._features, self._rng = features, random.Random(seed)
        self._samples: list[tuple[np.ndarray, np.ndarray]] = []
        self._network: Regressor | None = None

    def add(self, state: State, action: int, error: np.ndarray) -> None:
        self._samples.append((self._features((state, action)), error))
        rows, errors = zip(*self._rng.choices(self._samples, k=64), strict=True)
        self._network = self._network or Regressor(len(rows[0]), len(error), layers=2, weight_decay=0)
        self._network.fit(np.array(rows, np.float32), np.array(errors))

    def errors(self, state: State, actions: Sequence[int]) -> np.ndarray:
        if self._network is None:
            return np.zeros((len(actions), len(state)))
        return self._network(np.array([self._features((state, action)) for action in actions], np.float32))


class RepairedModel:
    """A model whose successors are shifted by a residual, wherever that leaves a valid state."""

    def __init__(self, model: Model, residual: Residual, is_valid: Callable[[State], bool]) -> None:
        self._model, self._residual, self._is_valid = model, residual, is_valid
        self.is_goal, self.heuristic = model.is_goal, model.heuristic

    def edges(self, state: State) -> Iterable[Edge]:
        edges = list(self._model.edges(state))
        errors = np.rint(self._residual.errors(state, [edge.action for edge in edges])).astype(int).tolist()
        for edge, error in zip(edges, errors, strict=True):
            shifted = tuple(map(sum, zip(edge.successor, error, strict=True))) if any(error) else None
            yield edge._replace(successor=shifted) if shifted and self._is_valid(shifted) else edge

    def observe(self, state: State, action: int, actual: State) -> None:
        predicted = next(edge.successor for edge in self._model.edges(state) if edge.action == action)
        self._residual.add(state, action, np.subtract(actual, predicted))


class NoDiscrepancies:
    """With this, CMAX++ is plain real-time search."""

    def observe(self, state: State, action: int, predicted: State, actual: State) -> None:
        pass

    def __contains__(self, pair: tuple[State, int]) -> bool:
        return False


class QLearner:
    """Epsilon-greedy Q-learning with replay. The model only lists the actions and sets Q's prior."""

    _EPSILON = 0.1

    def __init__(self, model: Model, make_q: Callable[[Prior], Estimator], batch: int, rounds: int, seed: int) -> None:
        self._model, self._batch, self._rounds, self._rng = model, batch, rounds, random.Random(seed)
        self._q = make_q(self._prior)
        self._steps: list[tuple[State, int, State]] = []

    def act(self, state: State) -> int:
        pairs = self._pairs(state)
        explore = self._rng.random() < self._EPSILON
        return (self._rng.choice(pairs) if explore else pairs[int(np.argmin(self._q(pairs)))])[1]

    def observe(self, state: State, action: int, actual: State) -> None:
        self._steps.append((state, action, actual))
        for _ in range(self._rounds):
            batch = {self._steps[-1], *self._rng.choices(self._steps, k=self._batch - 1)}
            self._q.fit(
                {(start, taken): self._edge(start, taken).cost + self._value(end) for start, taken, end in batch}
            )

    def _value(self, state: State) -> float:
        return 0.0 if self._model.is_goal(state) else min(self._q(self._pairs(state)))

    def _pairs(self, state: State) -> list[tuple[State, int]]:
        return [(state, edge.action) for edge in self._model.edges(state)]

    def _prior(self, pair: tuple[State, int]) -> float:
        edge = self._edge(*pair)
        return edge.cost + self._model.heuristic(edge.successor)

    def _edge(self, state: State, action: int) -> Edge:
        return next(edge for edge in self._model.edges(state) if edge.action == action)
