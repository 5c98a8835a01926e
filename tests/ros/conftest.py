"""The real nodes, as processes, over DDS on this computer.

A busy computer must only make a test slower. So robots run in lockstep and the nodes' time-outs are long, unless a
test is about real time or about a time-out.
"""

import signal
from contextlib import ExitStack, contextmanager

import pytest
import rclpy
from geometry_msgs.msg import PoseStamped, TwistStamped
from rcl_interfaces.msg import Log
from rcl_interfaces.srv import ListParameters
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from plangan_ros.client import Client
from plangan_ros.msg import Observation
from plangan_ros.processes import fresh_namespace, isolate_network, running

SEALED = "{start: [1.22, 0.75], cube_mass: 0.5, walls: [{center: [1.3375, 0.75], size: [0.015, 0.7, 0.05]}]}"
TOUCHING_X = 1.305  # of a cube at that wall
KEPT = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
PATIENT = {
    "planner_server": {"start_timeout": 60, "observation_timeout": 60},
    "repetition_executor": {"planner_timeout": 60},
}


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
        self.destroy_timer(asker)

    def ask(self, kind, name, **fields):
        """Call a node's own service, such as `planner_server/change_state`."""
        service = self.create_client(kind, name)
        self.strangers.append(name.partition("/")[0])
        return self.call(service, kind.Request(**fields))

    def call(self, *arguments):
        self.meet_strangers()
        return super().call(*arguments)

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
        self._parameters[executable] = parameters = PATIENT.get(executable, {}) | parameters
        self.client.strangers.append(executable)
        self.nodes[executable] = self.enter_context(running(executable, self.namespace, **parameters))
        return self.nodes[executable]

    def restart(self, executable):
        """DDS lists a killed node for a while yet, so wait until the new one has answered."""
        self.nodes[executable].wait(10)
        self.start(executable, **self._parameters[executable])
        self.client.meet_strangers(answers=6)

    @contextmanager
    def twin(self, executable):
        """A second such node, from when each has logged that it knows of the other."""
        logs = []
        self.client.create_subscription(Log, "/rosout", logs.append, KEPT)

        def warnings():
            return [each for each in logs if "a duplicate" in each.msg and f"process {twin.pid} " in each.msg]

        with running(executable, self.namespace, **self._parameters[executable]) as twin:
            self.client.spin_until(lambda: len(warnings()) >= 2)
            yield twin

    def begin_afresh(self, position):
        """For tests that share their nodes, which take longer to start than most tests to run."""
        for executable in [name for name, node in self.nodes.items() if node.poll() is not None]:
            self.restart(executable)  # so that one failure does not fail the rest
        assert self.client.reset(position=position).success
        if "robot_bridge" in self.nodes:
            self.catch_up()
            self.watch(15, self.poses)  # until the bridge believes that the cube has jumped
            self.client.enable(False)
            self.enable()
        result = self.client.result(self.client.reach(position))
        assert result.error_code == 0, result.error_msg  # so, everything is up
        self.client.spin_until(lambda: self.observations and self.observations[-1].episode == result.episode)
        self.catch_up()
        for heard in self._heard:
            del heard[:-1]

    def catch_up(self):
        """Take in what has arrived."""
        for _ in range(50):
            self.client.executor.spin_once(timeout_sec=0)

    def start_arm(self, sim=(), lockstep=True, **bridge):
        """A played arm and its bridge, not yet enabled."""
        self.poses = self.listen(PoseStamped, "end_effector_pose")
        self.twists = self.listen(TwistStamped, "twist_command")
        self.start("sim_bridge", play_arm=True, lockstep=lockstep, **dict(sim))
        self.start("robot_bridge", use_sim_time=lockstep, **bridge)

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


@pytest.fixture(scope="session", autouse=True)
def ros():
    isolate_network()
    if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:  # under nohup the nodes would inherit that, but not a handler
        signal.signal(signal.SIGHUP, lambda *_: None)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@pytest.fixture
def rig():
    with Rig() as rig:
        yield rig
