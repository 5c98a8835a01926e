"""Directions up to a quarter turn, which is all that tells two poses of a square apart.

There is no arctangent here, because ONNX Runtime has none for CUDA.
"""

import math

import torch
from torch import Tensor

# The fourth power of a unit vector's part along a direction at angle d from it is 3/8 + cos(2d)/2 + cos(4d)/8.
# So five such powers, evenly spread, give the cosine and the sine of four times its own angle by a linear map.
_ANGLES = torch.arange(5) * math.pi / 5
_DIRECTIONS = torch.stack([_ANGLES.cos(), _ANGLES.sin()])
POWERS_TO_HEADING = torch.stack([(4 * _ANGLES).cos(), (4 * _ANGLES).sin()], 1) * 16 / 5
POWERS_TO_ONE = torch.full((5, 1), 8 / 15)

# Every entry of a rotation about x, y or z is sin(sign * angle + phase).
_SIGNS = torch.tensor(
    [[[0.0, 0, 0], [0, 1, -1], [0, 1, 1]], [[1, 0, 1], [0, 0, 0], [-1, 0, 1]], [[1, -1, 0], [1, 1, 0], [0, 0, 0]]]
)
_PHASES = torch.eye(3) * math.pi / 2
_LEVEL_DIRECTIONS = torch.cat([_DIRECTIONS, torch.zeros(1, 5)]).T


def fourth_powers(vector: Tensor) -> Tensor:
    """(..., 2) -> (..., 5)."""
    return _to_the_fourth(vector @ _DIRECTIONS)


def cube_heading(euler: Tensor) -> Tensor:
    """The cosine and sine of four times the cube's yaw, whichever face is up.

    Seen from above, its two level axes have that heading, and its upright axis has no length.
    """
    about_x, about_y, about_z = torch.sin(euler[..., None, None] * _SIGNS + _PHASES).unbind(-3)
    along = _LEVEL_DIRECTIONS @ about_x @ about_y @ about_z  # (..., directions, axes), in Gymnasium-Robotics' order
    return _to_the_fourth(along).sum(-1) @ (POWERS_TO_HEADING / 2)


def _to_the_fourth(values: Tensor) -> Tensor:
    squares = values * values  # a general power is many times slower
    return squares * squares
