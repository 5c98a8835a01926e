"""Plays the tracker of a part that never moves, sends a short goal, and checks that the arm set out."""

import math
import random
import sys
import time
from collections.abc import Callable
from typing import Any

import rclpy
from geometry_msgs.msg import Point, TransformStamped
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool
from tf2_msgs.msg import TFMessage

from plangan_ros.action import ReachGoal

PART = (0.55, 0.15, 0.015)  # 40 cm from the tool, which does not get there in MAX_STEPS
NOISE_M, NOISE_RAD = 0.0005, 0.005
MAX_STEPS = 5
LEAST_TURN_RAD = 0.05
PATIENCE_S = 120.0


class Check(Node):
    def __init__(self) -> None:
        super().__init__("check")
        self._deadline, self._joints = time.monotonic() + PATIENCE_S, {}
        self._tf = self.create_publisher(TFMessage, "/tf", 10)
        self.create_timer(1 / 30, self._track)
        self.create_subscription(JointState, "joint_states", self._see, qos_profile_sensor_data)
        self._enabler = self.create_client(SetBool, "enable")
        self._goals = ActionClient(self, ReachGoal, "reach_goal")
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)

    def run(self) -> None:
        self._wait("joint_states", lambda: bool(self._joints))
        self._wait("the nodes", lambda: self._enabler.service_is_ready() and self._goals.server_is_ready())
        while not (reply := self._result("enable", self._enabler.call_async(SetBool.Request(data=True)))).success:
            print(f"Not enabled yet: {reply.message}", flush=True)
            self._pause(1.0)
        before = dict(self._joints)
        goal = ReachGoal.Goal(target=Point(x=0.5, y=0.25), max_steps=MAX_STEPS)
        while (result := self._reach(goal)).error_code == result.PLANNER_UNAVAILABLE:  # it is still loading its model
            self._pause(1.0)
        turn = max(abs(self._joints[name] - position) for name, position in before.items())
        print(f"Code {result.error_code} after {result.steps} steps: {result.error_msg}. A joint turned {turn:.3f} rad")
        if result.error_code != result.OUT_OF_STEPS or not turn >= LEAST_TURN_RAD:
            sys.exit(f"Expected OUT_OF_STEPS, and a turn of {LEAST_TURN_RAD} rad or more")

    def _reach(self, goal: ReachGoal.Goal) -> ReachGoal.Result:
        handle = self._result("the goal's acceptance", self._goals.send_goal_async(goal))
        if not handle.accepted:
            sys.exit("The goal was rejected")
        return self._result("the goal's result", handle.get_result_async()).result

    def _track(self) -> None:
        link = TransformStamped(child_frame_id="part")
        link.header.stamp, link.header.frame_id = self.get_clock().now().to_msg(), "base_link"
        place, rotation, yaw = link.transform.translation, link.transform.rotation, random.gauss(0.0, NOISE_RAD)
        place.x, place.y, place.z = (random.gauss(each, NOISE_M) for each in PART)
        rotation.z, rotation.w = math.sin(yaw / 2), math.cos(yaw / 2)
        self._tf.publish(TFMessage(transforms=[link]))

    def _see(self, message: JointState) -> None:
        self._joints.update(zip(message.name, message.position, strict=True))

    def _result(self, what: str, future: Any) -> Any:
        self._wait(what, future.done)
        return future.result()

    def _pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self._wait("another try", lambda: time.monotonic() > end)

    def _wait(self, what: str, done: Callable[[], bool]) -> None:
        while not done():
            if time.monotonic() > self._deadline:
                sys.exit(f"Gave up waiting for {what}")
            self._spinner.spin_once(timeout_sec=0.1)


if __name__ == "__main__":
    rclpy.init()
    Check().run()
