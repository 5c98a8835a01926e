"""A real arm behind the control protocol: measurements and `command` in, `observation` and the arm's commands out."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Header
from std_srvs.srv import SetBool

from plangan_core.errors import InputError
from plangan_core.robot.adapter import TRAJECTORY_LAG_S, TWIST_PERIOD_S, RobotAdapter, RobotSettings
from plangan_core.runtime.protocol import Step
from plangan_core.safety.response import FIRST_GUESS_S
from plangan_core.tasks import get_shipped_task, task_of
from plangan_core.tasks.arm_task import ArmTask
from plangan_ros import markers, scene_markers
from plangan_ros.arm_inputs import ArmInputs
from plangan_ros.arm_outputs import TrajectoryOutput, TwistOutput
from plangan_ros.conventions import NEWEST_ONLY, ArmClock, declare_parameters, given_parameters
from plangan_ros.diagnostics import ERROR, OK, WARN, Health, report_health
from plangan_ros.grippers import GripperOutput, GripperSettings
from plangan_ros.messages import observation_to_message
from plangan_ros.models import cell_of_robot
from plangan_ros.msg import Command, Observation
from plangan_ros.placement import Placement, takes_trajectories, tool_limits, with_cell_gripper
from plangan_ros.transforms import Broadcaster
from plangan_ros.twins import TwinWatch


class RobotBridge(Node):
    def __init__(self, executable: str = "robot_bridge") -> None:
        super().__init__("robot_bridge")
        parameters = declare_parameters(self, executable)
        cell, given = cell_of_robot(self, parameters), given_parameters(self)
        task = task_of(cell) if cell else get_shipped_task(parameters["task"])
        if not isinstance(task, ArmTask):
            raise InputError(f"a robot arm needs a model for a cell or a Fetch task, but this one is for {task.name}")
        parameters = with_cell_gripper(parameters, given, task)
        self._skill, self._task, placement = task, task.spec, Placement.from_parameters(parameters, given, task)
        self._adapter, self._time = RobotAdapter(task, self._settings_from(parameters)), ArmClock(self)
        self._model_frame, self._model = placement.model_frame, placement.model

        self._arm: TwistOutput | TrajectoryOutput
        if takes_trajectories(parameters):
            tip, hold_spin = placement.grip_point, self._adapter.has_fingers
            self._arm = TrajectoryOutput(self, parameters, self._time, self._adapter, tip, hold_spin=hold_spin)
        else:
            self._arm = TwistOutput(self, parameters["frame"])
        hold_at = self._arm.hold_at if isinstance(self._arm, TrajectoryOutput) else None
        self._gripper: GripperOutput | None = None  # one that holds a cell's rod is left as it is
        if self._adapter.has_fingers:
            self._gripper = GripperOutput(self, GripperSettings.from_parameters(parameters), hold_at)
        self._inputs = ArmInputs(self, parameters, placement, self._adapter, self._time, self._arm.see_joints)
        if self._model_frame != parameters["frame"] and find_spec("tf2_msgs"):
            Broadcaster(self, static=True).send(Header(), [(parameters["frame"], self._model_frame, self._model)])

        self._twins = TwinWatch(self, "bridge")
        self._observations = self.create_publisher(Observation, "observation", 10)
        self._canvas = markers.Canvas(self)
        self.create_subscription(Command, "command", self._on_command, NEWEST_ONLY)
        self._enabler = self.create_service(SetBool, "enable", self._on_enable)
        self._stepper = self.create_timer(self._adapter.period_s, self._step, clock=self._time.source)
        self.create_timer(TWIST_PERIOD_S, self._send_motion, clock=self._time.source)
        report_health(self, self._health)
        self.get_logger().info(f"Bridging {self._task.name} at up to {1 / self._adapter.period_s:.1f} Hz, once enabled")

    def stop(self) -> None:
        self.destroy_service(self._enabler)
        self._disable()

    def _settings_from(self, parameters: Mapping[str, Any]) -> RobotSettings:
        from_file = self._task.cell is not None
        return RobotSettings(
            max_speed_m_s=parameters["max_speed"],
            metres_per_action=None if from_file else parameters["metres_per_action"],
            limits=tool_limits(parameters, given_parameters(self), self._skill),
            pose_noise_m=parameters["pose_noise"],
            max_width_m=parameters["max_width"],
            max_force_n=parameters["max_force"],
            tool_axis=parameters["tool.axis"],
            finger_axis=parameters["tool.finger_axis"],
            table_z_m=None if from_file else parameters["table.z"],
            lag_s=parameters["arm_lag"] or (TRAJECTORY_LAG_S if takes_trajectories(parameters) else FIRST_GUESS_S),
            tracker_latency_s=parameters["tracker_latency"],
        )

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        if not request.data:
            self._disable()
        elif fault := self._fault():
            response.message = fault
            return response
        elif not self._adapter.enabled:
            self._adapter.enable(True)
            self._arm.start()
            self._send_motion()  # an arm in lockstep may be waiting for it
        response.success = True
        return response

    def _disable(self) -> None:
        """One last command to stop, and then silence, so that something else may drive the arm."""
        if self._adapter.enabled:
            self._adapter.enable(False)
            self._adapter.motion(self._time.now())  # so that the safety layer knows of the stop
            self._arm.stop()
        if self._gripper:
            self._gripper.restart()

    def _on_command(self, command: Command) -> None:
        self._obey(command.episode, command.step, np.array(command.action))

    def _obey(self, episode: int, step: int, action: np.ndarray) -> None:
        if self._adapter.offer(self._time.now(), episode, step, action):
            self._send_motion()
            self._schedule_step()

    def _send_motion(self) -> None:
        self._adapter.outside_fault = self._twins.fault or (self._gripper.fault if self._gripper else "")
        if self._adapter.enabled:
            velocity, width_m, turn_rate = self._adapter.motion(self._time.now())
            if self._gripper and width_m is not None:
                self._gripper.send(width_m)
            self._arm.send(self._model.rotation @ velocity, turn_rate)

    def _report(self, step: Step) -> None:
        self._observations.publish(observation_to_message(self._header(self._model_frame), self._task, step))

    def _step(self) -> None:
        now, adapter = self._time.now(), self._adapter
        if step := adapter.step(now):
            self._report(step)
        self._schedule_step()
        if not adapter.silence(now):  # also while disabled, which is how a calibration is checked
            self._canvas.draw(
                self._model_frame, lambda: scene_markers.arm_scene(self._skill, adapter.estimate(now).state)
            )

    def _schedule_step(self) -> None:
        self._stepper.timer_period_ns = round(1e9 * max(0.001, self._adapter.step_due_at - self._time.now()))
        self._stepper.reset()

    def _fault(self) -> str | None:
        adapter, now = self._adapter, self._time.now()
        fault: str | None
        if adapter.enabled:
            fault = adapter.silence(now) or adapter.fault()
        else:
            fault = self._arm.refusal() or adapter.refusal(now) or (self._gripper.refusal() if self._gripper else None)
        return self._twins.fault or (fault and "; ".join([fault, *self._inputs.refusals.values()]))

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
