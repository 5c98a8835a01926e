"""The search, Q-learning with it, and the controller."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from benchmarks.gats import pond
from plangan_core import Planner
from plangan_core.gats.agent import Agent, AgentSettings, Experience
from plangan_core.gats.search import Successors, search


@dataclass
class RandomMdp:
    """Tables are (states, actions)."""

    next_states: torch.Tensor
    rewards: torch.Tensor
    continues: torch.Tensor
    discount: float
    merges: bool

    @classmethod
    def draw(cls, seed):
        rng = np.random.default_rng(seed)
        shape = rng.integers(2, 9), rng.integers(2, 4)
        tables = rng.integers(shape[0], size=shape), rng.normal(size=shape), (rng.random(shape) > 0.15).astype(float)
        return cls(*map(torch.tensor, tables), rng.uniform(0.3, 0.95), bool(rng.integers(2)))

    @property
    def states(self):
        return torch.arange(len(self.rewards))

    def branches(self, states, level):
        return torch.arange(self.rewards.shape[1]).expand(len(states), -1)

    def step(self, states, actions):
        after, *outcome = (
            table[states[:, None], actions] for table in (self.next_states, self.rewards, self.continues)
        )
        merged, rows = after.unique(return_inverse=True)
        return Successors(merged, *outcome, rows) if self.merges else Successors(after.flatten(), *outcome)

    def searched(self, q, depth):
        return search(self, lambda states, actions: q[states[:, None], actions], self.states, depth, self.discount)[1]

    def optimal_q(self):
        q = torch.zeros_like(self.rewards)
        for _ in range(600):
            q = self.rewards + self.discount * self.continues * q.amax(1)[self.next_states]
        return q


seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(0, 3))
def test_the_search_equals_exhaustive_expansion(seed, depth):
    mdp = RandomMdp.draw(seed)
    q = torch.tensor(np.random.default_rng(seed).normal(size=mdp.rewards.shape))

    def value(state, actions):
        total, weight = 0.0, 1.0
        for action in actions[:-1]:
            total += weight * mdp.rewards[state, action].item()
            weight *= mdp.discount * mdp.continues[state, action].item()
            state = mdp.next_states[state, action]
        return total + weight * q[state, actions[-1]].item()

    moves = range(q.shape[1])
    expected = [
        [max(value(state, (first, *rest)) for rest in itertools.product(moves, repeat=depth)) for first in moves]
        for state in mdp.states
    ]
    np.testing.assert_allclose(mdp.searched(q, depth), expected, atol=1e-12)


@given(seeds, st.floats(0.01, 10))
def test_the_error_of_q_shrinks_by_the_discount_at_each_level(seed, error):
    mdp = RandomMdp.draw(seed)
    optimal = mdp.optimal_q()
    perturbed = optimal + torch.tensor(np.random.default_rng(seed).uniform(-error, error, optimal.shape))

    for depth in range(6):
        assert (mdp.searched(perturbed, depth) - optimal).abs().max() <= mdp.discount**depth * error + 1e-9


@given(seeds, st.integers(0, 5))
def test_that_bound_is_reached_by_an_error_that_is_the_same_everywhere(seed, depth):
    mdp = RandomMdp.draw(seed)
    mdp.continues.fill_(1)
    optimal = mdp.optimal_q()

    np.testing.assert_allclose(mdp.searched(optimal + 1, depth) - optimal, mdp.discount**depth, atol=1e-9)


class TableQ(nn.Module):
    def __init__(self, *shape):
        super().__init__()
        self.table = nn.Parameter(torch.zeros(shape, dtype=torch.float64))

    def forward(self, states, actions):
        return self.table[states[:, None], actions]


@pytest.mark.parametrize(("generated_steps", "learns_the_rest"), [(0, False), (2, True)])
def test_only_generated_steps_teach_the_actions_that_were_never_taken(generated_steps, learns_the_rest):
    torch.manual_seed(0)
    mdp = RandomMdp.draw(3)
    q, states = TableQ(*mdp.rewards.shape), mdp.states.repeat(4)
    settings = AgentSettings(
        generated_steps=generated_steps, discount=mdp.discount, learning_rate=0.03, target_decay=0.8
    )
    agent, first = Agent(q, mdp, settings), torch.zeros_like(states)
    real = Experience(states, first, *(table[states, 0] for table in (mdp.rewards, mdp.continues, mdp.next_states)))

    for _ in range(600):
        agent.learn(real)

    assert bool((q.table - mdp.optimal_q()).abs().max() < 0.1) == learns_the_rest
    assert bool(q.table[:, 1:].any()) == learns_the_rest


@pytest.mark.parametrize(("depth", "sees_the_gold"), [(8, False), (9, True)])
def test_with_a_blank_q_the_goldfish_heads_for_the_gold_once_it_is_in_sight(depth, sees_the_gold):
    agent = Agent(TableQ(len(pond.CELLS), pond.MOVES), pond.true_model(), AgentSettings(depth=depth))

    policy = agent.act(pond.CELLS)

    right, beside_the_sharks = 3, pond.PLACES[:, 1] == pond.SIDE - 2
    assert bool(policy[pond.START] == right) == sees_the_gold
    assert (pond.true_model().events[pond.CELLS, policy][beside_the_sharks] != pond.EATEN).all()


def test_the_shipped_search_pushes_the_cube_home_and_round_a_wall(plangan):
    assert plangan("evaluate", "fetch_push_gats", "--episodes", 30, "--seed", 700)["success_final"] >= 0.9
    assert plangan("repeat", "fetch_push_gats", "--world", "wall", "--repetitions", 2)["completed"]


def test_learn_value_writes_an_ordinary_model(plangan, tiny_run, tmp_path):
    result = plangan("learn-value", tiny_run, "--out", tmp_path, "--updates", 20, "--depth", 2)

    metadata = Planner.load(result["model"]).metadata
    assert (metadata.controller, metadata.training["settings"]["depth"]) == ("gats", 2)
    assert result["seconds"] > 0
    assert plangan("evaluate", tmp_path, "--episodes", 1)["episodes"] == 1
