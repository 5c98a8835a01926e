"""The graph of abstract states, and its shortest paths. It needs only numpy."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from plangan_core.cmax import Edge, NoRouteError, search

_LEAST_CHANCE = 0.02
_BEFORE, _AFTER = -1, -2


@dataclass(frozen=True)
class StateGraph:
    costs: np.ndarray  # (states, states), from the row's to the column's; 0 where there is no edge
    decoded: np.ndarray  # (states, ...): an observation typical of each

    def path(self, starts: Mapping[int, float], goals: Mapping[int, float]) -> list[int] | None:
        """The cheapest, if there is any, from one of `starts` to one of `goals`. Each has a cost of its own."""
        try:
            route = search(_Query(self.costs, starts, goals), _BEFORE, lambda states: [0.0] * len(states)).route
        except NoRouteError:
            return None
        return [edge.successor for edge in route[:-1]]

    def walkthrough(self, start: int, goal: int) -> np.ndarray | None:
        """That path's decoded states, with both ends."""
        path = self.path({start: 1}, {goal: 1})
        return None if path is None else self.decoded[path]


def edge_costs(transitions: np.ndarray) -> np.ndarray:
    """From probabilities or counts. Staying put takes most of their mass, and would make every door look unlikely."""
    moves = transitions * (1 - np.eye(len(transitions)))
    probabilities = moves / np.maximum(moves.sum(1, keepdims=True), 1e-12)
    return np.where(probabilities >= _LEAST_CHANCE, 1 - np.log(np.maximum(probabilities, _LEAST_CHANCE)), 0)


@dataclass(frozen=True)
class _Query:
    """The graph as a `cmax.Model`, with one more state before the starts and one after the goals."""

    costs: np.ndarray
    starts: Mapping[int, float]
    goals: Mapping[int, float]

    def edges(self, state: int) -> Iterable[Edge]:
        if state == _BEFORE:
            return (Edge(to, to, cost) for to, cost in self.starts.items())
        onward = [Edge(to, to, cost) for to, cost in enumerate(self.costs[state].tolist()) if cost]
        return [*onward, Edge(_AFTER, _AFTER, self.goals[state])] if state in self.goals else onward

    def is_goal(self, state: int) -> bool:
        return state == _AFTER

    def heuristic(self, state: int) -> float:
        return 0.0
