"""A blocking client of the nodes, for scripts, the demo and the tests."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Point
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import SetBool

from plangan_ros.action import ReachGoal, RepeatTask
from plangan_ros.srv import Reset


class Client(Node):
    """Every wait raises TimeoutError after `timeout_s`. A point is (x, y) on the table, or (x, y, z)."""

    def __init__(self, namespace: str = "", timeout_s: float = 120.0) -> None:
        super().__init__("plangan_client", namespace=namespace)
        self._timeout_s = timeout_s
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)
        self._reach = ActionClient(self, ReachGoal, "reach_goal")
        self._repeat = ActionClient(self, RepeatTask, "repeat_task")
        self._reset = self.create_client(Reset, "reset")
        self._enable = self.create_client(SetBool, "enable")

    def can_reach(self) -> bool:
        """Whether a server of `reach_goal` has been found."""
        return bool(self._reach.server_is_ready())

    def reach(self, target: Sequence[float], feedback: Callable | None = None, **fields: Any) -> Any:
        """Send a `reach_goal` goal, and return its handle. A pose model is given its `yaw=`, or `any_yaw=True`."""
        fields = {name: float(value) if name == "yaw" else value for name, value in fields.items()}
        return self._send(self._reach, ReachGoal.Goal(target=_point(target), **fields), feedback)

    def repeat(self, targets: Sequence[Sequence[float]], feedback: Callable | None = None, **fields: Any) -> Any:
        """Send a `repeat_task` goal, and return its handle."""
        fields["yaws"] = [float(each) for each in fields.get("yaws", ())]
        return self._send(self._repeat, RepeatTask.Goal(targets=[_point(each) for each in targets], **fields), feedback)

    def result(self, handle: Any) -> Any:
        """It raises LookupError if the server does not know the goal, as after a restart."""
        reply = self.wait(handle.get_result_async())
        if reply.status == GoalStatus.STATUS_UNKNOWN:
            raise LookupError(reply.result.error_msg or "the server does not know this goal")
        return reply.result

    def reset(self, seed: int = -1, position: Sequence[float] | None = None) -> Reset.Response:
        request = Reset.Request(seed=seed, place_object=position is not None, object_position=_point(position or ()))
        return self.call(self._reset, request)

    def enable(self, enabled: bool = True) -> SetBool.Response:
        """For `robot_bridge`."""
        return self.call(self._enable, SetBool.Request(data=enabled))

    def call(self, service: Any, request: Any) -> Any:
        self.spin_until(service.service_is_ready)
        return self.wait(service.call_async(request))

    def wait(self, future: Future) -> Any:
        self.spin_until(future.done)
        return future.result()

    def spin_until(self, condition: Callable[[], object]) -> None:
        # rclpy's own spin_until_future_complete grows slower with every call.
        deadline = time.monotonic() + self._timeout_s
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError(f"no answer from the nodes in {self._timeout_s:g} s")
            self._spinner.spin_once(timeout_sec=0.02)

    def _send(self, action: ActionClient, goal: Any, feedback: Callable | None) -> Any:
        self.spin_until(action.server_is_ready)
        on_feedback = (lambda message: feedback(message.feedback)) if feedback else None
        return self.wait(action.send_goal_async(goal, feedback_callback=on_feedback))


def _point(values: Sequence[float]) -> Point:
    return Point(**{axis: float(value) for axis, value in zip("xyz", values, strict=False)})
