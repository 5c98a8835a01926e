"""A cell's arm on the whole path that a real one takes: measurements, the estimate, the safety layer and its output."""

from dataclasses import replace

import numpy as np

from plangan_core.joints.stream import JointSettings
from plangan_core.robot.adapter import TRAJECTORY_LAG_S, RobotAdapter, RobotSettings
from plangan_core.robot.state import ArmSkill
from plangan_core.runtime.protocol import HOLD, Step
from plangan_core.sim.bridged_arm import BridgedArm, BridgedJoints
from plangan_core.sim.hardware import NoiseModel, SimulatedHardware
from plangan_core.sim.joint_servo import JointServo
from plangan_core.sim.scene import PART
from plangan_core.sim.simulator import Simulator
from plangan_core.sim.starts import draw_start
from plangan_core.sim.trajectory_hardware import TrajectoryHardware
from plangan_core.sim.world import World

_WARM_UP_S = 0.2  # of measurements, before the first step


class CellSimulator(Simulator):
    """Its `env` is a `JointServo`, which knows the truth."""

    def __init__(
        self,
        skill: ArmSkill,
        world: World,
        noise: NoiseModel,
        seed: int | None = None,
        joints: JointSettings | None = None,
    ) -> None:
        """With `joints` the arm is sent trajectories, and not twists."""
        super().__init__(skill.spec, JointServo(skill.cell, world))
        self._joints, self._part_velocity = joints, self.env.data.joint(PART).qvel
        self._skill, self._world, self._noise, self._rng = skill, world, noise, np.random.default_rng(seed)
        self.reset()

    def reset(self, seed: int | None = None, position: np.ndarray | None = None) -> None:
        """The safety layer is a new one, which has learned nothing of the arm, so that a seed replays exactly."""
        self._rng = self._rng if seed is None else np.random.default_rng(seed)
        self.env.place(*draw_start(self._skill.cell, self._world, self._rng, position))
        settings = RobotSettings(pose_noise_m=self._noise.noise_m)
        if fingers := self._skill.cell.tool.fingers:
            settings = replace(settings, max_width_m=fingers.opening)
        self.fastest_fall_m_s = 0.0  # of the part, since the reset
        self.arm = bridged(self._skill, settings, self.env, self._noise, int(self._rng.integers(2**63)), self._joints)
        self.arm.enable()
        self._run_to_step()

    def step(self, command: np.ndarray | None) -> None:
        arm, began = self.arm, self.arm.now
        action = HOLD if command is None else command
        arm.tick(commanded=arm.adapter.offer(began, self._step.episode, self._step.step, action))
        self._run_to_step()
        self.step_s = arm.now - began

    def report(self, episode: int = 0, step: int = 0) -> Step:
        return self._step._replace(episode=episode, step=step)

    def servo(self) -> JointServo:
        return self.env

    def _run_to_step(self) -> None:
        while (step := self.arm.due_step()) is None:
            self.arm.tick()
            self.fastest_fall_m_s = max(self.fastest_fall_m_s, -self._part_velocity[2])
        self._step = step
        self.observation, self.applied_action, self.safety = step.observation, step.applied_action, step.safety


def bridged(
    skill: ArmSkill,
    settings: RobotSettings,
    servo: JointServo,
    noise: NoiseModel,
    seed: int,
    joints: JointSettings | None,
) -> BridgedArm:
    """An arm that has been measured for long enough to be enabled."""
    if joints is None:
        arm = BridgedArm(RobotAdapter(skill, settings), SimulatedHardware(servo, noise, seed))
    else:
        adapter, hardware = (
            RobotAdapter(skill, replace(settings, lag_s=TRAJECTORY_LAG_S)),
            TrajectoryHardware(servo, noise, seed),
        )
        arm = BridgedJoints(adapter, hardware, skill.cell, joints)
    while arm.now < _WARM_UP_S + max(noise.latency_s, noise.tracker.latency_s if noise.tracker else 0.0):
        arm.tick()
    return arm
