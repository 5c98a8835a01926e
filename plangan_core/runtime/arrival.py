"""Follows the object toward one goal, and judges whether it is there and at rest, allowing for noise."""

import math

import numpy as np

from plangan_core.runtime.cell_spec import HIDDEN, REST_HEIGHT, YAW_UNCERTAINTY
from plangan_core.runtime.goal import Goal
from plangan_core.runtime.planner import Planner
from plangan_core.runtime.protocol import Step
from plangan_core.vectors import UP

_AT_REST = 0.004  # length scales or radians per step: on Fetch, 5 mm/s
_BRAKE_WITHIN = 0.7  # of the tolerance
_SURE = 3.5  # standard errors by which the object must be within tolerance
_FINEST, _FINEST_FOR_A_STUDENT, _FINEST_FOR_A_POSE = 0.06, 0.2, 0.01  # length scales, unless the task's own is finer
_FINEST_IN_NOISE, _FINEST_POSE_IN_NOISE = 4.0, 2.5  # standard deviations. A pose is a mean, and never extrapolated.
_FINEST_ANGLE = 0.015  # radians
_FINEST_ANGLE_IN_NOISE = 5.0  # standard errors


class Arrival:
    def __init__(self, planner: Planner, goal: Goal) -> None:
        """`goal` is resolved, and may be changed."""
        self._planner, self._task, self.goal = planner, planner.task, goal
        self.path: list[np.ndarray] = []
        self.yaw = math.nan
        self._moved_m = self._turned = 0.0  # in the last step
        self._uncertainty_m = self._yaw_uncertainty = 0.0
        self._hidden = False
        self._table_error_m = 0.0  # by which a cell's part is seen to rest higher than the cell says

    def see(self, step: Step) -> None:
        task, position = self._task, self._task.goals.achieved(step.observation)
        if task.turning:
            before, self.yaw = self.yaw, task.turning.achieved(step.observation)
            self._turned = float(task.turning.error(before, self.yaw)) if self.path else 0.0
            self._yaw_uncertainty = (
                abs(step.observation[YAW_UNCERTAINTY]) if task.cell and task.turning.symmetry else 0.0
            )
            self._hidden = bool(task.cell and step.observation[HIDDEN])
        if task.cell and task.grasps:
            self._table_error_m = step.observation[REST_HEIGHT] - task.cell.rest_height
        self._moved_m = task.goals.error(position, self.path[-1]) if self.path else 0.0
        self._uncertainty_m = step.uncertainty_m
        self.path.append(position)

    @property
    def target(self) -> np.ndarray:
        """The goal's, as far above the table that is seen as it was asked to be above the one described."""
        return self.goal.target + self._table_error_m * UP if self._table_error_m else self.goal.target

    @property
    def rest_height(self) -> float:
        """Of the centre of an object on an arm's table."""
        return self._task.workspace.low[2] + self._table_error_m

    @property
    def distance_m(self) -> float:
        return self._task.goals.error(self.path[-1], self.target) if self.path else math.nan

    @property
    def angle_error(self) -> float:
        """NaN if goals are points."""
        turning, target = self._task.turning, self.yaw if self.goal.yaw is None else self.goal.yaw
        return float(turning.error(self.yaw, target)) if turning else math.nan

    @property
    def arrived(self) -> bool:
        any_yaw = self.goal.yaw is None or (self.goal.pass_through and self._task.grasps)  # it turns on the way
        turned = any_yaw or self.angle_error < self.goal.angle_tolerance - _SURE * self._yaw_uncertainty
        return turned and not self._hidden and self.distance_m < self.goal.tolerance_m - _SURE * self._uncertainty_m

    @property
    def well_within(self) -> bool:
        return self.distance_m < _BRAKE_WITHIN * self.goal.tolerance_m

    @property
    def at_rest(self) -> bool:
        still = self._moved_m < _AT_REST * self._task.length_scale_m + _SURE * self._uncertainty_m
        return still and self._turned < _AT_REST + _SURE * self._yaw_uncertainty

    @property
    def tolerances_to_aim_for(self) -> tuple[float, float]:
        """Of the place and of the yaw: a controller that is given these stops where arrival is sure."""
        goal = self.goal
        angle = math.pi if goal.yaw is None else _narrowed(goal.angle_tolerance, self._yaw_uncertainty)
        return _narrowed(goal.tolerance_m, self._uncertainty_m), angle

    def too_fine(self, noise_m: float) -> str:
        """Why the goal's tolerances cannot be met, if they cannot."""
        planner, task, goal = self._planner, self._task, self.goal
        able, shown = f"the {planner.metadata.controller} controller can meet", "a pose with {} of noise can show"
        share = _FINEST_FOR_A_POSE if task.turning else _FINEST if planner.takes_tolerance else _FINEST_FOR_A_STUDENT
        sigmas = _FINEST_POSE_IN_NOISE if task.turning else _FINEST_IN_NOISE
        limits = {
            able: min(share * task.length_scale_m, task.tolerance_m),
            shown.format(f"{noise_m * 1e3:.2g} mm"): sigmas * noise_m,
        }
        angle_limits = {
            able: _FINEST_ANGLE,
            shown.format("this amount"): _FINEST_ANGLE_IN_NOISE * self._yaw_uncertainty,
        }
        return _refusal("tolerance", goal.tolerance_m, limits) or (
            "" if goal.yaw is None else _refusal("angle_tolerance", goal.angle_tolerance, angle_limits)
        )


def _narrowed(tolerance: float, uncertainty: float) -> float:
    return min(tolerance, max(tolerance - _SURE * uncertainty, tolerance / 4) / _BRAKE_WITHIN)


def _refusal(name: str, tolerance: float, finest_by_cause: dict[str, float]) -> str:
    cause, finest = max(finest_by_cause.items(), key=lambda item: item[1])
    if tolerance >= finest - 1e-9:
        return ""
    return f"{name} {tolerance:g} is finer than {cause}: the finest is {math.ceil(finest * 1e4 - 1e-6) / 1e4:g}"
