"""What a user could write instead of training: line up over the grasp, go down, close, and carry in a straight line."""

import cmath
import math

import numpy as np

from plangan_core import Planner
from plangan_core.cell.grasps import PLAY_M, equal_grasps, holds
from plangan_core.runtime.cell_spec import HEADING, PART, TOOL, TOOL_HEADING, WIDTH
from plangan_core.runtime.planner import Plan

_ABOVE_M, _SKEW = 0.008, 0.1


class ScriptedPicker(Planner):
    """It is told the grasp, as the learner is. It is loaded as a model is, and runs in the same goal loop."""

    def plan(self, observation: np.ndarray, goal: np.ndarray, tolerance_m: float, angle_tolerance: float = 0.0) -> Plan:
        cell, arm = self.task.cell, self.task.arm
        assert cell is not None
        assert cell.grasp is not None
        assert arm is not None
        tool, part, heading = observation[TOOL], observation[PART], complex(*observation[HEADING])
        if holds(cell, part - tool, observation[WIDTH]):
            move, fingers = goal[:3] - part, -1.0
            turn = math.remainder(goal[3] - cmath.phase(heading), math.tau / (cell.part.symmetry or 1))
        else:
            skew = cmath.phase(heading / complex(*observation[TOOL_HEADING]))
            turns = [math.remainder(skew + yaw, math.pi) * bool(cell.part.symmetry) for yaw in equal_grasps(cell)[:, 2]]
            turn, (x, y, _) = min(zip(turns, equal_grasps(cell), strict=True), key=lambda each: round(abs(each[0]), 3))
            way = complex(*(part - tool)[:2]) + heading * complex(x, y)
            is_open = observation[WIDTH] > cell.grasp.width + PLAY_M
            lined_up = is_open and abs(way) < 0.7 * PLAY_M and abs(turn) < _SKEW
            height = cell.grasp.height if lined_up else cell.part.height + _ABOVE_M
            move = np.array([way.real, way.imag, part[2] - cell.part.height / 2 + height - tool[2]])
            fingers = -1.0 if lined_up and -move[2] < arm.metres_per_action else 1.0
        steps = move / arm.metres_per_action
        level = steps[:2] / max(1.0, math.hypot(*steps[:2]))
        action = np.array([*level, steps[2], fingers, turn / arm.radians_per_action]).clip(-1, 1)
        return Plan(action, observation, observation[None, PART])
