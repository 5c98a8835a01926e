"""A planar task as a robot that keeps running."""

import numpy as np

from plangan_core.tasks.planar.task import PlanarTask
from plangan_core.tasks.simulator import Simulator


class PlanarSimulator(Simulator):
    task: PlanarTask

    def reset(self, seed: int | None = None, position: np.ndarray | None = None) -> None:
        super().reset(seed, position)
        self._latched: np.ndarray | None = None  # the observation at which commands ceased

    def step(self, command: np.ndarray | None) -> None:
        if command is not None and command.size:
            self.applied_action, self._latched = command.astype(float), None
        else:
            self._latched = self.observation if self._latched is None else self._latched
            self.applied_action = self.task.hold(self._latched, self.observation)
        self.observation = self.env.step(self.applied_action)[0]["observation"]
