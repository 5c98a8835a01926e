"""PlanGAN's losses, and one update of every network."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from copy import deepcopy
from functools import partial
from statistics import fmean
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import get_ema_multi_avg_fn

from plangan_core.data.hindsight import HindsightSampler, Segments
from plangan_core.gan.imagination import Imagination, Starts
from plangan_core.gan.networks import Critic, Discriminators, Generators, NetworkSettings, OneStepModels
from plangan_core.schema import Count, Number, Schema
from plangan_core.tasks.representation import Representation


class LearnerSettings(Schema):
    tau: Count = Field(default=1, ge=1, le=50, description="steps that a generator runs on its own output in training")
    gan_loss: Literal["non_saturating", "wasserstein"] = Field(
        default="non_saturating", description="the adversarial loss"
    )
    regression_loss: Literal["huber", "squared"] = Field(
        default="huber", description="for one-step models and regulariser"
    )
    regulariser: Number = Field(default=1.0, ge=0, description="weight of agreement with the one-step models (lambda)")
    instance_noise: Number = Field(default=0.15, ge=0, description="noise on the discriminators' input")
    gan_batch: Count = Field(default=64, ge=2, le=16384, description="segments per GAN and update")
    model_batch: Count = Field(default=128, ge=1, le=16384, description="transitions per one-step model and update")
    model_steps: Count = Field(default=1, ge=1, le=100, description="of the one-step models' optimiser in an update")
    generator_lr: Number = Field(default=1e-3, gt=0, le=1, description="Adam's rate for the generators")
    discriminator_lr: Number = Field(default=2e-3, gt=0, le=1, description="Adam's rate for the discriminators")
    model_lr: Number = Field(default=4e-3, gt=0, le=1, description="Adam's rate for the one-step models")
    gan_beta2: Number = Field(default=0.99, ge=0, lt=1, description="Adam's second beta for the GANs; the first is 0.5")
    l2: Number = Field(default=0.0, ge=0, description="weight of the squared parameters in every loss")
    averaging: Number = Field(
        default=0.99, ge=0, lt=1, description="decay of the weights' moving average that plans; 0 is none"
    )


class Learner(nn.Module):
    """Owns the networks and their optimisers."""

    def __init__(
        self,
        representation: Representation,
        networks: NetworkSettings,
        settings: LearnerSettings,
        device: torch.device,
        imagination: Imagination | None = None,
    ) -> None:
        super().__init__()
        self.representation, self._settings, self._members = representation, settings, networks.members
        self.generators = Generators(representation, networks).to(device)
        self.discriminators = Discriminators(representation, networks).to(device)
        self.models = OneStepModels(representation, networks).to(device)
        self.averaged_generators, self.averaged_models = deepcopy(self.generators), deepcopy(self.models)
        self._average_generators = self._averager(self.averaged_generators, self.generators, settings.averaging)
        self._average_models = self._averager(self.averaged_models, self.models, settings.averaging)
        gan_betas = (0.5, settings.gan_beta2)
        self.optimisers = {
            "generators": self._adam(self.generators.parameters(), settings.generator_lr, gan_betas),
            "discriminators": self._adam(self.discriminators.parameters(), settings.discriminator_lr, gan_betas),
            "models": self._adam(self.models.parameters(), settings.model_lr, (0.9, 0.999)),
        }
        self._imagination = imagination
        self._generator_terms = {"generator_loss": 1.0, "regulariser": settings.regulariser}
        self.averaged_critic: Critic | None = None
        if imagination:
            self._generator_terms["imagined_cost"] = imagination.settings.guidance
            self.critic = Critic(representation, networks).to(device)
            self.averaged_critic = deepcopy(self.critic)
            self._average_critic = self._averager(self.averaged_critic, self.critic, imagination.settings.target_decay)
            self.optimisers["critic"] = self._adam(self.critic.parameters(), imagination.settings.lr, (0.9, 0.999))

    def update(self, sampler: HindsightSampler, count: int) -> dict[str, float]:
        """Make `count` steps of each optimiser, and return the mean losses.

        Every member gets batches of its own. They are drawn all at once, which is far cheaper.
        """
        settings, batches = self._settings, (count, self._members)
        history = defaultdict(list)

        states, controls, _ = sampler.transitions(count * settings.model_steps, self._members, settings.model_batch)
        view = self.representation.view(states[..., 0, :])
        transitions = view.features, view.to_local(controls[..., 0, :]), view.change_to(states[..., 1, :])
        for features, control, change in zip(*transitions, strict=True):
            loss = self._regression(self.models(features, control), change)
            self._descend("models", loss)
            self._average_models()
            history["model_loss"].append(loss.item())

        segments = sampler.segments(*batches, settings.gan_batch, steps=settings.tau)
        if segments is not None:  # None until the object has been moved
            real_steps = torch.cat(self._real_steps(segments), -1)
            imagination = self._imagination
            starts = imagination.starts(sampler, *batches) if imagination else []
            for index, real in enumerate(real_steps):
                losses: dict[str, Tensor] = {}
                if imagination:
                    losses |= self._update_critic(imagination, starts[index])
                if not imagination or index % imagination.settings.gan_every == 0:
                    losses |= self._update_discriminators(
                        real, segments.states[index, :, :, 0], segments.targets[index]
                    )
                terms = [weight * losses[name] for name, weight in self._generator_terms.items() if name in losses]
                self._descend("generators", torch.stack(terms).sum())
                self._average_generators()
                if imagination:
                    self._average_critic()
                for name, loss in losses.items():
                    history[name].append(loss.item())
        return {name: fmean(losses) for name, losses in history.items()}

    def _update_critic(self, imagination: Imagination, starts: Starts) -> dict[str, Tensor]:
        """It also gives the cost of the rollouts, for the generators."""
        assert self.averaged_critic is not None
        cost, lesson = imagination.roll(starts, self.generators, self.averaged_models, self.averaged_critic)
        loss = functional.smooth_l1_loss(self.critic(lesson.features, lesson.target_features), lesson.costs_to_go)
        self._descend("critic", loss)
        return {"critic_loss": loss, "imagined_cost": cost}

    def _update_discriminators(self, real: Tensor, start: Tensor, targets: Tensor) -> dict[str, Tensor]:
        """It also gives the generators' own losses."""
        features, _, controls, changes = generated = self._generated_steps(real, start, targets)
        fake = torch.cat(generated, -1)

        real_scores, fake_scores = self._scores(torch.cat([real, fake.detach()], 1)).chunk(2, 1)
        discriminator_loss = self._adversarial_loss(real_scores) + self._adversarial_loss(-fake_scores)
        self._descend("discriminators", discriminator_loss)

        losses = {
            "discriminator_loss": discriminator_loss,
            "generator_loss": self._adversarial_loss(self._scores(fake)),
        }
        if self._settings.regulariser:
            losses["regulariser"] = self._regression(self.models(features, controls), changes)
        return losses

    def _real_steps(self, segments: Segments) -> list[Tensor]:
        """Features, target features, controls and changes, each (..., rows * steps, width)."""
        view = self.representation.view(segments.states[..., :-1, :])
        parts = (
            view.features,
            view.target_features(segments.targets),
            view.to_local(segments.controls),
            view.change_to(segments.states[..., 1:, :]),
        )
        return [part.flatten(-3, -2) for part in parts]

    def _generated_steps(self, real: Tensor, state: Tensor, targets: Tensor) -> list[Tensor]:
        """The same four, with each generator feeding on its own output from `state` onward."""
        representation, tau = self.representation, self._settings.tau
        widths = [representation.feature_dim, representation.target_feature_dim]
        inputs = real[:, ::tau, : sum(widths)].split(widths, -1)  # the first step starts where the real one does
        view, steps = representation.view(state) if tau > 1 else None, []
        for step in range(1, tau + 1):
            control, change = self.generators(*inputs, torch.randn(*state.shape[:2], self.generators.noise_dim))
            steps.append((*inputs, control, change))
            if view and step < tau:
                view = representation.view(view.after(change))
                inputs = [view.features, view.target_features(targets[:, :, step])]
        return [torch.cat(part, 1) for part in zip(*steps, strict=True)]

    def _scores(self, steps: Tensor) -> Tensor:
        return self.discriminators(steps + self._settings.instance_noise * torch.randn_like(steps))

    def _adversarial_loss(self, scores: Tensor) -> Tensor:
        """The loss of wanting these scores to be high."""
        return (-scores if self._settings.gan_loss == "wasserstein" else functional.softplus(-scores)).mean()

    def _regression(self, predicted: Tensor, actual: Tensor) -> Tensor:
        if self._settings.regression_loss == "squared":
            return functional.mse_loss(predicted, actual)
        # Nearly L1, so that a rare impact does not smear motion over the steps without contact.
        return functional.smooth_l1_loss(predicted, actual, beta=0.1)

    def _averager(self, average: nn.Module, source: nn.Module, decay: float) -> Callable[[], None]:
        """Moves `average` toward `source`. torch's AveragedModel spends ten times as long finding the tensors."""
        ours, theirs = ([t for t in net.state_dict().values() if t.is_floating_point()] for net in (average, source))
        return partial(get_ema_multi_avg_fn(decay), ours, theirs, 0)

    def _adam(self, parameters: Iterable[Tensor], learning_rate: float, betas: tuple[float, float]) -> torch.optim.Adam:
        # Adam's weight decay is the gradient of the L2 term. Losses are means over members, so it is too.
        decay = 2 * self._settings.l2 / self._members
        return torch.optim.Adam(parameters, learning_rate, betas, weight_decay=decay, fused=True)

    def _descend(self, name: str, loss: Tensor) -> None:
        optimiser = self.optimisers[name]
        optimiser.zero_grad()
        loss.backward(inputs=optimiser.param_groups[0]["params"])
        optimiser.step()
