"""Checks, before an arm is enabled, that the scene is the one described. Each refusal says what to set."""

import math

import numpy as np

from plangan_core.cell.grasps import holds
from plangan_core.errors import InputError
from plangan_core.frames import Pose
from plangan_core.robot.state import ArmSkill, State
from plangan_core.runtime.box import Box
from plangan_core.vectors import AXES

_HEIGHT_LEEWAY_M = 0.012  # about the fingertips' clearance in a push, where a cell does not give that
_LIMITS_LEEWAY_M = 0.008
_MAX_TILT = math.radians(10)


def tool_axis(name: str) -> np.ndarray:
    """The unit vector, in the end effector's frame, that runs along the fingers."""
    if name not in AXES:
        raise InputError(f"tool.axis must be one of {', '.join(AXES)}, got '{name}'")
    return AXES[name]


def misplaced_object(
    skill: ArmSkill, state: State, table_z_m: float | None, leeway_m: float | None = None
) -> str | None:
    """`table_z_m` is the height that the table is said to have in the robot's frame, if that is not the model's."""
    cell, position, size_m = skill.cell, state.part.position, 2 * skill.cell.part.inner_radius
    between_fingers = math.dist(position, state.tool) < 0.7 * size_m and abs(state.width_m - size_m) < 0.3 * size_m
    if cell.grasp:
        between_fingers = holds(cell, position - state.tool, state.width_m)
    if skill.spec.grasps and between_fingers:
        return None
    from_file = skill.spec.cell is not None
    if not cell.table.holds(position[:2]):
        x, y, _ = position - cell.table.center
        where = "the table in the cell file" if from_file else "table.x, table.y and table.yaw"
        return (
            f"the object is ({x:.2f}, {y:.2f}) m from the middle of the table, which is off it: "
            f"put it on the table, or correct {where}"
        )
    if from_file and state.part.rotation[2, 2] < math.cos(_MAX_TILT):
        return "the object's z axis does not point up: lay the part as the cell file draws it, or correct its tracker"
    leeway_m = leeway_m or (cell.part.pushed_at if from_file else _HEIGHT_LEEWAY_M)
    if abs(excess_m := position[2] - cell.rest_height) > leeway_m:
        height = (cell.table.height if table_z_m is None else table_z_m) + excess_m
        where = "table.z, or the z of the table's center in the cell file," if from_file else "table.z"
        return (
            f"the object's centre is {abs(excess_m) * 100:.1f} cm {'above' if excess_m > 0 else 'below'} where the "
            f"model's {'part' if from_file else 'cube'} rests: if it lies on the table, set {where} to {height:.3f}"
        )
    return None


def misplaced_tool(tool: Pose, axis: str, limits: Box) -> str | None:
    """`axis` names the one of the tool's frame that runs along the fingers."""
    tilts = {name: math.acos(np.clip(-tool.rotation[2] @ each, -1, 1)) for name, each in AXES.items()}
    if tilts[axis] > _MAX_TILT:
        lowest = min(tilts, key=tilts.__getitem__)
        other_cure = f", or set tool.axis to {lowest} if it points down already" if tilts[lowest] < _MAX_TILT else ""
        return (
            f"the end effector's {axis} axis is {math.degrees(tilts[axis]):.0f} degrees from straight down: "
            f"point the gripper down{other_cure}"
        )
    if not limits.contains(tool.position, _LIMITS_LEEWAY_M):
        x, y, z = tool.position
        return (
            f"the grip point is at ({x:.3f}, {y:.3f}, {z:.3f}) in the model's frame, outside its limits ({limits}): "
            "move the arm, or correct tool.x, tool.y, tool.z or limits"
        )
    return None
