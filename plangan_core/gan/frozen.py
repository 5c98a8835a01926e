"""A trained ensemble as the planner runs it: plain matrices, which a runtime fuses with their activations."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from plangan_core.gan.layers import EnsembleBatchNorm, EnsembleLinear, EnsembleMlp


class FrozenMlp(nn.Module):
    """A copy of a ReLU ensemble, with batch normalisation folded into its weights."""

    @torch.no_grad()
    def __init__(self, net: EnsembleMlp, outputs: int | None = None, device: torch.device | None = None) -> None:
        """Only the first `outputs` are kept, if that is given. By default it stays on the ensemble's device."""
        super().__init__()
        layers: list[tuple[Tensor, Tensor]] = []
        for layer in net:
            if isinstance(layer, EnsembleLinear):
                layers.append((layer.weight, layer.bias))
            elif isinstance(layer, EnsembleBatchNorm):
                layers[-1] = layer.folded_into(*layers[-1])
        weights, biases = layers[-1]
        layers[-1] = weights[..., :outputs], biases[..., :outputs]
        self._device = device or net.device
        self.members = nn.ModuleList(self._member(layers, index) for index in range(len(weights)))

    def forward(self, rows: Tensor, members: Sequence[int]) -> Tensor:
        """Share out `rows`, (..., rows, width), in equal runs among these members."""
        shares = rows.to(self._device).chunk(len(members), -2) if len(members) > 1 else [rows.to(self._device)]
        outputs = [self.members[member](share) for member, share in zip(members, shares, strict=True)]
        return torch.cat(outputs, -2).to(rows.device)

    def _member(self, layers: Sequence[tuple[Tensor, Tensor]], index: int) -> nn.Sequential:
        first, second, last = (
            _Affine(*(part[index].to(self._device, copy=True) for part in layer)) for layer in layers
        )
        return nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), last)


class _Affine(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = nn.Buffer(weight.T.contiguous()), nn.Buffer(bias[0])

    def forward(self, rows: Tensor) -> Tensor:
        return functional.linear(rows, self.weight, self.bias)
