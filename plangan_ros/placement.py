"""Reads the parameters that say where the table and the grip point are, and how the fingers' joints are to be read."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from plangan_core.errors import InputError
from plangan_core.frames import Pose
from plangan_core.robot.scene import tool_axis
from plangan_core.robot.state import ArmSkill
from plangan_core.runtime.box import Box
from plangan_core.vectors import AXES

_FROM_THE_CELL = ("table.x", "table.y", "table.yaw", "metres_per_action")
_SAME_WIDTH_M = 0.002
_INTERFACES = ("twist", "joint_trajectory")


def names_in(text: str) -> list[str]:
    return text.replace(",", " ").split()


def takes_trajectories(parameters: Mapping[str, Any]) -> bool:
    if (name := parameters["command_interface"]) not in _INTERFACES:
        raise InputError(f"parameter 'command_interface' must be {' or '.join(_INTERFACES)}, got '{name}'")
    return name == "joint_trajectory"


def flange_frame(parameters: Mapping[str, Any]) -> str:
    """The link of `robot_description` that holds the tool."""
    return str(parameters["tool_frame"] or "tool0")


def with_cell_gripper(parameters: Mapping[str, Any], given: Collection[str], skill: ArmSkill) -> dict[str, Any]:
    """The parameters, with the opening of a cell's fingers as `max_width`."""
    if (fingers := skill.cell.tool.fingers) is None:
        return dict(parameters)
    if "max_width" in given and abs(parameters["max_width"] - fingers.opening) > _SAME_WIDTH_M:
        raise InputError(
            f"parameter 'max_width' is {parameters['max_width']:g}, but the cell's opening is {fingers.opening:g}: "
            "correct it, or train on a cell with that tool.opening"
        )
    across = AXES.get(parameters["tool.finger_axis"])
    if across is None or across @ tool_axis(parameters["tool.axis"]):
        raise InputError("parameter 'tool.finger_axis' must be one of x, y and z, and not the one of tool.axis")
    return {**parameters, "max_width": fingers.opening}


def object_offset(parameters: Mapping[str, Any]) -> Pose:
    """The object, in the frame that its tracker reports."""
    x, y, z, *angles = (parameters[f"object_offset.{key}"] for key in ("x", "y", "z", "roll", "pitch", "yaw"))
    return Pose(np.array([x, y, z]), Rotation.from_euler("xyz", angles).as_matrix())


@dataclass(frozen=True, kw_only=True)
class Placement:
    """A cell is described in the robot's frame, and says most of this itself."""

    model_frame: str
    model: Pose  # the model's frame, in the robot's
    grip_point: Pose  # in the end effector's frame

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any], given: Collection[str], skill: ArmSkill) -> "Placement":
        """`given` names the parameters that the user has set."""
        grip_point = Pose.level([parameters[f"tool.{axis}"] for axis in "xyz"])
        if skill.spec.cell is None:
            table = Pose.level([parameters[f"table.{axis}"] for axis in "xyz"], parameters["table.yaw"])
            model = table @ Pose.level(skill.cell.table.center).inverse()
            return cls(model_frame=parameters.get("model_frame", ""), model=model, grip_point=grip_point)
        if needless := sorted(name for name in given if name in _FROM_THE_CELL):
            raise InputError(
                f"parameter '{needless[0]}' is the cell's to give: remove it, and use `cell` for another table"
            )
        if f"tool.{parameters['tool.axis'][-1:]}" not in given:
            # If that pose is the tip after all, the tool pushes thin air. The opposite mistake would hit the table.
            along_tool = skill.cell.tool.length * tool_axis(parameters["tool.axis"])
            grip_point = Pose.level((grip_point.position + along_tool).tolist())
        return cls(model_frame=parameters["frame"], model=Pose.level((0, 0, 0)), grip_point=grip_point)


def end_effector_from_tip(parameters: Mapping[str, Any], placement: Placement, skill: ArmSkill) -> Pose:
    """For a simulated arm: the pose that it is to report, in a frame at its grip point with z along the tool."""
    along = tool_axis(parameters["tool.axis"])
    across = AXES[parameters["tool.finger_axis"]] if skill.cell.grasp else np.roll(np.abs(along), 1)
    return Pose(np.zeros(3), np.array([across, np.cross(along, across), along])) @ placement.grip_point.inverse()


def tool_limits(parameters: Mapping[str, Any], given: Collection[str], skill: ArmSkill) -> Box:
    """The task's own, but for those that are given."""

    def corner(end: str, own: tuple[float, ...]) -> tuple[float, ...]:
        names = (f"limits.{end}_{axis}" for axis in "xyz")
        return tuple(parameters[name] if name in given else value for name, value in zip(names, own, strict=True))

    return Box(corner("min", skill.tool_limits.low), corner("max", skill.tool_limits.high))


@dataclass(frozen=True)
class Fingers:
    """Their opening is linear in the sum of their joints' positions. A joint that is named twice counts twice."""

    joints: list[str]
    closed: float
    metres_per_unit: float

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any]) -> "Fingers":
        if not (joints := names_in(parameters["finger_joints"])):
            raise InputError("parameter 'finger_joints' must name at least one joint")
        closed, opened = parameters["finger_closed"], parameters["finger_open"]
        if closed == opened != 0:
            raise InputError(f"parameters 'finger_closed' and 'finger_open' must differ, but both are {closed:g}")
        return cls(joints, closed, parameters["max_width"] / (opened - closed) if opened != closed else 1.0)

    def width_m(self, positions: Mapping[str, float]) -> float:
        return (sum(positions[name] for name in self.joints) - self.closed) * self.metres_per_unit

    def positions(self, width_m: float) -> dict[str, float]:
        """The inverse of `width_m`."""
        return dict.fromkeys(self.joints, (self.closed + width_m / self.metres_per_unit) / len(self.joints))
