"""Sends the fingers' opening in the form that a gripper's driver takes."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Float64
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from plangan_core.errors import InputError
from plangan_ros.conventions import NEWEST_ONLY, interface
from plangan_ros.placement import names_in

ACTIONS = {"gripper_command": "GripperCommand", "parallel_gripper_command": "ParallelGripperCommand"}
INTERFACES = ("width", *ACTIONS, "joint_trajectory")

_TRAVEL_S = 0.3  # of a trajectory from open to closed


@dataclass(frozen=True, kw_only=True)
class GripperSettings:
    interface: str
    name: str  # of its topic or its action
    joint: str
    closed: float  # the joint's position, as is the next
    opened: float
    max_width_m: float
    max_effort: float
    with_arm: bool  # its joint is in the arm's trajectories

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any]) -> "GripperSettings":
        kind, name, joint = (parameters[f"gripper.{key}"] for key in ("interface", "name", "joint"))
        closed, opened = parameters["gripper.closed"], parameters["gripper.open"]
        if kind not in INTERFACES:
            raise InputError(f"parameter 'gripper.interface' must be one of {', '.join(INTERFACES)}, got '{kind}'")
        if kind != "width" and (closed == opened or not math.isfinite(closed - opened)):
            raise InputError(
                "set 'gripper.open' and 'gripper.closed' to its joint's positions, as 0 and 0.79 for a 2F-85"
            )
        if kind not in ("width", "gripper_command") and not joint:
            raise InputError(f"parameter 'gripper.joint' must name the joint that {kind} is to move")
        with_arm = kind == parameters["command_interface"] and name == parameters["trajectory_topic"]
        if with_arm and joint not in names_in(parameters["held_joints"]):
            raise InputError(f"the gripper shares the arm's controller, so add {joint} to 'held_joints'")
        return cls(
            interface=kind,
            name=name,
            joint=joint,
            closed=closed,
            opened=opened,
            max_width_m=parameters["max_width"],
            max_effort=parameters["gripper.max_effort"],
            with_arm=with_arm,
        )

    @property
    def action(self) -> Any:
        return interface("control_msgs.action", ACTIONS[self.interface], f"gripper.interface is {self.interface}")

    def position(self, width_m: float) -> float:
        return self.closed + (self.opened - self.closed) * width_m / self.max_width_m

    def width_m(self, position: float) -> float:
        return self.max_width_m * (position - self.closed) / (self.opened - self.closed)


class GripperOutput:
    """Only a plain width is sent at every tick. A driver would begin any other command anew each time."""

    def __init__(self, node: Node, settings: GripperSettings, hold_at: Callable[[str, float], object] | None) -> None:
        """`hold_at` moves a joint in the arm's trajectories."""
        self._settings, self._hold_at = settings, hold_at
        self._sent_m: float | None = None
        self.fault = ""
        if settings.interface in ACTIONS:
            self._client = ActionClient(node, settings.action, settings.name)
        elif not settings.with_arm:
            kind = Float64 if settings.interface == "width" else JointTrajectory
            self._publisher = node.create_publisher(kind, settings.name, NEWEST_ONLY)

    def refusal(self) -> str | None:
        settings = self._settings
        if settings.interface == "width" or settings.with_arm:
            return None
        heard = (
            self._client.server_is_ready()
            if settings.interface in ACTIONS
            else self._publisher.get_subscription_count()
        )
        return None if heard else f"no gripper takes {settings.interface} on '{settings.name}': set gripper.name"

    def restart(self) -> None:
        """Someone else may have moved it."""
        self._sent_m, self.fault = None, ""

    def send(self, width_m: float) -> None:
        settings, changed, self._sent_m = self._settings, width_m != self._sent_m, width_m
        if settings.interface == "width":
            self._publisher.publish(Float64(data=width_m))
        elif changed and settings.with_arm and self._hold_at:
            self._hold_at(settings.joint, settings.position(width_m))
        elif changed and settings.interface in ACTIONS:
            self._client.send_goal_async(self._goal(settings.position(width_m))).add_done_callback(self._on_answer)
        elif changed:
            point = JointTrajectoryPoint(positions=[settings.position(width_m)], velocities=[0.0])
            point.time_from_start = Duration(seconds=_TRAVEL_S).to_msg()
            self._publisher.publish(JointTrajectory(joint_names=[settings.joint], points=[point]))

    def _goal(self, position: float) -> Any:
        settings, goal = self._settings, self._settings.action.Goal()
        if settings.interface == "gripper_command":
            goal.command.position, goal.command.max_effort = position, settings.max_effort
        else:
            goal.command.name, goal.command.position = [settings.joint], [position]
            goal.command.effort = [settings.max_effort] if settings.max_effort else []
        return goal

    def _on_answer(self, answer: Future) -> None:
        """Its result is not asked for: many drivers call it a failure to have closed on something."""
        if not answer.result().accepted:
            self.fault = f"the gripper at '{self._settings.name}' rejected a goal: check it, and enable again"
