"""What a user could write instead of training: get behind the part, and push it along the line to the target."""

import cmath
import math

import numpy as np

from plangan_core import Planner
from plangan_core.runtime.cell_spec import PART, TOOL
from plangan_core.runtime.planner import Plan


class ScriptedPusher(Planner):
    """It is told the part's size and the tool's. It is loaded as a model is, and runs in the same goal loop."""

    def plan(self, observation: np.ndarray, goal: np.ndarray, tolerance_m: float, angle_tolerance: float = 0.0) -> Plan:
        pushing, arm = self.task.pushing, self.task.arm
        assert pushing is not None
        assert arm is not None
        # Plane vectors are complex numbers, in a frame at the part whose x axis points at the target.
        to_go = complex(*(goal - observation[PART])[:2])
        ahead = to_go / max(abs(to_go), 1e-9)
        tool = complex(*(observation[TOOL] - observation[PART])[:2]) / ahead
        step_m = arm.metres_per_action
        if abs(to_go) < tolerance_m / 2:
            move = 0j
        elif tool.real < 0 and abs(tool.imag) < 0.8 * pushing.object_radius_m:
            free_m = max(0.0, -tool.real - pushing.standoff_m)
            move = complex(free_m + min(0.6 * step_m, 0.6 * abs(to_go) + 0.002), -0.8 * tool.imag)
        else:
            left = cmath.phase(-tool)  # radians still to go round
            turn = min(abs(left), step_m / pushing.standoff_m) * (0.3 if abs(tool) < 0.8 * pushing.standoff_m else 1)
            move = -cmath.rect(pushing.standoff_m, left - math.copysign(turn, left)) - tool
        move *= ahead / max(step_m, abs(move))
        return Plan(np.array([move.real, move.imag, 0.0]), observation, observation[None, PART])
