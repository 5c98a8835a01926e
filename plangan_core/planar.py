"""Rigid motions in a plane, on tensors. A pose is (x, y, yaw) in the last dimension, and a vector is (x, y)."""

import torch
from torch import Tensor

QUARTER_TURN = torch.tensor([[0.0, 1.0], [-1.0, 0.0]])  # a row vector @ this is turned anticlockwise
_COSINE_THEN_SINE = torch.tensor([torch.pi / 2, 0.0])
# A rotation's entries as sines, since a plan's time goes by its number of operations: cos, sin; -sin, cos; and 1.
_TURNING = torch.tensor([[1.0, 1.0, 0.0], [-1.0, 1.0, 0.0], [0.0, 0.0, 0.0]])
_PHASES = torch.eye(3) * torch.pi / 2


def heading(pose: Tensor) -> Tensor:
    """The cosine and the sine of its yaw."""
    return (pose[..., 2:] + _COSINE_THEN_SINE).sin()


def turned(vector: Tensor, direction: Tensor) -> Tensor:
    """By the angle whose cosine and sine are `direction`."""
    return vector * direction[..., :1] + (vector @ QUARTER_TURN) * direction[..., 1:]


def turned_back(vector: Tensor, direction: Tensor) -> Tensor:
    return vector * direction[..., :1] - (vector @ QUARTER_TURN) * direction[..., 1:]


def axes(pose: Tensor) -> Tensor:
    """(..., 3, 3): a change in the pose's own frame, as a row, @ this is that change in the world's."""
    return (pose[..., 2:, None] * _TURNING + _PHASES).sin()


def seen_from(pose: Tensor, place: Tensor) -> Tensor:
    return turned_back(place - pose[..., :2], heading(pose))


def composed(pose: Tensor, change: Tensor) -> Tensor:
    """After a change that is given in the pose's own frame."""
    return pose + (change[..., None] * axes(pose)).sum(-2)


def between(pose: Tensor, other: Tensor) -> Tensor:
    """The change that leads from the one to the other. Its yaw is not wrapped."""
    return ((other - pose)[..., None, :] * axes(pose)).sum(-1)


def wrapped(angle: Tensor) -> Tensor:
    """Within half a turn of 0."""
    return angle - torch.round(angle / (2 * torch.pi)) * (2 * torch.pi)
