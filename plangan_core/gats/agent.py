"""Double DQN, whose actions may come from the search, and whose experience may be joined by the model's."""

from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import get_ema_multi_avg_fn

from plangan_core.gats.search import Model, search


class Experience(NamedTuple):
    """A row for each step."""

    states: Tensor
    actions: Tensor
    rewards: Tensor
    continues: Tensor  # a time limit is no end
    next_states: Tensor


@dataclass(frozen=True, kw_only=True)
class AgentSettings:
    depth: int = 0  # of the search that acts; with 0, Q acts alone
    generated_steps: int = 0  # imagined onward from each real state, and learned from as if real (Dyna)
    discount: float = 0.99
    learning_rate: float = 1e-3
    target_decay: float = 0.99  # of the moving average of Q that gives its targets


class Agent:
    """It draws with torch's global generator."""

    def __init__(self, q: nn.Module, model: Model, settings: AgentSettings) -> None:
        """`q` is a `QFunction`."""
        self.q, self.averaged_q, self._model, self._settings = q, deepcopy(q), model, settings
        self.optimiser = torch.optim.Adam(q.parameters(), settings.learning_rate, fused=True)
        self._average = get_ema_multi_avg_fn(settings.target_decay)

    @torch.no_grad()
    def act(self, states: Tensor, depth: int | None = None) -> Tensor:
        """The best action at each state, by a search of the settings' depth unless another is given."""
        depth = self._settings.depth if depth is None else depth
        actions, values = search(self._model, self.q, states, depth, self._settings.discount)
        return actions[torch.arange(len(states)), values.argmax(1)]

    def learn(self, real: Experience) -> None:
        """One update. The search has no part in its targets: Q learns only from the steps that it is given."""
        with torch.no_grad():
            parts, states = [real], real.states
            for _ in range(self._settings.generated_steps):
                parts.append(self._generate(states))
                going_on = parts[-1].continues > 0
                states = parts[-1].next_states[going_on] if going_on.any() else real.states
            batch = Experience(*map(torch.cat, zip(*parts, strict=True)))
            later = self.averaged_q(batch.next_states, self.act(batch.next_states, depth=0)[:, None])[:, 0]
            targets = batch.rewards + self._settings.discount * batch.continues * later
        self.optimiser.zero_grad()
        functional.huber_loss(self.q(batch.states, batch.actions[:, None])[:, 0], targets).backward()
        self.optimiser.step()
        self._average(list(self.averaged_q.parameters()), list(self.q.parameters()), 0)

    def _generate(self, states: Tensor) -> Experience:
        """A step down a random branch from each state."""
        branches = self._model.branches(states, 0)
        actions = branches[torch.arange(len(states)), torch.randint(branches.shape[1], (len(states),))]
        after = self._model.step(states, actions[:, None])
        return Experience(
            states, actions, after.rewards[:, 0], after.continues[:, 0], after.by_branch(after.states)[:, 0]
        )
