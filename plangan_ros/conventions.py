"""What the nodes agree on: the frame, quality of service, clocks and how parameters are declared."""

import difflib
import importlib
import sys
from collections.abc import Collection
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter as RosParameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header

from plangan_core.errors import InputError
from plangan_ros.overrides import read_overrides
from plangan_ros.parameters import NODES, Parameter

WORLD_FRAME = "world"

NEWEST_ONLY = QoSProfile(depth=1)  # reliable, so that every reader matches
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

LEASE_S = 0.3  # of our own clients' goals: if one dies, the arm stops so much later

_SHARP_S = 5e-5
_OURS = {name for parameters in NODES.values() for name in parameters}


def steady_clock() -> Clock:
    """For watchdogs and pacing, which must go on when simulated time stands still."""
    return Clock(clock_type=ClockType.STEADY_TIME)


class ArmClock:
    """The time in which an arm moves: steady, or with `use_sim_time` the simulator's. It never goes back."""

    def __init__(self, node: Node) -> None:
        self.source = node.get_clock() if node.get_parameter("use_sim_time").value else steady_clock()  # for timers
        self._read_ns, self._elapsed_ns = self.source.now().nanoseconds, 0
        self._stamps = node.get_clock()
        self._zero_ns: int = self._stamps.now().nanoseconds

    def now(self) -> float:
        """In seconds."""
        before_ns, self._read_ns = self._read_ns, self.source.now().nanoseconds
        self._elapsed_ns += max(0, self._read_ns - before_ns)
        return float(self._elapsed_ns) / 1e9

    def stamp_at_zero_ns(self) -> int:
        """What turns this clock's times into stamps. A reading that the process was held up in would jolt the arm."""
        before, stamp_ns, after = self.now(), self._stamps.now().nanoseconds, self.now()
        if after - before < _SHARP_S:
            self._zero_ns = stamp_ns - round(before * 1e9)
        return self._zero_ns


def seconds_of(header: Header) -> float:
    return float(header.stamp.sec + header.stamp.nanosec / 1e9)


def age_s(node: Node, stamp_s: float) -> float:
    """How long ago a message was stamped, by the node's clock."""
    return float(node.get_clock().now().nanoseconds / 1e9 - stamp_s)


def interface(module: str, name: str, why: str) -> Any:
    """A message or an action from a package that not every ROS 2 installation has."""
    try:
        return getattr(importlib.import_module(module), name)
    except (ModuleNotFoundError, AttributeError) as error:
        package = module.partition(".")[0]
        raise InputError(f"{why}, which needs {name} from {package}: install or update that package") from error


def declare_parameters(node: Node, executable: str, writable: Collection[str] = ()) -> dict[str, Any]:
    """Declare an executable's parameters, and return their values. Where a float is wanted, `1` does for `1.0`."""
    known = NODES[executable]
    _apply_overrides(node, executable)
    # ROS passes over a key that nothing declares, so a misspelt limit would silently be no limit.
    for name in node._parameter_overrides:
        if name in _OURS or node.has_parameter(name) or name.startswith("qos_overrides."):
            continue
        if close := difflib.get_close_matches(name.lower(), _OURS, n=1, cutoff=0.75):
            raise InputError(f"unknown parameter '{name}': did you mean '{close[0]}'?")
        node.get_logger().warning(f"Ignoring the parameter '{name}', which no plangan node has")
    return {name: _declare(node, name, parameter, name in writable) for name, parameter in known.items()}


def given_parameters(node: Node) -> set[str]:
    """The names of those that the user has set."""
    return set(node._parameter_overrides)


def given_values(node: Node) -> dict[str, Any]:
    return {name: override.value for name, override in node._parameter_overrides.items()}


def _apply_overrides(node: Node, executable: str) -> None:
    """Put our reading of the command line in place of ROS's."""
    values, warnings = read_overrides(sys.argv, executable, f"{node.get_namespace().rstrip('/')}/{node.get_name()}")
    for warning in warnings:
        node.get_logger().warning(warning)
    for name, value in values.items():
        node._parameter_overrides[name] = override = RosParameter(name, value=value)
        if node.has_parameter(name):  # rclpy has declared use_sim_time already
            node.set_parameters([override])


def _declare(node: Node, name: str, parameter: Parameter, writable: bool) -> Any:
    default, description, limits = parameter
    descriptor = ParameterDescriptor(description=description, read_only=not writable, dynamic_typing=not writable)
    if limits and isinstance(default, float):
        descriptor.floating_point_range = [FloatingPointRange(from_value=limits[0], to_value=limits[1])]
    elif limits:
        descriptor.integer_range = [IntegerRange(from_value=limits[0], to_value=limits[1])]
    value = node.declare_parameter(name, default, descriptor).value
    if name == "tool.axis" and value is True:  # YAML 1.1 reads a bare y as yes
        value = "y"
    if isinstance(default, float) and type(value) is int:
        value = float(value)
    if isinstance(default, int) and type(value) is float and value.is_integer():
        value = int(value)
    if type(value) is not type(default):
        raise InputError(f"parameter '{name}' must be of type {type(default).__name__}, got {value!r}")
    if limits and not limits[0] <= value <= limits[1]:
        raise InputError(f"parameter '{name}' must be from {limits[0]:g} to {limits[1]:g}, got {value}")
    return value
