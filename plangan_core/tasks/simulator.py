"""A MuJoCo environment as a robot that keeps running, and holds still when it is not commanded."""

from typing import Any, cast

import mujoco
import numpy as np

from plangan_core.errors import InputError
from plangan_core.runtime.protocol import Holder, HoldingLaw
from plangan_core.tasks.task import Task


class Simulator:
    observation: np.ndarray
    applied_action: np.ndarray  # empty after a reset
    _holder: Holder

    def __init__(self, task: Task, holding_law: HoldingLaw) -> None:
        """Call `reset` before the first step."""
        self.task, self.spec = task, task.spec
        self.env = cast(Any, task.make_env().unwrapped)
        self._holding_law = holding_law

    def reset(self, seed: int | None = None, position: np.ndarray | None = None) -> None:
        """Start again, with the object at `position` (x, y) if the task lets it be placed."""
        if position is not None:
            raise InputError(f"in {self.spec.name} only a seed chooses the start")
        self._begin(self.env.reset(seed=seed)[0]["observation"])

    def step(self, command: np.ndarray | None) -> None:
        """Advance one control period. With no command, or an empty one, the robot holds."""
        self.applied_action = self._holder.action(command, self.observation).astype(float)
        self.observation = self.env.step(self.applied_action)[0]["observation"]

    def joint_states(self) -> tuple[list[str], list[float], list[float]]:
        """Names, positions and velocities of the robot's joints, in radians or metres and seconds."""
        model, data = self.env.model, self.env.data
        joints = np.flatnonzero(model.jnt_type != int(mujoco.mjtJoint.mjJNT_FREE))
        names = [model.joint(index).name.rpartition(":")[2] for index in joints]
        return names, data.qpos[model.jnt_qposadr[joints]].tolist(), data.qvel[model.jnt_dofadr[joints]].tolist()

    def _begin(self, observation: np.ndarray) -> None:
        self.observation, self.applied_action = observation, np.empty(0)
        self._holder = Holder(self._holding_law, self.spec.action_dim)
