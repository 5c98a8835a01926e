"""The facts about a task that travel inside a model file."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from plangan_core.cell.description import Cell
from plangan_core.errors import InputError
from plangan_core.runtime.box import Box
from plangan_core.runtime.goal_space import PointGoals, Turning

ANY_CELL = "cell"  # in place of a task's name
FINGERS, WRIST = 3, 4  # in an arm's action


@dataclass(frozen=True, kw_only=True)
class Arm:
    """A gripper that the first three action values move. A fourth opens its fingers, and a fifth turns its wrist."""

    position_index: int  # of the gripper's x, y, z in the observation
    metres_per_action: float
    position_gain: float  # with which a scripted motion closes a gap in about one step
    radians_per_action: float = 0.0

    def position(self, observation: np.ndarray) -> np.ndarray:
        return observation[..., self.position_index : self.position_index + 3]

    def toward(
        self, target: np.ndarray, observation: np.ndarray, last_action: np.ndarray, speed: float = 1.0
    ) -> np.ndarray:
        """The action that moves the gripper straight to `target`, and leaves the fingers and the wrist as they are."""
        move = (target - self.position(observation)) / self.metres_per_action
        move = move / max(1.0, float(np.linalg.norm(move)) / speed)
        return np.concatenate([move, last_action[FINGERS : FINGERS + 1], np.zeros_like(last_action[WRIST:])])


@dataclass(frozen=True, kw_only=True)
class Pushing:
    """The sizes that recoveries and routes need. Heights are the gripper's, in the world frame."""

    object_radius_m: float  # from its centre to a typical face
    inner_radius_m: float  # and to the nearest
    finger_radius_m: float
    standoff_m: float  # from the object's centre, at which the fingers can come down however it is turned
    push_height_m: float
    touch_height_m: float  # the fingertips rest on the object's top
    travel_height_m: float  # they pass over obstacles

    @property
    def contact_m(self) -> float:
        """From the object's centre to the fingers' as they push."""
        return self.object_radius_m + self.finger_radius_m

    @property
    def depth_m(self) -> float:
        """How far below the object's top it is pushed."""
        return self.touch_height_m - self.push_height_m


@dataclass(frozen=True, kw_only=True)
class TaskSpec:
    name: str
    observation_dim: int
    actions: Box  # their limits
    achieved_index: int  # of the achieved goal's first value in the observation
    tolerance_m: float
    length_scale_m: float  # the unit of the learner's costs, features and hindsight
    workspace: Box  # where a goal may lie
    control_period_s: float
    episode_steps: int
    arm: Arm | None = None
    pushing: Pushing | None = None  # only with an arm
    cell: Cell | None = None  # if a cell file gave the task
    turning: Turning | None = None  # if goals are poses
    goal_weights: tuple[float, ...] | None = None  # on each axis's error, at most 1, if success is no plain distance
    achieved_appended: bool = False  # the environment's observation lacks the achieved goal, so ours ends with it

    def vector(self, step: Mapping[str, np.ndarray]) -> np.ndarray:
        """The observation that the learner and the model take, from a goal environment's dictionary of arrays."""
        if self.achieved_appended:
            return np.concatenate([step["observation"], step["achieved_goal"]], -1)
        return step["observation"]

    @property
    def action_dim(self) -> int:
        return len(self.actions.low)

    @property
    def grasps(self) -> bool:
        return self.arm is not None and self.pushing is None

    @property
    def point_dim(self) -> int:
        return len(self.workspace.low)

    @property
    def goal_dim(self) -> int:
        """A pose has its yaw last."""
        return self.point_dim + bool(self.turning)

    @property
    def achieved_entries(self) -> list[int]:
        return list(range(self.achieved_index, self.achieved_index + self.point_dim))

    @cached_property
    def goals(self) -> PointGoals:
        values: dict[str, Any] = {
            "task_name": self.name,
            "achieved_index": self.achieved_index,
            "workspace": self.workspace,
            "tolerance_m": self.tolerance_m,
            "error_axes": 2 if self.pushing else self.point_dim,
            "weights": self.goal_weights,
        }
        if self.cell:
            from plangan_core.runtime.cell_goals import CellPointGoals  # `Planner.act` does without shapely

            return CellPointGoals(**values, height_leeway_m=self.length_scale_m + self.cell.part.height, cell=self.cell)
        return PointGoals(**values, height_leeway_m=self.length_scale_m if self.arm else None)

    def mismatch(self, robot_task: str) -> str | None:
        """Why this cannot be the model's task for a robot that runs `robot_task`, if it cannot."""
        return None if robot_task == self.name else f"the robot runs '{robot_task}', but the model is for '{self.name}'"

    def require_name(self, robot_task: str) -> None:
        """An empty name stands for any."""
        if robot_task == ANY_CELL:
            if not self.cell:
                raise InputError(f"the model is for '{self.name}': give `model` a run that was trained on a cell file")
        elif robot_task and (mismatch := self.mismatch(robot_task)):
            raise InputError(mismatch)

    @classmethod
    def from_dict(cls, values: dict[str, Any], format_version: int) -> "TaskSpec":
        """The inverse of `dataclasses.asdict`, as a file of this version has it."""
        if format_version == 1:
            values = _from_version_1(values)
        parts: dict[str, Any] = {
            name: Box(tuple(values[name]["low"]), tuple(values[name]["high"])) for name in ("actions", "workspace")
        }
        kinds = {"arm": Arm, "pushing": Pushing, "turning": Turning}
        parts |= {name: kind(**values[name]) for name, kind in kinds.items() if values.get(name)}
        parts["goal_weights"] = tuple(values["goal_weights"]) if values.get("goal_weights") else None
        return cls(**{**values, **parts, "cell": values["cell"] and Cell.from_dict(values["cell"])})


def _from_version_1(values: dict[str, Any]) -> dict[str, Any]:
    """Its unit of length was the tolerance, its only arm Fetch's, and its only part a cube."""
    values = {**values, "length_scale_m": values["tolerance_m"], "cell": None}
    if arm := values["arm"]:
        values["arm"] = {**arm, "position_gain": 1.35}
    if pushing := values["pushing"]:
        radius_m = pushing["object_radius_m"]
        standoff_m = round(1.5 * (radius_m + pushing["finger_radius_m"]), 9)
        values["pushing"] = {**pushing, "inner_radius_m": radius_m, "standoff_m": standoff_m}
    return values
