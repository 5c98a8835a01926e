"""Every fault ends in an arm that holds, a truthful result, and a next goal that succeeds.

Holding is judged from the simulator's own positions and stamps, so a slow test process does not count.
"""

import signal
import time

import numpy as np
import onnx
import pytest
from action_msgs.msg import GoalStatus
from rclpy.time import Time

from plangan_core.runtime.planner import SHIPPED_MODELS
from plangan_ros.action import RepeatTask
from plangan_ros.messages import from_point
from plangan_ros.msg import Command
from tests.ros.conftest import Rig

Code = RepeatTask.Result
START, FAR, NEAR = (1.2, 0.55), (1.48, 0.98), (1.3, 0.7)  # FAR is more than a second away
PERIOD_S = {"robot_bridge": 0.033 / 0.25, "sim_bridge": 0.04}
SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]

played_arm_only = pytest.mark.parametrize("bridge", ["robot_bridge"], indirect=True)
each_ending = pytest.mark.parametrize(
    ("bridge", "ending"),
    [("robot_bridge", signal.SIGKILL), *(("sim_bridge", each) for each in SIGNALS)],
    indirect=["bridge"],
    scope="module",
)


@pytest.fixture(scope="module", params=PERIOD_S)
def bridge(request):
    """Its nodes live through one fault after another, as a robot's do."""
    with Rig() as rig:
        if request.param == "robot_bridge":
            rig.start_arm()
        else:
            rig.start("sim_bridge")
        rig.start("planner_server")
        rig.start("repetition_executor")
        yield rig


@pytest.fixture
def arm(bridge):
    bridge.begin_afresh(START)
    return bridge


@pytest.fixture
def patient_server(bridge):
    """By default a goal lapses a second after its lease, which is about as long as it takes to see the arm hold."""
    bridge.replace("planner_server", observation_timeout=30)
    yield
    bridge.replace("planner_server")


def bridge_of(rig):
    return "robot_bridge" if "robot_bridge" in rig.nodes else "sim_bridge"


def now(rig):
    """Where in the arm's story a fault strikes: a time, or for the simulator alone a step."""
    if bridge_of(rig) == "robot_bridge":
        return time.time()
    rig.catch_up()
    return rig.observations[-1].step


def assert_holds_within(rig, fault_at, seconds=None):
    """It was moving at the fault, and is still from `seconds` after it. The default is three control periods."""
    period_s = PERIOD_S[bridge_of(rig)]
    seconds = seconds or 3 * period_s
    if bridge_of(rig) == "robot_bridge":
        poses = rig.watch(round(50 * seconds) + 30, rig.poses) and rig.poses
        times = np.array([Time.from_msg(each.header.stamp).nanoseconds / 1e9 - fault_at for each in poses])
        places = np.array([from_point(each.pose.position) for each in poses])
    else:
        steps = rig.watch(round(seconds / period_s) + 20) and rig.observations
        steps = [each for each in steps if each.episode == steps[-1].episode]
        times = np.array([(each.step - fault_at) * period_s for each in steps])
        places = np.array([each.vector[:3] for each in steps])
    assert np.ptp(places[(times > -0.3) & (times < period_s)], axis=0).max() > 0.01
    assert np.ptp(places[times > seconds - 1e-6], axis=0).max() < 0.005


def assert_next_goal_succeeds(rig):
    rig.watch(3)
    assert rig.client.result(rig.client.reach(NEAR)).error_code == Code.NONE


def test_a_cancel(arm):
    handle = arm.under_way(arm.client.reach, FAR)

    arm.client.wait(handle.cancel_goal_async())

    assert_holds_within(arm, now(arm))
    reply = arm.client.wait(handle.get_result_async())
    assert (reply.status, reply.result.error_code) == (GoalStatus.STATUS_CANCELED, Code.CANCELED)
    assert_next_goal_succeeds(arm)


@each_ending
def test_the_end_of_the_server(arm, ending):
    result = arm.under_way(arm.client.reach, FAR).get_result_async()
    arm.watch(2)

    arm.nodes["planner_server"].send_signal(ending)

    assert_holds_within(arm, now(arm))
    if ending != signal.SIGKILL:
        assert arm.client.wait(result).result.error_code == Code.SHUTDOWN
        assert arm.nodes["planner_server"].wait(10) == 0
    arm.restart("planner_server")
    assert_next_goal_succeeds(arm)


@played_arm_only
def test_commands_that_cease_and_come_back_late(arm):
    handle, server = arm.under_way(arm.client.reach, FAR, lease=30.0), arm.nodes["planner_server"]

    server.send_signal(signal.SIGSTOP)
    try:
        assert_holds_within(arm, now(arm))
        old, commands = arm.observations[-4], arm.client.create_publisher(Command, "command", 1)
        for _ in range(8):
            commands.publish(Command(episode=old.episode, step=old.step, action=[1.0, 0.0, 0.0, 0.0]))
            assert not from_point(arm.watch(10, arm.twists)[-1].twist.linear).any()
    finally:
        server.send_signal(signal.SIGCONT)

    assert arm.client.result(handle).error_code == Code.STALE_OBSERVATION


@pytest.mark.parametrize("ending", SIGNALS)
@played_arm_only
def test_the_end_of_the_robot_bridge(arm, ending):
    handle = arm.under_way(arm.client.reach, FAR)

    arm.nodes["robot_bridge"].send_signal(ending)

    assert_holds_within(arm, now(arm))
    assert arm.client.result(handle).error_code == Code.STALE_OBSERVATION
    assert ending == signal.SIGKILL or not from_point(arm.twists[-1].twist.linear).any()
    arm.restart("robot_bridge")
    arm.enable()
    assert_next_goal_succeeds(arm)


def test_the_death_of_the_simulator(arm):
    handle = arm.under_way(arm.client.reach, FAR)

    arm.nodes["sim_bridge"].kill()
    died_at = time.time()

    assert arm.client.result(handle).error_code == Code.STALE_OBSERVATION
    if bridge_of(arm) == "robot_bridge":  # for which this is the loss of every measurement
        moving = [each for each in arm.twists if from_point(each.twist.linear).any()]
        assert Time.from_msg(moving[-1].header.stamp).nanoseconds / 1e9 < died_at + 3 * PERIOD_S["robot_bridge"]
    arm.restart("sim_bridge")
    assert_next_goal_succeeds(arm)


@each_ending
def test_the_end_of_the_executor(arm, ending):
    result = arm.under_way(arm.client.repeat, [FAR], strategy="none").get_result_async()
    arm.watch(2)

    arm.nodes["repetition_executor"].send_signal(ending)

    assert_holds_within(arm, now(arm), seconds=0.5)
    assert ending == signal.SIGKILL or arm.client.wait(result).result.error_code == Code.SHUTDOWN
    arm.restart("repetition_executor")
    assert arm.client.result(arm.client.repeat([NEAR])).error_code == Code.NONE


def test_an_executor_that_is_held_up_for_longer_than_its_lease(patient_server, arm):
    handle, executor = arm.under_way(arm.client.repeat, [FAR], strategy="none"), arm.nodes["repetition_executor"]
    arm.watch(2)

    executor.send_signal(signal.SIGSTOP)
    try:
        assert_holds_within(arm, now(arm), seconds=0.5)
    finally:
        executor.send_signal(signal.SIGCONT)

    assert arm.client.result(handle).error_code == Code.NONE


@played_arm_only
def test_disabling_the_bridge(arm):
    handle = arm.under_way(arm.client.reach, FAR)

    arm.client.enable(False)
    disabled_at = now(arm)
    arm.enable()

    assert arm.client.result(handle).error_code == Code.RESET
    assert_holds_within(arm, disabled_at)


@pytest.mark.parametrize("bridge", ["sim_bridge"], indirect=True)
def test_the_death_of_the_server_under_the_executor(arm):
    handle = arm.under_way(arm.client.repeat, [FAR])

    arm.nodes["planner_server"].kill()

    assert_holds_within(arm, now(arm))
    assert arm.client.result(handle).error_code == Code.PLANNER_UNAVAILABLE
    arm.restart("planner_server")
    assert arm.client.result(arm.client.repeat([NEAR])).error_code == Code.NONE


def test_a_cube_that_falls(rig, tmp_path):
    (tmp_path / "world.yaml").write_text("start: [1.52, 0.75]")
    rig.start("sim_bridge", world=tmp_path / "world.yaml", lockstep=True)
    rig.start("planner_server")
    commands = rig.client.create_publisher(Command, "command", 1)
    while (latest := rig.watch(1)[0]).achieved.z > 0.3:  # as something else might knock it off
        commands.publish(Command(episode=latest.episode, step=latest.step, action=[0.6, 0.0, 0.0, 0.0]))

    result = rig.client.result(rig.client.reach(NEAR))

    assert (result.error_code, result.steps) == (Code.OBJECT_LOST, 0)


def model_that_fails_past(y, path):
    """The shipped model, with an index that is out of range once the cube is beyond `y`."""
    model = onnx.load(SHIPPED_MODELS / "fetch_push.onnx")
    for node in model.graph.node:
        node.output[:] = ["planned" if name == "action" else name for name in node.output]
        node.input[:] = ["planned" if name == "action" else name for name in node.input]
    trap = onnx.parser.parse_graph(f"""
        trap (float[1, 25] observation, float[1, 4] planned) => (float[1, 4] action) {{
            trap_column = Constant<value_ints = [4]>()
            trap_limit = Constant<value_float = {y}>()
            trap_y = Gather<axis = 1>(observation, trap_column)
            trap_beyond = Greater(trap_y, trap_limit)
            trap_index = Cast<to = 7>(trap_beyond)
            trap_rows = Gather(planned, trap_index)
            action = Flatten<axis = 2>(trap_rows)
        }}""")
    model.graph.node.extend(trap.node)
    onnx.save(model, path)
    return path


def test_an_exception_in_the_middle_of_a_goal(rig, tmp_path):
    rig.start("sim_bridge")
    rig.start("planner_server", model=model_that_fails_past(0.7, tmp_path / "model.onnx"))
    rig.client.reset(position=START)

    result = rig.client.result(rig.client.reach(FAR))

    assert result.error_code == Code.INTERNAL_ERROR
    failed_at = next(each.step for each in rig.watch(1) and rig.observations if each.achieved == result.position)
    assert_holds_within(rig, failed_at)
    rig.client.reset(position=START)
    assert rig.client.result(rig.client.reach((1.3, 0.55))).error_code == Code.NONE
