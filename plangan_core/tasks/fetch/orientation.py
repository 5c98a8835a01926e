"""The cube's orientation, folded by its symmetry."""

import torch
from torch import Tensor


def folded_yaw(euler: Tensor) -> Tensor:
    """The cube's yaw up to a quarter turn, whichever face is up.

    Seen from above, the cube's level axes are unit complex numbers with one fourth power, and its upright axis is 0.
    """
    cos_x, cos_y, cos_z = euler.cos().unbind(-1)
    sin_x, sin_y, sin_z = euler.sin().unbind(-1)
    # The first two rows of Rx Ry Rz, which is Gymnasium-Robotics' convention.
    x = torch.stack([cos_y * cos_z, -cos_y * sin_z, sin_y], -1)
    y = torch.stack([cos_x * sin_z + sin_x * sin_y * cos_z, cos_x * cos_z - sin_x * sin_y * sin_z, -sin_x * cos_y], -1)
    real, imaginary = x * x - y * y, 2 * x * y
    cos, sin = (real * real - imaginary * imaginary).sum(-1, keepdim=True), 2 * (real * imaginary).sum(-1, keepdim=True)
    return torch.atan2(sin, cos) / 4
