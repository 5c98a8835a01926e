"""A trained run's networks as a `Model`, and the Q-function that goes with it.

A node's state is the representation's state joined to a target. An action is a control in that state's own frame.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from plangan_core.gan.frozen import FrozenMlp
from plangan_core.gats.search import Model, Successors
from plangan_core.networks import mlp
from plangan_core.tasks.representation import Representation, View, length

DISCOUNT = 0.93


@dataclass(frozen=True)
class GoalModel(Model):
    """The generators propose the branches, and the one-step models follow them."""

    representation: Representation
    generators: FrozenMlp
    models: FrozenMlp
    widths: Sequence[int]  # branches at each level
    noise: Callable[[int, int], Tensor]  # a level and its rows -> (rows, noise_dim)
    stops_within: Tensor | None  # metres from the target at which the robot stops, and the episode ends

    def branches(self, states: Tensor, level: int) -> Tensor:
        width = self.widths[level]
        situations = _for_each_branch(_situations(self.representation, states), width)
        inputs = torch.cat([situations, self.noise(level, len(situations))], -1)
        return self.generators(inputs, _sharing(self.generators, len(inputs))).tanh().unflatten(0, (-1, width))

    def step(self, states: Tensor, actions: Tensor) -> Successors:
        view, targets = _view(self.representation, _for_each_branch(states, actions.shape[1]))
        inputs = torch.cat([view.features, actions.flatten(0, 1)], -1)
        # Siblings are moved by one member, or the search would pick the most hopeful member and not the best action.
        next_states = view.after(self.models(inputs, _sharing(self.models, len(states))))
        rewards, continues = (part.view(actions.shape[:2]) for part in self.outcome(next_states, targets))
        return Successors(torch.cat([next_states, targets], -1), rewards, continues)

    def outcome(self, next_states: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Rewards and continuations. A step costs 0 at the target, a half at a length scale, and 1 far away."""
        distance = length(self.representation.achieved(next_states) - targets)[:, 0]
        continues = torch.ones_like(distance) if self.stops_within is None else (distance > self.stops_within).float()
        return -distance / (distance + self.representation.spec.length_scale_m), continues


class GoalQ(nn.Module):
    def __init__(self, representation: Representation, hidden: int) -> None:
        super().__init__()
        self._representation = representation
        self.situation = nn.Linear(representation.feature_dim + representation.target_feature_dim, hidden)
        self.control = nn.Linear(representation.control_dim, hidden, bias=False)
        self.rest = nn.Sequential(nn.ReLU(), *mlp(hidden, hidden, 1))

    def forward(self, states: Tensor, actions: Tensor) -> Tensor:
        hidden = self.situation(_situations(self._representation, states))[:, None] + self.control(actions)
        # No return lies outside this range, so neither may an overestimate that the search would seek out.
        return self.rest(hidden.flatten(0, 1)).view(actions.shape[:2]).sigmoid() * (-1 / (1 - DISCOUNT))


def _view(representation: Representation, states: Tensor) -> tuple[View, Tensor]:
    state, targets = states.split([representation.state_dim, states.shape[1] - representation.state_dim], -1)
    return representation.view(state), targets


def _situations(representation: Representation, states: Tensor) -> Tensor:
    view, targets = _view(representation, states)
    return torch.cat([view.features, view.target_features(targets)], -1)


def _for_each_branch(rows: Tensor, branches: int) -> Tensor:
    return rows[:, None].expand(-1, branches, -1).flatten(0, 1)


def _sharing(ensemble: FrozenMlp, rows: int) -> range:
    """As many members as can take equal runs of these rows."""
    return range(math.gcd(len(ensemble.members), rows))
