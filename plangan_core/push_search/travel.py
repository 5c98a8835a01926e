"""The tool's quickest way round the part to each node, in steps. Places are in the part's frame."""

import torch
from torch import Tensor, nn

from plangan_core.planar import QUARTER_TURN
from plangan_core.push_search.contacts import Contacts
from plangan_core.runtime.pusher import NODES, Pusher
from plangan_core.tasks.representation import length

BARRED = 200.0  # steps

_STEPS_PER_HOP = 0.5  # lost at each turn
_PLANNED_BERTH, _LEAST_BERTH = 0.7, 0.45  # clearances. The first is wider, so that a planned hop survives noise.
_LEAVING = 0.25  # the least slope at which a tool that touches the part moves off it


class Travel(nn.Module):
    def __init__(self, pusher: Pusher, contacts: Contacts, nodes: Tensor) -> None:
        super().__init__()
        self._step, self._clearance, self._nodes = pusher.travel_step, pusher.clearance, nodes
        self._edge = contacts.places[::2]
        ahead = (torch.arange(NODES) - torch.arange(NODES)[:, None]) % NODES  # (from, to), anticlockwise
        hops = torch.cat(
            [self._hops(node[None], torch.tensor(pusher.clearance), _PLANNED_BERTH) for node in nodes], 1
        ).T
        hops = torch.where(ahead == 1, hops.clamp(max=2.0), hops)
        steps = torch.where(ahead == 0, 0.0, torch.where(ahead <= NODES // 2, hops, BARRED))
        for via in range(NODES):  # Floyd and Warshall, on ways that do not pass their end
            on_the_way = ahead[:, via, None] <= ahead
            steps = torch.minimum(steps, torch.where(on_the_way, steps[:, via, None] + steps[via], torch.inf))
        self._anticlockwise, self._wraps = steps, torch.ones(NODES, NODES).tril(-1)

    def forward(self, tool: Tensor, gap: Tensor, barred: Tensor) -> Tensor:
        """(first, last): by a straight hop to one node, and round to another. `barred`, (NODES,), is 1 or 0."""
        passed = barred.cumsum(0)
        on_arc = passed - (passed - barred)[:, None] + self._wraps * barred.sum()
        round_it = self._anticlockwise + BARRED * on_arc.clamp(max=1)
        return self._hops(tool, gap, _LEAST_BERTH) + torch.minimum(round_it, round_it.T)

    def _hops(self, tool: Tensor, gap: Tensor, berth: float) -> Tensor:
        """(1, 2) -> (NODES, 1), in a straight line."""
        offsets, edge = self._nodes - tool, (self._edge - tool).T
        distances = length(offsets)
        directions = offsets / distances.clamp(min=1e-9)
        along, aside = directions @ edge, (directions @ QUARTER_TURN @ edge).abs()
        needed = (gap + _LEAVING * along).clamp(max=berth * self._clearance)
        intrusion = torch.minimum(needed - aside, torch.minimum(along, distances - along)).amax(1, keepdim=True)
        return distances / self._step + _STEPS_PER_HOP + BARRED * (intrusion > 0)
