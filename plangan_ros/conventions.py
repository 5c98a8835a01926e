"""What the nodes agree on: the frame, quality of service, clocks and parameters."""

from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from plangan_core.errors import InputError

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
