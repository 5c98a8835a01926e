import math

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from plangan_core import Planner
from plangan_core.runtime.goal import Approach, Goal, Outcome
from plangan_core.simulation import reach
from plangan_core.tasks.fetch.push import FetchPush
from plangan_core.tasks.fetch.simulator import FetchSimulator
from plangan_ros.action import ReachGoal, RepeatTask
from plangan_ros.messages import from_point
from plangan_ros.msg import Command, Observation

Code = ReachGoal.Result


def test_every_outcome_and_approach_has_its_constant():
    failures = [outcome.name for outcome in Outcome if outcome is not Outcome.REACHED]

    assert len({getattr(RepeatTask.Result, name) for name in failures} - {0}) == len(failures)
    assert all(getattr(Code, name) == getattr(RepeatTask.Result, name) for name in failures if hasattr(Code, name))
    assert all(getattr(ReachGoal.Goal, f"APPROACH_{approach.name}") == approach for approach in Approach)


def test_in_lockstep_the_nodes_take_the_same_steps_as_the_core_alone(rig):
    rig.start("planner_server", seed=4)
    rig.start("sim_bridge", lockstep=True)
    planner, simulator = Planner.load("fetch_push", seed=4), FetchSimulator(FetchPush(), seed=7)
    rig.client.reset(seed=7)
    for x, y in [(1.4, 0.8), (1.25, 0.65), (1.45, 0.7)]:
        feedback = []

        reply = rig.client.wait(rig.client.reach((x, y), feedback.append).get_result_async())

        expected = reach(planner, simulator, Goal(np.array([x, y, 0])))
        assert (reply.status, reply.result.error_code) == (GoalStatus.STATUS_SUCCEEDED, Code.NONE)
        assert reply.result.steps == expected.steps
        np.testing.assert_allclose(from_point(reply.result.position), expected.position, atol=1e-6)
        assert feedback[0].distance > 0.05 > reply.result.distance
        np.testing.assert_allclose(from_point(feedback[0].position), expected.path[feedback[0].steps - 1], atol=1e-6)


@pytest.mark.parametrize(("task", "vector"), [("four_rooms", [0.0] * 25), ("fetch_push", [math.nan] * 25)])
def test_an_observation_that_the_model_cannot_use_is_never_acted_on(rig, task, vector):
    rig.start("planner_server")
    commands, publisher = [], rig.client.create_publisher(Observation, "observation", 1)
    rig.client.create_subscription(Command, "command", commands.append, 10)
    rig.client.create_timer(0.02, lambda: publisher.publish(Observation(episode=1, task=task, vector=vector)))

    assert rig.client.result(rig.client.reach((1.48, 0.98))).error_code == Code.INVALID_OBSERVATION
    assert commands == []


def test_a_lockstep_bridge_steps_once_for_each_matching_command_and_its_clock_never_goes_back(rig):
    rig.start("sim_bridge", lockstep=True)
    client, ticks, joints = rig.client, [], []
    publisher = client.create_publisher(Command, "command", 1)
    client.create_subscription(
        Clock, "clock", lambda tick: ticks.append(tick.clock.sec * 10**9 + tick.clock.nanosec), 1000
    )
    client.create_subscription(JointState, "joint_states", joints.append, 1)
    client.spin_until(lambda: publisher.get_subscription_count() and ticks and joints)
    episode = rig.watch(1)[0].episode

    for fields in ({"episode": episode + 1}, {"step": 5}, {"action": [math.nan] * 4}):
        publisher.publish(Command(**({"episode": episode, "step": 0, "action": [1.0] * 4} | fields)))
        assert rig.watch(10)[-1].step == 0
    while rig.watch(1)[0].step == 0:
        publisher.publish(Command(episode=episode, step=0, action=[0.0, 3.0, 0.5, 0.0]))
    stepped = rig.watch(10)[-1]
    client.reset()
    rig.watch(10)

    assert (stepped.step, list(stepped.applied_action)) == (1, [0.0, 1.0, 0.5, 0.0])
    assert ticks == sorted(ticks)
    assert ticks[-1] - ticks[0] == 40_000_000
    assert "shoulder_pan_joint" in joints[0].name


@pytest.mark.parametrize(
    ("task", "target"),
    [("fetch_pick_and_place", (1.3, 0.8, 0.6)), ("four_rooms", (2.5, -1.5)), ("reacher", (-0.1, 0.1))],
)
def test_every_other_task_works_through_the_action(rig, task, target):
    rig.start("sim_bridge", task=task, lockstep=True)
    rig.start("planner_server", model=task)

    result = rig.client.result(rig.client.reach(target))

    assert result.error_code == Code.NONE
    achieved = from_point(rig.observation_at(result.steps).achieved)
    assert math.dist(achieved[: len(target)], target) < Planner.load(task).task.tolerance_m


@pytest.mark.parametrize("model", ["fetch_push_plato", "fetch_push_gats"])
def test_another_controller_is_served_like_the_planner(rig, model):
    rig.start("planner_server", model=model)
    rig.start("sim_bridge", lockstep=True)
    planner, simulator = Planner.load(model, seed=0), FetchSimulator(FetchPush(), seed=7)
    rig.client.reset(seed=7)
    steps = 0
    for target in [(1.4, 0.8), (1.25, 0.65)]:
        result = rig.client.result(rig.client.reach(target))

        expected = reach(planner, simulator, Goal(np.array([*target, 0])))
        assert (result.error_code, result.steps) == (Code.NONE, expected.steps)
        steps += result.steps
        assert math.dist(from_point(rig.observation_at(steps).achieved)[:2], target) < 0.05
