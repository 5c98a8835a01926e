"""What the planar tasks share."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from plangan_core.errors import InputError
from plangan_core.tasks.task import Task

if TYPE_CHECKING:
    from plangan_core.tasks.simulator import Simulator


class PlanarTask(Task, ABC):
    @abstractmethod
    def hold(self, latched: np.ndarray, observation: np.ndarray, last_action: np.ndarray) -> np.ndarray:
        """A `HoldingLaw`: these robots coast under a zero action, so they are braked and brought back."""

    def make_simulator(self, world: str, seed: int | None) -> "Simulator":
        from plangan_core.tasks.simulator import Simulator

        if world:
            raise InputError(f"worlds are for the Fetch tasks, not for {self.name}")
        simulator = Simulator(self, self.hold)
        simulator.reset(seed)
        return simulator
