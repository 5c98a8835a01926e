"""Layers that run a whole ensemble in one batched product. Tensors are (members, rows, width)."""

from functools import partial
from typing import Literal, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from plangan_core.networks import mlp


class EnsembleLinear(nn.Module):
    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5  # as nn.Linear
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(members, 1, outputs).uniform_(-bound, bound))

    def forward(self, rows: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, rows, self.weight)


class SpectralEnsembleLinear(EnsembleLinear):
    """Divides each member's weights by their largest singular value, tracked by power iteration."""

    direction: Tensor

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__(members, inputs, outputs)
        self.register_buffer("direction", normalize(torch.randn(members, outputs, 1), dim=1))

    def forward(self, rows: Tensor) -> Tensor:
        with torch.no_grad():
            left = normalize(self.weight @ self.direction, dim=1)
            self.direction = normalize(self.weight.mT @ left, dim=1)
        return torch.baddbmm(self.bias, rows, self.weight / (left.mT @ self.weight @ self.direction))


class EnsembleBatchNorm(nn.BatchNorm1d):
    """Keeps separate statistics for each member."""

    def forward(self, rows: Tensor) -> Tensor:
        members, _, width = rows.shape
        side_by_side = rows.transpose(0, 1).flatten(1)
        return super().forward(side_by_side).unflatten(1, (members, width)).transpose(0, 1)

    def folded_into(self, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """The one linear layer that does the work of the given one and then this, by its running statistics."""
        assert self.running_mean is not None
        assert self.running_var is not None
        gain = (self.weight / (self.running_var + self.eps).sqrt()).view_as(bias)
        return weight * gain, (bias - self.running_mean.view_as(bias)) * gain + self.bias.view_as(bias)


class EnsembleMlp(nn.Sequential):
    """Two hidden layers, with `norm` on both and none on the output.

    Only the networks ever leave the CPU. So a task's code needs no care for devices, and a seed draws the same on any.
    """

    def __init__(
        self,
        members: int,
        inputs: int,
        hidden: int,
        outputs: int,
        *,
        norm: Literal["batch", "spectral"] | None = None,
        leak: float = 0.0,
    ) -> None:
        linear = SpectralEnsembleLinear if norm == "spectral" else EnsembleLinear
        layers = mlp(
            *(inputs, hidden, hidden, outputs),
            activation=partial(nn.LeakyReLU, leak) if leak else nn.ReLU,
            hidden=partial(linear, members),
            norm=(lambda width: EnsembleBatchNorm(members * width)) if norm == "batch" else None,
            output=partial(EnsembleLinear, members),
        )
        super().__init__(*layers)

    @property
    def device(self) -> torch.device:
        return cast(EnsembleLinear, self[0]).weight.device

    def forward(self, rows: Tensor) -> Tensor:
        return super().forward(rows.to(self.device)).to(rows.device)
