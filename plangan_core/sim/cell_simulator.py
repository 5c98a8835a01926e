"""A cell's arm on the whole path that a real one takes: measurements, the estimate, the safety layer and twists."""

import numpy as np

from plangan_core.robot.adapter import RobotAdapter, RobotSettings
from plangan_core.robot.state import ArmSkill
from plangan_core.runtime.protocol import HOLD, Step
from plangan_core.sim.bridged_arm import BridgedArm
from plangan_core.sim.hardware import NoiseModel, SimulatedHardware
from plangan_core.sim.joint_servo import JointServo
from plangan_core.sim.simulator import Simulator
from plangan_core.sim.starts import draw_start
from plangan_core.sim.world import World

_WARM_UP_S = 0.2  # of measurements, before the first step


class CellSimulator(Simulator):
    """Its `env` is a `JointServo`, which knows the truth."""

    def __init__(self, skill: ArmSkill, world: World, noise: NoiseModel, seed: int | None = None) -> None:
        super().__init__(skill.spec, JointServo(skill.cell, world))
        self._skill, self._world, self._noise, self._rng = skill, world, noise, np.random.default_rng(seed)
        self.reset()

    def reset(self, seed: int | None = None, position: np.ndarray | None = None) -> None:
        """The safety layer is a new one, which has learned nothing of the arm, so that a seed replays exactly."""
        self._rng = self._rng if seed is None else np.random.default_rng(seed)
        self.env.place(*draw_start(self._skill.cell, self._world, self._rng, position))
        adapter = RobotAdapter(self._skill, RobotSettings(pose_noise_m=self._noise.noise_m))
        self.arm = BridgedArm(adapter, SimulatedHardware(self.env, self._noise, int(self._rng.integers(2**63))))
        while self.arm.now < _WARM_UP_S + self._noise.latency_s:
            self.arm.tick()
        adapter.enable(True)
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
        self._step = step
        self.observation, self.applied_action, self.safety = step.observation, step.applied_action, step.safety
