"""PlanGAN's planner, as one module that is run in training and exported whole."""

import math

import torch
from pydantic import Field
from torch import Tensor, nn

from plangan_core.gan.networks import Generators, OneStepModels
from plangan_core.schema import Schema
from plangan_core.tasks.representation import Representation

_WORST_COST = 1e4


class PlanningSettings(Schema):
    proposals: int = Field(18, ge=1, le=1024, description="first actions to compare (Q)")
    copies: int = Field(3, ge=1, le=1024, description="rollouts of each (C), rounded up to a multiple of the members")
    horizon: int = Field(16, ge=1, le=200, description="steps in a rollout")
    dynamics_by_generators: bool = Field(False, description="move rollouts by the generators' own predictions")
    rotate_members: bool = Field(False, description="hand each rollout to the next member at every step")
    sharpness: float | None = Field(5.0, ge=0, description="softmax weight on the scores (alpha); null takes the best")
    distance_cost: float = Field(5.0, ge=0, description="cost of a step per metre from the goal, beside 1 for the step")
    outside_cost: float = Field(200.0, ge=0, description="cost of a step per metre outside the workspace")
    stop_within: float | None = Field(
        0.6, gt=0, le=1, description="share of the tolerance within which the arm stops; null never stops"
    )


class PlanningGraph(nn.Module):
    """Proposes first actions, imagines where each leads, and favours those that reach the goal soonest.

    It holds no randomness: the noise is an input, so that torch and ONNX Runtime can be compared.
    """

    _workspace: Tensor

    def __init__(
        self, view: Representation, generators: Generators, models: OneStepModels, settings: PlanningSettings
    ) -> None:
        super().__init__()
        self.view, self.generators, self.models, self._settings = view, generators, models, settings
        self._members = generators.members
        self._copies_per_member = math.ceil(settings.copies / self._members)
        self._rows = self._copies_per_member * settings.proposals  # per member and observation
        workspace = torch.tensor([view.spec.workspace.low, view.spec.workspace.high])
        self.register_buffer("_workspace", view.target(workspace), persistent=False)

    def noise_shape(self, batch: int) -> tuple[int, ...]:
        return (self._settings.horizon, self._members, batch * self._rows, self.generators.noise_dim)

    def forward(self, observation: Tensor, goal: Tensor, tolerance: Tensor, noise: Tensor) -> tuple[Tensor, ...]:
        """Plan one step.

        Args:
            observation: (batch, observation_dim).
            goal: (batch, goal_dim), metres.
            tolerance: (batch, 1), metres.
            noise: `noise_shape(batch)`, standard normal.

        Returns:
            The fields of `runtime.planner.Plan`, each with a leading batch dimension.
        """
        view, settings = self.view, self._settings
        state, target = view.state(observation), view.target(goal)
        radius = tolerance * (settings.stop_within or 1.0)

        first_noise, *later_noise = noise.unbind(0)
        proposals = self._propose(state, target, first_noise)
        paths = self._imagine(state, target, proposals, later_noise)
        costs = self._costs(paths, target, radius)
        control = self._choose(proposals, costs.mean(1))
        if settings.stop_within is not None:
            distance = torch.linalg.vector_norm(view.achieved(state) - target, dim=-1, keepdim=True)
            control = torch.where(distance < radius, 0.0, control)

        action = view.action(observation, control)
        change = self.models(self._for_members(view.features(state)), self._for_members(view.control(action)))
        best = costs.flatten(1).argmin(1)[:, None, None, None].expand(-1, 1, *paths.shape[3:])
        best_path = paths.flatten(1, 2).gather(1, best).squeeze(1)
        return action, view.advance(observation, change.mean(0) * view.change_scale), view.goal(best_path)

    def _propose(self, state: Tensor, target: Tensor, noise: Tensor) -> Tensor:
        """(batch, proposals, control_dim), shared out evenly among the generators."""
        batch, each = len(state), math.ceil(self._settings.proposals / self._members)
        state, target = self._for_members(state, each), self._for_members(target, each)
        noise = noise.unflatten(1, (batch, -1))[:, :, :each].flatten(1, 2)
        controls, _ = self.generators(self.view.features(state), self.view.target_features(state, target), noise)
        return controls.unflatten(1, (batch, each)).permute(1, 2, 0, 3).flatten(1, 2)[:, : self._settings.proposals]

    def _imagine(self, state: Tensor, target: Tensor, proposals: Tensor, noise: list[Tensor]) -> Tensor:
        """Where the object goes after each proposal: (batch, copies, proposals, horizon, target_dim)."""
        view, batch = self.view, len(state)
        state, target = self._for_members(state, self._rows), self._for_members(target, self._rows)
        control = self._for_members(proposals.repeat(1, self._copies_per_member, 1).flatten(0, 1))
        states = [state + self.models(view.features(state), control) * view.change_scale]
        for step_noise in noise:
            state = states[-1].roll(1, 0) if self._settings.rotate_members else states[-1]
            features = view.features(state)
            control, change = self.generators(features, view.target_features(state, target), step_noise)
            if not self._settings.dynamics_by_generators:
                change = self.models(features, control)
            states.append(state + change * view.change_scale)
        if self._settings.rotate_members:
            states = [state.roll(-step, 0) for step, state in enumerate(states)]
        paths = torch.stack([view.achieved(state) for state in states], 2)
        return paths.unflatten(1, (batch, self._copies_per_member, -1)).transpose(0, 1).flatten(1, 2)

    def _costs(self, paths: Tensor, target: Tensor, radius: Tensor) -> Tensor:
        """(batch, copies, proposals): a rollout pays for each step that it is not at the goal."""
        settings = self._settings
        distance = torch.linalg.vector_norm(paths - target[:, None, None, None], dim=-1)
        at_goal = (distance < radius[:, None, None]).float()
        if settings.stop_within is not None:  # the arm will stop there, whatever the generators imagine next
            at_goal = at_goal.cumsum(-1).clamp(max=1)
        low, high = self._workspace
        outside = (torch.relu(low - paths) + torch.relu(paths - high)).sum(-1)
        costs = ((1 - at_goal) * (1 + settings.distance_cost * distance + settings.outside_cost * outside)).mean(-1)
        return torch.where(costs < _WORST_COST, costs, _WORST_COST)  # a diverged rollout, NaN too, never wins

    def _choose(self, proposals: Tensor, costs: Tensor) -> Tensor:
        if self._settings.sharpness is None:
            return proposals.gather(1, costs.argmin(1)[:, None, None].expand(-1, 1, proposals.shape[2])).squeeze(1)
        advantage = costs.mean(1, keepdim=True) - costs
        spread = advantage.square().mean(1, keepdim=True).sqrt() + 1e-4
        weights = torch.softmax(self._settings.sharpness * advantage / spread, 1)
        return (weights[..., None] * proposals).sum(1)

    def _for_members(self, rows: Tensor, repeats: int = 1) -> Tensor:
        """(batch, width) -> (members, batch * repeats, width)."""
        return rows[None, :, None].expand(self._members, -1, repeats, -1).flatten(1, 2)
