"""A real arm behind the control protocol: poses and `command` in, `observation` and a twist out."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped, Vector3
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Header
from std_srvs.srv import SetBool

from plangan_core.errors import InputError
from plangan_core.robot.adapter import RobotAdapter, RobotSettings
from plangan_core.runtime.frames import Pose
from plangan_core.runtime.spec import Box
from plangan_core.tasks import get_shipped_task
from plangan_ros import markers
from plangan_ros.conventions import NEWEST_ONLY, age_s, declare_parameters, steady_clock
from plangan_ros.diagnostics import ERROR, OK, WARN, Health, report_health
from plangan_ros.messages import observation_to_message
from plangan_ros.msg import Command, Observation
from plangan_ros.placement import finger_joints, model_pose
from plangan_ros.transforms import Transforms

_TWIST_PERIOD_S = 0.02
_MAX_CLOCK_LEAD_S = 0.02


class RobotBridge(Node):
    def __init__(self) -> None:
        super().__init__("robot_bridge")
        parameters = declare_parameters(self, "robot_bridge")
        self._task = get_shipped_task(parameters["task"]).spec
        low, high = (tuple(parameters[f"limits.{end}_{axis}"] for axis in "xyz") for end in ("min", "max"))
        settings = RobotSettings(
            max_speed_m_s=parameters["max_speed"],
            metres_per_action=parameters["metres_per_action"],
            limits=Box(low, high),
            pose_noise_m=parameters["pose_noise"],
            max_width_m=parameters["max_width"],
        )
        self._adapter = RobotAdapter(self._task, settings)
        self._frame, self._model_frame = parameters["frame"], parameters["model_frame"]
        self._model, self._tool = model_pose(parameters), Pose.level([parameters[f"tool.{axis}"] for axis in "xyz"])
        self._robot = self._model.inverse()  # its frame, in the model's
        self._finger_joints = finger_joints(parameters)
        self._transforms = Transforms(self, self._frame, self._model_frame, self._model)
        self._refusals: dict[str, str] = {}  # topic -> why its latest message was refused

        self._observations = self.create_publisher(Observation, "observation", 10)
        self._twists = self.create_publisher(TwistStamped, "twist_command", NEWEST_ONLY)
        self._widths = self.create_publisher(Float64, "gripper_command", NEWEST_ONLY)
        self._canvas = markers.Canvas(self)
        for kind, topic, see in (
            (PoseStamped, "end_effector_pose", self._see_end_effector),
            (PoseStamped, "object_pose", self._see_object),
            (JointState, "joint_states", self._see_joints),
        ):
            self.create_subscription(kind, topic, partial(self._receive, topic, see), qos_profile_sensor_data)
        self.create_subscription(Command, "command", self._on_command, NEWEST_ONLY)
        self._enabler = self.create_service(SetBool, "enable", self._on_enable)
        self.create_timer(self._adapter.period_s, self._step, clock=steady_clock())
        self.create_timer(_TWIST_PERIOD_S, self._send_motion, clock=steady_clock())
        report_health(self, self._health)
        self.get_logger().info(f"Bridging {self._task.name} at {1 / self._adapter.period_s:.1f} Hz, once enabled")

    def stop(self) -> None:
        self.destroy_service(self._enabler)
        self._disable()

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        if not request.data:
            self._disable()
        elif fault := self._fault():
            response.message = fault
            return response
        elif not self._adapter.enabled:
            self._adapter.enable(True)
        response.success = True
        return response

    def _disable(self) -> None:
        """One last twist of zero, and then silence, so that something else may drive the arm."""
        if self._adapter.enabled:
            self._adapter.enable(False)
            self._send_twist(self._adapter.motion(time.monotonic()).velocity)

    def _on_command(self, command: Command) -> None:
        if self._adapter.offer(command.episode, command.step, np.array(command.action)):
            self._send_motion()

    def _send_motion(self) -> None:
        if self._adapter.enabled:
            velocity, width_m = self._adapter.motion(time.monotonic())
            self._send_twist(velocity)
            if width_m is not None:
                self._widths.publish(Float64(data=width_m))

    def _send_twist(self, velocity: np.ndarray) -> None:
        x, y, z = (self._model.rotation @ velocity).tolist()
        twist = TwistStamped(header=self._header(self._frame))
        twist.twist.linear = Vector3(x=x, y=y, z=z)
        self._twists.publish(twist)

    def _step(self) -> None:
        now = time.monotonic()
        if step := self._adapter.step(now):
            self._observations.publish(observation_to_message(self._header(self._model_frame), self._task, step))
        if not self._adapter.fault(now):  # also while disabled, which is how a calibration is checked
            estimator = self._adapter.estimator
            self._canvas.draw(self._model_frame, lambda: markers.scene(self._task, estimator.observe(now)))

    def _receive(self, topic: str, see: Callable[[float, Any], None], message: Any) -> None:
        """A refused message counts as none, so the arm stops when the last good one grows old."""
        age = age_s(self, message.header)
        try:
            if age < -_MAX_CLOCK_LEAD_S:
                raise InputError(f"it is stamped {-age:.3f} s ahead of this node's clock")
            see(time.monotonic() - age, message)
        except InputError as error:
            self._refusals[topic] = f"{topic} is refused: {error}"
            self.get_logger().error(self._refusals[topic], throttle_duration_sec=5.0)
        else:
            self._refusals.pop(topic, None)

    def _see_end_effector(self, measured_at: float, message: PoseStamped) -> None:
        self._adapter.estimator.see_gripper(measured_at, self._in_model_frame(message) @ self._tool)

    def _see_object(self, measured_at: float, message: PoseStamped) -> None:
        self._adapter.estimator.see_object(measured_at, self._in_model_frame(message))

    def _see_joints(self, measured_at: float, message: JointState) -> None:
        positions = dict(zip(message.name, message.position, strict=False))
        if positions.keys() >= set(self._finger_joints):  # other messages on this topic may be of other joints
            if not math.isfinite(width_m := sum(positions[name] for name in self._finger_joints)):
                raise InputError("the fingers' positions are not finite")
            self._adapter.estimator.see_fingers(measured_at, width_m)

    def _in_model_frame(self, message: PoseStamped) -> Pose:
        return self._robot @ self._transforms.in_robot_frame(message)

    def _fault(self) -> str | None:
        fault = self._adapter.fault(time.monotonic())
        return fault and "; ".join([fault, *self._refusals.values()])

    def _health(self) -> Health:
        ages = self._adapter.estimator.ages(time.monotonic())
        values = {"enabled": self._adapter.enabled} | {f"age of the {name}, s": f"{s:.3f}" for name, s in ages.items()}
        if fault := self._fault():
            return Health(ERROR, fault, values)
        return Health(OK, "enabled", values) if self._adapter.enabled else Health(WARN, "not enabled", values)

    def _header(self, frame: str) -> Header:
        return Header(stamp=self.get_clock().now().to_msg(), frame_id=frame)
