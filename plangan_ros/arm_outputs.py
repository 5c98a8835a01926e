"""What the tool's velocity is sent as: a twist, or joint trajectories. Vectors and poses are in the robot's frame."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from geometry_msgs.msg import TwistStamped
from rclpy.node import Node
from std_msgs.msg import Header, String
from trajectory_msgs.msg import JointTrajectory

from plangan_core.errors import InputError
from plangan_core.frames import Pose
from plangan_core.robot.adapter import RobotAdapter
from plangan_core.robot.scene import tool_axis
from plangan_ros.conventions import LATCHED, NEWEST_ONLY, ArmClock
from plangan_ros.messages import to_vector
from plangan_ros.placement import flange_frame, names_in
from plangan_ros.trajectory_messages import trajectory_to_message

if TYPE_CHECKING:
    from plangan_core.joints.stream import JointStream
    from plangan_core.joints.trajectory import Trajectory

_DEPTH = 10  # each trajectory goes on from the one before, so none may be dropped


class TwistOutput:
    def __init__(self, node: Node, frame: str) -> None:
        self._node, self._frame = node, frame
        self._publisher = node.create_publisher(TwistStamped, "twist_command", NEWEST_ONLY)

    def see_joints(self, positions: Mapping[str, float]) -> Pose | None:
        return None

    def refusal(self) -> str | None:
        return None

    def start(self) -> None:
        pass

    def send(self, velocity: np.ndarray, turn_rate: float) -> None:
        twist = TwistStamped(header=Header(stamp=self._node.get_clock().now().to_msg(), frame_id=self._frame))
        twist.twist.linear, twist.twist.angular.z = to_vector(velocity), turn_rate
        self._publisher.publish(twist)

    def stop(self) -> None:
        self.send(np.zeros(3), 0.0)


class TrajectoryOutput:
    """It does the kinematics, from `robot_description`."""

    def __init__(
        self,
        node: Node,
        parameters: Mapping[str, Any],
        clock: ArmClock,
        adapter: RobotAdapter,
        tip: Pose,
        *,
        hold_spin: bool,
    ) -> None:
        """`tip` is in the frame of `tool_frame`."""
        from plangan_core.joints.stream import JointSettings  # a twist needs no kinematics library

        self._node, self._parameters, self._clock, self._tip = node, parameters, clock, tip
        self._layer, self._wrist = adapter.layer, adapter.wrist
        self._settings = JointSettings(
            max_acceleration=parameters["max_joint_acceleration"],
            held_joints=tuple(names_in(parameters["held_joints"])),
            hold_spin=hold_spin,
        )
        self._stream: JointStream | None = None
        self._streaming, self._unread = (
            False,
            "nothing has come on robot_description: is robot_state_publisher running?",
        )
        self._publisher = node.create_publisher(JointTrajectory, parameters["trajectory_topic"], _DEPTH)
        node.create_subscription(String, "robot_description", self._on_description, LATCHED)

    def see_joints(self, positions: Mapping[str, float]) -> Pose | None:
        """The pose of `tool_frame`, if these are the arm's joints."""
        return self._stream.see(positions) if self._stream else None

    def refusal(self) -> str | None:
        if self._stream is None:
            return self._unread
        if not self._publisher.get_subscription_count():
            return f"nothing listens on {self._publisher.topic_name}: start the controller, or set trajectory_topic"
        return self._stream.refusal()

    def start(self) -> None:
        assert self._stream is not None
        self._stream.restart(self._clock.now())
        self._streaming = True
        if self._wrist:
            self._wrist.arm_rate = self._stream.safe_turn_rate

    def hold_at(self, joint: str, position: float) -> None:
        assert self._stream is not None
        self._stream.hold_at(joint, position)

    def send(self, velocity: np.ndarray, turn_rate: float) -> None:
        assert self._stream is not None
        self._publish(self._stream.follow(self._clock.now(), velocity, turn_rate))

    def stop(self) -> None:
        assert self._stream is not None
        self._publish(self._stream.brake(self._clock.now()))
        self._streaming = False

    def _publish(self, trajectory: "Trajectory") -> None:
        self._publisher.publish(trajectory_to_message(trajectory, self._clock.stamp_at_zero_ns()))

    def _on_description(self, message: String) -> None:
        from plangan_core.cell.arm_models import described_chain
        from plangan_core.joints.stream import JointStream

        if self._streaming:  # a driver that has started again describes the same arm
            return
        parameters = self._parameters
        try:
            frames = parameters["frame"], flange_frame(parameters)
            chain, flange = described_chain(message.data, *frames, tool_axis(parameters["tool.axis"]))
            self._stream = JointStream(chain, flange, self._tip.position, self._layer, self._settings)
        except InputError as error:
            self._stream, self._unread = None, str(error)
            self._node.get_logger().error(self._unread)
