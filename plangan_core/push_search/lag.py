"""How the tool follows its commands, so that a plan can be made in the moves that it really makes."""

import torch
from torch import Tensor, nn

_PRIOR = 0.3  # the weight of "it obeys at once", in steps of the usual length
_LEAST_SHARE = 0.3  # of the whole answer that must come in the first step, or undoing the lag would shake the tool


class ToolLag(nn.Module):
    """A move is a · its command + b · the move before + k · the command before. Vectors are (..., 2)."""

    def __init__(self) -> None:
        super().__init__()
        self.inverse = nn.Buffer(torch.tensor([1.0, 0.0, 0.0]))

    def forward(self, move: Tensor, last_move: Tensor, last_command: Tensor) -> Tensor:
        """The command that makes this move."""
        return torch.stack([move, last_move, last_command], -1) @ self.inverse

    def fit(self, command: Tensor, last_move: Tensor, last_command: Tensor, move: Tensor) -> None:
        """By least squares."""
        causes = torch.stack([command, last_move, last_command], -1).reshape(-1, 3).double()
        prior = _PRIOR * (move.square().mean().item() + 1e-12) * torch.eye(3).double()
        a, b, k = torch.linalg.solve(
            causes.T @ causes + prior, causes.T @ move.reshape(-1).double() + prior[0]
        ).tolist()
        undone = [1 / a, -b / a, -k / a] if a > max(abs(k), _LEAST_SHARE * (a + k)) else [(1 - b) / (a + k), 0.0, 0.0]
        self.inverse.copy_(torch.tensor(undone))
