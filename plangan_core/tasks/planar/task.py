"""What the planar tasks share."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from plangan_core.errors import InputError
from plangan_core.tasks.task import Task

if TYPE_CHECKING:
    from plangan_core.sim.simulator import Simulator


class PlanarTask(Task, ABC):
    @abstractmethod
    def hold(self, latched: np.ndarray, observation: np.ndarray) -> np.ndarray:
        """The action that brakes the robot and brings it back to `latched`. Under a zero action it would coast."""

    def make_simulator(self, world: str, seed: int | None) -> "Simulator":
        from plangan_core.tasks.planar.simulator import PlanarSimulator

        if world:
            raise InputError(f"worlds are for cells and the Fetch tasks, not for {self.name}")
        simulator = PlanarSimulator(self.spec, self.make_env().unwrapped, self.hold)
        simulator.reset(seed)
        return simulator
