"""The facts about a task that travel inside a model file."""

import math
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

import numpy as np

from plangan_core.errors import InputError


@dataclass(frozen=True)
class Box:
    """An axis-aligned region. An axis whose ends are equal is flat."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    def contains(self, point: np.ndarray, margin: float | np.ndarray = 0.0) -> bool:
        return bool(np.all((point >= np.subtract(self.low, margin)) & (point <= np.add(self.high, margin))))

    @property
    def centre(self) -> np.ndarray:
        return np.add(self.high, self.low) / 2

    @property
    def reach(self) -> np.ndarray:
        """From the centre to a side. It is never quite 0, so that it can divide."""
        return np.maximum(np.subtract(self.high, self.low), 1e-9) / 2

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(self.low, self.high)

    def __str__(self) -> str:
        return ", ".join(
            f"{axis} {low:g}" if low == high else f"{axis} {low:g} to {high:g}"
            for axis, low, high in zip(chain("xyz", count(3)), self.low, self.high, strict=False)
        )


@dataclass(frozen=True, kw_only=True)
class Arm:
    """A gripper that the first three action values move, relative to where it is."""

    position_index: int  # of the gripper's x, y, z in the observation
    metres_per_action: float

    def position(self, observation: np.ndarray) -> np.ndarray:
        return observation[..., self.position_index : self.position_index + 3]

    def toward(
        self, target: np.ndarray, observation: np.ndarray, last_action: np.ndarray, speed: float = 1.0
    ) -> np.ndarray:
        """The action that moves the gripper straight to `target`, and leaves the fingers as commanded."""
        move = (target - self.position(observation)) / self.metres_per_action
        return np.concatenate([move / max(1.0, float(np.linalg.norm(move)) / speed), last_action[3:]])


@dataclass(frozen=True, kw_only=True)
class Pushing:
    """The sizes that recovery from a blockage needs. Heights are the gripper's, in the world frame."""

    object_radius_m: float  # from its centre to a face
    finger_radius_m: float
    push_height_m: float
    touch_height_m: float  # the fingertips rest on the object's top
    travel_height_m: float  # they pass over obstacles

    @property
    def standoff_m(self) -> float:
        """How far from the object's centre the fingers can come down, however it is turned."""
        return 1.5 * (self.object_radius_m + self.finger_radius_m)


@dataclass(frozen=True, kw_only=True)
class TaskSpec:
    name: str
    observation_dim: int
    actions: Box  # their limits
    achieved_index: int  # of the achieved goal's first value in the observation
    tolerance_m: float
    workspace: Box  # where a goal may lie
    control_period_s: float
    episode_steps: int
    arm: Arm | None = None
    pushing: Pushing | None = None  # only with an arm

    @property
    def action_dim(self) -> int:
        return len(self.actions.low)

    @property
    def goal_dim(self) -> int:
        return len(self.workspace.low)

    def achieved(self, observation: np.ndarray) -> np.ndarray:
        return observation[..., self.achieved_index : self.achieved_index + self.goal_dim]

    def distance(self, position: np.ndarray, target: np.ndarray) -> float:
        """In metres. A pushed object's height is not the robot's to change, so it does not count."""
        axes = 2 if self.pushing else self.goal_dim
        return math.dist(position[:axes], target[:axes])

    def mismatch(self, robot_task: str) -> str | None:
        """Why this cannot be the model's task for a robot that runs `robot_task`, if it cannot."""
        return None if robot_task == self.name else f"the robot runs '{robot_task}', but the model is for '{self.name}'"

    def require_name(self, robot_task: str) -> None:
        """An empty name stands for any."""
        if robot_task and (mismatch := self.mismatch(robot_task)):
            raise InputError(mismatch)

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "TaskSpec":
        """The inverse of `dataclasses.asdict`."""
        parts: dict[str, Any] = {
            name: Box(tuple(values[name]["low"]), tuple(values[name]["high"])) for name in ("actions", "workspace")
        }
        parts |= {name: kind(**values[name]) for name, kind in (("arm", Arm), ("pushing", Pushing)) if values[name]}
        return cls(**{**values, **parts})
