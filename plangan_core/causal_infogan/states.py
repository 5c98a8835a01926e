"""The two kinds of abstract state, each with its prior P(s), its transitions T(s'|s) and its posterior Q(s|o)."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.distributions import Normal
from torch.nn import functional

from plangan_core.causal_infogan.networks import leaky_mlp


class Transitions(NamedTuple):
    states: Tensor  # (2, rows, width): s and s'
    log_probabilities: Tensor  # (rows,): log P(s) + log T(s'|s)


class AbstractStates(nn.Module, ABC):
    encoder_width: int  # the encoder's outputs, which are the parameters of Q

    def __init__(self, grounded: bool) -> None:
        super().__init__()
        self._grounded = grounded

    @abstractmethod
    def draw(self, rows: int) -> Transitions:
        """Gradients reach T through the draw."""

    @abstractmethod
    def log_posterior(self, encoded: Tensor, states: Tensor) -> Tensor:
        """log Q(s|o), over all but the last dimension."""

    @abstractmethod
    def recognise(self, encoded: Tensor) -> Tensor:
        """The states of real observations, for the generator to draw them again from."""

    @abstractmethod
    def own_loss(self, drawn: Transitions, encoded: Tensor) -> Tensor:
        """What this kind adds to the InfoGAN's loss. `encoded` is of a `PairSampler`'s draw."""


class BinaryStates(AbstractStates):
    """Bits of -1 or 1, few enough that sums over all their codes are exact."""

    # Of the information that a state holds about the next and about a nearby one, and of the states' own entropy.
    _NEXT, _NEARBY, _SPREAD = 1.0, 3.0, 0.6

    def __init__(self, bits: int, grounded: bool) -> None:
        super().__init__(grounded)
        self.encoder_width = bits
        self.codes = (torch.arange(2**bits)[:, None] >> torch.arange(bits) & 1) * 2.0 - 1
        self.prior = torch.full((2**bits,), 2.0**-bits)
        self._transitions = leaky_mlp(bits, 64, 2**bits)

    def log_transitions(self) -> Tensor:
        """(codes, codes), from the row's to the column's."""
        return self._transitions(self.codes).log_softmax(-1)

    def posterior(self, encoded: Tensor) -> Tensor:
        """(..., codes). The bits are independent, with `encoded` as their logits."""
        return (encoded @ self.codes.T / 2).log_softmax(-1).clamp(min=-20).exp()  # denormal numbers are very slow

    def draw(self, rows: int) -> Transitions:
        first = torch.multinomial(self.prior, rows, replacement=True)
        log_probabilities = self.log_transitions()[first]
        second = functional.gumbel_softmax(log_probabilities, tau=0.5, hard=True)
        states = torch.stack([self.codes[first], second @ self.codes])
        return Transitions(states, self.prior[first].log() + (log_probabilities.exp() * log_probabilities).sum(-1))

    def log_posterior(self, encoded: Tensor, states: Tensor) -> Tensor:
        return functional.logsigmoid(encoded * states).sum(-1)

    def recognise(self, encoded: Tensor) -> Tensor:
        return encoded.detach().sign()

    def own_loss(self, drawn: Transitions, encoded: Tensor) -> Tensor:
        now, later, nearby = self.posterior(encoded)
        successive = now.T @ later / len(now)
        consistency = -(successive.detach() * self.log_transitions()).sum()  # T explains real pairs, as Q sees them
        if not self._grounded:
            return consistency
        self.prior = self.prior.lerp(now.detach().mean(0), 0.05)
        # A state that straddles a wall says less about where its episode goes on than two that stop at the wall.
        information = self._NEXT * _information(successive) + self._NEARBY * _information(now.T @ nearby / len(now))
        return consistency - information - self._SPREAD * _entropy(now.mean(0))


class ContinuousStates(AbstractStates):
    """Points in a cube, that move by normal steps of a learned size."""

    _CONTINUITY = 100.0  # keeps the steps short, against the bound, which rewards wide transitions
    _CONSISTENCY = 0.3

    def __init__(self, width: int, grounded: bool) -> None:
        super().__init__(grounded)
        self._width, self.encoder_width = width, 2 * width
        self._log_steps = leaky_mlp(width, 64, width)

    def draw(self, rows: int) -> Transitions:
        first = torch.rand(rows, self._width) * 2 - 1
        transition = Normal(first, self._steps(first))
        second = transition.rsample()
        return Transitions(
            torch.stack([first, second]), transition.log_prob(second).sum(-1) - self._width * math.log(2)
        )

    def log_posterior(self, encoded: Tensor, states: Tensor) -> Tensor:
        return self.posterior(encoded).log_prob(states).sum(-1)

    def posterior(self, encoded: Tensor) -> Normal:
        mean, spread = encoded.chunk(2, -1)
        return Normal(mean.tanh(), functional.softplus(spread - 2) + 0.02)

    def recognise(self, encoded: Tensor) -> Tensor:
        return self.posterior(encoded).rsample()

    def own_loss(self, drawn: Transitions, encoded: Tensor) -> Tensor:
        continuity = self._CONTINUITY * (self._steps(drawn.states[0]) ** 4).sum(-1).mean()
        if not self._grounded:
            return continuity
        now, later = self.recognise(encoded[:2])
        return continuity - self._CONSISTENCY * Normal(now, self._steps(now)).log_prob(later).sum(-1).mean()

    def _steps(self, states: Tensor) -> Tensor:
        return (self._log_steps(states) - 2).exp()


def _information(joint: Tensor) -> Tensor:
    """Between two states, from their joint distribution, taken both ways round."""
    joint = (joint + joint.T) / 2
    return 2 * _entropy(joint.sum(0)) - _entropy(joint)


def _entropy(probabilities: Tensor) -> Tensor:
    return -(probabilities * (probabilities + 1e-8).log()).sum()
