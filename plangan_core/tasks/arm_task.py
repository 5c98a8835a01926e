"""What the tasks share in which an arm moves a part on a table."""

from abc import ABC, abstractmethod

import numpy as np

from plangan_core.cell.description import Cell
from plangan_core.robot.state import State
from plangan_core.runtime.box import Box
from plangan_core.tasks.task import Task


class ArmTask(Task, ABC):
    """It is a `robot.state.ArmSkill`."""

    cell: Cell
    tool_limits: Box
    step_m: float

    @abstractmethod
    def observe(self, state: State) -> np.ndarray: ...

    @abstractmethod
    def state_of(self, observation: np.ndarray) -> State:
        """The places in an observation."""
