"""Between the named state and a cell's observation."""

import math
from typing import TYPE_CHECKING

import numpy as np

from plangan_core.cell.description import Cell
from plangan_core.frames import Pose
from plangan_core.robot.state import State
from plangan_core.runtime.cell_spec import HEADING, PART, TOOL
from plangan_core.runtime.spec import TaskSpec

if TYPE_CHECKING:
    from torch import Tensor

TIPPED_M = 0.008  # of the part's centre from its height at rest


def observe(state: State, task: TaskSpec) -> np.ndarray:
    yaw = state.part.yaw
    if task.grasps:
        hand = [math.cos(state.tool_yaw), math.sin(state.tool_yaw), state.width_m]
        tilt = math.acos(min(1.0, max(-1.0, state.part.rotation[2, 2])))
        rest = [*hand, tilt, state.yaw_uncertainty, state.hidden, state.rest_height]
    elif task.turning:
        rest = [*state.tool_then[:2], *state.unseen[:2], state.yaw_uncertainty, state.hidden]
    else:
        rest = list(state.tool_move[:2])
    return np.concatenate([state.tool, state.part.position, [math.cos(yaw), math.sin(yaw)], rest])


def state_of(observation: np.ndarray) -> State:
    cos, sin = observation[HEADING]
    return State(observation[TOOL], Pose.level(observation[PART].tolist(), math.atan2(sin, cos)))


def can_push(cell: Cell, observation: "Tensor") -> "Tensor":
    """(...,): whether the part lies flat on the table, and the tool is low enough to push it."""
    flat = (observation[..., PART][..., 2] - cell.rest_height).abs() < TIPPED_M
    return flat & (observation[..., TOOL][..., 2] < (cell.push_height + cell.table.height + cell.part.height) / 2)
