"""The simulator as `robot_bridge` meets a real arm: a twist and a width in, poses and joint states out."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped, Wrench, WrenchStamped
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Header

from plangan_core.errors import InputError
from plangan_core.frames import Pose
from plangan_core.robot.adapter import TWIST_PERIOD_S
from plangan_core.robot.scene import tool_axis
from plangan_core.sim.hardware import PERIOD_S, Measurement, NoiseModel, SimulatedHardware
from plangan_core.sim.simulator import Simulator
from plangan_core.tasks import Task
from plangan_core.tasks.arm_task import ArmTask
from plangan_ros.conventions import NEWEST_ONLY, given_parameters, steady_clock
from plangan_ros.messages import from_point, pose_to_message, to_vector
from plangan_ros.placement import Fingers, Placement
from plangan_ros.twins import TwinWatch

_MAX_STEPS_AT_ONCE = 30  # to catch up with the wall clock
_PATIENCE_S = 1.0  # in lockstep, for the next twist: the bridge may have been disabled, or have died


class SimArm:
    """In lockstep it has a clock of its own, which waits for each twist and is never faster than the wall's."""

    episode = 0  # a real arm knows none

    def __init__(
        self, node: Node, task: Task, simulator: Simulator, parameters: Mapping[str, Any], show: Callable
    ) -> None:
        if not isinstance(task, ArmTask):
            raise InputError("play_arm needs a cell or a Fetch task")
        noise = NoiseModel(
            command_timeout_s=parameters["arm.command_timeout"],
            gain=parameters["arm.gain"],
            lag_s=parameters["arm.lag"],
            noise_m=parameters["arm.pose_noise"],
            latency_s=parameters["arm.latency"],
            dropped=parameters["arm.dropped"],
            force_sensor=parameters["arm.force_sensor"],
        )
        self._node, self._servo, self._show = node, simulator.servo(), show
        self._arm = SimulatedHardware(self._servo, noise, parameters["seed"])
        placement = Placement.from_parameters(parameters, given_parameters(node), task)
        self._frame, self._model = parameters["frame"], placement.model
        self._fingers, along = Fingers.from_parameters(parameters), tool_axis(parameters["tool.axis"])
        across = np.roll(np.abs(along), 1)
        axes = Pose(np.zeros(3), np.array([across, np.cross(along, across), along]))  # turns `along` into z
        self._end_effector_pose = axes @ placement.grip_point.inverse()  # in the frame of the grip point
        self._twins = TwinWatch(node, "simulated_arm")
        self._lockstep = parameters["lockstep"]
        self._time = 0.0 if self._lockstep else time.monotonic()
        self._epoch_ns = time.time_ns()  # so that simulated time starts at the wall's
        self._twist_sent_at = self._twist_heard_at = -math.inf  # of the latest: in the arm's time, and in steady time

        self._end_effector, self._object, self._truth = (
            node.create_publisher(PoseStamped, topic, 10)
            for topic in ("end_effector_pose", "object_pose", "true_object_pose")
        )
        self._joint_states = node.create_publisher(JointState, "joint_states", 10)
        self._wrenches = node.create_publisher(WrenchStamped, "wrench", 10) if noise.force_sensor else None
        self._twists = node.create_subscription(TwistStamped, "twist_command", self._on_twist, _MAX_STEPS_AT_ONCE)
        node.create_subscription(Float64, "gripper_command", lambda width: self._arm.grip(width.data), NEWEST_ONLY)
        if self._lockstep:
            self._ticks = node.create_publisher(Clock, "/clock", NEWEST_ONLY)
            self.timer = node.create_timer(TWIST_PERIOD_S, self._tick, clock=steady_clock())
        else:
            self.timer = node.create_timer(PERIOD_S, self._catch_up, clock=steady_clock())

    def restart(self) -> None:
        """After a reset."""
        self._arm.forget()

    def _on_twist(self, twist: TwistStamped) -> None:
        """As in MoveIt Servo, its age counts from its stamp."""
        now, stamp_now_ns = self._now()
        age_s = max(0.0, (stamp_now_ns - Time.from_msg(twist.header.stamp).nanoseconds) / 1e9)
        self._twist_sent_at, self._twist_heard_at = now - age_s, time.monotonic()
        self._arm.move(self._twist_sent_at, self._model.rotation.T @ from_point(twist.twist.linear))

    def _read_twists(self) -> None:
        """The executor reads one a turn. With the rest unread, an arm that is behind would time out."""
        while taken := self._twists.handle.take_message(TwistStamped, False):
            self._on_twist(taken[0])

    def _catch_up(self) -> None:
        now = time.monotonic()
        self._read_twists()
        self._time = max(self._time, now - _MAX_STEPS_AT_ONCE * PERIOD_S)
        while self._time + PERIOD_S <= now + PERIOD_S / 2:
            for measurement in self._step():
                self._report(measurement)

    def _tick(self) -> None:
        self._read_twists()
        answered = self._twist_sent_at > self._time - PERIOD_S
        waiting = not answered and time.monotonic() - self._twist_heard_at < _PATIENCE_S
        steps = 0 if waiting else round(TWIST_PERIOD_S / PERIOD_S)
        measurements = [each for _ in range(steps) for each in self._step()]
        self._ticks.publish(Clock(clock=self._header(self._time).stamp))  # while waiting too, since it may be lost
        for measurement in measurements:
            self._report(measurement)

    def _step(self) -> list[Measurement]:
        self._time += PERIOD_S
        measurements = self._arm.step(self._time)
        return [] if self._twins.fault else measurements  # silence stops the bridge; two arms' poses would mislead it

    def _report(self, measurement: Measurement) -> None:
        header = self._header(measurement.time)
        if self._truth.get_subscription_count():
            self._truth.publish(self._stamped(self._header(self._time), self._servo.part_pose()))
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
        now, stamp_now_ns = self._now()
        stamp = Time(nanoseconds=stamp_now_ns - round(max(0.0, now - measured_at) * 1e9))
        return Header(stamp=stamp.to_msg(), frame_id=self._frame)

    def _now(self) -> tuple[float, int]:
        """In the arm's seconds, and in a stamp's nanoseconds."""
        if self._lockstep:
            return self._time, self._epoch_ns + round(self._time * 1e3) * 10**6
        return time.monotonic(), self._node.get_clock().now().nanoseconds
