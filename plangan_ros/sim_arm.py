"""The simulator as `robot_bridge` meets a real arm: twists or trajectories in, measurements out."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any

from geometry_msgs.msg import PoseStamped, TwistStamped, Wrench, WrenchStamped
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory

from plangan_core.errors import InputError
from plangan_core.frames import Pose
from plangan_core.robot.adapter import TWIST_PERIOD_S
from plangan_core.sim.hardware import PERIOD_S, Measurement, NoiseModel, SimulatedHardware, Tracker
from plangan_core.sim.joint_servo import JointServo
from plangan_core.sim.simulator import Simulator
from plangan_core.sim.trajectory_hardware import TrajectoryHardware
from plangan_core.tasks import Task
from plangan_core.tasks.arm_task import ArmTask
from plangan_ros.conventions import NEWEST_ONLY, given_parameters, seconds_of, steady_clock
from plangan_ros.grippers import GripperSettings
from plangan_ros.messages import from_point, pose_to_message, to_vector
from plangan_ros.parameters import NODES
from plangan_ros.placement import (
    Fingers,
    Placement,
    end_effector_from_tip,
    names_in,
    object_offset,
    takes_trajectories,
    with_cell_gripper,
)
from plangan_ros.sim_description import SimDescription
from plangan_ros.sim_gripper import serve_gripper
from plangan_ros.trajectory_messages import trajectory_from_message
from plangan_ros.transforms import Broadcaster
from plangan_ros.twins import TwinWatch

_MAX_STEPS_AT_ONCE = 30  # to catch up with the wall clock
_PATIENCE_S = 1.0  # in lockstep, for the next command: the bridge may have been disabled, or have died


def noise_model(parameters: Mapping[str, Any]) -> NoiseModel:
    tracker = Tracker(
        rate_hz=parameters["tracker.rate"],
        latency_s=parameters["tracker.latency"],
        stamps_on_arrival=parameters["tracker.stamps_on_arrival"],
    )
    return NoiseModel(
        command_timeout_s=parameters["arm.command_timeout"],
        gain=parameters["arm.gain"],
        lag_s=parameters["arm.lag"],
        noise_m=parameters["arm.pose_noise"],
        latency_s=parameters["arm.latency"],
        dropped=parameters["arm.dropped"],
        outliers=parameters["tracker.outliers"],
        force_sensor=parameters["arm.force_sensor"],
        tracker=tracker if tracker.rate_hz else None,
    )


class SimArm:
    """In lockstep it has a clock of its own, which waits for each command and is never faster than the wall's."""

    episode = 0  # a real arm knows none

    def __init__(
        self, node: Node, task: Task, simulator: Simulator, parameters: Mapping[str, Any], show: Callable
    ) -> None:
        if not isinstance(task, ArmTask):
            raise InputError("play_arm needs a cell or a Fetch task")
        parameters = with_cell_gripper(parameters, given_parameters(node), task)
        noise = noise_model(parameters)
        self._node, self._servo, self._show = node, simulator.servo(), show
        placement = Placement.from_parameters(parameters, given_parameters(node), task)
        self._frame, self._model, self._fingers = (
            parameters["frame"],
            placement.model,
            Fingers.from_parameters(parameters),
        )
        self._end_effector_pose, self._tag = (
            end_effector_from_tip(parameters, placement, task),
            object_offset(parameters).inverse(),
        )
        self._object_frame, self._tool_frame = parameters["object_frame"], parameters["tool_frame"]
        self._description = task.spec.cell and SimDescription(node, task.cell, parameters, self._end_effector_pose)
        self._frames = Broadcaster(node) if self._object_frame or (self._tool_frame and not self._description) else None
        self.frame = self._frame if task.spec.cell else NODES["robot_bridge"]["model_frame"].default  # of the scene
        self._twins = TwinWatch(node, "simulated_arm")
        self._lockstep = parameters["lockstep"]
        self._time = 0.0 if self._lockstep else time.monotonic()
        self._epoch_ns = time.time_ns()  # so that simulated time starts at the wall's
        self._command_sent_at = self._command_heard_at = -math.inf  # of the latest: in the arm's time, and steady

        self._end_effector, self._object, self._truth = (
            node.create_publisher(PoseStamped, topic, 10)
            for topic in ("end_effector_pose", "object_pose", "true_object_pose")
        )
        self._joint_states = node.create_publisher(JointState, parameters["joint_states_topic"], 10)
        self._wrenches = (
            node.create_publisher(WrenchStamped, parameters["wrench_topic"], 10) if noise.force_sensor else None
        )
        if not takes_trajectories(parameters):
            self._arm = SimulatedHardware(self._servo, noise, parameters["seed"])
            self._commands = node.create_subscription(TwistStamped, "twist_command", self._on_twist, _MAX_STEPS_AT_ONCE)
        elif isinstance(self._servo, JointServo):
            self._arm = TrajectoryHardware(self._servo, noise, parameters["seed"], names_in(parameters["held_joints"]))
            topic = parameters["trajectory_topic"]
            self._commands = node.create_subscription(JointTrajectory, topic, self._on_trajectory, _MAX_STEPS_AT_ONCE)
        else:
            raise InputError("only a cell's simulated arm takes joint trajectories")
        if not task.spec.cell or task.spec.grasps:
            serve_gripper(node, GripperSettings.from_parameters(parameters), self._arm.grip)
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
        self._command_sent_at, self._command_heard_at = (
            min(self._now()[0], self._time_of(twist.header)),
            time.monotonic(),
        )
        velocity = self._model.rotation.T @ from_point(twist.twist.linear)
        self._arm.move(self._command_sent_at, velocity, twist.twist.angular.z)

    def _on_trajectory(self, message: JointTrajectory) -> None:
        """One with no stamp starts now."""
        assert isinstance(self._arm, TrajectoryHardware)
        now, stamped = self._now()[0], bool(seconds_of(message.header))
        try:
            trajectory = trajectory_from_message(message, self._time_of(message.header) if stamped else now)
            # The bridge's second point is the moment at which it was sent.
            self._command_sent_at = min(now, *trajectory.times[1:2], math.inf)
            self._command_heard_at = time.monotonic()
            self._arm.follow(now, trajectory, stamped=stamped)
        except InputError as error:
            self._node.get_logger().error(f"A trajectory is rejected: {error}", throttle_duration_sec=1.0)

    def _read_commands(self) -> None:
        """The executor reads one a turn. With the rest unread, an arm that is behind would time out."""
        while taken := self._commands.handle.take_message(self._commands.msg_type, False):
            self._commands.callback(taken[0])

    def _catch_up(self) -> None:
        now = time.monotonic()
        self._read_commands()
        self._time = max(self._time, now - _MAX_STEPS_AT_ONCE * PERIOD_S)
        while self._time + PERIOD_S <= now + PERIOD_S / 2:
            for measurement in self._step():
                self._report(measurement)

    def _tick(self) -> None:
        self._read_commands()
        answered = self._command_sent_at > self._time - PERIOD_S
        waiting = not answered and time.monotonic() - self._command_heard_at < _PATIENCE_S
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
        if measurement.object is not None:
            self._publish_pose(self._object, self._object_frame, header, measurement.object @ self._tag)
        if self._truth.get_subscription_count():
            self._publish_pose(self._truth, "", self._header(self._time), self._servo.part_pose())
        self._show()
        if measurement.gripper is not None and not (self._tool_frame and self._description):
            self._publish_pose(
                self._end_effector, self._tool_frame, header, measurement.gripper @ self._end_effector_pose
            )
        if joints := measurement.joints:
            self._joint_states.publish(JointState(header=header, name=list(joints), position=list(joints.values())))
        if self._description and isinstance(self._servo, JointServo):
            self._description.show(
                self._header(self._time), dict(zip(self._servo.joint_names, self._servo.joint_state()[0], strict=True))
            )
        if measurement.width_m is not None:
            positions = self._fingers.positions(measurement.width_m)
            self._joint_states.publish(
                JointState(header=header, name=list(positions), position=list(positions.values()))
            )
        if self._wrenches and measurement.force is not None:
            wrench = Wrench(force=to_vector(self._model.rotation @ measurement.force))
            self._wrenches.publish(WrenchStamped(header=header, wrench=wrench))

    def _publish_pose(self, publisher: Any, frame: str, header: Header, pose: Pose) -> None:
        """On tf, if it has a frame's name."""
        if frame and self._frames:
            self._frames.send(header, [(self._frame, frame, self._model @ pose)])
        else:
            publisher.publish(PoseStamped(header=header, pose=pose_to_message(self._model @ pose)))

    def _time_of(self, header: Header) -> float:
        now, stamp_now_ns = self._now()
        return float(now - (stamp_now_ns - Time.from_msg(header.stamp).nanoseconds) / 1e9)

    def _header(self, measured_at: float) -> Header:
        now, stamp_now_ns = self._now()
        stamp = Time(nanoseconds=stamp_now_ns - round(max(0.0, now - measured_at) * 1e9))
        return Header(stamp=stamp.to_msg(), frame_id=self._frame)

    def _now(self) -> tuple[float, int]:
        """In the arm's seconds, and in a stamp's nanoseconds."""
        if self._lockstep:
            return self._time, self._epoch_ns + round(self._time * 1e3) * 10**6
        return time.monotonic(), self._node.get_clock().now().nanoseconds
