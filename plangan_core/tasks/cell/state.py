"""Between the named state and a cell's observation."""

import math

import numpy as np

from plangan_core.frames import Pose
from plangan_core.robot.state import State
from plangan_core.runtime.cell_spec import HEADING, PART, TOOL


def observe(state: State) -> np.ndarray:
    yaw = state.part.yaw
    return np.concatenate([state.tool, state.part.position, [math.cos(yaw), math.sin(yaw)], state.tool_move[:2]])


def state_of(observation: np.ndarray) -> State:
    cos, sin = observation[HEADING]
    return State(observation[TOOL], Pose.level(observation[PART].tolist(), math.atan2(sin, cos)))
