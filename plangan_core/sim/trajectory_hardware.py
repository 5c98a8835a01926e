"""Simulated hardware behind a trajectory controller. It reports its joints, and not its tool."""

from collections.abc import Sequence

import numpy as np

from plangan_core.joints.trajectory import Trajectory
from plangan_core.sim.hardware import PERIOD_S, Measurement, NoiseModel, SimulatedHardware
from plangan_core.sim.joint_servo import JointServo
from plangan_core.sim.trajectory_controller import TrajectoryController


class TrajectoryHardware(SimulatedHardware):
    """The controller may have `other_joints`, such as a gripper's, which are not simulated and go as they are told."""

    _servo: JointServo

    def __init__(self, servo: JointServo, noise: NoiseModel, seed: int, other_joints: Sequence[str] = ()) -> None:
        self._names, self._count = (*servo.joint_names, *other_joints), len(servo.joint_names)
        super().__init__(servo, noise, seed)

    def forget(self) -> None:
        super().forget()
        positions = np.append(self._servo.joint_state()[0], np.zeros(len(self._names) - self._count))
        self.commanded = np.array([positions, 0 * positions])  # positions and velocities, as the servos last had them
        self._controller = TrajectoryController(self._names, positions)

    def follow(self, now: float, trajectory: Trajectory, *, stamped: bool = True) -> None:
        """As `TrajectoryController.offer`."""
        if self._arrives():
            self._controller.offer(now, trajectory, stamped=stamped)

    def _drive(self, now: float) -> None:
        wanted = self._controller.sample(now, *self._measured_state())
        self.commanded = self._lagging(self.commanded, np.array(wanted))
        positions, speeds = self.commanded[:, : self._count]
        self._servo.grip(self._width_m)
        self._servo.follow(positions, speeds, PERIOD_S)

    def _measure(self, now: float) -> Measurement:
        measurement, joints = (
            super()._measure(now),
            dict(zip(self._names, self._measured_state()[0].tolist(), strict=True)),
        )
        return measurement._replace(gripper=None, joints=joints if measurement.gripper else None)

    def _measured_state(self) -> np.ndarray:
        return np.hstack([self._servo.joint_state(), self.commanded[:, self._count :]])
