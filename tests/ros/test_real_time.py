"""Both actions, with a simulator that does not wait."""

import math

import pytest
from action_msgs.msg import GoalStatus
from std_srvs.srv import Trigger

from plangan_core.repetition.memory import Memory
from plangan_ros.action import RepeatTask
from plangan_ros.messages import from_point
from tests.ros.conftest import Rig

Code = RepeatTask.Result
START, FAR = (1.2, 0.55), (1.48, 0.98)  # more than a second apart
TARGETS = [(1.46, 0.75), (1.22, 0.75)]


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with Rig() as rig:
        rig.memory = tmp_path_factory.mktemp("executor") / "memory.json"
        rig.start("sim_bridge")
        rig.start("planner_server")
        rig.start("repetition_executor", memory=rig.memory)
        rig.forget = rig.client.create_client(Trigger, "forget")
        yield rig


@pytest.fixture
def real_time(nodes):
    nodes.begin_afresh(START)
    return nodes


@pytest.fixture
def shuttling(nodes):
    nodes.begin_afresh(TARGETS[1])
    assert nodes.client.call(nodes.forget, Trigger.Request()).success
    return nodes


def test_the_cube_comes_to_rest_at_the_target_and_the_arm_holds(real_time):
    real_time.assert_arm_holds()

    result = real_time.client.result(real_time.client.reach(FAR))

    assert result.error_code == Code.NONE
    real_time.assert_arm_holds()
    assert math.dist(from_point(real_time.observations[-1].achieved)[:2], FAR) == pytest.approx(
        result.distance, abs=1e-3
    )


def test_a_newer_goal_preempts_but_an_invalid_one_does_not(real_time):
    client = real_time.client
    first = real_time.under_way(client.reach, FAR)
    second = real_time.under_way(client.reach, (1.45, 0.9))

    refusals = [client.result(client.reach(target)) for target in [(2.0, 0.75), (math.nan, 0.75)]]

    assert [result.error_code for result in refusals] == [Code.INVALID_GOAL] * 2
    assert all("x 1.13 to 1.52, y 0.47 to 1.03" in result.error_msg for result in refusals)
    reply = client.wait(first.get_result_async())
    assert (reply.status, reply.result.error_code) == (GoalStatus.STATUS_ABORTED, Code.PREEMPTED)
    assert client.result(second).error_code == Code.NONE


def test_a_reset_aborts_the_goal_and_a_refused_reset_changes_nothing(real_time):
    client = real_time.client
    handle = real_time.under_way(client.reach, FAR)
    episode = real_time.observations[-1].episode

    refused, accepted = client.reset(position=(3.0, 0.75)), client.reset(seed=1)

    assert (refused.success, refused.episode) == (False, episode)
    assert "not wholly on the table" in refused.message
    assert accepted.episode != episode
    assert client.result(handle).error_code == Code.RESET
    assert client.result(client.reach(FAR, episode=episode)).error_code == Code.RESET


def test_budgets_and_leases_end_a_goal(real_time):
    client = real_time.client

    assert client.result(client.reach(FAR, max_steps=2)).error_code == Code.OUT_OF_STEPS
    assert client.result(client.reach(FAR, lease=0.2)).error_code == Code.LAPSED
    real_time.assert_arm_holds()


def test_canceling_a_task_stops_the_arm_and_teaches_nothing(shuttling):
    handle = shuttling.under_way(shuttling.client.repeat, TARGETS, repetitions=50)

    shuttling.client.wait(handle.cancel_goal_async())

    reply = shuttling.client.wait(handle.get_result_async())
    assert (reply.status, reply.result.error_code) == (GoalStatus.STATUS_CANCELED, Code.CANCELED)
    shuttling.assert_arm_holds()
    assert Memory.load(shuttling.memory) == Memory()


def test_bad_tasks_preemption_and_resets_get_their_own_codes(shuttling):
    client = shuttling.client
    first = shuttling.under_way(client.repeat, TARGETS, repetitions=50)
    for targets, fields, cause in (
        ([], {}, "targets"),
        ([(0, 0)], {}, "workspace"),
        (TARGETS, {"strategy": "x"}, "cmaxpp"),
    ):
        result = client.result(client.repeat(targets, **fields))
        assert result.error_code == Code.INVALID_GOAL
        assert cause in result.error_msg

    second = shuttling.under_way(client.repeat, TARGETS, repetitions=50)
    client.reset()

    assert [client.result(handle).error_code for handle in (first, second)] == [Code.PREEMPTED, Code.RESET]
