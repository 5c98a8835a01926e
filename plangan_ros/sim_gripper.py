"""The simulated fingers, behind whichever interface `gripper.interface` names."""

from collections.abc import Callable
from typing import Any

from rclpy.action import ActionServer
from rclpy.node import Node
from std_msgs.msg import Float64
from trajectory_msgs.msg import JointTrajectory

from plangan_ros.conventions import NEWEST_ONLY
from plangan_ros.grippers import ACTIONS, GripperSettings


def serve_gripper(node: Node, settings: GripperSettings, grip: Callable[[float], object]) -> None:
    """`grip` takes a width in metres."""

    def on_trajectory(message: JointTrajectory) -> None:
        if list(message.joint_names) == [settings.joint] and message.points and message.points[-1].positions:
            grip(settings.width_m(message.points[-1].positions[0]))

    def on_goal(handle: Any) -> Any:
        position = handle.request.command.position
        grip(settings.width_m(position if settings.interface == "gripper_command" else position[0]))
        handle.succeed()
        return settings.action.Result(reached_goal=True)

    if settings.interface in ACTIONS:
        ActionServer(node, settings.action, settings.name, on_goal)
    elif settings.interface == "width":
        node.create_subscription(Float64, settings.name, lambda width: grip(width.data), NEWEST_ONLY)
    else:
        node.create_subscription(JointTrajectory, settings.name, on_trajectory, NEWEST_ONLY)
