"""The real arm's side of the protocol, in simulated time."""

import itertools
import math

import numpy as np
import pytest
from gymnasium_robotics.utils import rotations
from hypothesis import given
from hypothesis import strategies as st

from plangan_core import Planner
from plangan_core.errors import InputError
from plangan_core.repetition.executor import Executor
from plangan_core.repetition.memory import Memory
from plangan_core.repetition.router import make_router
from plangan_core.robot.adapter import RobotAdapter, RobotSettings
from plangan_core.robot.track import Track
from plangan_core.runtime.drive import Drive
from plangan_core.runtime.frames import Pose
from plangan_core.runtime.goal import Goal, Outcome, Result
from plangan_core.runtime.protocol import HOLD
from plangan_core.runtime.spec import Box
from plangan_core.tasks import get_task
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.push import STOCK_GOALS
from plangan_core.tasks.fetch.servo_arm import PERIOD_S, Flaws, ServoArm

LIMITS = Box((1.03, 0.37, 0.418), (1.63, 1.13, 0.94))
FLAWED = Flaws(noise_m=0.002, latency_s=0.04, dropped=0.05)
JITTER_S = [0.0, 0.055, 0.0, 0.02, 0.055]  # as on a busy computer
FORWARD = np.array([1.0, 0, 0, 0])
angles = st.tuples(*[st.one_of(st.floats(-math.pi, math.pi), st.sampled_from([0, math.pi / 2, math.pi]))] * 3)


class SimulatedRobot:
    """`robot_bridge` and the arm that `sim_bridge` plays for it, in simulated time."""

    def __init__(self, adapter, arm):
        self.adapter, self._arm = adapter, arm
        self.now = self._next_step_at = 0.0
        self.delays_s, self._on_its_way = itertools.repeat(0.0), None  # of each command; and when one lands, and what
        adapter.enable(True)

    def step(self):
        """Run until the next observation."""
        adapter, estimator = self.adapter, self.adapter.estimator
        while True:
            if self._on_its_way and self.now >= self._on_its_way[0]:
                adapter.offer(*self._on_its_way[1:])
                self._on_its_way = None
            velocity, width_m = adapter.motion(self.now)
            self._arm.move(self.now, velocity)
            if width_m is not None:
                self._arm.grip(width_m)
            self.now += PERIOD_S
            for time, gripper, cube, seen_width_m in self._arm.step(self.now):
                if gripper is not None:
                    estimator.see_gripper(time, gripper)
                if cube is not None:
                    estimator.see_object(time, cube)
                if seen_width_m is not None:
                    estimator.see_fingers(time, seen_width_m)
            if self.now > self._next_step_at - PERIOD_S / 2:
                self._next_step_at += adapter.period_s
                if step := adapter.step(self.now):
                    return step

    def reach(self, planner, goal, on_step=lambda _: None):
        drive = Drive(planner, goal)
        while True:
            on_step(step := self.step())
            answer = drive.step(step.observation, step.applied_action, uncertainty_m=step.uncertainty_m)
            command = HOLD if isinstance(answer, Result) else answer
            self._on_its_way = self.now + next(self.delays_s), step.episode, step.step, command
            if isinstance(answer, Result):
                return answer


def make_adapter(task="fetch_push", max_speed=0.25, limits=LIMITS):
    settings = RobotSettings(
        max_speed_m_s=max_speed, metres_per_action=0.033, limits=limits, pose_noise_m=0.002, max_width_m=0.1
    )
    return RobotAdapter(get_task(task).spec, settings)


def make_robot(task="fetch_push", world="", flaws=FLAWED, **settings):
    simulator = get_task(task).make_simulator(world, 0)
    return simulator, SimulatedRobot(make_adapter(task, **settings), ServoArm(simulator, flaws, 0))


def measure(adapter, now, gripper=(1.3, 0.7, 0.5)):
    adapter.estimator.see_gripper(now, Pose.level(gripper))
    adapter.estimator.see_object(now, Pose.level((1.4, 0.9, 0.425)))
    adapter.estimator.see_fingers(now, 0.0)


@given(angles)
def test_a_rotation_survives_every_form_that_it_is_given_in(euler):
    pose = Pose.from_euler(np.array([1.0, 2.0, 3.0]), np.array(euler))
    again = Pose.from_quaternion(pose.position, pose.quaternion())

    np.testing.assert_allclose(pose.rotation, rotations.quat2mat(rotations.euler2quat(np.array(euler))), atol=1e-9)
    np.testing.assert_allclose(Pose.from_euler(again.position, again.euler()).rotation, pose.rotation, atol=1e-5)
    np.testing.assert_allclose((pose.inverse() @ again).position, 0, atol=1e-9)


def test_a_track_sees_motion_through_noise_and_takes_noise_for_rest():
    rng, moving, resting = np.random.default_rng(0), Track(), Track()
    for time in np.sort(rng.uniform(0, 0.2, 20)):
        moving.add(time, np.array([0.3 * time]) + rng.normal(0, 0.002))
        resting.add(time, rng.normal(0, 0.002, 1))
    moving.add(0.0, np.array([9.0]))  # out of order

    place, rate = moving.line(0.2, now=0.25, noise=0.002)

    assert (place[0], rate[0]) == (pytest.approx(0.075, abs=0.004), pytest.approx(0.3, abs=0.02))
    assert resting.line(0.2, now=0.25, noise=0.002)[1] == 0


def test_nothing_moves_until_it_is_enabled_and_no_old_command_moves_it_after():
    adapter = make_adapter()
    measure(adapter, 0.0)
    assert adapter.step(0.0) is None
    adapter.enable(True)
    step = adapter.step(0.0)
    assert adapter.offer(step.episode, step.step, FORWARD)
    assert adapter.motion(0.01).velocity[0] == pytest.approx(0.25)

    adapter.enable(False)
    assert not adapter.motion(0.02).velocity.any()
    adapter.enable(True)

    assert not adapter.offer(step.episode, step.step, FORWARD)
    assert not adapter.motion(0.03).velocity.any()


@pytest.mark.parametrize("max_speed", [0.25, 0.85])
@pytest.mark.parametrize("ceases", ["commands", "measurements"])
def test_the_twist_is_zero_within_three_periods_of_a_silence(max_speed, ceases):
    adapter, speeds = make_adapter(max_speed=max_speed), []
    adapter.enable(True)
    for now in np.arange(6) * adapter.period_s:
        if not now or ceases == "commands":
            measure(adapter, now)
        if (step := adapter.step(now)) and (not now or ceases == "measurements"):
            adapter.offer(step.episode, step.step, FORWARD)
        speeds.append(adapter.motion(now).velocity[0])

    assert speeds[0] > 0.2
    assert not any(speeds[3:])


def test_a_hold_takes_a_command_back_at_once():
    adapter = make_adapter()
    adapter.enable(True)
    measure(adapter, 0.0)
    step = adapter.step(0.0)
    adapter.offer(step.episode, step.step, FORWARD)

    assert adapter.offer(step.episode, step.step, HOLD)
    assert not adapter.motion(0.001).velocity.any()


@given(st.tuples(*[st.floats(-5, 5)] * 4), st.tuples(*[st.floats(0, 2)] * 3), st.floats(0.05, 1.5))
def test_no_command_breaks_the_speed_limit_or_leads_away_from_the_box(action, gripper, max_speed):
    adapter = make_adapter(max_speed=max_speed)
    adapter.enable(True)
    measure(adapter, 0.0, gripper)
    step = adapter.step(0.0)
    adapter.offer(step.episode, step.step, np.array(action))

    velocity = adapter.motion(0.0).velocity

    assert np.linalg.norm(velocity) <= max_speed + 1e-9
    assert not (velocity[np.less_equal(gripper, LIMITS.low)] < 0).any()
    assert not (velocity[np.greater_equal(gripper, LIMITS.high)] > 0).any()


def test_an_arm_that_is_driven_at_a_limit_stops_there_and_reports_what_it_did():
    simulator, robot = make_robot(world="empty", limits=Box(LIMITS.low, (1.45, 1.13, 0.94)))
    for _ in range(15):
        step = robot.step()
        robot.adapter.offer(step.episode, step.step, FORWARD)
        assert simulator.observation[0] < 1.455

    assert simulator.observation[0] > 1.445
    assert step.applied_action[0] < 0.3


@pytest.mark.parametrize("max_speed", [0.25, 0.85])
def test_goals_are_truly_reached_through_noise_latency_and_loss(planner, max_speed):
    (simulator, robot), rng = make_robot(max_speed=max_speed), np.random.default_rng(0)
    for target in (STOCK_GOALS.sample(rng) for _ in range(6)):
        assert robot.reach(planner, Goal(target)).outcome is Outcome.REACHED
        assert math.dist(simulator.observation[layout.CUBE], target) < 0.05


def test_commands_that_land_late_in_their_steps_are_not_taken_for_an_obstacle(planner):
    (_, robot), rng = make_robot(flaws=Flaws()), np.random.default_rng(0)
    robot.delays_s = itertools.cycle(JITTER_S)

    assert {robot.reach(planner, Goal(STOCK_GOALS.sample(rng))).outcome for _ in range(10)} == {Outcome.REACHED}


def test_a_played_arm_that_has_fallen_behind_obeys_no_twist_before_its_time():
    simulator = get_task("fetch_push").make_simulator("empty", 0)
    arm, xs = ServoArm(simulator, Flaws(), 0), []

    arm.move(10.5 * PERIOD_S, np.array([0.25, 0, 0]))
    for step in range(20):
        arm.step(step * PERIOD_S)
        xs.append(simulator.observation[0])

    assert np.ptp(xs[:10]) < 0.001
    assert xs[-1] - xs[0] > 0.01


@pytest.mark.parametrize("delays_s", [[0.0], JITTER_S])
def test_at_the_default_speed_a_wall_is_still_noticed_in_time(planner, delays_s):
    (simulator, robot), places = make_robot(world="long_wall"), []
    robot.delays_s = itertools.cycle(delays_s)

    result = robot.reach(planner, Goal(np.array([1.46, 0.75, 0])), lambda _: places.append(simulator.observation[3]))

    assert result.outcome is Outcome.BLOCKED
    assert max(places) < 1.33  # the wall's face


def test_the_executor_gets_the_cube_round_a_wall(planner):
    simulator, robot = make_robot(world="wall")
    targets = [np.array([x, 0.75, 0]) for x in (1.46, 1.22)]
    executor = Executor(planner.task, make_router("adaptive", planner.task, Memory()), targets, 2)

    move = executor.advance(None)
    while isinstance(move, Goal):
        move = executor.advance(robot.reach(planner, move))

    assert move.outcome is Outcome.REACHED
    assert math.dist(simulator.observation[layout.CUBE][:2], (1.22, 0.75)) < 0.05


def test_a_held_cube_stays_for_a_minute():
    simulator, robot = make_robot("fetch_pick_and_place")
    result = robot.reach(Planner.load("fetch_pick_and_place", 0), Goal(np.array([1.3, 0.8, 0.65])))
    held_at, until = simulator.observation[layout.CUBE], robot.now + 60

    while robot.now < until:
        robot.step()

    assert result.outcome is Outcome.REACHED
    assert math.dist(simulator.observation[layout.CUBE], held_at) < 0.005


def test_exploration_is_bounded_and_ceases_outside_the_workspace():
    def change(gripper_x):
        observation = get_task("fetch_push").make_simulator("empty", 0).observation
        observation[[0, 2]] = gripper_x, 0.431
        plain, explored = (
            Drive(Planner.load("fetch_push", 0), Goal(np.array([1.4, 0.9, 0]), exploration=noise)).step(
                observation, HOLD
            )
            for noise in (0, 0.5)
        )
        return np.abs(explored - plain)

    assert 0 < change(1.36)[:2].max() <= 0.5
    assert not change(1.36)[2:].any()
    assert not change(1.58).any()
    with pytest.raises(InputError, match=r"exploration must be from 0 to 0\.5"):
        Drive(Planner.load("fetch_push"), Goal(np.array([1.4, 0.9, 0]), exploration=0.6))
