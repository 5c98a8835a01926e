"""The real nodes, as processes, over DDS on this computer."""

import signal
from contextlib import ExitStack

import numpy as np
import pytest
import rclpy
from geometry_msgs.msg import PoseStamped, TwistStamped
from rcl_interfaces.srv import ListParameters
from rclpy.signals import SignalHandlerOptions

from plangan_ros.client import Client
from plangan_ros.msg import Observation
from plangan_ros.processes import fresh_namespace, isolate_network, running


class PatientClient(Client):
    """It sends no goal until it has met every node: one in lockstep can end before DDS has connected the rest."""

    def __init__(self, namespace):
        super().__init__(namespace, timeout_s=60)
        self.strangers = []

    def meet_strangers(self, answers=1):
        """A reply to a new client shows that the node has learned of our earlier subscriptions too."""
        while self.strangers:
            self._ask_until_answered(f"{self.strangers.pop()}/list_parameters", answers)

    def _ask_until_answered(self, name, answers):
        service, requests = self.create_client(ListParameters, name), []
        asker = self.create_timer(0.1, lambda: requests.append(service.call_async(ListParameters.Request())))
        self.spin_until(lambda: sum(request.done() for request in requests) >= answers)
        asker.cancel()

    def _send(self, *arguments):
        self.meet_strangers()
        return super()._send(*arguments)


class Rig(ExitStack):
    """A namespace of its own, with a client that hears every observation."""

    def __init__(self):
        super().__init__()
        self.namespace = fresh_namespace()
        self.client = PatientClient(self.namespace)
        self.callback(self.client.destroy_node)
        self.nodes, self._parameters, self._heard = {}, {}, []
        self.observations = self.listen(Observation, "observation")

    def __exit__(self, *error):
        for node in self.nodes.values():  # all at once, as each takes a while to leave
            node.send_signal(signal.SIGINT)
        return super().__exit__(*error)

    def start(self, executable, **parameters):
        self._parameters[executable] = parameters
        self.client.strangers.append(executable)
        self.nodes[executable] = self.enter_context(running(executable, self.namespace, **parameters))
        return self.nodes[executable]

    def restart(self, executable):
        """DDS lists a killed node for a while yet, so wait until the new one has answered."""
        self.nodes[executable].wait(10)
        self.start(executable, **self._parameters[executable])
        self.client.meet_strangers(answers=6)

    def replace(self, executable, **parameters):
        self.nodes[executable].send_signal(signal.SIGINT)
        self._parameters[executable] = parameters
        self.restart(executable)

    def begin_afresh(self, position):
        """For tests that share their nodes, which take longer to start than most tests to run."""
        for executable in [name for name, node in self.nodes.items() if node.poll() is not None]:
            self.restart(executable)  # so that one failure does not fail the rest
        if "robot_bridge" in self.nodes:
            self.client.enable(False)
        assert self.client.reset(position=position).success
        if "robot_bridge" in self.nodes:
            self.watch(10, self.poses)
            self.enable()
        assert self.client.result(self.client.reach(position)).error_code == 0  # so, everything is up
        self.catch_up()
        for heard in self._heard:
            del heard[:-1]

    def catch_up(self):
        """Take in what has arrived."""
        for _ in range(50):
            self.client.executor.spin_once(timeout_sec=0)

    def start_arm(self, sim=(), **bridge):
        """A played arm and its bridge, not yet enabled."""
        self.poses = self.listen(PoseStamped, "end_effector_pose")
        self.twists = self.listen(TwistStamped, "twist_command")
        self.start("sim_bridge", play_arm=True, **dict(sim))
        self.start("robot_bridge", **bridge)

    def enable(self):
        self.client.spin_until(lambda: self.client.enable().success)

    def listen(self, kind, topic):
        self._heard.append(heard := [])
        self.client.create_subscription(kind, topic, heard.append, 1000)
        return heard

    def watch(self, count, heard=None):
        """The next observations, or the next of `heard`."""
        heard = self.observations if heard is None else heard
        seen = len(heard)
        self.client.spin_until(lambda: len(heard) >= seen + count)
        return heard[seen : seen + count]

    def observation_at(self, step):
        """Where a robot in lockstep has stopped. A result can overtake the observations that led to it."""
        self.client.spin_until(lambda: self.observations and self.observations[-1].step == step)
        return self.observations[-1]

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
    with Rig() as rig:
        yield rig
