"""The goldfish and the gold bucket. A state is a cell's number, and an action is up, left, down or right."""

from dataclasses import dataclass

import torch
from torch import Tensor

from plangan_core.gats.search import Model, Successors

SIDE, MOVES = 10, 4
CELLS = torch.arange(SIDE * SIDE)
PLACES = torch.stack([CELLS % SIDE, CELLS // SIDE], 1)  # x, y
START, GOLD, SHARKS = 0, SIDE - 1, PLACES[:, 1] == SIDE - 1
MAX_STEPS, DISCOUNT = 100, 0.99

# What a step can come to. Each costs 0.05, and the last two end the episode.
SWIM, FOUND_GOLD, EATEN = range(3)
REWARDS = torch.tensor([0.0, 1.0, -1.0]) - 0.05

# (cells, 3, SIDE, SIDE): the fish, the gold and the sharks each have a colour.
FRAMES = torch.stack(torch.broadcast_tensors(CELLS[:, None] == CELLS, CELLS == GOLD, SHARKS), 1).float()
FRAMES = FRAMES.unflatten(-1, (SIDE, SIDE))


@dataclass
class TableModel(Model):
    """Both are (cells, MOVES)."""

    next_cells: Tensor
    events: Tensor

    def branches(self, states: Tensor, level: int) -> Tensor:
        return torch.arange(MOVES).expand(len(states), -1)

    def step(self, states: Tensor, actions: Tensor) -> Successors:
        events = self.events[states[:, None], actions]
        cells, rows = self.next_cells[states[:, None], actions].unique(return_inverse=True)
        return Successors(cells, REWARDS[events], (events == SWIM).float(), rows)


def true_model() -> TableModel:
    x, y = (PLACES[:, None] + torch.tensor([[0, -1], [-1, 0], [0, 1], [1, 0]])).clamp(0, SIDE - 1).unbind(-1)
    cells = x + SIDE * y
    return TableModel(cells, FOUND_GOLD * (cells == GOLD) + EATEN * SHARKS[cells])
