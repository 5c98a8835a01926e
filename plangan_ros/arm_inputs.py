"""Brings a robot's measurements, from its topics or from tf, to its adapter."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, WrenchStamped
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState

from plangan_core.errors import InputError
from plangan_core.frames import Pose
from plangan_core.robot.adapter import RobotAdapter
from plangan_ros.conventions import ArmClock, age_s, seconds_of
from plangan_ros.messages import from_point
from plangan_ros.placement import Fingers, Placement, object_offset, takes_trajectories
from plangan_ros.transforms import Transforms

_MAX_CLOCK_LEAD_S = 0.02
_LEAST_INTERVAL_S = 0.009  # between the joint states that are used: some drivers send a thousand a second


class ArmInputs:
    """A refused message counts as none, so the arm stops when the last good one grows old."""

    def __init__(
        self,
        node: Node,
        parameters: Mapping[str, Any],
        placement: Placement,
        adapter: RobotAdapter,
        clock: ArmClock,
        see_joints: Callable[[Mapping[str, float]], Pose | None],
    ) -> None:
        """`see_joints` gives the end effector's pose, if it follows from those joints."""
        self._node, self._adapter, self._clock, self._pose_of_joints = node, adapter, clock, see_joints
        self._robot, self._grip_point = placement.model.inverse(), placement.grip_point
        self._offset, self._fingers = object_offset(parameters), Fingers.from_parameters(parameters)
        self._joints_used_at = -math.inf
        self.refusals: dict[str, str] = {}  # source -> why its latest message was refused

        poses = [("object_pose", parameters["object_frame"], self._see_object)]
        if not takes_trajectories(parameters):
            poses.append(("end_effector_pose", parameters["tool_frame"], self._see_end_effector))
        transforms, outer = Transforms(node), parameters["frame"]
        for topic, frame, see in poses:
            on_pose, on_refusal = partial(self._receive, frame or topic, see), partial(self._refuse, frame or topic)
            if frame:
                transforms.follow(outer, frame, on_pose, on_refusal)
            else:
                convert = transforms.converter(outer, on_pose, on_refusal)
                node.create_subscription(PoseStamped, topic, convert, qos_profile_sensor_data)
        for topic in {parameters["joint_states_topic"], parameters["finger_states_topic"]} - {""}:
            self._subscribe(JointState, topic, self._see_joints)
        self._subscribe(WrenchStamped, parameters["wrench_topic"], self._see_wrench)

    def _subscribe(self, kind: Any, topic: str, see: Callable[[float, Any], None]) -> None:
        def receive(message: Any) -> None:
            self._receive(topic, see, seconds_of(message.header), message)

        self._node.create_subscription(kind, topic, receive, qos_profile_sensor_data)

    def _receive(self, source: str, see: Callable[[float, Any], None], stamp_s: float, value: Any) -> None:
        age = age_s(self._node, stamp_s)
        try:
            if age < -_MAX_CLOCK_LEAD_S:
                raise InputError(f"it is stamped {-age:.3f} s ahead of this node's clock")
            see(self._clock.now() - age, value)
        except InputError as error:
            self._refuse(source, str(error))
        else:
            self.refusals.pop(source, None)

    def _refuse(self, source: str, cause: str) -> None:
        self.refusals[source] = f"{source} is refused: {cause}"
        self._node.get_logger().error(self.refusals[source], throttle_duration_sec=5.0, skip_first=True)

    def _see_end_effector(self, measured_at: float, pose: Pose) -> None:
        self._adapter.see_gripper(measured_at, self._robot @ pose @ self._grip_point)

    def _see_object(self, measured_at: float, pose: Pose) -> None:
        self._adapter.see_object(measured_at, self._robot @ pose @ self._offset, self._clock.now())

    def _see_joints(self, measured_at: float, message: JointState) -> None:
        positions = dict(zip(message.name, message.position, strict=False))
        # Other messages on this topic may be of other joints.
        if self._adapter.has_fingers and positions.keys() >= set(self._fingers.joints):
            if not math.isfinite(width_m := self._fingers.width_m(positions)):
                raise InputError("the fingers' positions are not finite")
            self._adapter.see_fingers(measured_at, width_m)
        if measured_at - self._joints_used_at > _LEAST_INTERVAL_S and (pose := self._pose_of_joints(positions)):
            self._joints_used_at = measured_at
            self._see_end_effector(measured_at, pose)

    def _see_wrench(self, measured_at: float, message: WrenchStamped) -> None:
        if not np.isfinite(force := from_point(message.wrench.force)).all():
            raise InputError("its force is not finite")
        self._adapter.see_force(measured_at, force)
