"""Brings a goal from the frame that it names into the robot's."""

import time
from collections.abc import Callable
from dataclasses import replace

from rclpy.node import Node
from rclpy.task import Future

from plangan_core.frames import Pose
from plangan_core.robot.frame_tree import NotYetError
from plangan_core.runtime.goal import MAX_YAW, Goal
from plangan_core.runtime.spec import TaskSpec
from plangan_ros.conventions import steady_clock
from plangan_ros.transforms import Transforms

_POLL_S = 0.02


class GoalFrames:
    def __init__(self, node: Node, robot_frame: Callable[[], str | None], patience_s: float) -> None:
        """`robot_frame` gives None until the robot has been seen."""
        self._node, self._robot_frame, self._patience_s = node, robot_frame, patience_s
        self._transforms = Transforms(node)

    async def moved(self, goal: Goal, frame: str, task: TaskSpec) -> Goal:
        """On a table, a z of 0 still means its surface."""
        link, deadline = None, time.monotonic() + self._patience_s
        while link is None:
            try:
                link = self._lookup(frame)
            except NotYetError:
                if time.monotonic() > deadline:
                    raise
                await self._pause()
        # Anything else is left for the goal's own checks to name.
        turns = task.turning and goal.yaw is not None and abs(goal.yaw) <= MAX_YAW
        target = link.position + link.rotation @ goal.target
        target[2] *= bool(goal.target[2] or not task.arm)
        return replace(
            goal, target=target, yaw=(link @ Pose.level((0, 0, 0), goal.yaw or 0.0)).yaw if turns else goal.yaw
        )

    def _lookup(self, frame: str) -> Pose:
        if (outer := self._robot_frame()) is None:
            raise NotYetError(
                f"no observation has said which frame '{frame}' is to be brought into: is the bridge enabled?"
            )
        return self._transforms.lookup(outer, frame.lstrip("/"))

    async def _pause(self) -> None:
        rung = Future(executor=self._node.executor)
        timer = self._node.create_timer(_POLL_S, lambda: rung.done() or rung.set_result(None), clock=steady_clock())
        await rung
        self._node.destroy_timer(timer)
