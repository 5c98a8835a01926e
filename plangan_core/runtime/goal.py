"""What a controller can be asked for, and how it can end."""

import math
from dataclasses import dataclass, replace
from enum import Enum, IntEnum, auto

import numpy as np

from plangan_core.cell.description import MAX_ANGLE_TOLERANCE
from plangan_core.errors import InputError
from plangan_core.runtime.spec import TaskSpec

MAX_STEPS = 100_000
MAX_EXPLORATION = 0.5
_DEFAULT_EPISODES = 4
MAX_YAW = 6.3  # more is surely in degrees


class Outcome(Enum):
    """The names are the error codes of the ROS actions, where REACHED is NONE."""

    REACHED = auto()
    INVALID_GOAL = auto()
    OUT_OF_STEPS = auto()
    BLOCKED = auto()
    OBJECT_LOST = auto()
    CANCELED = auto()
    PREEMPTED = auto()
    RESET = auto()
    LAPSED = auto()
    STALE_OBSERVATION = auto()
    INVALID_OBSERVATION = auto()
    SHUTDOWN = auto()
    INTERNAL_ERROR = auto()
    UNREACHABLE = auto()
    PLANNER_UNAVAILABLE = auto()
    OUT_OF_REACH = auto()
    JAMMED = auto()


class Approach(IntEnum):
    """How the gripper gets to the object. The values are those of the ROS action."""

    PLANNED = 0  # the controller finds its own way
    FROM_ABOVE = 1  # lift, and come down behind the object, or over it to grasp it
    DRAG = 2  # there is no room behind it: first drag it a little by its top


@dataclass(frozen=True)
class Goal:
    target: np.ndarray  # metres, world frame
    tolerance_m: float = 0.0  # 0 is the task's own
    max_steps: int = 0  # 0 is the default
    pass_through: bool = False  # succeed on arrival, at any speed
    approach: Approach = Approach.PLANNED
    exploration: float = 0.0  # the most noise added to an action, as a share of its full scale
    yaw: float | None = None  # radians; None is any
    angle_tolerance: float = 0.0  # radians; 0 is the task's own
    release: bool = False  # set the object down, open the fingers and retreat

    @property
    def pose(self) -> np.ndarray:
        """The target, and after it the yaw if there is one."""
        return self.target if self.yaw is None else np.append(self.target, self.yaw)

    def resolved(self, task: TaskSpec) -> "Goal":
        """This goal with its defaults filled in, or an InputError that says why the task cannot do it."""
        if not 0 <= self.tolerance_m < math.inf:
            raise InputError(f"tolerance must be finite and not negative, got {self.tolerance_m}")
        if not 0 <= self.max_steps <= MAX_STEPS:
            raise InputError(f"max_steps must be from 0 to {MAX_STEPS}, got {self.max_steps}")
        if not 0 <= self.exploration <= MAX_EXPLORATION:
            raise InputError(f"exploration must be from 0 to {MAX_EXPLORATION}, got {self.exploration}")
        if self.approach not in list(Approach):
            raise InputError(f"approach must be from 0 to {max(Approach):d}, got {self.approach}")
        if self.approach != Approach.PLANNED and not task.arm:
            raise InputError(f"{task.name} has no approach but the planned one")
        if self.approach == Approach.DRAG and task.grasps:
            raise InputError(f"{task.name} grasps its object, and never drags it")
        return replace(
            self._with_resolved_yaw(task),
            target=self._place_of_release(task) if self.release else task.goals.resolve(self.target),
            tolerance_m=self.tolerance_m or task.tolerance_m,
            max_steps=self.max_steps or _DEFAULT_EPISODES * task.episode_steps,
        )

    def _place_of_release(self, task: TaskSpec) -> np.ndarray:
        if not task.grasps:
            raise InputError(f"{task.name} grasps nothing, so release must be false")
        if self.pass_through:
            raise InputError("a goal cannot both pass through its target and release the object there")
        target, rest_height = task.goals.resolve(self.target), task.workspace.low[2]
        if target[2] - rest_height > task.tolerance_m:
            raise InputError(f"an object is released only on the table: give a z of 0, and not {target[2]:g}")
        return task.goals.resolve(np.append(target[:2], rest_height))

    def _with_resolved_yaw(self, task: TaskSpec) -> "Goal":
        if self.yaw is None:
            return self
        if task.turning is None:
            if self.yaw or self.angle_tolerance:
                raise InputError(
                    f"the goals of {task.name} are points, so yaw and angle_tolerance must be 0: "
                    "for poses, train on a cell with a tolerance.angle"
                )
            return replace(self, yaw=None)
        if not abs(self.yaw) <= MAX_YAW:
            raise InputError(f"yaw must be in radians, within a turn of 0, got {self.yaw}")
        if not 0 <= self.angle_tolerance <= MAX_ANGLE_TOLERANCE:
            raise InputError(
                f"angle_tolerance must be from 0 to {MAX_ANGLE_TOLERANCE} radians, got {self.angle_tolerance}"
            )
        return replace(self, angle_tolerance=self.angle_tolerance or task.turning.tolerance_rad)


@dataclass(frozen=True)
class Contact:
    point: np.ndarray  # (3,), about where the obstacle was touched
    by_object: bool  # or else by the gripper


@dataclass(frozen=True)
class Failure:
    outcome: Outcome
    message: str
    contact: Contact | None = None


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    message: str  # empty if the goal was reached
    path: np.ndarray  # (observations, goal_dim): where the object was seen
    distance_m: float  # from there to the target at the end; NaN if it was never seen
    steps: int
    contact: Contact | None = None  # if BLOCKED
    yaw: float = math.nan  # of the object at the end, if goals are poses
    angle_error: float = math.nan  # from there to the nearest of the goal's equal poses; 0 if any yaw will do

    @property
    def position(self) -> np.ndarray:
        return self.path[-1] if len(self.path) else np.full(3, np.nan)

    @classmethod
    def unstarted(cls, outcome: Outcome, message: str) -> "Result":
        return cls(outcome, message, np.empty((0, 3)), math.nan, 0)
