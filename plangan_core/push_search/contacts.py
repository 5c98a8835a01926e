"""Where a tool touches a part. It goes by evenly spread contacts, so an outline's corners cost a plan nothing."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from plangan_core.runtime.pusher import Pusher
from plangan_core.tasks.representation import length

CONTACTS = 256
_BLEND = 0.6  # of their spacing


class Touch(NamedTuple):
    gap: Tensor  # (..., 1), from the tool's side to the part; below 0 they overlap
    normal: Tensor  # (..., 2), a unit vector into the part; in an inner corner it lies between the faces'


class Contacts(nn.Module):
    """Places are those of the tool's centre, in the part's frame."""

    def __init__(self, pusher: Pusher) -> None:
        super().__init__()
        places = pusher.spread_round(0.0, CONTACTS)
        self.places, self.normals = torch.tensor(places).float(), torch.tensor(pusher.inward(places)).float()
        variance = (_BLEND * pusher.contour(0.0).length / CONTACTS) ** 2
        self._slopes, self._offsets = self.places.T / variance, -self.places.square().sum(1) / (2 * variance)
        self._planes = torch.cat([(self.places * self.normals).sum(1, keepdim=True), self.normals], 1)

    def nearness(self, tool: Tensor) -> Tensor:
        """(..., 2) -> (..., CONTACTS): the logarithm of a Gaussian of the distance to each, less a constant."""
        return tool @ self._slopes + self._offsets

    def touch(self, tool: Tensor) -> Touch:
        offset, normal = (self.nearness(tool).softmax(-1) @ self._planes).split([1, 2], -1)
        return Touch(offset - dot(tool, normal), normal / length(normal).clamp(min=1e-6))


def dot(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum(-1, keepdim=True)
