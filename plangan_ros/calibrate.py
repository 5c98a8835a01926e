"""Runs in place of `robot_bridge`: it measures the cell by moving the arm, and writes a parameter file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped]  # it comes with rclpy, so a bare robot has it

from plangan_core.atomic import replacing, require_writable
from plangan_core.errors import InputError, PlanganError
from plangan_core.robot.adapter import RobotSettings
from plangan_core.robot.calibration import PLAN, Calibration, Findings, calibrating
from plangan_core.runtime.protocol import Step
from plangan_ros.conventions import given_values
from plangan_ros.msg import Command
from plangan_ros.robot_bridge import RobotBridge

_OF_THIS_RUN = ("out", "task", "model", "cell")
_MOST_NOISE_M = 0.005  # that the bridge takes


class Calibrate(RobotBridge):
    def __init__(self) -> None:
        super().__init__("calibrate")
        self._calibration = Calibration(self._task, self._adapter)
        self.exit_status: int | None = None
        self.get_logger().info(f"Once enabled, the arm will {PLAN}. Clear the table of all but the part.")

    def _settings_from(self, parameters: Mapping[str, Any]) -> RobotSettings:
        if self._task.cell is None:
            raise InputError("calibration needs a cell: give `model` a run that was trained on a cell file")
        if self._task.grasps:
            raise InputError("calibration pushes the part with a rod: give `model` a run of a cell with `skill: push`")
        if not parameters["out"]:
            raise InputError("set 'out' to the parameter file to write")
        self._out = Path(parameters["out"]).expanduser()
        if self._out.exists():  # it may be the user's own, whose comments would be lost
            raise InputError(f"{self._out} exists already: choose another 'out'")
        require_writable(self._out, folder=False)
        return calibrating(super()._settings_from(parameters), self._skill)

    def _fault(self) -> str | None:
        if (fault := super()._fault()) or self._adapter.enabled:
            return fault
        return self._calibration.refusal(self._skill.observe(self._adapter.estimate(self._time.now()).state))

    def _disable(self) -> None:
        if self._adapter.enabled and self.exit_status is None:  # its motions cannot be taken up half way
            self._end(1, "Calibration was stopped, and nothing was written")
        super()._disable()

    def _on_command(self, command: Command) -> None:
        """No goal moves the arm, whose limits reach below the table."""

    def _report(self, step: Step) -> None:
        try:
            answer = self._calibration.step(self._time.now(), step)
            if not isinstance(answer, Findings):
                self._obey(step.episode, step.step, answer)
                return
            self._end(0, f"Wrote {self._out}, with {self._write(answer)}")
        except (PlanganError, OSError) as error:
            self._end(1, f"Calibration failed: {error}")
        self._disable()

    def _write(self, findings: Findings) -> str:
        """With every parameter that was given, so that the file takes the place of the user's."""
        if findings.pose_noise_m > _MOST_NOISE_M:
            raise PlanganError(
                f"the poses have {1e3 * findings.pose_noise_m:.1f} mm of noise, which is too much to push by"
            )
        names = "table.z", "pose_noise", "tracker_latency", "arm_lag"
        found = {name: round(value, 4) for name, value in zip(names, findings, strict=True)}
        values = {name: value for name, value in given_values(self).items() if name not in _OF_THIS_RUN}
        with replacing(self._out) as scratch:
            scratch.write_text(yaml.safe_dump({"/**": {"ros__parameters": values | found}}))
        return ", ".join(f"{name} {value:g}" for name, value in found.items())

    def _end(self, status: int, message: str) -> None:
        self.exit_status = status
        if status:
            self.get_logger().error(message)
        else:
            self.get_logger().info(message)
