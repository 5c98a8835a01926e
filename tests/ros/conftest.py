"""The real nodes, as processes, over DDS on this computer."""

from contextlib import ExitStack

import numpy as np
import pytest
import rclpy
from rclpy.signals import SignalHandlerOptions

from plangan_ros.client import Client
from plangan_ros.msg import Observation
from plangan_ros.processes import fresh_namespace, isolate_network, running


class Rig:
    """A namespace of its own, with a client that hears every observation."""

    def __init__(self, stack):
        self.namespace, self._stack = fresh_namespace(), stack
        self.client = Client(self.namespace, timeout_s=60)
        stack.callback(self.client.destroy_node)
        self.observations = []
        self.client.create_subscription(Observation, "observation", self.observations.append, 1000)

    def start(self, executable, **parameters):
        return self._stack.enter_context(running(executable, self.namespace, **parameters))

    def watch(self, count):
        """The next observations."""
        seen = len(self.observations)
        self.client.spin_until(lambda: len(self.observations) >= seen + count)
        return self.observations[seen : seen + count]

    def under_way(self, send, *arguments, **fields):
        """Send a goal, and wait until it has taken a few steps."""
        feedback = []
        handle = send(*arguments, feedback=feedback.append, **fields)
        self.client.spin_until(lambda: len(feedback) >= 3)
        return handle

    def assert_arm_holds(self, after_steps=8):
        """In real time: it is still for a second, once the last commands have run out."""
        grippers = [observation.vector[:3] for observation in self.watch(after_steps + 25)[after_steps:]]
        assert np.ptp(grippers, axis=0).max() < 0.002


@pytest.fixture(scope="session", autouse=True)
def ros():
    isolate_network()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@pytest.fixture
def rig():
    with ExitStack() as stack:
        yield Rig(stack)
