"""Between flat grey images and places in them, for scenes in which a dark or a bright thing moves on a still ground.

On raw pixels no place is nearer than any other, so far places come to share a state, and the generator draws smears.
"""

import torch
from torch import Tensor, nn

_SHADES = torch.tensor([-1.0, 1.0])
PLACES_WIDTH = 2 * len(_SHADES)
_EDGE = 2.0  # places run from minus this to this
_FAINTEST = -20.0  # of an exponent: denormal numbers are very slow


class Keypoints(nn.Module):
    """Where an image is darkest and brightest, against the mean image that standardising took off."""

    def __init__(self, shape: torch.Size) -> None:
        super().__init__()
        self.gains = nn.Parameter(_SHADES[:, None] * 2)
        self._places = torch.cartesian_prod(*(torch.linspace(-_EDGE, _EDGE, size) for size in shape))

    def forward(self, images: Tensor) -> Tensor:
        return ((images[..., None, :] * self.gains).softmax(-1) @ self._places).flatten(-2)


class Sprites(nn.Module):
    """Draws a spot at each place. They start wide, so that one in the wrong place still feels the right one."""

    def __init__(self, shape: torch.Size) -> None:
        super().__init__()
        self._axes = [torch.linspace(-_EDGE, _EDGE, size) for size in shape]
        self.log_gains = nn.Parameter(torch.zeros(len(_SHADES), 1))
        self.log_sharpness = nn.Parameter(torch.zeros(len(_SHADES), 1))
        self.ground = nn.Parameter(torch.zeros(shape.numel()))

    def forward(self, places: Tensor) -> Tensor:
        # The factors let these few numbers travel far at the networks' small learning rate.
        gains, sharpness = 0.1 * _SHADES[:, None] * (10 * self.log_gains).exp(), (10 * self.log_sharpness).exp()
        down, across = (
            (-sharpness * (axis - place[..., None]) ** 2).clamp(min=_FAINTEST).exp()
            for axis, place in zip(self._axes, places.chunk(2, -1), strict=True)
        )
        return ((gains * down).mT @ across).flatten(-2) + self.ground
