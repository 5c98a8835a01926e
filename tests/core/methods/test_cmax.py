"""The theorems, on random graphs whose model is wrong but optimistic."""

import random
from dataclasses import dataclass
from functools import partial

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from plangan_core.cmax import (
    Agent,
    Balls,
    Edge,
    NoRouteError,
    Rehearsal,
    Strategy,
    exponential,
    linear,
    search,
    stepped,
    time_decay,
)

GOAL = 0


@dataclass
class Graph:
    """successors[state][action], at unit cost."""

    successors: list
    estimates: list | None = None

    def edges(self, state):
        return [Edge(action, successor, 1.0) for action, successor in enumerate(self.successors[state])]

    def is_goal(self, state):
        return state == GOAL

    def heuristic(self, state):
        return self.estimates[state] if self.estimates else 0.0

    def distances(self, avoiding=()):
        costs = [0.0] + [float("inf")] * (len(self.successors) - 1)
        for _ in self.successors:
            for state, successors in enumerate(self.successors):
                allowed = [costs[to] + 1 for action, to in enumerate(successors) if (state, action) not in avoiding]
                costs[state] = min([costs[state], *allowed])
        return costs


@st.composite
def problems(draw):
    """A world, and a model in which a wrong edge never ends farther from the goal than the true one.

    The paper assumes only that the model's optimal costs are optimistic, which is too weak: see the counterexample.
    """
    rng = random.Random(draw(st.integers(0, 2**32)))
    states, actions = rng.randint(4, 9), rng.randint(2, 4)
    world = Graph([[rng.randrange(states) for _ in range(actions)] for _ in range(states)])
    for state in range(1, states):  # so that the goal can be reached from everywhere
        world.successors[state][rng.randrange(actions)] = rng.randrange(max(0, state - 2), state)
    true = world.distances()

    def misremember(successor):
        nearer = [state for state in range(states) if true[state] <= true[successor]]
        return rng.choice(nearer) if rng.random() < 0.4 else successor

    model = Graph([[misremember(successor) for successor in row] for row in world.successors])
    if draw(st.booleans()):
        model.estimates = model.distances()
    return world, model, draw(st.sampled_from([1, 3, states]))


def make_agent(model, strategy, expansions, **options):
    return Agent(model, strategy, expansions=expansions, penalty=len(model.successors), **options)


def repetition(agent, world, limit, after_step=lambda state: None):
    """Steps from the last state to the goal, or None past the limit."""
    state = len(world.successors) - 1
    for steps in range(1, limit + 1):
        action = agent.act(state)
        previous, state = state, world.successors[state][action]
        agent.observe(previous, action, state)
        after_step(state)
        if state == GOAL:
            return steps
    return None


@settings(max_examples=300)
@given(problems(), st.sampled_from([Strategy.CMAXPP, Strategy.ADAPTIVE]), st.sampled_from([1, 3, 100]))
def test_every_repetition_ends_within_the_bound_and_values_stay_admissible(problem, strategy, alpha):
    world, model, expansions = problem
    agent, true = make_agent(model, strategy, expansions, schedule=lambda _: alpha), world.distances()

    def check_admissible(_):
        assert all(value <= cost for value, cost in zip(agent.values(range(len(true))), true, strict=True))

    assert all(repetition(agent, world, len(true) ** 3, check_admissible) for _ in range(10))


@settings(max_examples=300)
@given(problems(), st.sampled_from([Strategy.CMAXPP, Strategy.ADAPTIVE]), st.sampled_from([0, 2]))
def test_cmaxpp_converges_to_the_optimal_path(problem, strategy, rounds):
    world, model, expansions = problem
    rehearsal = Rehearsal(rounds=rounds, states=2, transitions=2)
    agent = make_agent(model, strategy, expansions, schedule=linear(100, 10), rehearsal=rehearsal)

    steps = [repetition(agent, world, len(world.successors) ** 3) for _ in range(50)]

    assert steps[-5:] == [world.distances()[-1]] * 5


@settings(max_examples=200)
@given(problems())
def test_cmax_ends_within_its_bounds_while_a_trusted_route_remains(problem):
    world, model, expansions = problem
    agent, states = make_agent(model, Strategy.CMAX, expansions), len(world.successors)

    def require_trusted_route(state):
        assume(model.distances(avoiding=agent.discrepancies)[state] < states)

    for _ in range(3):
        steps = repetition(agent, world, states**2, require_trusted_route)
        assert steps is not None
        if expansions == states:
            assert steps <= states * (len(agent.discrepancies) + 1)


def test_cmax_never_improves_where_cmaxpp_does():
    # From 6, action 1 falls short of where the model says, yet it is the quick way: 6, 1, 0.
    world = Graph([[0, 0], [0, 0], [0, 2], [2, 3], [3, 4], [4, 5], [5, 1]])
    model = Graph([*world.successors[:6], [5, 0]])

    def steps(strategy):
        agent = make_agent(model, strategy, 7, schedule=exponential(beta=8, rate=0.5))
        return [repetition(agent, world, 50) for _ in range(6)]

    assert steps(Strategy.CMAX) == [2, 5, 5, 5, 5, 5]
    assert steps(Strategy.CMAXPP) == [2] * 6
    assert steps(Strategy.ADAPTIVE) == [2, 5, 2, 2, 2, 2]


def test_optimistic_costs_alone_do_not_ensure_arrival():
    world, model = Graph([[0, 0], [2, 2], [2, 0]]), Graph([[0, 0], [2, 2], [0, 1]])
    assert model.distances() == world.distances()

    assert repetition(make_agent(model, Strategy.CMAXPP, 3), world, 200) is None


def test_the_guard_ends_a_loop_that_a_large_alpha_would_keep_going():
    # The model says that both actions reach the goal. One really stays put, and the other takes two steps.
    world, model = Graph([[0, 0], [0, 0], [2, 1]]), Graph([[0, 0], [0, 0], [0, 0]])
    make = partial(make_agent, model, expansions=3, schedule=lambda _: 100)
    cmax, adaptive = make(Strategy.CMAX), make(Strategy.ADAPTIVE)

    assert [repetition(cmax, world, 27) for _ in range(2)] == [3, None]
    assert all(repetition(adaptive, world, 27) for _ in range(5))


@given(problems())
def test_a_full_search_finds_the_cheapest_route(problem):
    _, model, _ = problem
    start = len(model.successors) - 1
    assume(model.distances()[start] < float("inf"))

    found = search(model, start, lambda states: [model.heuristic(state) for state in states])

    assert found.cost == len(found.route) == model.distances()[start]
    assert found.route[-1].successor == GOAL


def test_a_model_with_no_route_says_so():
    with pytest.raises(NoRouteError):
        search(Graph([[0], [1]]), 1, lambda states: [0.0] * len(states))


def test_a_ball_condemns_one_action_nearby_and_only_above_the_threshold():
    balls = Balls(lambda a, b: abs(a - b), radius=2, threshold=0.5)
    balls.observe(10, "right", predicted=11, actual=10)
    balls.observe(20, "right", predicted=21, actual=20.8)

    assert [state for state in range(30) if (state, "right") in balls] == [8, 9, 10, 11, 12]
    assert (10, "left") not in balls


@pytest.mark.parametrize(
    ("schedule", "alphas"),
    [
        (exponential(4, 0.5), [5, 3, 2, 1.5, 1.25]),
        (time_decay(12), [13, 7, 5, 4, 3.4]),
        (linear(3, 3), [4, 3, 2, 1, 1]),
        (stepped(4, 4, every=2), [5, 5, 3, 3, 1]),
    ],
)
def test_schedules_fall_toward_one(schedule, alphas):
    assert [schedule(number) for number in range(1, 6)] == pytest.approx(alphas)
