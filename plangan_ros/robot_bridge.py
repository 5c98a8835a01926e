"""A real arm behind the control protocol: poses and `command` in, `observation` and a twist out."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped, WrenchStamped
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Header
from std_srvs.srv import SetBool

from plangan_core.errors import InputError
from plangan_core.frames import Pose
from plangan_core.robot.adapter import TWIST_PERIOD_S, RobotAdapter, RobotSettings
from plangan_core.tasks import get_shipped_task, task_of
from plangan_core.tasks.arm_task import ArmTask
from plangan_ros import markers, scene_markers
from plangan_ros.conventions import NEWEST_ONLY, ArmClock, age_s, declare_parameters, given_parameters
from plangan_ros.diagnostics import ERROR, OK, WARN, Health, report_health
from plangan_ros.messages import from_point, observation_to_message, to_vector
from plangan_ros.models import cell_of_robot
from plangan_ros.msg import Command, Observation
from plangan_ros.placement import Fingers, Placement, tool_limits
from plangan_ros.transforms import Transforms
from plangan_ros.twins import TwinWatch

_MAX_CLOCK_LEAD_S = 0.02


class RobotBridge(Node):
    def __init__(self) -> None:
        super().__init__("robot_bridge")
        parameters = declare_parameters(self, "robot_bridge")
        cell, given = cell_of_robot(self, parameters), given_parameters(self)
        task = task_of(cell) if cell else get_shipped_task(parameters["task"])
        if not isinstance(task, ArmTask):
            raise InputError(f"a robot arm needs a model for a cell or a Fetch task, but this one is for {task.name}")
        self._skill, self._task, placement = task, task.spec, Placement.from_parameters(parameters, given, task)
        settings = RobotSettings(
            max_speed_m_s=parameters["max_speed"],
            metres_per_action=None if cell else parameters["metres_per_action"],
            limits=tool_limits(parameters, given, task),
            pose_noise_m=parameters["pose_noise"],
            max_width_m=parameters["max_width"],
            max_force_n=parameters["max_force"],
            tool_axis=parameters["tool.axis"],
            table_z_m=None if cell else parameters["table.z"],
        )
        self._adapter, self._time = RobotAdapter(task, settings), ArmClock(self)
        self._frame, self._model_frame = parameters["frame"], placement.model_frame
        self._model, self._tool = placement.model, placement.grip_point
        self._robot = self._model.inverse()  # its frame, in the model's
        self._fingers = Fingers.from_parameters(parameters)
        self._transforms = Transforms(self, self._frame, self._model_frame, self._model)
        self._refusals: dict[str, str] = {}  # topic -> why its latest message was refused

        self._twins = TwinWatch(self, "bridge")
        self._observations = self.create_publisher(Observation, "observation", 10)
        self._twists = self.create_publisher(TwistStamped, "twist_command", NEWEST_ONLY)
        self._widths = self.create_publisher(Float64, "gripper_command", NEWEST_ONLY)
        self._canvas = markers.Canvas(self)
        for kind, topic, see in (
            (PoseStamped, "end_effector_pose", self._see_end_effector),
            (PoseStamped, "object_pose", self._see_object),
            (JointState, "joint_states", self._see_joints),
            (WrenchStamped, "wrench", self._see_wrench),
        ):
            self.create_subscription(kind, topic, partial(self._receive, topic, see), qos_profile_sensor_data)
        self.create_subscription(Command, "command", self._on_command, NEWEST_ONLY)
        self._enabler = self.create_service(SetBool, "enable", self._on_enable)
        self._stepper = self.create_timer(self._adapter.period_s, self._step, clock=self._time.source)
        self.create_timer(TWIST_PERIOD_S, self._send_motion, clock=self._time.source)
        report_health(self, self._health)
        self.get_logger().info(f"Bridging {self._task.name} at up to {1 / self._adapter.period_s:.1f} Hz, once enabled")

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
            self._send_motion()  # an arm in lockstep may be waiting for it
        response.success = True
        return response

    def _disable(self) -> None:
        """One last twist of zero, and then silence, so that something else may drive the arm."""
        if self._adapter.enabled:
            self._adapter.enable(False)
            self._send_twist(self._adapter.motion(self._time.now()).velocity)

    def _on_command(self, command: Command) -> None:
        if self._adapter.offer(self._time.now(), command.episode, command.step, np.array(command.action)):
            self._send_motion()
            self._schedule_step()

    def _send_motion(self) -> None:
        self._adapter.outside_fault = self._twins.fault
        if self._adapter.enabled:
            velocity, width_m = self._adapter.motion(self._time.now())
            self._send_twist(velocity)
            if width_m is not None:
                self._widths.publish(Float64(data=width_m))

    def _send_twist(self, velocity: np.ndarray) -> None:
        twist = TwistStamped(header=self._header(self._frame))
        twist.twist.linear = to_vector(self._model.rotation @ velocity)
        self._twists.publish(twist)

    def _step(self) -> None:
        now, adapter = self._time.now(), self._adapter
        if step := adapter.step(now):
            self._observations.publish(observation_to_message(self._header(self._model_frame), self._task, step))
        self._schedule_step()
        if not adapter.silence(now):  # also while disabled, which is how a calibration is checked
            self._canvas.draw(
                self._model_frame, lambda: scene_markers.arm_scene(self._skill, adapter.estimate(now).state)
            )

    def _schedule_step(self) -> None:
        self._stepper.timer_period_ns = round(1e9 * max(0.001, self._adapter.step_due_at - self._time.now()))
        self._stepper.reset()

    def _receive(self, topic: str, see: Callable[[float, Any], None], message: Any) -> None:
        """A refused message counts as none, so the arm stops when the last good one grows old."""
        age = age_s(self, message.header)
        try:
            if age < -_MAX_CLOCK_LEAD_S:
                raise InputError(f"it is stamped {-age:.3f} s ahead of this node's clock")
            see(self._time.now() - age, message)
        except InputError as error:
            self._refusals[topic] = f"{topic} is refused: {error}"
            self.get_logger().error(self._refusals[topic], throttle_duration_sec=5.0)
        else:
            self._refusals.pop(topic, None)

    def _see_end_effector(self, measured_at: float, message: PoseStamped) -> None:
        self._adapter.see_gripper(measured_at, self._in_model_frame(message) @ self._tool)

    def _see_object(self, measured_at: float, message: PoseStamped) -> None:
        self._adapter.see_object(measured_at, self._in_model_frame(message))

    def _see_joints(self, measured_at: float, message: JointState) -> None:
        positions = dict(zip(message.name, message.position, strict=False))
        # Other messages on this topic may be of other joints, and a cell's tool has no fingers.
        if positions.keys() >= set(self._fingers.joints) and not self._task.cell:
            if not math.isfinite(width_m := self._fingers.width_m(positions)):
                raise InputError("the fingers' positions are not finite")
            self._adapter.see_fingers(measured_at, width_m)

    def _see_wrench(self, measured_at: float, message: WrenchStamped) -> None:
        if not np.isfinite(force := from_point(message.wrench.force)).all():
            raise InputError("its force is not finite")
        self._adapter.see_force(measured_at, force)

    def _in_model_frame(self, message: PoseStamped) -> Pose:
        return self._robot @ self._transforms.in_robot_frame(message)

    def _fault(self) -> str | None:
        adapter, now = self._adapter, self._time.now()
        fault = (adapter.silence(now) or adapter.fault()) if adapter.enabled else adapter.refusal(now)
        return self._twins.fault or (fault and "; ".join([fault, *self._refusals.values()]))

    def _health(self) -> Health:
        ages, layer = self._adapter.ages(self._time.now()), self._adapter.layer
        values = {"enabled": self._adapter.enabled} | {f"age of the {name}, s": f"{s:.3f}" for name, s in ages.items()}
        values |= {
            "safe speed, m/s": f"{layer.safe_speed_m_s:.3f}",
            "arm's gain": f"{layer.monitor.response.gain:.2f}",
            "arm's lag, s": f"{layer.monitor.response.lag_s:.3f}",
        }
        if fault := self._fault():
            return Health(ERROR, fault, values)
        return Health(OK, "enabled", values) if self._adapter.enabled else Health(WARN, "not enabled", values)

    def _header(self, frame: str) -> Header:
        return Header(stamp=self.get_clock().now().to_msg(), frame_id=frame)
