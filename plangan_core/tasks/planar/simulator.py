"""A planar task as a robot that keeps running."""

from collections.abc import Callable
from typing import Any

import numpy as np

from plangan_core.errors import InputError
from plangan_core.runtime.spec import TaskSpec
from plangan_core.sim.simulator import Simulator


class PlanarSimulator(Simulator):
    def __init__(self, spec: TaskSpec, env: Any, hold: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
        super().__init__(spec, env)
        self._hold = hold

    def reset(self, seed: int | None = None, position: np.ndarray | None = None) -> None:
        if position is not None:
            raise InputError(f"in {self.spec.name} only a seed chooses the start")
        self._begin(self.env.reset(seed=seed)[0]["observation"])
        self._latched: np.ndarray | None = None  # the observation at which commands ceased

    def step(self, command: np.ndarray | None) -> None:
        if command is not None and command.size:
            self.applied_action, self._latched = command.astype(float), None
        else:
            self._latched = self.observation if self._latched is None else self._latched
            self.applied_action = self._hold(self._latched, self.observation)
        self.observation = self.env.step(self.applied_action)[0]["observation"]
