"""Causal InfoGAN's losses, and its training."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus
from torch.optim.lr_scheduler import LRScheduler
from tqdm import trange

from plangan_core.causal_infogan.networks import PairDiscriminator, PairGenerator, encoder
from plangan_core.causal_infogan.pairs import PairSampler
from plangan_core.causal_infogan.states import AbstractStates, BinaryStates, ContinuousStates, Transitions
from plangan_core.networks import linear_decay

_HEAD_START = 0.4  # of the updates


@dataclass(frozen=True, kw_only=True)
class Settings:
    seed: int = 0
    continuous: bool = False
    state_width: int = 7  # bits, or dimensions
    grounded: bool = True  # real pairs teach Q, P and the generator directly; in the paper, only through the critic
    most_steps_apart: int = 5  # in a pair
    hidden: int = 100
    updates: int = 3000
    batch: int = 256
    learning_rate: float = 1e-3
    bound_weight: float = 0.1
    instance_noise: float = 0.2  # on the discriminator's input, in the observations' standard deviations


class CausalInfoGan(nn.Module):
    def __init__(self, episodes: Sequence[np.ndarray], settings: Settings) -> None:
        """Each episode is (steps, width) for vectors, or (steps, height, width) for grey images."""
        super().__init__()
        torch.manual_seed(settings.seed)
        torch.set_num_threads(1)  # the products are too small to share out
        self.settings, self.data = settings, PairSampler(episodes, settings.most_steps_apart)
        width, hidden, state_width = self.data.shape.numel(), settings.hidden, settings.state_width
        kind = ContinuousStates if settings.continuous else BinaryStates
        self.states: AbstractStates = kind(state_width, settings.grounded)
        self.encoder = encoder(self.data.shape, hidden, self.states.encoder_width)
        self.generator = PairGenerator(state_width, hidden, self.data.shape)
        self.discriminator = PairDiscriminator(width, hidden)

    def encode(self, observations: Tensor) -> Tensor:
        """(rows, ...), as they were logged -> the parameters of Q."""
        return self.encoder((observations.flatten(1) - self.data.mean) / self.data.scale)

    def restore(self, generated: Tensor) -> Tensor:
        """From the networks' terms to the logs' own."""
        return (generated * self.data.scale + self.data.mean).unflatten(-1, self.data.shape)

    def fit(self, *, progress: bool = False) -> "CausalInfoGan":
        settings = self.settings
        makers, critic = (
            torch.optim.AdamW(net.parameters(), settings.learning_rate, (0.5, 0.99), weight_decay=0, fused=True)
            for net in (self.generator, self.discriminator)
        )
        # The decay keeps Q's borders soft enough to move.
        abstraction = [*self.encoder.parameters(), *self.states.parameters()]
        makers.add_param_group(
            {"params": abstraction, "lr": 3 * settings.learning_rate, "betas": (0.9, 0.999), "weight_decay": 0.3}
        )
        # The bound holds Q to whatever the generator first draws, so Q finds the walls before the generator starts.
        head_start = _HEAD_START * settings.updates if settings.grounded and not settings.continuous else 0
        decay, critic_updates = settings.updates / 2, settings.updates - math.ceil(head_start)
        makers_schedule = linear_decay(makers, settings.updates, decay_updates=decay)
        critic_schedule = linear_decay(critic, critic_updates, decay_updates=decay)
        for update in trange(settings.updates, unit="update", mininterval=1, disable=not progress):
            real, drawn = self.data.draw(settings.batch), self.states.draw(settings.batch)
            encoded = self.encoder(real)
            loss = self.states.own_loss(drawn, encoded)
            if update >= head_start:
                fake = self.generator(drawn.states)
                real_scores, fake_scores = self._scores(torch.cat([real[:2], fake.detach()], 1)).chunk(2)
                _descend(critic_schedule, (softplus(-real_scores) + softplus(fake_scores)).mean())
                loss = loss + softplus(-self._scores(fake)).mean() - settings.bound_weight * self._bound(drawn, fake)
                if settings.grounded:  # or the generator settles on a few places, and a dropped mode is a dropped room
                    redrawn = self.generator(self.states.recognise(encoded[:2]), noise_scale=0)
                    loss = loss + (redrawn - real[:2]).square().sum(-1).mean()
            _descend(makers_schedule, loss)
        return self.requires_grad_(False)

    def _bound(self, drawn: Transitions, fake: Tensor) -> Tensor:
        """A lower bound on the mutual information between a pair of states and the observations drawn for them."""
        return (self.states.log_posterior(self.encoder(fake), drawn.states).sum(0) - drawn.log_probabilities).mean()

    def _scores(self, pairs: Tensor) -> Tensor:
        return self.discriminator(pairs + self.settings.instance_noise * torch.randn_like(pairs))


def _descend(schedule: LRScheduler, loss: Tensor) -> None:
    optimiser = schedule.optimizer
    optimiser.zero_grad()
    loss.backward(inputs=[parameter for group in optimiser.param_groups for parameter in group["params"]])
    optimiser.step()
    schedule.step()
