"""Turns a `PoseStamped` on `goal_pose`, as RViz's goal tool sends it, into a goal of `reach_goal`."""

import math
from collections.abc import Callable

from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionClient
from rclpy.node import Node

from plangan_core.errors import InputError
from plangan_core.runtime.spec import TaskSpec
from plangan_ros.action import ReachGoal
from plangan_ros.conventions import NEWEST_ONLY
from plangan_ros.messages import pose_from_message

_MAX_TILT = math.radians(10)


class GoalPoses:
    """It goes through the action, so that such a goal has a status and can be cancelled like any other."""

    def __init__(self, node: Node, situation: Callable[[], tuple[TaskSpec, str] | None]) -> None:
        """`situation` gives the task and the robot's frame, if both are known."""
        self._node, self._situation = node, situation
        self._client: ActionClient | None = None
        node.create_subscription(PoseStamped, "goal_pose", self._on_pose, NEWEST_ONLY)

    def _on_pose(self, message: PoseStamped) -> None:
        try:
            goal = self._goal_of(message)
        except InputError as error:
            self._node.get_logger().error(f"Ignoring a goal_pose: {error}")
            return
        # Not before it is needed: a client hears the feedback of every goal, at every step.
        self._client = self._client or ActionClient(self._node, ReachGoal, "reach_goal")
        self._client.wait_for_server(timeout_sec=1.0)
        self._client.send_goal_async(goal)

    def _goal_of(self, message: PoseStamped) -> ReachGoal.Goal:
        if (situation := self._situation()) is None:
            raise InputError("no model is loaded, or no observation has come from the robot yet")
        task, frame = situation
        if message.header.frame_id.lstrip("/") not in ("", frame):  # it may be meant for a mobile base
            raise InputError(f"its frame is '{message.header.frame_id}': set RViz's fixed frame to '{frame}'")
        pose = pose_from_message(message.pose.position, message.pose.orientation)
        if task.turning and pose.rotation[2, 2] < math.cos(_MAX_TILT):
            raise InputError("its z axis does not point up, and a part can only turn about that")
        on_table = task.grasps and task.cell is not None and pose.position[2] < task.workspace.low[2] + task.tolerance_m
        return ReachGoal.Goal(target=message.pose.position, yaw=pose.yaw if task.turning else 0.0, release=on_table)
