"""What a controller can be asked for, and how it can end."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from plangan_core.errors import InputError
from plangan_core.runtime.spec import TaskSpec

MAX_STEPS = 100_000
_DEFAULT_EPISODES = 4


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


@dataclass(frozen=True)
class Goal:
    target: np.ndarray  # metres, world frame
    tolerance_m: float = 0.0  # 0 is the task's own
    max_steps: int = 0  # 0 is the default
    pass_through: bool = False  # succeed on arrival, at any speed
    approach: bool = False  # first set the gripper down behind the object, from above

    def resolved(self, task: TaskSpec) -> "Goal":
        """This goal with its defaults filled in, or an InputError that says why the task cannot do it."""
        if not 0 <= self.tolerance_m < math.inf:
            raise InputError(f"tolerance must be finite and not negative, got {self.tolerance_m}")
        if not 0 <= self.max_steps <= MAX_STEPS:
            raise InputError(f"max_steps must be from 0 to {MAX_STEPS}, got {self.max_steps}")
        return replace(
            self,
            target=resolve_target(self.target, task),
            tolerance_m=self.tolerance_m or task.tolerance_m,
            max_steps=self.max_steps or _DEFAULT_EPISODES * task.episode_steps,
        )


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    message: str  # empty if the goal was reached
    position: np.ndarray  # of the object at the end; NaN if it was never seen
    distance_m: float
    steps: int
    obstacle: np.ndarray | None = None  # if BLOCKED, a point on what was hit


def resolve_target(target: np.ndarray, task: TaskSpec) -> np.ndarray:
    """Check a target against the workspace. On a flat axis, 0 or a near miss means the surface."""
    low, high = np.array(task.workspace.low), np.array(task.workspace.high)
    on_surface = (low == high) & ((target == 0) | (np.abs(target - low) <= task.tolerance_m))
    resolved = np.where(on_surface, low, target)
    if not task.workspace.contains(resolved, margin=1e-6):  # the margin forgives a float32's rounding
        fault = "is outside" if np.isfinite(target).all() else "is not finite, so not in"
        point = ", ".join(f"{value:g}" for value in target)
        raise InputError(f"target ({point}) {fault} the workspace of {task.name}: {task.workspace} (metres)")
    return resolved
