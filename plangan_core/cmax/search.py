"""Real-time adaptive A* with leaves for the transitions that the model gets wrong."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from plangan_core.errors import PlanganError

# Both may be anything hashable.
State = Any
Action = Any


class NoRouteError(PlanganError):
    """The model holds no way to a goal."""


class Edge(NamedTuple):
    action: Action
    successor: State
    cost: float  # positive


class Model(Protocol):
    def edges(self, state: State) -> Iterable[Edge]: ...

    def is_goal(self, state: State) -> bool: ...

    def heuristic(self, state: State) -> float:
        """An admissible, consistent estimate of the cost to a goal."""


@dataclass(frozen=True)
class Search:
    route: list[Edge]  # from the start to the most promising leaf
    cost: float  # along the route, and estimated from there on
    values: dict[State, float]  # the cost to go that this implies for each expanded state


def search(
    model: Model,
    start: State,
    values: Callable[[Sequence[State]], Sequence[float]],
    *,
    expansions: float = math.inf,
    reprice: Callable[[State, Edge], float | None] = lambda state, edge: None,
    leaf_value: Callable[[State, Edge], float | None] = lambda state, edge: None,
) -> Search:
    """Expand states best first, until the best is a goal or a leaf, or `expansions` are spent.

    Args:
        model: Gives the edges and the goal test.
        start: Where to search from.
        values: Estimated costs to go, for many states at once.
        expansions: The most states to expand (K).
        reprice: A cost to use in place of an edge's own, or None. This is CMAX's penalty.
        leaf_value: For an edge whose end is unknown, its cost plus all that follows (Q); otherwise None.
    """
    reached = {start: 0.0}
    parents: dict[State, tuple[State, Edge]] = {}
    expanded: set[State] = set()
    age = itertools.count()
    # Ties go to the entry nearer the goal, then to the older. A leaf carries its edge.
    frontier: list[tuple[float, float, int, State, Edge | None]] = [(0.0, 0.0, next(age), start, None)]

    while frontier:
        priority, _, _, state, leaf = heapq.heappop(frontier)
        if leaf is None and state in expanded:
            continue
        if leaf is not None or model.is_goal(state) or len(expanded) >= expansions:
            route = [] if leaf is None else [leaf]
            while state != start:
                state, edge = parents[state]
                route.append(edge)
            return Search(route[::-1], priority, {each: priority - reached[each] for each in expanded})

        expanded.add(state)
        improved = []
        for edge in model.edges(state):
            if (value := leaf_value(state, edge)) is not None:
                heapq.heappush(frontier, (reached[state] + value, value, next(age), state, edge))
            elif edge.successor not in expanded:
                cost = reached[state] + (reprice(state, edge) or edge.cost)
                if cost < reached.get(edge.successor, math.inf):
                    reached[edge.successor], parents[edge.successor] = cost, (state, edge)
                    improved.append(edge.successor)
        for successor, estimate in zip(improved, values(improved), strict=True):
            value = 0.0 if model.is_goal(successor) else estimate
            heapq.heappush(frontier, (reached[successor] + value, value, next(age), successor, None))
    raise NoRouteError(f"the model holds no route from {start} to a goal")
