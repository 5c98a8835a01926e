"""What the nodes agree on: quality of service, parameters, and the mapping between messages and the core."""

from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from plangan_core.errors import InputError
from plangan_core.runtime.goal import Outcome

WORLD_FRAME = "world"

NEWEST_ONLY = QoSProfile(depth=1)  # reliable, so that every reader matches
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def steady_clock() -> Clock:
    """For watchdogs and pacing, which must go on when simulated time stands still."""
    return Clock(clock_type=ClockType.STEADY_TIME)


def declare(node: Node, name: str, default: Any, description: str, limits: tuple[Any, Any] | None = None) -> Any:
    """Declare a read-only parameter and return its value. Where a float is wanted, `1` does for `1.0`."""
    descriptor = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
    if limits and isinstance(default, float):
        descriptor.floating_point_range = [FloatingPointRange(from_value=limits[0], to_value=limits[1])]
    elif limits:
        descriptor.integer_range = [IntegerRange(from_value=limits[0], to_value=limits[1])]
    value = node.declare_parameter(name, default, descriptor).value
    if isinstance(default, float) and type(value) is int:
        value = float(value)
    if type(value) is not type(default):
        raise InputError(f"parameter '{name}' must be of type {type(default).__name__}, got {value!r}")
    if limits and not limits[0] <= value <= limits[1]:
        raise InputError(f"parameter '{name}' must be from {limits[0]} to {limits[1]}, got {value}")
    return value


def to_point(position: np.ndarray | None) -> Point:
    x, y, z = [np.nan] * 3 if position is None else map(float, position)
    return Point(x=x, y=y, z=z)


def from_point(point: Point) -> np.ndarray:
    return np.array([point.x, point.y, point.z])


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
