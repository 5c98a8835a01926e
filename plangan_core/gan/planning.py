"""PlanGAN's planner, as one module that is run in training and exported whole."""

import math
from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import Field, model_validator
from torch import Tensor

from plangan_core.gan.controller import LookaheadGraph, cheapest, spread
from plangan_core.gan.costs import CostSettings, StepCosts
from plangan_core.gan.frozen import FrozenMlp
from plangan_core.gan.networks import VALUE_UNIT, Critic, Generators, OneStepModels
from plangan_core.runtime.box import Box
from plangan_core.schema import Count, Number
from plangan_core.tasks.representation import Representation, View, length

_WORST_COST = 1e4
_MAX_IMAGINED_STEPS = 10**6  # eight times the paper's


class PlanningSettings(CostSettings):
    proposals: Count = Field(default=18, ge=1, le=1024, description="first actions to compare (Q)")
    copies: Count = Field(default=3, ge=1, le=1024, description="rollouts of each (C)")
    horizon: Count = Field(default=12, ge=1, le=200, description="steps in a rollout")
    dynamics_by_generators: bool = Field(default=False, description="move rollouts by the generators' own predictions")
    members: Literal["fixed", "rotating", "shared"] = Field(
        default="fixed",
        description="a rollout keeps its member, or goes to the next at each step, or all use one member at each step",
    )
    sharpness: Number | None = Field(
        default=5.0, ge=0, description="softmax weight on the scores (alpha); null takes the best"
    )
    discount: Number = Field(default=1.0, gt=0, le=1, description="weight of a step's cost against the one before")
    stop_within: Number | None = Field(
        default=None, gt=0, le=1, description="share of the tolerance within which the robot stops; null never stops"
    )

    @model_validator(mode="after")
    def _fits_in_memory(self) -> "PlanningSettings":
        if (steps := self.proposals * self.copies * self.horizon) > _MAX_IMAGINED_STEPS:
            raise ValueError(f"proposals * copies * horizon is {steps:,}, and the limit is {_MAX_IMAGINED_STEPS:,}")
        return self


class PlanningGraph(LookaheadGraph):
    """Proposes first actions, imagines where each leads, and favours those that reach the goal soonest."""

    controller = "plangan"

    def __init__(
        self,
        representation: Representation,
        generators: Generators,
        models: OneStepModels,
        settings: PlanningSettings,
        device: torch.device | None = None,
        *,
        critic: Critic | None = None,
        bounds: Box | None = None,
        ends_at_goal: bool = False,
    ) -> None:
        """A `critic` prices what follows the horizon. `bounds` are where the object may go, if not the workspace."""
        super().__init__(representation, models, settings.stop_within, device)
        self._settings, self._ends_at_goal = settings, ends_at_goal
        outputs = None if settings.dynamics_by_generators else representation.control_dim
        self.generators = FrozenMlp(generators.net, outputs, device)
        self._copies = settings.copies if settings.members == "shared" else self._shared_out(settings.copies)
        self._rows = self._copies * settings.proposals
        self.noise_shape = settings.horizon, max(self._rows, self._shared_out(settings.proposals)), generators.noise_dim
        self._step_costs = StepCosts(representation, settings, bounds or representation.spec.workspace)
        self.critic = FrozenMlp(critic.net, None, device) if critic else None
        self._leaf_weight = VALUE_UNIT * settings.discount**settings.horizon / settings.horizon
        weights = settings.discount ** torch.arange(settings.horizon)
        self._step_weights = weights[None] / settings.horizon

    def judge(self, observation: Tensor, goal: Tensor, tolerance: Tensor, actions: Tensor, noise: Tensor) -> Tensor:
        """(1, proposals): the costs of these first actions, (proposals, action_dim), in place of the generators'."""
        representation = self.representation
        state, target = representation.state(observation), representation.target(goal)
        view, to_go = representation.view(state), target - representation.achieved(state)
        states = self._imagine(view, target, view.to_local(representation.control(actions)), self._by_step(noise)[1:])
        return self._mean_of_copies(self._costs(states, target, to_go, self._radius(tolerance)))

    def _decide(
        self, state: Tensor, view: View, target: Tensor, to_go: Tensor, radius: Tensor, noise: Tensor
    ) -> tuple[Tensor, Tensor]:
        first_noise, *later_noise = self._by_step(noise)
        proposals = self.representation.permitted(state, self._propose(view, target, first_noise))
        states = self._imagine(view, target, proposals, later_noise)
        costs = self._costs(states, target, to_go, radius)
        paths = self.representation.achieved(states).unflatten(-2, (-1, self._rows))
        best_path = cheapest(paths, costs[..., None, :, :]).transpose(-3, -2)
        return self._choose(proposals, self._mean_of_copies(costs)), best_path

    def _propose(self, view: View, target: Tensor, noise: Tensor) -> Tensor:
        """(proposals, control_dim), shared out evenly among the generators."""
        rows = self._shared_out(self._settings.proposals)
        situation = spread(torch.cat([view.features, view.target_features(target)], -1), rows)
        outputs = self.generators(torch.cat([situation, noise[..., :rows, :]], -1), self._everyone)
        return torch.tanh(outputs[..., : self._settings.proposals, : self.representation.control_dim])

    def _imagine(self, view: View, target: Tensor, proposals: Tensor, noise: Sequence[Tensor]) -> Tensor:
        """The states that follow each proposal: (horizon * copies * proposals, state_dim)."""
        representation, controls = self.representation, self.representation.control_dim
        first_step = torch.cat([spread(view.features, proposals.shape[-2]), proposals], -1).tile(self._copies, 1)
        states = [view.after(self.models(first_step, self._members_at(0)))]
        for step, step_noise in enumerate(noise, 1):
            view, members = representation.view(states[-1]), self._members_at(step)
            inputs = torch.cat([view.features, view.target_features(target), step_noise[..., : self._rows, :]], -1)
            outputs = self.generators(inputs, members)
            if self._settings.dynamics_by_generators:
                change = outputs[..., controls:]
            else:
                control = representation.permitted(states[-1], torch.tanh(outputs))
                change = self.models(torch.cat([view.features, control], -1), members)
            states.append(view.after(change))
        return torch.cat(states, -2)

    def _costs(self, states: Tensor, target: Tensor, to_go: Tensor, radius: Tensor) -> Tensor:
        """(1, copies * proposals): a rollout pays for each step that it is not at the goal."""
        settings = self._settings
        at_goal, extra = self._step_costs.toward(states, target, radius)
        extra = extra + self._step_costs.astray(states, target, to_go)
        at_goal, extra = (part.reshape(*part.shape[:-2], -1, self._rows) for part in (at_goal, extra))
        # A robot that stops at the goal pays no more, whatever the generators imagine next.
        under_way = torch.relu(1 - at_goal.cumsum(-2))
        costs = under_way * (1 + extra) if settings.stop_within or self._ends_at_goal else 1 - at_goal + extra
        costs = self._step_weights @ costs
        if self.critic:
            view = self.representation.view(states[..., -self._rows :, :])
            to_come = self.critic(torch.cat([view.features, view.target_features(target)], -1), [0])
            to_come = to_come.transpose(-2, -1)
            if self._ends_at_goal:
                to_come = to_come * under_way[..., -1:, :]
            costs = costs + to_come * self._leaf_weight
        return torch.where(costs < _WORST_COST, costs, _WORST_COST)  # a diverged rollout, NaN too, never wins

    def _choose(self, proposals: Tensor, costs: Tensor) -> Tensor:
        """(1, control_dim), from costs of shape (1, proposals)."""
        if self._settings.sharpness is None:
            return cheapest(proposals, costs)
        advantage = costs.mean(-1, keepdim=True) - costs
        deviation = length(advantage) / math.sqrt(self._settings.proposals) + 1e-4
        return torch.softmax(self._settings.sharpness * advantage / deviation, -1) @ proposals

    def _by_step(self, noise: Tensor) -> Sequence[Tensor]:
        return noise.flatten(-3, -2).chunk(self._settings.horizon, -2)

    def _mean_of_copies(self, costs: Tensor) -> Tensor:
        return costs.unflatten(-1, (self._copies, -1)).mean(-2)

    def _members_at(self, step: int) -> Sequence[int]:
        """Who moves the rollouts at this step, each taking an equal run of them."""
        rotated = [(member + step) % len(self._everyone) for member in self._everyone]
        return {"fixed": self._everyone, "rotating": rotated, "shared": rotated[:1]}[self._settings.members]

    def _shared_out(self, count: int) -> int:
        """Rounded up to a multiple of the members."""
        return math.ceil(count / len(self._everyone)) * len(self._everyone)
