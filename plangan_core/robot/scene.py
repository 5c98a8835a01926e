"""Checks, before an arm is enabled, that the scene is the one described. Each refusal says what to set."""

import math

import numpy as np

from plangan_core.errors import InputError
from plangan_core.runtime.frames import Pose
from plangan_core.runtime.spec import Box, TaskSpec
from plangan_core.tasks.fetch import layout

_AXES = {
    sign + name: way * axis for name, axis in zip("xyz", np.eye(3), strict=True) for sign, way in (("", 1), ("-", -1))
}

_HEIGHT_LEEWAY_M = 0.012  # about the fingertips' clearance in a push
_LIMITS_LEEWAY_M = 0.008
_MAX_TILT = math.radians(10)


def tool_axis(name: str) -> np.ndarray:
    """The unit vector, in the end effector's frame, that runs along the fingers."""
    if name not in _AXES:
        raise InputError(f"tool.axis must be one of {', '.join(_AXES)}, got '{name}'")
    return _AXES[name]


def misplaced_object(task: TaskSpec, observation: np.ndarray, table_z_m: float) -> str | None:
    """`table_z_m` is the height that the table is said to have, in the robot's frame."""
    position, width_m = observation[layout.CUBE], observation[layout.FINGERS].sum()
    between_fingers = math.dist(position, observation[layout.GRIPPER]) < 0.7 * layout.CUBE_SIZE
    if task.pushing is None and between_fingers and abs(width_m - layout.CUBE_SIZE) < 0.3 * layout.CUBE_SIZE:
        return None
    if not layout.TABLE.contains(position[:2]):
        x, y, _ = position - layout.TABLE_CENTRE
        return (
            f"the object is ({x:.2f}, {y:.2f}) m from the middle of the table, which is off it: "
            "put it on the table, or correct table.x, table.y and table.yaw"
        )
    if abs(excess_m := position[2] - layout.CUBE_REST_HEIGHT) > _HEIGHT_LEEWAY_M:
        return (
            f"the object's centre is {abs(excess_m) * 100:.1f} cm {'above' if excess_m > 0 else 'below'} where the "
            f"model's cube rests: if it lies on the table, set table.z to {table_z_m + excess_m:.3f}"
        )
    return None


def misplaced_tool(tool: Pose, axis: str, limits: Box) -> str | None:
    """`axis` names the one of the tool's frame that runs along the fingers."""
    tilts = {name: math.acos(np.clip(-tool.rotation[2] @ each, -1, 1)) for name, each in _AXES.items()}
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
