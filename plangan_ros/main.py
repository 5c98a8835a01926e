"""Runs one node, and owns the signals so that it can stop the arm and answer its clients before it exits."""

import faulthandler
import importlib
import sys
import time

import rclpy
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.signals import SignalHandlerOptions

from plangan_core.errors import PlanganError
from plangan_core.extras import explain_missing_extras
from plangan_ros.signals import StopSignal

_BAD_ARGUMENTS = (_rclpy.RCLError, _rclpy.RCLInvalidROSArgsError, _rclpy.UnknownROSArgsError)
_FAREWELL_S = 0.2  # for the last results to reach their clients
_TEARDOWN_S = 7.0


def main(name: str, argv: list[str]) -> int:
    """Run the node class that `plangan_ros.<name>` is named after."""
    stop = StopSignal()
    try:
        rclpy.init(args=argv, signal_handler_options=SignalHandlerOptions.NO)
        with explain_missing_extras():
            node = getattr(importlib.import_module(f"plangan_ros.{name}"), name.title().replace("_", ""))()
    except (PlanganError, ParameterException, OSError, *_BAD_ARGUMENTS) as error:
        print(f"{name}:", *str(error).split(), file=sys.stderr)
        rclpy.try_shutdown()
        return 1

    # One thread, so no locks: an action's callback awaits a future, and never blocks.
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        while not stop.received and getattr(node, "exit_status", None) is None:  # a node with a job to do ends itself
            executor.spin_once(timeout_sec=0.1)
    finally:
        node.stop()
        deadline = time.monotonic() + _FAREWELL_S
        while time.monotonic() < deadline:
            executor.spin_once(timeout_sec=0.01)
        # All is stopped and saved by now. A teardown that hangs says where, and ends the process.
        faulthandler.dump_traceback_later(_TEARDOWN_S, file=2, exit=True)
        node.destroy_node()
        rclpy.shutdown()
    return getattr(node, "exit_status", None) or 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[1:]))
