"""What is known of an arm and its part at one step, and what a task must say about them."""

from typing import NamedTuple, Protocol

import numpy as np

from plangan_core.cell.description import Cell
from plangan_core.frames import Pose
from plangan_core.runtime.box import Box
from plangan_core.runtime.spec import TaskSpec


class State(NamedTuple):
    """Vectors have shape (3,), in metres, in the model's frame."""

    tool: np.ndarray
    part: Pose
    tool_move: np.ndarray = np.zeros(3)  # in the last step, as is the next
    part_move: np.ndarray = np.zeros(3)
    width_m: float = 0.0  # between the fingers, if there are any
    # Where goals are poses, `part` is as it was last seen, and not as it is now.
    tool_then: np.ndarray = np.zeros(3)  # at that time
    unseen: np.ndarray = np.zeros(3)  # the tool's motion since, with what is commanded and still to come
    yaw_uncertainty: float = 0.0  # its standard error, radians
    hidden: bool = False  # the tracker has missed it for more than a step
    # With a cell's gripper:
    tool_yaw: float = 0.0
    rest_height: float = 0.0  # of the part's centre, when it last lay free on the table


class ArmSkill(Protocol):
    """A task that an arm does at a table. Only it knows the layout of its observation."""

    @property
    def spec(self) -> TaskSpec: ...

    @property
    def cell(self) -> Cell: ...

    @property
    def tool_limits(self) -> Box: ...

    @property
    def step_m(self) -> float:
        """What a free tool covers under a full-scale action."""

    def observe(self, state: State) -> np.ndarray: ...
