"""The encoder, the pair generator and the discriminator.

Observations are flat and standardised, whatever their `shape`, and a pair of anything is (2, rows, width).
"""

import torch
from torch import Tensor, nn

from plangan_core.causal_infogan.image_layers import PLACES_WIDTH, Keypoints, Sprites
from plangan_core.networks import mlp

_NOISE = 4


def leaky_mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return mlp(inputs, hidden, hidden, outputs, activation=lambda: nn.LeakyReLU(0.1))


def encoder(shape: torch.Size, hidden: int, outputs: int) -> nn.Module:
    if len(shape) == 1:
        return leaky_mlp(shape[0], hidden, outputs)
    return nn.Sequential(Keypoints(shape), leaky_mlp(PLACES_WIDTH, hidden, outputs))


class PairGenerator(nn.Module):
    """One network draws both observations, each from its own state, the other's, the order and a shared noise."""

    def __init__(self, state_width: int, hidden: int, shape: torch.Size) -> None:
        super().__init__()
        self.net = leaky_mlp(2 * state_width + 1 + _NOISE, hidden, shape[0] if len(shape) == 1 else PLACES_WIDTH)
        if len(shape) > 1:
            self.net.append(Sprites(shape))

    def forward(self, states: Tensor, noise_scale: float = 1.0) -> Tensor:
        rows = states.shape[1]
        order = torch.tensor([-0.2, 0.2])[:, None, None].expand(2, rows, 1)
        noise = noise_scale * torch.randn(rows, _NOISE).expand(2, -1, -1)
        return self.net(torch.cat([states, (states.flip(0) - states) / 2, order, noise], -1))


class PairDiscriminator(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.net = leaky_mlp(2 * width, hidden, 1)

    def forward(self, pairs: Tensor) -> Tensor:
        """(rows,): high if a pair looks real."""
        return self.net(torch.cat([pairs[0], pairs[1] - pairs[0]], -1))[:, 0]
