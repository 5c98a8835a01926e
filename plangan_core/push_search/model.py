"""The one-step model: how the part moves when the tool does. Everything is in the part's frame before the step."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from plangan_core.gan.layers import EnsembleMlp
from plangan_core.planar import turned, turned_back
from plangan_core.push_search.contacts import Contacts, dot
from plangan_core.runtime.pusher import Pusher
from plangan_core.tasks.representation import length

_FEATURES = 9
_LEAST_COSINE = 0.4  # so that a glancing move does not seem to meet the part far ahead


class Stroke(NamedTuple):
    """What is left of a move once the tool has reached the part."""

    place: Tensor  # (..., 2), of the tool's centre
    normal: Tensor  # (..., 2)
    direction: Tensor  # (..., 2), a unit vector
    depth: Tensor  # (..., 1), by which it would enter a part that stayed put


Dynamics = Callable[[Stroke], Tensor]  # -> (..., 3), the change in the part's pose


def stroke_of(contacts: Contacts, tool: Tensor, move: Tensor) -> Stroke:
    """An overlap at the start is an error of measurement, so it moves nothing."""
    distance = length(move)
    direction, (gap, normal) = move / distance.clamp(min=1e-9), contacts.touch(tool)
    free_run = torch.minimum(gap.relu() / dot(direction, normal).clamp(min=_LEAST_COSINE), distance)
    place = tool + direction * free_run
    gap, normal = contacts.touch(place)
    return Stroke(place, normal, direction, ((distance - free_run) * dot(direction, normal) - gap.relu()).relu())


class PushModels(nn.Module):
    """An ensemble. Its outputs are scaled by the stroke's depth, so a part that is not touched stays exactly still."""

    def __init__(self, pusher: Pusher, members: int, hidden: int) -> None:
        super().__init__()
        self.members, self._push_step, self._arm = members, pusher.push_step, pusher.size / 2
        self.net = EnsembleMlp(members, _FEATURES, hidden, 3)

    def forward(self, stroke: Stroke) -> Tensor:
        """The members' mean, for strokes of shape (rows, width)."""
        rates = self.net(self.features(stroke).expand(self.members, -1, -1)).mean(0)
        along_and_across, arc = (rates * stroke.depth).split([2, 1], -1)
        return torch.cat([turned(along_and_across, stroke.normal), arc / self._arm], -1)

    def features(self, stroke: Stroke) -> Tensor:
        place, normal = stroke.place / self._arm, stroke.normal
        in_contact_frame = turned_back(torch.stack([place, stroke.direction]), normal)
        return torch.cat([place, normal, *in_contact_frame, stroke.depth / self._push_step], -1)

    def examples(self, stroke: Stroke, change: Tensor) -> Tensor:
        """(rows, width), for `loss`."""
        motion = torch.cat([turned_back(change[:, :2], stroke.normal), change[:, 2:] * self._arm], -1)
        return torch.cat([self.features(stroke), motion / self._push_step], -1)

    def loss(self, examples: Tensor) -> Tensor:
        """(members, rows, width). It is nearly the error's length, so a rare impact counts for little."""
        features, motion = examples.split([_FEATURES, 3], -1)
        errors = self.net(features) * features[..., -1:] - motion
        return (errors.square().sum(-1) + 1e-4).sqrt().mean()
