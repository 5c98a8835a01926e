"""Reads the parameters that say where the table is, and which joints are the fingers'."""

from collections.abc import Mapping
from typing import Any

from plangan_core.errors import InputError
from plangan_core.runtime.frames import Pose
from plangan_core.tasks.fetch import layout


def model_pose(parameters: Mapping[str, Any]) -> Pose:
    """The model's frame, in the robot's."""
    table = Pose.level([parameters[f"table.{axis}"] for axis in "xyz"], parameters["table.yaw"])
    return table @ Pose.level(layout.TABLE_CENTRE).inverse()


def finger_joints(parameters: Mapping[str, Any]) -> list[str]:
    """One that is named twice counts twice, as for a gripper that reports only one finger."""
    if not (names := parameters["finger_joints"].replace(",", " ").split()):
        raise InputError("parameter 'finger_joints' must name at least one joint")
    return list(names)
