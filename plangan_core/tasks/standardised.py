"""The representation that any task can have: its observation as it comes, standardised."""

import torch
from torch import Tensor

from plangan_core.runtime.spec import TaskSpec
from plangan_core.tasks.knowledge import Knowledge
from plangan_core.tasks.representation import Representation, View, length


class Standardised(Representation):
    def __init__(self, spec: TaskSpec, knowledge: Knowledge | None = None) -> None:
        """`knowledge` adds a task's features and symmetries."""
        super().__init__(spec)
        self.knowledge = knowledge or Knowledge()
        self.state_dim, self.control_dim = spec.observation_dim, spec.action_dim
        self.feature_dim = self.unscaled_features(torch.zeros(1, self.state_dim)).shape[-1]
        self.feature_mean = torch.nn.Buffer(torch.zeros(self.feature_dim))
        self.feature_scale = torch.nn.Buffer(torch.ones(self.feature_dim))
        self.change_scale = torch.nn.Buffer(torch.ones(self.state_dim))

        self._action_centre, self._action_reach = (
            torch.tensor(part).float() for part in (spec.actions.centre, spec.actions.half_extent)
        )
        low, high = torch.tensor([spec.workspace.low, spec.workspace.high])
        self.goal_centre, self.goal_reach = (high + low) / 2, float((high - low).max()) / 2 + spec.length_scale_m
        self.target_feature_dim = self.view(torch.zeros(1, self.state_dim)).target_features(low[None]).shape[-1]

    def unscaled_features(self, state: Tensor) -> Tensor:
        return torch.cat([state, *self.knowledge.features(state)], -1)

    def fit(self, state: Tensor, next_state: Tensor) -> None:
        # Without the floors, a value that hardly varies is blown up into noise. On Fetch they are the paper's.
        features, floor = self.unscaled_features(state), self.spec.length_scale_m
        self.feature_mean.copy_(features.mean(0))
        self.feature_scale.copy_((features.var(0) + floor**2).sqrt())
        self.change_scale.copy_(((next_state - state).var(0) + (floor / 5) ** 2).sqrt())

    def view(self, state: Tensor) -> View:
        return _StandardisedView(self, state)

    def control(self, action: Tensor) -> Tensor:
        return (action - self._action_centre) / self._action_reach

    def action(self, observation: Tensor, control: Tensor) -> Tensor:
        return self._action_centre + control * self._action_reach

    def merit(self, observation: Tensor) -> Tensor:
        return self.knowledge.merit(observation)

    def augment(self, states: Tensor, controls: Tensor, targets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        for symmetry in self.knowledge.symmetries:
            chosen = torch.rand(len(states), 1, 1) < 0.5
            new_states, actions, new_targets = symmetry(states, self.action(states, controls), targets)
            states, targets = torch.where(chosen, new_states, states), torch.where(chosen, new_targets, targets)
            controls = torch.where(chosen, self.control(actions), controls)
        return states, controls, targets


class _StandardisedView(View):
    def __init__(self, scales: Standardised, state: Tensor) -> None:
        self._scales, self._state = scales, state
        self.features = (scales.unscaled_features(state) - scales.feature_mean) / scales.feature_scale

    def target_features(self, target: Tensor) -> Tensor:
        """Where the target is, and how it lies from here: across the workspace, and over the last few length scales."""
        scales = self._scales
        offset = target - scales.achieved(self._state)
        target = target.expand_as(offset)
        near = offset / (length(offset) + 2 * scales.spec.length_scale_m)
        parts = [(target - scales.goal_centre) / scales.goal_reach, offset / scales.goal_reach, 2 * near]
        return torch.cat(parts + scales.knowledge.goal_features(self._state, target), -1)

    def change_to(self, next_state: Tensor) -> Tensor:
        return (next_state - self._state) / self._scales.change_scale

    def after(self, change: Tensor) -> Tensor:
        return self._state + change * self._scales.change_scale
