"""One step at a time toward one goal: search, act, and learn from where the action really led."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from plangan_core.cmax.discrepancies import Discrepancies, Pairs
from plangan_core.cmax.estimators import Estimator, Prior, Table
from plangan_core.cmax.search import Action, Edge, Model, Search, State, search
from plangan_core.cmax.strategy import Schedule, Strategy, exponential, prefers_cmax

# For a transition that the model gets wrong: its true cost, and the state that it really leads to.
Recall = Callable[[State, Edge], tuple[float, State]]

_DEFAULT_SCHEDULE = exponential(beta=4, rate=0.5)


@dataclass(frozen=True, kw_only=True)
class Rehearsal:
    """Extra fitting after each step, on past experience. An approximator needs it; a table does not."""

    rounds: int = 0  # U
    states: int = 0  # visited states to search from, in each round
    transitions: int = 0  # mispredicted transitions to refit Q on, in each round
    seed: int = 0


class Agent:
    """Call `act`, carry out its action, and call `observe`. Everything learned carries over between repetitions."""

    def __init__(
        self,
        model: Model,
        strategy: Strategy,
        *,
        expansions: float,
        penalty: float,
        schedule: Schedule = _DEFAULT_SCHEDULE,
        discrepancies: Discrepancies | None = None,
        make_values: Callable[[Prior], Estimator] = Table,
        make_q: Callable[[Prior], Estimator] = Table,
        rehearsal: Rehearsal | None = None,
        recall: Recall | None = None,
    ) -> None:
        """The defaults give the tabular form. `penalty` must exceed the cost of any route without a loop.

        With `recall`, Q is fitted whenever it is needed, also for a pair that is only like one that was tried.
        """
        self._model, self._strategy, self._schedule = model, strategy, schedule
        self._expansions, self._penalty, self._recall = expansions, penalty, recall
        self.discrepancies = Pairs() if discrepancies is None else discrepancies
        self.values = make_values(model.heuristic)
        self.penalised_values = make_values(model.heuristic)
        self.q = make_q(self._modelled_q)
        self.repetition = 1
        self._rehearsal = rehearsal or Rehearsal()
        self._rng = random.Random(self._rehearsal.seed)
        self._visited: list[State] = []
        self._outcomes: dict[tuple[State, Action], tuple[float, State]] = {}  # of the pairs in `discrepancies`

    def act(self, state: State) -> Action:
        """Choose an action at a state that is not a goal."""
        return self.route(state)[0].action

    def route(self, state: State, searches_at_most: int = 1) -> list[Edge]:
        """The most promising from a state. Each further search begins from the last one's values, until they settle."""
        costs = None
        for _ in range(searches_at_most):
            searches, before = self._search_and_fit([state]), costs
            if (costs := [found.cost for (found,) in searches.values()]) == before:
                break
        choice = self._strategy
        if choice is Strategy.ADAPTIVE:
            values = self.penalised_values([state])[0], self.values([state])[0]
            cautious = prefers_cmax(*values, self._schedule(self.repetition), self._penalty)
            choice = Strategy.CMAX if cautious else Strategy.CMAXPP
        return searches[choice][0].route

    def observe(self, state: State, action: Action, actual: State) -> None:
        edge = self._edge(state, action)
        self.discrepancies.observe(state, action, edge.successor, actual)
        if (state, action) in self.discrepancies:
            self._outcomes[state, action] = edge.cost, actual
            self._fit_q([(state, action)])
        if self._rehearsal.rounds:
            self._visited.append(state)
            self._rehearse()
        if self._model.is_goal(actual):
            self.repetition += 1

    def _search_and_fit(self, states: Sequence[State]) -> dict[Strategy, list[Search]]:
        searches = {}
        for strategy, values, options in (
            (Strategy.CMAX, self.penalised_values, {"reprice": self._penalised_cost}),
            (Strategy.CMAXPP, self.values, {"leaf_value": self._learned_q}),
        ):
            if self._strategy in (strategy, Strategy.ADAPTIVE):
                found = [search(self._model, state, values, expansions=self._expansions, **options) for state in states]
                values.fit({state: value for each in found for state, value in each.values.items()})
                searches[strategy] = found
        return searches

    def _penalised_cost(self, state: State, edge: Edge) -> float | None:
        return self._penalty if (state, edge.action) in self.discrepancies else None

    def _learned_q(self, state: State, edge: Edge) -> float | None:
        pair = state, edge.action
        if pair not in self.discrepancies:
            return None
        if self._recall:
            self._outcomes[pair] = self._recall(state, edge)
            self._fit_q([pair])
        return self.q([pair])[0]

    def _modelled_q(self, pair: tuple[State, Action]) -> float:
        edge = self._edge(*pair)
        return edge.cost + self._model.heuristic(edge.successor)

    def _fit_q(self, pairs: Sequence[tuple[State, Action]]) -> None:
        if self._strategy is Strategy.CMAX or not pairs:
            return
        costs, successors = zip(*(self._outcomes[pair] for pair in pairs), strict=True)
        to_go = [0.0 if self._model.is_goal(s) else v for s, v in zip(successors, self.values(successors), strict=True)]
        self.q.fit({pair: cost + value for pair, cost, value in zip(pairs, costs, to_go, strict=True)})

    def _rehearse(self) -> None:
        rehearsal, pairs = self._rehearsal, list(self._outcomes)
        for _ in range(rehearsal.rounds):
            self._fit_q(self._rng.sample(pairs, min(len(pairs), rehearsal.transitions)))
            if rehearsal.states:
                self._search_and_fit(self._rng.choices(self._visited, k=rehearsal.states))

    def _edge(self, state: State, action: Action) -> Edge:
        return next(edge for edge in self._model.edges(state) if edge.action == action)
