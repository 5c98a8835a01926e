"""The simulator as `robot_bridge` meets a real arm: a twist and a width in, poses and joint states out."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped, Wrench, WrenchStamped
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Header

from plangan_core.errors import InputError
from plangan_core.robot.scene import tool_axis
from plangan_core.runtime.frames import Pose
from plangan_core.tasks.fetch.servo_arm import PERIOD_S, FetchServo, Flaws, Measurement, ServoArm
from plangan_core.tasks.fetch.simulator import FetchSimulator
from plangan_core.tasks.simulator import Simulator
from plangan_ros.conventions import NEWEST_ONLY, age_s, steady_clock
from plangan_ros.messages import from_point, pose_to_message, to_vector
from plangan_ros.placement import Fingers, grip_point, model_pose
from plangan_ros.twins import TwinWatch

_MAX_STEPS_AT_ONCE = 30  # to catch up with the wall clock


class SimArm:
    episode = 0  # a real arm knows none

    def __init__(self, node: Node, simulator: Simulator, parameters: Mapping[str, Any], show: Callable) -> None:
        if not isinstance(simulator, FetchSimulator) or parameters["lockstep"]:
            raise InputError("play_arm needs a Fetch task, and real time")
        flaws = Flaws(
            command_timeout_s=parameters["arm.command_timeout"],
            gain=parameters["arm.gain"],
            lag_s=parameters["arm.lag"],
            noise_m=parameters["arm.pose_noise"],
            latency_s=parameters["arm.latency"],
            dropped=parameters["arm.dropped"],
            force_sensor=parameters["arm.force_sensor"],
        )
        self._node, self._simulator, self._show = node, simulator, show
        self._arm = ServoArm(FetchServo(simulator), flaws, parameters["seed"])
        self._frame, self._model = parameters["frame"], model_pose(parameters)
        self._fingers, along = Fingers.from_parameters(parameters), tool_axis(parameters["tool.axis"])
        across = np.roll(np.abs(along), 1)
        axes = Pose(np.zeros(3), np.array([across, np.cross(along, across), along]))  # turns `along` into z
        self._end_effector_pose = axes @ grip_point(parameters).inverse()  # in the frame of the grip point
        self._twins = TwinWatch(node, "simulated_arm")
        self._time = time.monotonic()

        self._end_effector, self._object, self._truth = (
            node.create_publisher(PoseStamped, topic, 10)
            for topic in ("end_effector_pose", "object_pose", "true_object_pose")
        )
        self._joint_states = node.create_publisher(JointState, "joint_states", 10)
        self._wrenches = node.create_publisher(WrenchStamped, "wrench", 10) if flaws.force_sensor else None
        self._twists = node.create_subscription(TwistStamped, "twist_command", self._on_twist, _MAX_STEPS_AT_ONCE)
        node.create_subscription(Float64, "gripper_command", lambda width: self._arm.grip(width.data), NEWEST_ONLY)
        self.timer = node.create_timer(PERIOD_S, self._step, clock=steady_clock())

    def restart(self) -> None:
        """After a reset."""
        self._arm.forget()

    def _on_twist(self, twist: TwistStamped) -> None:
        """As in MoveIt Servo, its age counts from its stamp."""
        sent_at = time.monotonic() - max(0.0, age_s(self._node, twist.header))
        self._arm.move(sent_at, self._model.rotation.T @ from_point(twist.twist.linear))

    def _step(self) -> None:
        now = time.monotonic()
        # The executor reads one twist a turn. With the rest unread, an arm that is behind would time out.
        while taken := self._twists.handle.take_message(TwistStamped, False):
            self._on_twist(taken[0])
        self._time = max(self._time, now - _MAX_STEPS_AT_ONCE * PERIOD_S)
        while self._time + PERIOD_S <= now + PERIOD_S / 2:
            self._time += PERIOD_S
            for measurement in self._arm.step(self._time):
                if not self._twins.fault:  # silence stops the bridge, where two arms' poses in turn would mislead it
                    self._report(measurement)

    def _report(self, measurement: Measurement) -> None:
        header = self._header(measurement.time)
        if self._truth.get_subscription_count():
            cube = self._simulator.env.data.body("object0").xpos
            self._truth.publish(self._stamped(self._header(self._time), Pose.level(cube.tolist())))
        self._show()
        if measurement.gripper is not None:
            self._end_effector.publish(self._stamped(header, measurement.gripper @ self._end_effector_pose))
        if measurement.object is not None:
            self._object.publish(self._stamped(header, measurement.object))
        if measurement.width_m is not None:
            positions = self._fingers.positions(measurement.width_m)
            self._joint_states.publish(
                JointState(header=header, name=list(positions), position=list(positions.values()))
            )
        if self._wrenches and measurement.force is not None:
            wrench = Wrench(force=to_vector(self._model.rotation @ measurement.force))
            self._wrenches.publish(WrenchStamped(header=header, wrench=wrench))

    def _stamped(self, header: Header, pose: Pose) -> PoseStamped:
        return PoseStamped(header=header, pose=pose_to_message(self._model @ pose))

    def _header(self, measured_at: float) -> Header:
        age = Duration(seconds=max(0.0, time.monotonic() - measured_at))
        return Header(stamp=(self._node.get_clock().now() - age).to_msg(), frame_id=self._frame)
