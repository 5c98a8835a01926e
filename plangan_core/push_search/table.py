"""Every push that a plan chooses from, rolled out once in the one-step model."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from plangan_core.planar import composed, seen_from, turned
from plangan_core.push_search.contacts import CONTACTS, Contacts
from plangan_core.push_search.model import Dynamics, stroke_of
from plangan_core.runtime.pusher import NODES, Pusher

ANGLES = torch.linspace(-math.pi / 3, math.pi / 3, 9)  # from the normal. A push keeps its own, in the part's frame.
LENGTHS = torch.tensor(np.geomspace(0.08, 8, 12)).float()  # of the tool's way, in push steps
_FROM_NODES = torch.tensor([2, 4, 6])  # the angles that are worth travelling for


class Pushes(NamedTuple):
    changes: Tensor  # (3, pushes), of the part's pose
    lengths: Tensor  # (pushes,), in push steps
    nodes: Tensor  # (pushes,), at which each begins


class PushTable:
    @torch.no_grad()
    def __init__(self, pusher: Pusher, contacts: Contacts, dynamics: Dynamics) -> None:
        self.nodes = torch.tensor(pusher.spread_round(pusher.clearance, NODES)).float()
        # (CONTACTS, angles, 2), and (CONTACTS, angles, lengths, 3)
        self.directions = turned(contacts.normals[:, None], torch.stack([ANGLES.cos(), ANGLES.sin()], -1))
        tools = contacts.places[:, None].expand_as(self.directions)
        changes = _roll_out(contacts, dynamics, tools.flatten(0, 1), self.directions.flatten(0, 1) * pusher.push_step)
        self.changes = changes.unflatten(0, (CONTACTS, -1))
        self._contacts_of_nodes = contacts.nearness(self.nodes).argmax(-1)

        # Neighbours take turns with the lengths, which spares a plan two thirds of its work.
        choices = torch.cartesian_prod(torch.arange(NODES), _FROM_NODES, torch.arange(len(LENGTHS)))
        nodes, angles, lengths = choices.T
        self.from_nodes = self.pushes(*choices[(nodes + angles // 2 + lengths) % 3 == 0].T)

    def pushes(self, nodes: Tensor, angles: Tensor, lengths: Tensor) -> Pushes:
        """By their indices. A node's are those of its nearest contact, so a plan keeps its mind on arriving."""
        changes = self.changes[self._contacts_of_nodes[nodes], angles, lengths]
        return Pushes(changes.T.contiguous(), LENGTHS[lengths], nodes)


def _roll_out(contacts: Contacts, dynamics: Dynamics, tool: Tensor, step: Tensor) -> Tensor:
    """(pushes, 2), (pushes, 2) -> (pushes, lengths, 3)."""
    pose, poses = torch.zeros(len(tool), 3), []
    for further in LENGTHS.diff(prepend=torch.zeros(1)).tolist():
        steps = math.ceil(further)
        for _ in range(steps):
            change = dynamics(stroke_of(contacts, tool, step * further / steps))
            pose, tool = composed(pose, change), seen_from(change, tool + step * further / steps)
            gap, normal = contacts.touch(tool)
            tool = tool + normal * gap.clamp(max=0)  # the model's errors must not add up to a tool inside the part
        poses.append(pose)
    return torch.stack(poses, 1)
