"""Supervised learning on every example so far."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from plangan_core.networks import linear_decay


class SupervisedLearner:
    """Fits `net` to its examples. It draws with torch's global generator."""

    def __init__(self, net: nn.Module, *, batch: int = 256, learning_rate: float = 3e-3) -> None:
        self._net, self._batch = net, batch
        self._optimiser = torch.optim.AdamW(net.parameters(), learning_rate, weight_decay=0.02, fused=True)
        self._examples: list[tuple[np.ndarray, np.ndarray]] = []

    @torch.no_grad()
    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return np.asarray(self._net(torch.tensor(inputs).float()))

    def add(self, inputs: np.ndarray, labels: np.ndarray) -> None:
        """Both are (rows, width)."""
        self._examples.append((inputs.astype(np.float32), labels.astype(np.float32)))

    def fit(self, updates: int) -> None:
        """Go on from the present weights, at a rate that falls to nothing."""
        inputs, labels = (torch.from_numpy(np.concatenate(part)) for part in zip(*self._examples, strict=True))
        schedule = linear_decay(self._optimiser, updates, decay_updates=updates, warm_up=20)
        for _ in range(updates):
            rows = torch.randint(len(inputs), (self._batch,))
            self._optimiser.zero_grad()
            _loss(self._net(inputs[rows]), labels[rows]).backward()
            self._optimiser.step()
            schedule.step()


def _loss(predicted: Tensor, labels: Tensor) -> Tensor:
    """Nearly L1: where the teacher goes now left and now right, the learner takes the commoner way, not their mean."""
    return functional.smooth_l1_loss(predicted, labels, beta=0.1)
