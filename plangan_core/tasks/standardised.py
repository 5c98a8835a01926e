"""The representation of a run with no discovery: the observation as it comes, standardised."""

import torch
from torch import Tensor

from plangan_core.runtime.spec import TaskSpec
from plangan_core.tasks.general import GeneralRepresentation
from plangan_core.tasks.knowledge import Knowledge
from plangan_core.tasks.representation import View, length


class Standardised(GeneralRepresentation):
    def __init__(self, spec: TaskSpec, knowledge: Knowledge | None = None) -> None:
        super().__init__(spec, knowledge)
        self.feature_dim = self.unscaled_features(torch.zeros(1, self.state_dim)).shape[-1]
        self.feature_mean = torch.nn.Buffer(torch.zeros(self.feature_dim))
        self.feature_scale = torch.nn.Buffer(torch.ones(self.feature_dim))
        self.change_scale = torch.nn.Buffer(torch.ones(self.state_dim))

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
