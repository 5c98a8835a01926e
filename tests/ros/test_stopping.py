"""Every fault ends in an arm that holds, a truthful result, and a next goal that succeeds.

The arm is played in lockstep, and holding is judged from its own positions and stamps.
"""

import signal

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped, Vector3, Wrench, WrenchStamped
from rclpy.time import Time
from std_srvs.srv import Trigger

from plangan_core.repetition.memory import Memory
from plangan_ros.action import RepeatTask
from plangan_ros.messages import from_point
from plangan_ros.msg import Command
from tests.ros.conftest import Rig

Code = RepeatTask.Result
START, NEAR, FAR = (1.41, 0.75), (1.48, 0.75), (1.15, 0.5)  # FAR is several seconds away
PERIOD_S = 0.033 / 0.25


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    """They live through one fault after another, as a robot's do."""
    with Rig() as rig:
        rig.memory = tmp_path_factory.mktemp("executor") / "memory.json"
        rig.forget = rig.client.create_client(Trigger, "forget")
        rig.start_arm()
        rig.start("planner_server", observation_timeout=3)
        rig.start("repetition_executor", memory=rig.memory, planner_timeout=5)
        yield rig


@pytest.fixture
def arm(nodes):
    nodes.begin_afresh(START)
    return nodes


def seconds(message):
    return Time.from_msg(message.header.stamp).nanoseconds / 1e9


def assert_holds_within(rig, limit_s=3 * PERIOD_S):
    """It has been moving, and is still for half a second from so long after now."""
    rig.catch_up()
    still_from = seconds(rig.poses[-1]) + limit_s
    rig.client.spin_until(lambda: seconds(rig.poses[-1]) > still_from + 0.5)
    places = np.array([from_point(each.pose.position) for each in rig.poses])
    assert np.ptp(places, axis=0).max() > 0.01
    assert np.ptp(places[[seconds(each) > still_from for each in rig.poses]], axis=0).max() < 0.005


def assert_next_goal_succeeds(rig):
    assert rig.client.result(rig.client.reach(NEAR)).error_code == Code.NONE


def test_a_cancel(arm):
    handle = arm.under_way(arm.client.reach, FAR)

    arm.client.wait(handle.cancel_goal_async())

    assert_holds_within(arm)
    reply = arm.client.wait(handle.get_result_async())
    assert (reply.status, reply.result.error_code) == (GoalStatus.STATUS_CANCELED, Code.CANCELED)
    assert_next_goal_succeeds(arm)


def test_canceling_a_task_teaches_nothing(arm):
    assert arm.client.call(arm.forget, Trigger.Request()).success
    handle = arm.under_way(arm.client.repeat, [FAR])

    arm.client.wait(handle.cancel_goal_async())

    reply = arm.client.wait(handle.get_result_async())
    assert (reply.status, reply.result.error_code) == (GoalStatus.STATUS_CANCELED, Code.CANCELED)
    assert_holds_within(arm, 0.5)
    assert Memory.load(arm.memory) == Memory()


def test_a_newer_goal_preempts_but_an_invalid_one_does_not(arm):
    first = arm.under_way(arm.client.reach, FAR)

    refusals = [arm.client.result(arm.client.reach(target)) for target in [(2.0, 0.75), (np.nan, 0.75)]]
    assert_next_goal_succeeds(arm)

    assert [result.error_code for result in refusals] == [Code.INVALID_GOAL] * 2
    assert all("x 1.13 to 1.52, y 0.47 to 1.03" in result.error_msg for result in refusals)
    reply = arm.client.wait(first.get_result_async())
    assert (reply.status, reply.result.error_code) == (GoalStatus.STATUS_ABORTED, Code.PREEMPTED)
    assert arm.client.result(arm.client.reach(FAR, max_steps=2)).error_code == Code.OUT_OF_STEPS


def test_a_force_over_the_limit(arm):
    wrenches, force = arm.client.create_publisher(WrenchStamped, "wrench", 10), Vector3(z=-200.0)  # the tool's weight
    sensor = arm.client.create_subscription(
        PoseStamped,
        "end_effector_pose",
        lambda pose: wrenches.publish(WrenchStamped(header=pose.header, wrench=Wrench(force=force))),
        1,
    )
    try:
        arm.client.spin_until(wrenches.get_subscription_count)
        arm.begin_afresh(START)
        force.x = 100.0
        handle = arm.under_way(arm.client.reach, FAR)
        assert not any(each.safety.probing for each in arm.observations)

        force.x = 150.0

        assert arm.client.result(handle).error_code == Code.BLOCKED
        assert_holds_within(arm, PERIOD_S)
    finally:
        arm.client.destroy_subscription(sensor)


def test_the_end_of_the_server(arm):
    handle = arm.under_way(arm.client.reach, FAR)
    result = handle.get_result_async()
    arm.watch(1)

    arm.nodes["planner_server"].terminate()

    assert arm.client.wait(result).result.error_code == Code.SHUTDOWN
    assert_holds_within(arm, PERIOD_S)
    assert arm.nodes["planner_server"].wait(30) == 0
    arm.restart("planner_server")
    assert_next_goal_succeeds(arm)
    with pytest.raises(LookupError, match="not among the last"):
        arm.client.result(handle)


def test_commands_that_cease_and_come_back_late(arm):
    handle, server = arm.under_way(arm.client.reach, FAR), arm.nodes["planner_server"]
    commands = arm.client.create_publisher(Command, "command", 1)

    server.send_signal(signal.SIGSTOP)
    try:
        assert_holds_within(arm)
        old = arm.observations[-4]
        for _ in range(12):  # for longer than the server's observation_timeout
            commands.publish(Command(episode=old.episode, step=old.step, action=[1.0, 0.0, 0.0, 0.0]))
            assert not any(from_point(each.twist.linear).any() for each in arm.watch(12, arm.twists))
    finally:
        server.send_signal(signal.SIGCONT)

    assert arm.client.result(handle).error_code == Code.STALE_OBSERVATION


def test_a_hang_up_of_the_robot_bridge_leaves_a_twist_of_zero(arm):
    handle, bridge = arm.under_way(arm.client.reach, FAR), arm.nodes["robot_bridge"]
    arm.client.spin_until(lambda: from_point(arm.twists[-1].twist.linear).any())

    bridge.send_signal(signal.SIGHUP)

    assert_holds_within(arm)
    assert arm.client.result(handle).error_code == Code.STALE_OBSERVATION
    assert bridge.wait(30) == 0
    assert not from_point(arm.twists[-1].twist.linear).any()
    arm.restart("robot_bridge")
    arm.enable()
    assert_next_goal_succeeds(arm)


def test_a_second_robot_bridge(arm):
    with arm.twin("robot_bridge") as twin:
        arm.catch_up()
        result = arm.client.result(arm.client.reach(FAR))

        assert (result.error_code, result.steps) == (Code.INVALID_OBSERVATION, 0)
        for message in (result.error_msg, arm.client.enable().message):
            assert "a duplicate bridge" in message
            assert f"process {twin.pid}" in message
        assert not any(from_point(each.twist.linear).any() for each in arm.twists)
    arm.enable()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["SIGINT", "SIGKILL"])
def test_the_end_of_the_executor(arm, ending):
    result = arm.under_way(arm.client.repeat, [FAR], strategy="none").get_result_async()
    arm.watch(1)

    arm.nodes["repetition_executor"].send_signal(ending)

    assert_holds_within(arm, 0.5)
    assert ending == signal.SIGKILL or arm.client.wait(result).result.error_code == Code.SHUTDOWN
    arm.restart("repetition_executor")
    assert arm.client.result(arm.client.repeat([NEAR], strategy="none")).error_code == Code.NONE


def test_disabling_the_bridge(arm):
    handle = arm.under_way(arm.client.reach, FAR)

    arm.client.enable(False)
    arm.enable()

    assert_holds_within(arm, PERIOD_S)
    assert arm.client.result(handle).error_code == Code.RESET


def test_the_death_of_the_server_under_the_executor(arm):
    handle = arm.under_way(arm.client.repeat, [FAR])

    arm.nodes["planner_server"].kill()

    assert_holds_within(arm)
    assert arm.client.result(handle).error_code == Code.PLANNER_UNAVAILABLE
    arm.restart("planner_server")
    assert arm.client.result(arm.client.repeat([NEAR], strategy="none")).error_code == Code.NONE
