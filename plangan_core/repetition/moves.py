"""Turns a waypoint into a push: how the gripper is to get behind the object, and how many steps that may take."""

import math
from dataclasses import replace

import numpy as np
import shapely

from plangan_core.cell.roadmap import find_heading
from plangan_core.repetition.memory import Trial
from plangan_core.runtime.goal import Approach, Goal, Outcome, Result
from plangan_core.runtime.spec import TaskSpec
from plangan_core.vectors import unit

WAYPOINT_TOLERANCE = 0.4  # length scales

_STEPS_PER_MOVE = 5.0
_STEPS_PER_SCALE = 3.25
_APPROACH_STEPS = {Approach.PLANNED: 12, Approach.FROM_ABOVE: 12, Approach.DRAG: 60}
_LIFT_STEPS_PER_ACTION = 2.5  # for each full step of a cell's tool between pushing and travelling
_TURN_WITHIN = 0.6  # length scales
_TURN_LEEWAY = 1.5  # for a part that has slid on a little
_SHARP_TURN = math.radians(60)
_DEFLECTED = 1.0  # length scales from the straight line
_SLOW = 1.5  # times the expected steps


class Escalation:
    """After a failure the gripper goes over the top, and after two that leave the object stuck it drags."""

    def __init__(self) -> None:
        self.failed = False  # the latest move
        self.stuck = 0  # moves in a row
        self._heading: np.ndarray | None = None  # of the latest move: the gripper is behind the object as seen along it

    def observe(self, move: Goal, result: Result, *, failed: bool, stuck: bool) -> None:
        self.failed, self.stuck = failed, self.stuck + 1 if stuck else 0
        self._heading = unit(move.target[:2] - result.path[0, :2])

    def approach(self, heading: np.ndarray, *, crowded: bool, no_room: bool = False) -> Approach:
        """For a move along the unit vector (x, y). `crowded` says that walking round the object might hit something."""
        if no_room or self.stuck % 3 == 2:
            return Approach.DRAG
        turns_sharply = self._heading is None or heading @ self._heading < math.cos(_SHARP_TURN)
        return Approach.FROM_ABOVE if self.failed or (turns_sharply and crowded) else Approach.PLANNED


def push_to(task: TaskSpec, start: np.ndarray, end: np.ndarray, approach: Approach, *, waypoint: bool) -> Goal:
    """A push that takes twice as long as expected has stalled, and does better to begin again."""
    budget = round(2 * expected_steps(task, start, end, approach))
    return Goal(end, waypoint_tolerance_m(task) if waypoint else 0.0, budget, pass_through=waypoint, approach=approach)


def trial_of(task: TaskSpec, move: Goal, result: Result) -> Trial:
    """A move that was deflected or slow is a discrepancy, even if feedback got it there in the end."""
    start, end = result.path[0], move.target
    succeeded, expected = result.outcome is Outcome.REACHED, expected_steps(task, start, end, move.approach)
    # A success within the skill's usual scatter wastes nothing, or every untried move would look better.
    wasted = max(0.0, result.steps - expected) if succeeded else result.steps
    astray_m = shapely.distance(shapely.linestrings([start[:2], end[:2]]), shapely.points(result.path[:, :2])).max()
    direct = astray_m < _DEFLECTED * task.length_scale_m and result.steps < _SLOW * expected
    as_modelled = succeeded and bool(direct or move.yaw is not None)  # the model says nothing of turning
    return Trial._make([*start[:2].tolist(), *end[:2].tolist(), wasted, succeeded, as_modelled])


def with_turn(task: TaskSpec, last_move: Goal, position: np.ndarray, yaw: float) -> Goal:
    """The part is turned only near its target, since turning on the way would take it off its route."""
    within_m = _TURN_WITHIN * task.length_scale_m
    if task.goals.error(position, last_move.target) > _TURN_LEEWAY * within_m:
        return replace(last_move, tolerance_m=within_m, pass_through=True)
    return replace(last_move, yaw=yaw, max_steps=task.episode_steps)


def waypoint_tolerance_m(task: TaskSpec) -> float:
    return WAYPOINT_TOLERANCE * task.length_scale_m


def modelled_steps(task: TaskSpec, length_m: np.ndarray | float) -> np.ndarray | float:
    """The optimistic model: an empty table, and the gripper already near its place."""
    return _STEPS_PER_MOVE + _STEPS_PER_SCALE * length_m / task.length_scale_m


def expected_steps(task: TaskSpec, start: np.ndarray, end: np.ndarray, approach: Approach) -> float:
    length_m, lift_steps = math.dist(start, end), 0.0
    if task.cell and task.arm:
        heading = find_heading(task.cell, start[:2], end[:2])
        length_m = heading.remaining_m if heading else length_m
        lift_steps = (
            _LIFT_STEPS_PER_ACTION * (task.cell.travel_height - task.cell.push_height) / task.arm.metres_per_action
        )
    return float(modelled_steps(task, length_m)) + _APPROACH_STEPS[approach] + lift_steps
