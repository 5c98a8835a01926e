"""What only a robot that does not wait can show."""

import math
import signal
import time
from collections import Counter

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.time import Time

from plangan_ros.action import ReachGoal
from plangan_ros.messages import from_point
from tests.ros.conftest import SEALED, TOUCHING_X, Rig

Code = ReachGoal.Result
START, BESIDE, BEHIND_WALL = (1.22, 0.75), (1.2, 0.9), (1.46, 0.75)


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    (world := tmp_path_factory.mktemp("world") / "sealed.yaml").write_text(SEALED)
    with Rig() as rig:
        rig.start("sim_bridge", world=world)
        rig.start("planner_server")
        yield rig


@pytest.fixture
def real_time(nodes):
    nodes.begin_afresh(START)
    return nodes


def test_the_cube_comes_to_rest_at_the_target_and_the_arm_holds(real_time):
    result = real_time.client.result(real_time.client.reach(BESIDE))

    assert result.error_code == Code.NONE
    real_time.catch_up()
    later = real_time.watch(30)[5:]
    assert np.ptp([each.vector[:3] for each in later], axis=0).max() < 0.002
    assert math.dist(from_point(later[-1].achieved)[:2], BESIDE) == pytest.approx(result.distance, abs=1e-3)


def test_a_goal_that_is_sent_again_at_every_step_stops_at_a_wall(real_time):
    client, replies = real_time.client, []

    def codes():
        return Counter(reply.result().result.error_code for reply in replies if reply.done())

    while codes()[Code.BLOCKED] < 10:
        assert len(replies) < 500
        replies.append(client.reach(BEHIND_WALL).get_result_async())
        real_time.watch(1)

    client.wait(replies[-1])
    assert codes().keys() == {Code.PREEMPTED, Code.BLOCKED}
    assert TOUCHING_X - 0.02 < max(each.achieved.x for each in real_time.observations) < TOUCHING_X + 0.008


def test_a_server_that_falls_behind_counts_its_missed_deadlines(real_time):
    reports, server = real_time.listen(DiagnosticArray, "diagnostics"), real_time.nodes["planner_server"]

    def missed():
        return int({pair.key: pair.value for pair in reports[-1].status[0].values}["missed_deadlines"])

    real_time.watch(1, reports)
    before, handle = missed(), real_time.under_way(real_time.client.reach, BESIDE)

    server.send_signal(signal.SIGSTOP)
    real_time.watch(10)
    server.send_signal(signal.SIGCONT)

    real_time.client.result(handle)
    real_time.client.spin_until(lambda: missed() > before)


def test_an_idle_server_stops_listening_and_the_next_goal_wakes_it(real_time):
    real_time.client.spin_until(lambda: real_time.client.count_subscribers("observation") == 1)  # the rig's own

    assert real_time.client.result(real_time.client.reach(BESIDE)).error_code == Code.NONE


def test_a_played_arm_reaches_a_goal_by_the_wall_clock_and_its_silence_stops_the_twists(rig):
    rig.start_arm(lockstep=False)
    rig.start("planner_server", observation_timeout=3)
    rig.begin_afresh((1.41, 0.75))
    assert rig.client.result(rig.client.reach((1.48, 0.75))).error_code == Code.NONE
    handle = rig.under_way(rig.client.reach, (1.15, 0.5))

    rig.nodes["sim_bridge"].kill()
    rig.nodes["sim_bridge"].wait(30)
    died_at = time.time()

    assert rig.client.result(handle).error_code == Code.STALE_OBSERVATION
    moving = [each for each in rig.twists if from_point(each.twist.linear).any()]
    assert Time.from_msg(moving[-1].header.stamp).nanoseconds / 1e9 < died_at + 3 * 0.033 / 0.25
    assert rig.twists[-1] is not moving[-1]
