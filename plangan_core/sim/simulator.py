"""A MuJoCo scene as a robot that keeps running, and holds still when it is not commanded."""

from abc import ABC, abstractmethod
from typing import Any

import mujoco
import numpy as np

from plangan_core.errors import InputError
from plangan_core.runtime.protocol import SafetyReport, Step
from plangan_core.runtime.spec import TaskSpec
from plangan_core.sim.hardware import Servo


class Simulator(ABC):
    observation: np.ndarray
    applied_action: np.ndarray  # empty after a reset
    safety = SafetyReport()  # only an arm has a safety layer

    def __init__(self, spec: TaskSpec, env: Any) -> None:
        """`env` has MuJoCo's `model` and `data`. Call `reset` before the first step."""
        self.spec, self.env = spec, env
        self.step_s = spec.control_period_s  # that the latest step took

    @abstractmethod
    def reset(self, seed: int | None = None, position: np.ndarray | None = None) -> None:
        """Start again, with the object at `position` (x, y) if the task lets it be placed."""

    @abstractmethod
    def step(self, command: np.ndarray | None) -> None:
        """Advance one control step. With no command, or an empty one, the robot holds."""

    def servo(self) -> Servo:
        """Its arm, to be driven as hardware in place of `step`."""
        raise InputError(f"{self.spec.name} has no arm to play: that needs a cell or a Fetch task")

    def report(self, episode: int = 0, step: int = 0) -> Step:
        return Step(episode, step, self.observation, self.applied_action, safety=self.safety)

    def joint_states(self) -> tuple[list[str], list[float], list[float]]:
        """Names, positions and velocities of the robot's joints, in radians or metres and seconds."""
        model, data = self.env.model, self.env.data
        joints = np.flatnonzero(model.jnt_type != int(mujoco.mjtJoint.mjJNT_FREE))
        names = [model.joint(index).name.rpartition(":")[2] for index in joints]
        return names, data.qpos[model.jnt_qposadr[joints]].tolist(), data.qvel[model.jnt_dofadr[joints]].tolist()

    def _begin(self, observation: np.ndarray) -> None:
        self.observation, self.applied_action = observation, np.empty(0)
