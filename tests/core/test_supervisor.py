"""Preemption, leases, resets and time-outs, on a simulated clock."""

import math
from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest

from benchmarks.safety.robots import NOISY
from plangan_core.errors import InputError
from plangan_core.runtime.goal import Approach, Goal, Outcome
from plangan_core.sim.world import World
from tests.core.test_safety import BEHIND_WALL, START, assert_gentle, audited, walled

FAR = Goal(np.array([1.48, 0.98, 0.0]))

each_robot = pytest.mark.parametrize("noise", [None, NOISY], ids=["simulator", "noisy"])


def under_way(noise, **fields):
    robot, _ = audited(noise=noise, world=World(start=(1.2, 0.55)))
    results = robot.send(FAR, **fields)
    robot.run(until=lambda: robot.supervisor.drive.steps > 3)
    return robot, results


def assert_holds(robot, after_s=0.25):
    robot.run(after_s)
    place = robot.gripper
    robot.run(0.5)
    assert math.dist(place, robot.gripper) < 0.001


def stream(robot, goals, rate_hz, until):
    """Send goals until one ends in any other way than by the next, or the time is up."""
    sent, ends_at = [], robot.now + until
    while robot.now < ends_at:
        sent.append(robot.send(next(goals)))
        robot.run(1 / rate_hz)
        if until == math.inf and sent[-1]:
            break
    return [result for results in sent for result in results]


@each_robot
@pytest.mark.parametrize("rate_hz", [1, 10, 50])
@pytest.mark.parametrize("model", ["fetch_push", "fetch_push_plato"])
def test_a_goal_sent_again_and_again_moves_the_arm_exactly_as_one_goal_does(noise, rate_hz, model):
    goal = replace(FAR, approach=Approach.FROM_ABOVE)
    once, again = (audited(noise=noise, model=model, world=World(start=START))[0] for _ in range(2))

    single = once.reach(goal)
    *preempted, last = stream(again, cycle([goal]), rate_hz, math.inf)

    assert {result.outcome for result in preempted} == {Outcome.PREEMPTED}
    assert (last.outcome, single.outcome) == (Outcome.REACHED, Outcome.REACHED)
    np.testing.assert_array_equal(last.position, single.position)
    assert sum(result.steps for result in (*preempted, last)) == single.steps


@each_robot
def test_a_moving_target_is_followed(noise):
    robot, _ = audited(noise=noise, world=World(start=START))
    seconds = 2.0 if noise is None else 10.0
    targets = (Goal(np.array([1.4, 0.6 + 0.3 * min(1.0, robot.now / seconds), 0.0])) for _ in iter(int, 1))

    outcomes = {result.outcome for result in stream(robot, targets, 25, until=1.5 * seconds)}

    assert outcomes == {Outcome.PREEMPTED, Outcome.REACHED}
    assert math.dist(robot.part[:2], (1.4, 0.9)) < 0.05


@each_robot
@pytest.mark.parametrize("rate_hz", [2, 25])
def test_a_blocked_goal_that_keeps_coming_does_not_ram_the_wall_but_is_tried_again_later(noise, rate_hz):
    robot, audit = audited(noise=noise, world=walled())
    for _ in range(2):  # a goal that ends before it is sent again is tried once more
        assert stream(robot, cycle([BEHIND_WALL]), rate_hz, math.inf)[-1].outcome is Outcome.BLOCKED
    robot.run(0.2)
    place, stalls = robot.gripper, robot.latest.safety.stall.number

    outcomes = {result.outcome for result in stream(robot, cycle([BEHIND_WALL]), rate_hz, until=3.0)}

    assert outcomes - {Outcome.PREEMPTED} == {Outcome.BLOCKED}
    assert math.dist(robot.gripper, place) < 0.001
    stream(robot, cycle([BEHIND_WALL]), rate_hz, until=6.0)
    assert robot.latest.safety.stall.number > stalls
    assert_gentle(audit)


@each_robot
def test_a_far_goal_preempts_and_an_invalid_one_does_not(noise):
    robot, first = under_way(noise)

    second = robot.send(Goal(np.array([1.3, 0.6, 0.0])))
    for fields, cause in (
        ({"goal": Goal(np.array([2.0, 0.6, 0.0]))}, "outside"),
        ({"goal": FAR, "lease_s": -1}, "lease"),
    ):
        with pytest.raises(InputError, match=cause):
            robot.send(**fields)
    robot.run(until=lambda: second)

    assert (first[0].outcome, second[0].outcome) == (Outcome.PREEMPTED, Outcome.REACHED)


@each_robot
def test_an_interruption_stops_the_arm_at_once(noise):
    robot, results = under_way(noise)
    place = robot.gripper

    robot.supervisor.interrupt(Outcome.CANCELED, "")

    assert_holds(robot, after_s=0.08)
    assert math.dist(place, robot.gripper) < 0.008
    assert results[0].outcome is Outcome.CANCELED


@each_robot
def test_a_lease_that_runs_out_holds_the_arm_and_the_goal_waits_a_second_for_it(noise):
    robot, results = under_way(noise, lease_s=2.0)
    robot.supervisor.renew_lease(robot.now - 2.0)

    assert_holds(robot)
    assert results == []
    robot.supervisor.renew_lease(robot.now - 1.5)
    place = robot.gripper
    robot.run(0.5)
    assert math.dist(place, robot.gripper) > 0.01
    robot.run(1.1)
    assert results[0].outcome is Outcome.LAPSED


@each_robot
def test_a_reset_ends_the_goal_and_any_that_is_tied_to_its_episode(noise):
    robot, results = under_way(noise)
    episode = robot.latest.episode

    robot.place(np.array(START))
    robot.run(until=lambda: results)
    tied = robot.send(FAR, episode=episode)
    robot.run(until=lambda: tied)

    assert (results[0].outcome, tied[0].outcome, tied[0].steps) == (Outcome.RESET, Outcome.RESET, 0)


@pytest.mark.parametrize("lost", ["gripper", "object", "width_m"])
def test_a_measurement_that_ceases_stops_the_arm_and_then_the_goal_however_often_it_is_sent(lost):
    robot, _ = under_way(NOISY)

    robot.bridge.spoil = lambda measurement: measurement._replace(**{lost: None})

    outcomes = [result.outcome for result in stream(robot, cycle([FAR]), 10, until=1.6)]
    assert Outcome.STALE_OBSERVATION in outcomes
    assert_holds(robot, after_s=0)


def test_commands_that_cease_stop_the_arm():
    robot, _ = under_way(NOISY)

    robot.delay_s = lambda: 10.0

    assert_holds(robot, after_s=0.65)


def test_commands_that_land_late_are_not_taken_for_an_obstacle():
    robot, _ = audited(noise=NOISY, world=World(start=START))
    robot.delay_s = cycle([0.0, 0.055, 0.0, 0.02, 0.1]).__next__

    targets = [(1.45, 0.85), (1.25, 0.65), (1.4, 0.6), (1.3, 0.9)]

    assert {robot.reach(Goal(np.array([*target, 0]))).outcome for target in targets} == {Outcome.REACHED}
