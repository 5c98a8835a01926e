"""What a task's goals are: what an observation has achieved, its error, and which targets are valid."""

import math
from dataclasses import dataclass

import numpy as np

from plangan_core.errors import InputError
from plangan_core.runtime.box import Box

_ROUNDING_M = 1e-6  # of a float32


@dataclass(frozen=True, kw_only=True)
class Turning:
    """What makes a task's goals poses: each has a yaw after its point. Angles are radians."""

    tolerance_rad: float
    symmetry: int  # the number of equal poses in a full turn; 0 if the part is round
    yaw_index: int  # in the observation
    as_heading: bool  # it holds the yaw's cosine and sine there, and not the angle

    def achieved(self, observation: np.ndarray) -> float:
        first = float(observation[self.yaw_index])
        return math.atan2(observation[self.yaw_index + 1], first) if self.as_heading else first

    def error(self, yaw: np.ndarray | float, target: np.ndarray | float) -> np.ndarray | float:
        """To the nearest of the target's equal poses."""
        if not self.symmetry:
            return 0.0 * abs(target - yaw)
        period = 2 * math.pi / self.symmetry
        return abs((target - yaw + period / 2) % period - period / 2)


@dataclass(frozen=True, kw_only=True)
class PointGoals:
    """A goal is a point in the workspace, to be reached within a distance."""

    task_name: str
    achieved_index: int
    workspace: Box
    tolerance_m: float
    error_axes: int  # the first so many count: a pushed part's height is not the robot's to change
    height_leeway_m: float | None  # within which a target's z is moved into the workspace; None is not on a table
    weights: tuple[float, ...] | None = None  # on each axis's error

    def achieved(self, observation: np.ndarray) -> np.ndarray:
        return observation[..., self.achieved_index : self.achieved_index + len(self.workspace.low)]

    def error(self, achieved: np.ndarray, target: np.ndarray) -> float:
        """In metres."""
        if self.weights:
            return math.hypot(*(achieved - target) * self.weights)
        return math.dist(achieved[: self.error_axes], target[: self.error_axes])

    def reached(self, achieved: np.ndarray, target: np.ndarray, share: float = 1.0) -> bool:
        """Within this share of the task's own tolerance."""
        return self.error(achieved, target) < share * self.tolerance_m

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return self.workspace.sample(rng)

    def nearest(self, target: np.ndarray) -> np.ndarray:
        """The nearest valid target."""
        return target.clip(self.workspace.low, self.workspace.high)

    def resolve(self, target: np.ndarray) -> np.ndarray:
        """Check a user's target. On a table, a z of 0 or a near miss means its surface."""
        name, workspace, size = self.task_name, self.workspace, len(self.workspace.low)
        if len(target) < size:
            raise InputError(f"goals of {name} have {size} values, but this target has {len(target)}")
        if np.any(target[size:] != 0):
            rule = "lie in a plane, so z" if size == 2 else "lie on a line, so y and z"
            raise InputError(f"goals of {name} {rule} must be 0: its workspace is {workspace}")
        resolved = target[:size].astype(float)
        if self.height_leeway_m is not None:
            height = np.clip(target[2], workspace.low[2], workspace.high[2])
            resolved[2] = height if target[2] == 0 or abs(target[2] - height) <= self.height_leeway_m else target[2]
        if not workspace.contains(resolved, margin=_ROUNDING_M):
            fault = "is outside" if np.isfinite(target[:size]).all() else "is not finite, so not in"
            raise InputError(
                f"target {point_text(target[:size])} {fault} the workspace of {name}: {workspace} (metres)"
            )
        return resolved


def point_text(point: np.ndarray) -> str:
    return f"({', '.join(f'{value:g}' for value in point)})"
