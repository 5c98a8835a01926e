"""Simulated hardware behind a `RobotAdapter`, on a simulated clock: what `robot_bridge` is to a real arm."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from plangan_core.cell.description import Cell
from plangan_core.cell.kinematics import Kinematics
from plangan_core.joints.stream import JointSettings, JointStream
from plangan_core.robot.adapter import TWIST_PERIOD_S, RobotAdapter
from plangan_core.runtime.protocol import Step
from plangan_core.sim.hardware import PERIOD_S, Measurement, SimulatedHardware
from plangan_core.sim.trajectory_hardware import TrajectoryHardware


class BridgedArm:
    """`now` is in seconds. `spoil` may change a measurement on its way."""

    def __init__(self, adapter: RobotAdapter, hardware: SimulatedHardware) -> None:
        self.adapter, self.hardware = adapter, hardware
        self.spoil: Callable[[Measurement], Measurement] = lambda measurement: measurement
        self.twist = np.zeros(3)  # the latest sent
        self._ticks = 0

    @property
    def now(self) -> float:
        return self._ticks * PERIOD_S

    def due_step(self) -> Step | None:
        """The next observation, if its time has come."""
        return self.adapter.step(self.now) if self.now > self.adapter.step_due_at - PERIOD_S / 2 else None

    def tick(self, *, commanded: bool = False) -> None:
        """Advance by `PERIOD_S`. `commanded` says that the adapter has just taken a command."""
        adapter = self.adapter
        if adapter.enabled and (commanded or self._ticks % round(TWIST_PERIOD_S / PERIOD_S) == 0):
            self.twist, width_m, turn_rate = adapter.motion(self.now)
            self._send(self.twist, turn_rate)
            if width_m is not None:
                self.hardware.grip(width_m)
        self._ticks += 1
        for measurement in self.hardware.step(self.now):
            self._see(self.spoil(measurement))

    def enable(self) -> None:
        self.adapter.enable(True)

    def _send(self, velocity: np.ndarray, turn_rate: float) -> None:
        self.hardware.move(self.now, velocity, turn_rate)

    def _see(self, measurement: Measurement) -> None:
        adapter, (time, tool, part, width_m, force, _) = self.adapter, measurement
        if force is not None:
            adapter.see_force(time, force)
        if tool is not None:
            adapter.see_gripper(time, tool)
        if part is not None:
            adapter.see_object(time, part, self.now)
        if width_m is not None:
            adapter.see_fingers(time, width_m)


class BridgedJoints(BridgedArm):
    """The same, with joint states in and trajectories out."""

    hardware: TrajectoryHardware

    def __init__(
        self, adapter: RobotAdapter, hardware: TrajectoryHardware, cell: Cell, settings: JointSettings
    ) -> None:
        super().__init__(adapter, hardware)
        assert cell.arm is not None
        tip = Kinematics(cell.arm, cell.tool, np.zeros(len(cell.arm.joints))).tip_pose
        settings = replace(settings, hold_spin=settings.hold_spin or bool(cell.grasp))
        self.stream = JointStream(cell.arm, tip, np.zeros(3), adapter.layer, settings)
        if adapter.wrist:
            adapter.wrist.arm_rate = self.stream.safe_turn_rate

    def enable(self) -> None:
        super().enable()
        self.stream.restart(self.now)

    def _send(self, velocity: np.ndarray, turn_rate: float) -> None:
        self.hardware.follow(self.now, self.stream.follow(self.now, velocity, turn_rate))

    def _see(self, measurement: Measurement) -> None:
        super()._see(measurement._replace(gripper=self.stream.see(measurement.joints or {})))
