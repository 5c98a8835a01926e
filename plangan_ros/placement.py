"""Reads the parameters that say where the table and the grip point are, and how the fingers' joints are to be read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from plangan_core.errors import InputError
from plangan_core.runtime.frames import Pose
from plangan_core.tasks.fetch import layout


def model_pose(parameters: Mapping[str, Any]) -> Pose:
    """The model's frame, in the robot's."""
    table = Pose.level([parameters[f"table.{axis}"] for axis in "xyz"], parameters["table.yaw"])
    return table @ Pose.level(layout.TABLE_CENTRE).inverse()


def grip_point(parameters: Mapping[str, Any]) -> Pose:
    """In the end effector's frame."""
    return Pose.level([parameters[f"tool.{axis}"] for axis in "xyz"])


@dataclass(frozen=True)
class Fingers:
    """Their opening is linear in the sum of their joints' positions. A joint that is named twice counts twice."""

    joints: list[str]
    closed: float
    metres_per_unit: float

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any]) -> "Fingers":
        if not (joints := parameters["finger_joints"].replace(",", " ").split()):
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
