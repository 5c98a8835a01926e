"""Rollouts in the one-step models from real states, on which a critic learns and the generators improve.

It is the stochastic value gradient of Heess and others (2015), with PlanGAN's generators as the policy.
"""

from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from plangan_core.data.hindsight import HindsightSampler
from plangan_core.gan.costs import CostSettings, StepCosts
from plangan_core.gan.networks import Critic, Generators, OneStepModels
from plangan_core.schema import Count, Number, Schema
from plangan_core.tasks.representation import Representation
from plangan_core.tasks.task import Task

_AIM = 0.7  # of the tolerance
_MISS = 3.0  # tolerances, at most
_FAILURE_COST = 4.0  # for every step ever after, which is more than any other step costs
_FAILURES = 8  # in each update


class CriticSettings(Schema):
    batch: Count = Field(default=72, ge=3, le=16384, description="rollouts for each member and update")
    steps: Count = Field(default=3, ge=1, le=50, description="in each of those rollouts")
    discount: Number = Field(default=0.96, gt=0, lt=1, description="weight of a step's cost against the one before")
    lr: Number = Field(default=2e-3, gt=0, le=1, description="Adam's rate")
    target_decay: Number = Field(default=0.95, ge=0, lt=1, description="of the moving average that gives the targets")
    guidance: Number = Field(default=0.6, ge=0, description="weight of the rollouts' cost in the generators' loss")
    gan_every: Count = Field(default=3, ge=1, description="updates for each that also has the adversarial losses")


class Starts(NamedTuple):
    """Of one update's rollouts."""

    states: Tensor  # (members, batch, state_dim)
    targets: Tensor
    failures: Tensor  # (1, rows, state_dim), with no rows if no episode has failed


class Lesson(NamedTuple):
    """For the critic. Each is (1, rows, width)."""

    features: Tensor
    target_features: Tensor
    costs_to_go: Tensor


class Imagination:
    """It draws with torch's global generator."""

    def __init__(
        self, task: Task, representation: Representation, settings: CriticSettings, costs: CostSettings
    ) -> None:
        self._representation, self.settings, self._discount = representation, settings, settings.discount
        self._tolerance_m = task.spec.tolerance_m
        self._costs = StepCosts(representation, costs, task.bounds)
        self._goals = representation.target(torch.tensor(task.resets.goals).float())
        self.ends_at_goal = False  # whether nothing follows an arrival
        self._worst = _FAILURE_COST / (1 - settings.discount)

    def starts(self, sampler: HindsightSampler, updates: int, members: int) -> list[Starts]:
        """Real states, and targets for them in three equal parts.

        Hindsight gives what was reached. Near misses of where an episode ended show what a small change would earn.
        The environment's own goals show the way to anywhere.
        """
        shape = updates, members, self.settings.batch // 3
        endings, anywhere = sampler.endings(*shape), sampler.transitions(*shape)
        hindsight = sampler.segments(*shape, steps=1) or sampler.transitions(*shape)
        direction = functional.normalize(self._own_targets(*shape) - self._own_targets(*shape), dim=-1)  # as goals vary
        missed = endings.targets[..., 0, :] + direction * (_MISS * self._tolerance_m * torch.rand(*shape, 1))
        states = torch.cat([part.states[..., 0, :] for part in (hindsight, endings, anywhere)], -2)
        targets = torch.cat([hindsight.targets[..., 0, :], missed, self._own_targets(*shape)], -2)
        failures = torch.empty(updates, 1, 0, states.shape[-1])
        if sampler.failures:
            failures = torch.stack(sampler.failures)[torch.randint(len(sampler.failures), (updates, 1, _FAILURES))]
        return [Starts(*parts) for parts in zip(states, targets, failures, strict=True)]

    def roll(
        self, starts: Starts, generators: Generators, models: OneStepModels, critic: Critic
    ) -> tuple[Tensor, Lesson]:
        """The rollouts' mean cost, differentiable in the generators' weights, and what each of their states led to."""
        representation, (state, target, failures) = self._representation, starts
        view = representation.view(state)
        situations, costs, going_on = [(view.features, view.target_features(target))], [], []
        for _ in range(self.settings.steps):
            control, _ = generators(*situations[-1], torch.randn(*state.shape[:2], generators.noise_dim))
            state = view.after(models(view.features, representation.permitted(state, control)))
            view = representation.view(state)
            situations.append((view.features, view.target_features(target)))
            at_goal, extra = self._costs.toward(state, target, (1 if self.ends_at_goal else _AIM) * self._tolerance_m)
            costs.append(1 - at_goal + extra)
            going_on.append(1 - at_goal * self.ends_at_goal)

        # Unbounded, an estimate that feeds on itself can diverge where the models have seen no data.
        cost_to_go, lessons = critic(*situations.pop()).clamp(0, self._worst), []
        for situation, cost, goes_on in reversed(list(zip(situations, costs, going_on, strict=True))):
            cost_to_go = cost + self._discount * goes_on * cost_to_go
            lessons.append([part.detach().flatten(0, 1)[None] for part in (*situation, cost_to_go)])
        if rows := failures.shape[1]:  # nothing follows a failure, so it has a cost of its own, whatever the goal
            view = representation.view(failures)
            worst = torch.full((1, rows, 1), self._worst)
            lessons.append([view.features, view.target_features(self._own_targets(1, rows)), worst])
        return cost_to_go.mean(), Lesson(*(torch.cat(part, 1) for part in zip(*lessons, strict=True)))

    def _own_targets(self, *shape: int) -> Tensor:
        return self._goals[torch.randint(len(self._goals), shape)]
