"""The real arm's side of the protocol, in simulated time."""

import math
import re

import numpy as np
import pytest
from gymnasium_robotics.utils import rotations
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.safety.clear_table import chain
from benchmarks.safety.robots import NOISY, Setup, make_robot
from plangan_core import Planner
from plangan_core.errors import InputError
from plangan_core.frames import Pose
from plangan_core.repetition.assembly import make_router
from plangan_core.repetition.executor import Executor
from plangan_core.repetition.memory import Memory
from plangan_core.robot.adapter import RobotAdapter, RobotSettings
from plangan_core.robot.state import State
from plangan_core.robot.track import Track
from plangan_core.runtime.box import Box
from plangan_core.runtime.drive import Drive
from plangan_core.runtime.goal import Goal, Outcome
from plangan_core.runtime.protocol import HOLD
from plangan_core.sim.hardware import PERIOD_S, NoiseModel, SimulatedHardware
from plangan_core.sim.world import load_world
from plangan_core.tasks import get_task
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.layout import GRIPPER_LIMITS
from plangan_core.tasks.fetch.physics import GRIP_SITE
from plangan_core.tasks.fetch.servo import FetchServo

FORWARD = np.array([1.0, 0, 0, 0])
DOWN = (math.pi, 0, 0)
FAR = Goal(np.array([1.46, 0.9, 0]))
angles = st.tuples(*[st.one_of(st.floats(-math.pi, math.pi), st.sampled_from([0, math.pi / 2, math.pi]))] * 3)


def make_adapter(task="fetch_push", **settings):
    return RobotAdapter(get_task(task), RobotSettings(**settings))


def placed(start=(1.22, 0.65), noise=NOISY, **setup):
    robot = make_robot(Setup(noise=noise, **setup))
    robot.place(np.array(start))
    return robot


def measure(adapter, now, gripper=(1.3, 0.7, 0.5), turn=DOWN, cube=(1.4, 0.9, 0.425), width_m=0.0):
    adapter.see_gripper(now, Pose(np.array(gripper), rotations.euler2mat(np.array(turn))))
    adapter.see_object(now, Pose.level(cube))
    adapter.see_fingers(now, width_m)


def run_executor(robot, targets, memory):
    executor = Executor(robot.planner.task, make_router("adaptive", robot.planner.task, memory), targets, len(targets))
    move = executor.advance(None)
    while isinstance(move, Goal):
        move = executor.advance(robot.reach(move))
    return move


@given(angles)
def test_a_rotation_survives_every_form_that_it_is_given_in(euler):
    task, observation = get_task("fetch_push"), np.arange(25.0)
    observation[layout.CUBE_EULER] = euler
    pose = task.state_of(observation).part
    again = Pose.from_quaternion(pose.position, pose.quaternion())

    np.testing.assert_allclose(pose.rotation, rotations.quat2mat(rotations.euler2quat(np.array(euler))), atol=1e-9)
    observed = task.observe(State(np.zeros(3), again))
    np.testing.assert_allclose(task.state_of(observed).part.rotation, pose.rotation, atol=1e-5)
    np.testing.assert_allclose((pose.inverse() @ again).position, 0, atol=1e-9)


def test_a_track_sees_motion_through_noise_and_takes_noise_for_rest():
    rng, moving, resting = np.random.default_rng(0), Track(), Track()
    for time in np.sort(rng.uniform(0, 0.2, 20)):
        moving.add(time, np.array([0.3 * time]) + rng.normal(0, 0.002))
        resting.add(time, rng.normal(0, 0.002, 1))
    moving.add(0.0, np.array([9.0]))  # out of order

    place, rate, _ = moving.line(0.2, now=0.25, noise=0.002)

    assert (place[0], rate[0]) == (pytest.approx(0.075, abs=0.004), pytest.approx(0.3, abs=0.02))
    assert resting.line(0.2, now=0.25, noise=0.002)[1] == 0


def test_nothing_moves_until_it_is_enabled_and_no_old_command_moves_it_after():
    adapter = make_adapter()
    measure(adapter, 0.0)
    assert adapter.step(0.0) is None
    adapter.enable(True)
    step = adapter.step(0.0)
    assert adapter.offer(0.0, step.episode, step.step, FORWARD)
    assert adapter.motion(0.01).velocity[0] > 0.05

    adapter.enable(False)
    assert not adapter.motion(0.02).velocity.any()
    adapter.enable(True)

    assert not adapter.offer(0.02, step.episode, step.step, FORWARD)
    assert not adapter.motion(0.03).velocity.any()


@pytest.mark.parametrize("max_speed", [0.25, 0.85])
def test_the_twist_is_zero_within_three_periods_of_a_silence(max_speed):
    robot = placed(settings=RobotSettings(max_speed_m_s=max_speed))
    robot.send(FAR)
    robot.run(until=lambda: np.linalg.norm(robot.bridge.twist) > 0.1)

    robot.bridge.spoil = lambda measurement: measurement._replace(object=None)
    robot.run(3 * robot.adapter.period_s)

    assert not robot.bridge.twist.any()


def test_a_hold_takes_a_command_back_at_once():
    adapter = make_adapter()
    adapter.enable(True)
    measure(adapter, 0.0)
    step = adapter.step(0.0)
    adapter.offer(0.0, step.episode, step.step, FORWARD)

    assert adapter.offer(0.0, step.episode, step.step, HOLD)
    assert not adapter.motion(0.001).velocity.any()


@given(st.tuples(*[st.floats(-5, 5)] * 4), st.tuples(*[st.floats(0, 2)] * 3), st.floats(0.05, 1.5))
def test_no_command_breaks_the_speed_limit_or_leads_away_from_the_box(action, gripper, max_speed):
    adapter = make_adapter(max_speed_m_s=max_speed)
    adapter.enable(True)
    measure(adapter, 0.0, gripper)
    step = adapter.step(0.0)
    adapter.offer(0.0, step.episode, step.step, np.array(action))

    velocity = adapter.motion(0.0).velocity

    assert np.linalg.norm(velocity) <= max_speed + 1e-9
    assert not (velocity[np.less_equal(gripper, GRIPPER_LIMITS.low)] < 0).any()
    assert not (velocity[np.greater_equal(gripper, GRIPPER_LIMITS.high)] > 0).any()


def test_an_arm_that_is_driven_at_a_limit_stops_there_and_reports_what_it_did():
    robot, xs = placed(settings=RobotSettings(limits=Box(GRIPPER_LIMITS.low, (1.45, 1.13, 0.94)))), []
    robot.watchers.append(lambda: xs.append(robot.gripper[0]))
    for _ in range(15):
        step = robot.latest
        robot.run(until=lambda step=step: robot.latest is not step)
        robot.adapter.offer(robot.now, robot.latest.episode, robot.latest.step, FORWARD)

    assert 1.445 < xs[-1] <= max(xs) < 1.455
    assert robot.latest.applied_action[0] < 0.3
    assert robot.latest.safety.limited


@pytest.mark.parametrize(("max_speed", "tolerance_m"), [(0.25, 0.05), (0.85, 0.05), (0.25, 0.015)])
def test_goals_are_truly_reached_through_noise_latency_and_loss(max_speed, tolerance_m):
    trials = chain(Setup(noise=NOISY, settings=RobotSettings(max_speed_m_s=max_speed)), 4, tolerance_m)

    assert {trial.outcome for trial in trials} == {"REACHED"}


@pytest.mark.parametrize(
    ("scene", "cure"),
    [
        ({"cube": (1.4, 0.9, 0.455)}, "3.0 cm above.*set table.z to 0.430"),
        ({"cube": (1.4, 0.9, 0.365)}, "6.0 cm below.*set table.z to 0.340"),
        ({"cube": (0.5, 0.0, 0.425)}, "correct table.x"),
        ({"turn": (math.pi - 0.5, 0, 0)}, "29 degrees from straight down: point the gripper down$"),
        ({"turn": (0, math.pi / 2, 0)}, "set tool.axis to x"),
        ({"gripper": (1.3, 0.7, 0.39)}, "outside its limits.*tool.z"),
        ({"width_m": 0.79}, "set finger_closed and finger_open"),
    ],
)
def test_a_scene_that_is_not_as_described_is_refused_with_what_to_set(scene, cure):
    right, wrong = make_adapter(), make_adapter()

    measure(right, 0.0)
    measure(wrong, 0.0, **scene)

    assert right.refusal(0.0) is None
    assert re.search(cure, wrong.refusal(0.0))


def test_an_arm_that_holds_the_cube_in_the_air_may_be_enabled():
    adapter = make_adapter("fetch_pick_and_place")

    measure(adapter, 0.0, gripper=(1.3, 0.7, 0.6), cube=(1.3, 0.7, 0.6), width_m=0.05)

    assert adapter.refusal(0.0) is None


@pytest.mark.parametrize("seen", ["object", "gripper"])
@pytest.mark.parametrize("offset", [(0.2, 0, 0), (0, -0.06, 0), (0, 0, -0.5)])
def test_outliers_neither_end_a_task_nor_leave_a_wall_in_memory(seen, offset):
    robot, memory, rng = placed(), Memory(), np.random.default_rng(0)

    def spoil(measurement):
        pose = getattr(measurement, seen)
        if pose is None or rng.random() > 0.03:
            return measurement
        return measurement._replace(**{seen: Pose(pose.position + offset, pose.rotation)})

    robot.bridge.spoil = spoil

    assert run_executor(robot, [FAR.target], memory).outcome is Outcome.REACHED
    assert math.dist(robot.part[:2], FAR.target[:2]) < 0.05
    assert robot.latest.safety.stall is None
    assert not memory.bumps


def test_an_object_that_is_really_moved_is_believed():
    robot = placed()

    robot.data.joint("object0:joint").qpos[:2] = 1.45, 0.6
    robot.run(0.6)

    assert robot.latest.observation[3:5] == pytest.approx((1.45, 0.6), abs=0.005)


@pytest.mark.parametrize("noise", [NOISY, NoiseModel()], ids=["noisy", "exact"])
def test_a_frozen_tracker_is_named_and_is_no_wall(noise):
    robot, memory, poses = placed(noise=noise), Memory(), []

    def freeze(measurement):
        if measurement.object is not None and (robot.part[0] < 1.26 or not poses):
            poses.append(measurement.object)
        return measurement._replace(object=poses[-1] if poses else None)

    robot.bridge.spoil = freeze
    ending = run_executor(robot, [FAR.target], memory)
    robot.run(0.2)

    assert ending.outcome is Outcome.INVALID_OBSERVATION
    assert "tracker is frozen" in ending.message
    assert not memory.bumps
    assert not robot.bridge.twist.any()


def test_a_played_arm_that_has_fallen_behind_obeys_no_twist_before_its_time():
    simulator = get_task("fetch_push").make_simulator("empty", 0)
    arm, xs = SimulatedHardware(FetchServo(simulator), NoiseModel(), 0), []

    for step in range(-30, 0):  # it settles
        arm.step(step * PERIOD_S)

    arm.move(10.5 * PERIOD_S, np.array([0.25, 0, 0]))
    for step in range(20):
        arm.step(step * PERIOD_S)
        xs.append(simulator.env.data.site(GRIP_SITE).xpos[0])

    assert np.ptp(xs[:10]) < 0.001
    assert xs[-1] - xs[0] > 0.01


def test_the_executor_gets_the_cube_round_a_wall():
    robot, memory = placed((1.22, 0.75), world=load_world("wall", layout.CELL)), Memory()

    ending = run_executor(robot, [np.array([x, 0.75, 0]) for x in (1.46, 1.22)], memory)

    assert ending.outcome is Outcome.REACHED
    assert memory.bumps
    assert math.dist(robot.part[:2], (1.22, 0.75)) < 0.05


def test_a_held_cube_stays_for_a_minute():
    robot = placed(model="fetch_pick_and_place")
    result = robot.reach(Goal(np.array([1.3, 0.8, 0.65])))
    held_at = robot.part

    robot.run(60)

    assert result.outcome is Outcome.REACHED
    assert math.dist(robot.part, held_at) < 0.005


def test_exploration_is_bounded_and_ceases_outside_the_workspace():
    def change(gripper_x):
        step = get_task("fetch_push").make_simulator("empty", 0).report()
        step.observation[[0, 2]] = gripper_x, 0.431
        plain, explored = (
            Drive(Planner.load("fetch_push", 0), Goal(np.array([1.4, 0.9, 0]), exploration=noise)).step(step)
            for noise in (0, 0.5)
        )
        return np.abs(explored - plain)

    assert 0 < change(1.36)[:2].max() <= 0.5
    assert not change(1.36)[2:].any()
    assert not change(1.58).any()
    with pytest.raises(InputError, match=r"exploration must be from 0 to 0\.5"):
        Drive(Planner.load("fetch_push"), Goal(np.array([1.4, 0.9, 0]), exploration=0.6))
