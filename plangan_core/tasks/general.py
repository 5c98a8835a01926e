"""What the representations share that suit any task: the state is the observation, and `Knowledge` adds to it."""

from abc import ABC

import torch
from torch import Tensor

from plangan_core.runtime.spec import TaskSpec
from plangan_core.tasks.knowledge import Knowledge
from plangan_core.tasks.representation import Representation


class GeneralRepresentation(Representation, ABC):
    def __init__(self, spec: TaskSpec, knowledge: Knowledge | None = None) -> None:
        super().__init__(spec)
        self.knowledge = knowledge or Knowledge()
        self.symmetries = list(self.knowledge.symmetries)
        self.state_dim, self.control_dim = spec.observation_dim, spec.action_dim
        self._action_centre, self._action_reach = (
            torch.tensor(part).float() for part in (spec.actions.centre, spec.actions.half_extent)
        )

    def control(self, action: Tensor) -> Tensor:
        return self._scaled(action)

    def action(self, observation: Tensor, control: Tensor) -> Tensor:
        return self._unscaled(control)

    def merit(self, observation: Tensor) -> Tensor:
        return self.knowledge.merit(observation)

    def augment(self, states: Tensor, controls: Tensor, targets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        for symmetry in self.symmetries:
            chosen = torch.rand(len(states), 1, 1) < 0.5
            new_states, actions, goals = symmetry(states, self._unscaled(controls), self.goal(targets))
            states, targets = torch.where(chosen, new_states, states), torch.where(chosen, self.target(goals), targets)
            controls = torch.where(chosen, self._scaled(actions), controls)
        return states, controls, targets

    def _scaled(self, action: Tensor) -> Tensor:
        return (action - self._action_centre) / self._action_reach

    def _unscaled(self, control: Tensor) -> Tensor:
        return self._action_centre + control * self._action_reach
