"""Translates between ROS messages and the core's values."""

from typing import Any

import numpy as np
from geometry_msgs.msg import Point

from plangan_core.runtime.goal import Contact, Goal, Outcome, Result
from plangan_ros.action import ReachGoal


def to_point(position: np.ndarray | None) -> Point:
    x, y, z, *_ = [np.nan] * 3 if position is None else [*position.tolist(), 0.0]
    return Point(x=x, y=y, z=z)


def from_point(point: Point) -> np.ndarray:
    return np.array([point.x, point.y, point.z])


def goal_to_message(goal: Goal, lease_s: float, episode: int) -> ReachGoal.Goal:
    return ReachGoal.Goal(
        target=to_point(goal.target),
        tolerance=goal.tolerance_m,
        max_steps=goal.max_steps,
        pass_through=goal.pass_through,
        approach=int(goal.approach),
        lease=lease_s,
        episode=episode,
    )


def goal_from_message(goal: ReachGoal.Goal) -> Goal:
    return Goal(from_point(goal.target), goal.tolerance, goal.max_steps, goal.pass_through, goal.approach)


def result_to_message(result: Result, episode: int) -> ReachGoal.Result:
    """All but the error, which `conclude` adds."""
    return ReachGoal.Result(
        position=to_point(result.position),
        distance=result.distance_m,
        steps=result.steps,
        episode=episode,
        path=[to_point(position) for position in result.path],
        obstacle=to_point(result.contact.point if result.contact else None),
        object_blocked=bool(result.contact and result.contact.by_object),
    )


def result_from_message(result: ReachGoal.Result) -> Result:
    outcome = outcome_of(result)
    path = np.array([from_point(point) for point in result.path]).reshape(-1, 3)
    contact = Contact(from_point(result.obstacle), result.object_blocked) if outcome is Outcome.BLOCKED else None
    return Result(outcome, result.error_msg, path, result.distance, result.steps, contact)


def error_code(outcome: Outcome, result_type: Any) -> int:
    return int(getattr(result_type, "NONE" if outcome is Outcome.REACHED else outcome.name))


def outcome_of(result: Any) -> Outcome:
    """The inverse of `error_code`."""
    known = (outcome for outcome in Outcome if outcome is Outcome.REACHED or hasattr(result, outcome.name))
    return next(outcome for outcome in known if error_code(outcome, result) == result.error_code)


def conclude(handle: Any, outcome: Outcome, message: str, result: Any) -> Any:
    """Give an action's goal the final state that goes with its outcome, and fill in the result's error."""
    if outcome is Outcome.REACHED:
        handle.succeed()
    elif outcome is Outcome.CANCELED:
        handle.canceled()
    else:
        handle.abort()
    result.error_code, result.error_msg = error_code(outcome, result), message
    return result
