"""Translates between ROS messages and the core's values."""

from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Quaternion, Vector3
from geometry_msgs.msg import Pose as PoseMessage
from std_msgs.msg import Header

from plangan_core.frames import Pose
from plangan_core.runtime.goal import Contact, Goal, Outcome, Result
from plangan_core.runtime.protocol import SafetyReport, Stall, StallCause, Step
from plangan_core.runtime.spec import TaskSpec
from plangan_ros.action import ReachGoal
from plangan_ros.msg import Observation, Safety


def to_point(position: np.ndarray | None) -> Point:
    x, y, z, *_ = [np.nan] * 3 if position is None else [*position.tolist(), 0.0, 0.0]
    return Point(x=x, y=y, z=z)


def to_vector(vector: np.ndarray) -> Vector3:
    x, y, z = vector.tolist()
    return Vector3(x=x, y=y, z=z)


def from_point(point: Point | Vector3) -> np.ndarray:
    return np.array([point.x, point.y, point.z])


def pose_to_message(pose: Pose) -> PoseMessage:
    x, y, z, w = pose.quaternion().tolist()
    return PoseMessage(position=to_point(pose.position), orientation=Quaternion(x=x, y=y, z=z, w=w))


def pose_from_message(position: Point | Vector3, orientation: Quaternion) -> Pose:
    xyz, xyzw = (position.x, position.y, position.z), (orientation.x, orientation.y, orientation.z, orientation.w)
    return Pose.checked(xyz, xyzw)


def observation_to_message(header: Header, task: TaskSpec, step: Step) -> Observation:
    return Observation(
        header=header,
        episode=step.episode,
        step=step.step,
        task=task.name,
        vector=step.observation.tolist(),
        applied_action=step.applied_action.tolist(),
        achieved=to_point(task.goals.achieved(step.observation)),
        uncertainty=step.uncertainty_m,
        noise=step.noise_m,
        safety=_safety_to_message(step.safety),
    )


def observation_from_message(message: Observation) -> Step:
    safety, stall = message.safety, None
    if safety.stalls:
        place, direction = from_point(safety.stall_position), from_point(safety.stall_direction)
        stall = Stall(safety.stalls, StallCause(safety.stall_cause), place, direction)
    return Step(
        episode=message.episode,
        step=message.step,
        observation=np.array(message.vector),
        applied_action=np.array(message.applied_action),
        uncertainty_m=message.uncertainty,
        noise_m=message.noise,
        safety=SafetyReport(safety.probing, safety.limited, stall, safety.fault),
    )


def _safety_to_message(report: SafetyReport) -> Safety:
    message = Safety(probing=report.probing, limited=report.limited, fault=report.fault)
    if stall := report.stall:
        message.stalls, message.stall_cause = stall.number, int(stall.cause)
        message.stall_position, message.stall_direction = to_point(stall.position), to_vector(stall.direction)
    return message


def goal_to_message(goal: Goal, lease_s: float, episode: int) -> ReachGoal.Goal:
    return ReachGoal.Goal(
        target=to_point(goal.target),
        tolerance=goal.tolerance_m,
        yaw=goal.yaw or 0.0,
        angle_tolerance=goal.angle_tolerance,
        any_yaw=goal.yaw is None,
        max_steps=goal.max_steps,
        pass_through=goal.pass_through,
        release=goal.release,
        approach=int(goal.approach),
        exploration=goal.exploration,
        lease=lease_s,
        episode=episode,
    )


def goal_from_message(goal: ReachGoal.Goal) -> Goal:
    return Goal(
        target=from_point(goal.target),
        tolerance_m=goal.tolerance,
        max_steps=goal.max_steps,
        pass_through=goal.pass_through,
        release=goal.release,
        approach=goal.approach,
        exploration=goal.exploration,
        yaw=None if goal.any_yaw else goal.yaw,
        angle_tolerance=goal.angle_tolerance,
    )


def result_to_message(result: Result, episode: int) -> ReachGoal.Result:
    """All but the error, which `TruthfulServer` adds."""
    return ReachGoal.Result(
        position=to_point(result.position),
        distance=result.distance_m,
        yaw=result.yaw,
        angle_error=result.angle_error,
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
    return Result(
        outcome, result.error_msg, path, result.distance, result.steps, contact, result.yaw, result.angle_error
    )


def error_code(outcome: Outcome, result_type: Any) -> int:
    return int(getattr(result_type, "NONE" if outcome is Outcome.REACHED else outcome.name))


def outcome_of(result: Any) -> Outcome:
    """The inverse of `error_code`."""
    known = (outcome for outcome in Outcome if outcome is Outcome.REACHED or hasattr(result, outcome.name))
    return next(outcome for outcome in known if error_code(outcome, result) == result.error_code)
