"""What the two experiments share: the six methods, one repetition, and the table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

import numpy as np

from benchmarks.cmax.baselines import (
    NeighbourResidual,
    NetworkResidual,
    NoDiscrepancies,
    QLearner,
    RepairedModel,
    State,
)
from benchmarks.harness import print_table
from plangan_core.cmax import Agent, Model, NoRouteError, Strategy, Table

_STRATEGIES = {"CMAX": Strategy.CMAX, "CMAX++": Strategy.CMAXPP, "A-CMAX++": Strategy.ADAPTIVE}
METHODS = (*_STRATEGIES, "residual KNN", "residual network", "Q-learning")


class Learner(Protocol):
    def act(self, state: State) -> int: ...

    def observe(self, state: State, action: int, actual: State) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Setup:
    """How one experiment sets the methods up."""

    agent_options: dict[str, Any]  # of `Agent`; the baselines search and keep values in the same way
    pair_features: Callable[[tuple[State, int]], np.ndarray]
    is_valid: Callable[[State], bool]
    radius: int  # of the nearest-neighbour residual
    q_batch: int
    q_rounds: int


class _Repairer:
    def __init__(self, model: RepairedModel, options: dict[str, Any]) -> None:
        self._model = model
        self._agent = Agent(model, Strategy.CMAXPP, **{**options, "discrepancies": NoDiscrepancies()})

    def act(self, state: State) -> int:
        return int(self._agent.act(state))

    def observe(self, state: State, action: int, actual: State) -> None:
        self._model.observe(state, action, actual)
        self._agent.observe(state, action, actual)


def make_learner(method: str, model: Model, setup: Setup, seed: int) -> Learner:
    if method in _STRATEGIES:
        return Agent(model, _STRATEGIES[method], **setup.agent_options)
    if method == "Q-learning":
        return QLearner(model, setup.agent_options.get("make_q", Table), setup.q_batch, setup.q_rounds, seed)
    knn = method == "residual KNN"
    residual = NeighbourResidual(setup.radius) if knn else NetworkResidual(cache(setup.pair_features), seed)
    return _Repairer(RepairedModel(model, residual, setup.is_valid), setup.agent_options)


def travel(
    learner: Learner, model: Model, world: Callable[[State, int], State], state: State, max_steps: int
) -> tuple[State, int] | None:
    """Act in the real `world` until the model's goal: the state and steps then, or None if it is not reached."""
    for steps in range(max_steps):
        if model.is_goal(state):
            return state, steps
        try:
            action = learner.act(state)
        except NoRouteError:  # a repaired model can wall itself in
            return None
        previous, state = state, world(state, action)
        learner.observe(previous, action, state)
    return None


def jobs(instances: int) -> list[tuple[str, int]]:
    return [(method, seed) for seed in range(instances) for method in METHODS]


def report(runs: Mapping[tuple[str, int], Sequence[float]], shown: Sequence[int], unit: str) -> None:
    """Print the mean and its standard error over the runs that got that far, and how many did if not all."""

    def cell(method: str, number: int) -> str:
        own = [run for (name, _), run in runs.items() if name == method]
        values = [run[number - 1] for run in own if len(run) >= number]
        if not values:
            return "- (0)"
        count = "" if len(values) == len(own) else f" ({len(values)})"
        return f"{np.mean(values):.1f} ± {np.std(values) / np.sqrt(len(values)):.1f}{count}"

    methods = dict.fromkeys(method for method, _ in runs)
    print_table([unit, *shown], [[method, *(cell(method, number) for number in shown)] for method in methods])
