"""What every method builds and trains its networks with."""

from collections.abc import Callable
from itertools import pairwise

from torch import nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR

Linear = Callable[[int, int], nn.Module]  # from its inputs and its outputs


def mlp(
    *widths: int,
    activation: Callable[[], nn.Module] = nn.ReLU,
    hidden: Linear = nn.Linear,
    norm: Callable[[int], nn.Module] | None = None,
    output: Linear = nn.Linear,
) -> nn.Sequential:
    """`widths` run from the input to the output. The output has neither `norm` nor `activation`."""
    layers = nn.Sequential()
    for inputs, outputs in pairwise(widths[:-1]):
        layers.extend([hidden(inputs, outputs), *([norm(outputs)] if norm else []), activation()])
    return layers.append(output(widths[-2], widths[-1]))


def linear_decay(optimiser: Optimizer, updates: int, *, decay_updates: float, warm_up: int = 1) -> LambdaLR:
    """The learning rate rises over the first `warm_up` updates, and falls to nothing over the last `decay_updates`."""
    return LambdaLR(
        optimiser, lambda update: min(1, (update + 1) / warm_up, (updates - update) / max(decay_updates, 1))
    )
