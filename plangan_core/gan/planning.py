"""PlanGAN's planner, as one module that is run in training and exported whole."""

import math

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from plangan_core.gan.networks import Generators, OneStepModels
from plangan_core.schema import Count, Number, Schema
from plangan_core.tasks.representation import Representation, View, length

_WORST_COST = 1e4


class PlanningSettings(Schema):
    proposals: Count = Field(default=18, ge=1, le=1024, description="first actions to compare (Q)")
    copies: Count = Field(
        default=3, ge=1, le=1024, description="rollouts of each (C), rounded up to a multiple of the members"
    )
    horizon: Count = Field(default=12, ge=1, le=200, description="steps in a rollout")
    dynamics_by_generators: bool = Field(default=False, description="move rollouts by the generators' own predictions")
    rotate_members: bool = Field(default=False, description="hand each rollout to the next member at every step")
    sharpness: Number | None = Field(
        default=5.0, ge=0, description="softmax weight on the scores (alpha); null takes the best"
    )
    # A step away from the goal costs 1, and these are added for each of the task's tolerances.
    distance_cost: Number = Field(default=0.25, ge=0, description="of a step, per tolerance from the goal")
    discount: Number = Field(default=1.0, gt=0, le=1, description="weight of a step's cost against the one before")
    distance_limit: Number | None = Field(
        default=None, gt=0, description="tolerances beyond which being nearer earns nothing, as behind a wall"
    )
    detour_cost: Number = Field(default=0.0, ge=0, description="per tolerance from the straight line to it")
    outside_cost: Number = Field(default=0.0, ge=0, description="per tolerance outside the workspace")
    stop_within: Number | None = Field(
        default=None, gt=0, le=1, description="share of the tolerance within which the robot stops; null never stops"
    )


class PlanningGraph(nn.Module):
    """Proposes first actions, imagines where each leads, and favours those that reach the goal soonest.

    It holds no randomness: the noise is an input, so that torch and ONNX Runtime can be compared.
    """

    _workspace: Tensor

    def __init__(
        self, representation: Representation, generators: Generators, models: OneStepModels, settings: PlanningSettings
    ) -> None:
        super().__init__()
        self.representation, self.generators, self.models, self._settings = representation, generators, models, settings
        self._stops = settings.stop_within is not None
        self._members = generators.members
        self._copies_per_member = math.ceil(settings.copies / self._members)
        self._rows = self._copies_per_member * settings.proposals  # per member and observation
        workspace = torch.tensor([representation.spec.workspace.low, representation.spec.workspace.high])
        self.register_buffer("_workspace", representation.target(workspace), persistent=False)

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
        representation = self.representation
        state, target = representation.state(observation), representation.target(goal)
        radius = tolerance * (self._settings.stop_within or 1.0)

        view = representation.view(state)
        first_noise, *later_noise = noise.unbind(0)
        proposals = self._propose(view, target, first_noise)
        paths = self._imagine(state, target, proposals, later_noise)
        costs = self._costs(paths, representation.achieved(state), target, radius)
        control = view.to_world(self._choose(proposals, costs.mean(1)))
        if self._stops:
            distance = length(representation.achieved(state) - target)
            control = torch.where(distance < radius, representation.stopped(control), control)

        action = representation.action(observation, control)
        applied = view.to_local(representation.control(action))
        next_state = view.after(self.models(self._for_members(view.features), self._for_members(applied)).mean(0))
        best = costs.flatten(1).argmin(1)[:, None, None, None].expand(-1, 1, *paths.shape[3:])
        best_path = paths.flatten(1, 2).gather(1, best).squeeze(1)
        return action, representation.observation_after(observation, state, next_state), representation.goal(best_path)

    def _propose(self, view: View, target: Tensor, noise: Tensor) -> Tensor:
        """(batch, proposals, control_dim), shared out evenly among the generators."""
        batch, each = len(target), math.ceil(self._settings.proposals / self._members)
        features, target_features = (
            self._for_members(rows, each) for rows in (view.features, view.target_features(target))
        )
        noise = noise.unflatten(1, (batch, -1))[:, :, :each].flatten(1, 2)
        controls, _ = self.generators(features, target_features, noise)
        return controls.unflatten(1, (batch, each)).permute(1, 2, 0, 3).flatten(1, 2)[:, : self._settings.proposals]

    def _imagine(self, state: Tensor, target: Tensor, proposals: Tensor, noise: list[Tensor]) -> Tensor:
        """Where the object goes after each proposal: (batch, copies, proposals, horizon, target_dim)."""
        representation, batch = self.representation, len(state)
        state, target = self._for_members(state, self._rows), self._for_members(target, self._rows)
        control = self._for_members(proposals.repeat(1, self._copies_per_member, 1).flatten(0, 1))
        view = representation.view(state)
        states = [view.after(self.models(view.features, control))]
        for step_noise in noise:
            view = representation.view(states[-1].roll(1, 0) if self._settings.rotate_members else states[-1])
            control, change = self.generators(view.features, view.target_features(target), step_noise)
            if not self._settings.dynamics_by_generators:
                change = self.models(view.features, control)
            states.append(view.after(change))
        if self._settings.rotate_members:
            states = [state.roll(-step, 0) for step, state in enumerate(states)]
        paths = representation.achieved(torch.stack(states, 2))
        return paths.unflatten(1, (batch, self._copies_per_member, -1)).transpose(0, 1).flatten(1, 2)

    def _costs(self, paths: Tensor, start: Tensor, target: Tensor, radius: Tensor) -> Tensor:
        """(batch, copies, proposals): a rollout pays for each step that it is not at the goal."""
        settings = self._settings
        offset = paths - target[:, None, None, None]
        distance = torch.linalg.vector_norm(offset, dim=-1)
        at_goal = (distance < radius[:, None, None]).float()
        low, high = self._workspace
        outside = (torch.relu(low - paths) + torch.relu(paths - high)).sum(-1)
        line = functional.normalize(start - target, dim=-1)[:, None, None, None]
        detour = torch.linalg.vector_norm(offset - (offset * line).sum(-1, keepdim=True) * line, dim=-1)
        if settings.distance_limit is not None:
            distance = distance.clamp(max=settings.distance_limit * self.representation.spec.tolerance_m)
        extra = settings.distance_cost * distance + settings.detour_cost * detour + settings.outside_cost * outside
        extra = extra / self.representation.spec.tolerance_m
        # A robot that stops at the goal pays no more, whatever the generators imagine next.
        costs = (1 - at_goal.cumsum(-1).clamp(max=1)) * (1 + extra) if self._stops else 1 - at_goal + extra
        costs = (costs * settings.discount ** torch.arange(settings.horizon)).mean(-1)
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
