"""The small networks that the paper's large-state methods and baselines learn."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import nn

from plangan_core.cmax.estimators import Prior


class Regressor:
    """A ReLU network whose output starts at zero. Each `fit` is one step of Adam on squared error."""

    def __init__(self, inputs: int, outputs: int, layers: int, weight_decay: float = 1e-3) -> None:
        hidden = [module for width in [inputs] + [64] * (layers - 1) for module in (nn.Linear(width, 64), nn.ReLU())]
        last = nn.Linear(64, outputs)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self._net = nn.Sequential(*hidden, last)
        self._optimiser = torch.optim.Adam(self._net.parameters(), 1e-3, weight_decay=weight_decay, fused=True)
        # Views of the weights: for a handful of rows, numpy is several times quicker than torch.
        self._layers = [
            (layer.weight.detach().numpy().T, layer.bias.detach().numpy())
            for layer in self._net
            if isinstance(layer, nn.Linear)
        ]

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        for weight, bias in self._layers[:-1]:
            rows = np.maximum(rows @ weight + bias, 0)
        weight, bias = self._layers[-1]
        return np.asarray(rows @ weight + bias)

    def fit(self, rows: np.ndarray, targets: np.ndarray) -> None:
        self._optimiser.zero_grad()
        nn.functional.mse_loss(self._net(torch.from_numpy(rows)), torch.tensor(targets, dtype=torch.float32)).backward()
        self._optimiser.step()


class ResidualNetwork:
    """An `Estimator`: a prior plus a learned residual."""

    def __init__(self, features: Callable[[Any], np.ndarray], prior: Prior) -> None:
        self._features, self._prior = cache(features), cache(prior)
        self._residual: Regressor | None = None  # built when the first targets show how many features there are

    def __call__(self, keys: Sequence[Any]) -> list[float]:
        values = np.array([self._prior(key) for key in keys], float)
        if self._residual and keys:
            values += self._residual(self._rows(keys))[:, 0]
        return list(values.clip(0).tolist())

    def fit(self, targets: Mapping[Any, float]) -> None:
        rows = self._rows(list(targets))
        self._residual = self._residual or Regressor(rows.shape[1], 1, layers=3)
        self._residual.fit(rows, np.array([[target - self._prior(key)] for key, target in targets.items()]))

    def _rows(self, keys: Sequence[Any]) -> np.ndarray:
        return np.array([self._features(key) for key in keys], np.float32)
