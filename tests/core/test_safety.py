"""The safety layer and the scene's checks, on the simulator and on simulated hardware, with a simulated clock."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.safety import obstacles, slides
from benchmarks.safety.audit import Audit
from benchmarks.safety.clear_table import PICK, SETUPS, chain
from benchmarks.safety.panda import PandaSettings
from benchmarks.safety.parts import PARTS
from benchmarks.safety.robots import NOISY, PANDA_NOISE, SLUGGISH, Setup, make_robot
from plangan_core.robot.adapter import RobotSettings
from plangan_core.runtime.box import Box
from plangan_core.runtime.goal import Approach, Goal, Outcome
from plangan_core.runtime.protocol import StallCause
from plangan_core.sim.hardware import NoiseModel
from plangan_core.sim.world import World, load_world
from plangan_core.tasks.fetch import layout
from plangan_core.vectors import LEVEL, unit

START, BEHIND_WALL = (1.22, 0.75), Goal(np.array([1.46, 0.75, 0.0]))
ROBOTS = {"simulator": None, "flawless": NoiseModel(), "noisy": NOISY}
FELT = replace(NOISY, force_sensor=True)

each_robot = pytest.mark.parametrize("noise", ROBOTS.values(), ids=ROBOTS)


def walled(mass=0.5, thickness=0.015, height=0.06):
    wall = {"center": (1.33 + thickness / 2, 0.75), "size": (thickness, 0.28, height)}
    return World(start=START, cube_mass=mass, walls=[wall])


def audited(**setup):
    robot = make_robot(Setup(**setup))
    robot.place(np.array(robot.setup.world.start or START))
    return robot, Audit(robot)


def assert_gentle(audit):
    assert audit.touched
    assert not audit.passed_through
    assert audit.inside_m < 0.008
    assert audit.past_m < 0.015


@each_robot
@pytest.mark.parametrize("mass", [0.05, 0.5, 10.0])
def test_a_cube_of_any_mass_stops_at_a_thin_wall_and_is_let_go(noise, mass):
    robot, audit = audited(noise=noise, world=walled(mass, thickness=0.01))

    result = robot.reach(BEHIND_WALL)

    assert result.outcome is Outcome.BLOCKED
    assert result.contact.point[0] == pytest.approx(1.33, abs=0.02)
    assert_gentle(audit)
    robot.run(0.5)
    assert np.linalg.norm(robot.lead(touching=False)) < 0.002


def test_the_audit_sees_an_arm_that_presses_on_and_the_wall_holds_even_so():
    robot, audit = audited(noise=NoiseModel(), world=walled(mass=0.05))
    robot.reach(BEHIND_WALL)
    robot.adapter.enable(False)

    for _ in range(25):
        robot.arm.move(robot.now, np.array([0.1, 0, 0]))
        robot.tick()

    assert audit.past_m > 0.015
    assert audit.inside_m < 0.004


@pytest.mark.parametrize("model", ["fetch_push_plato", "fetch_push_gats", PICK, "fetch_pick_and_place_plato"])
@pytest.mark.parametrize("noise", [None, NOISY])
def test_every_controller_is_stopped_by_a_wall(model, noise):
    robot, audit = audited(model=model, noise=noise, world=load_world("long_wall", layout.CELL))

    result = robot.reach(BEHIND_WALL)

    assert result.outcome is Outcome.BLOCKED
    assert result.steps < 100
    assert_gentle(audit)


@each_robot
def test_exploration_is_stopped_by_a_wall(noise):
    robot, audit = audited(noise=noise, world=walled())

    assert robot.reach(replace(BEHIND_WALL, exploration=0.5)).outcome is Outcome.BLOCKED
    assert_gentle(audit)


@each_robot
def test_goals_of_one_step_hear_of_the_wall(noise):
    robot, audit = audited(noise=noise, world=walled())

    outcomes = [robot.reach(replace(BEHIND_WALL, max_steps=1)).outcome for _ in range(40)]

    assert set(outcomes) == {Outcome.OUT_OF_STEPS, Outcome.BLOCKED}
    assert outcomes[outcomes.index(Outcome.BLOCKED) + 1] is Outcome.BLOCKED  # it does not set out again
    assert_gentle(audit)


@each_robot
def test_a_gripper_that_comes_down_on_something_is_stopped(noise):
    slab = {"center": (1.25, 0.75), "size": (0.06, 0.12, 0.04)}
    robot, audit = audited(noise=noise, world=World(start=(1.32, 0.75), walls=[slab]))

    result = robot.reach(replace(BEHIND_WALL, approach=Approach.FROM_ABOVE))

    assert (result.outcome, result.contact.by_object) == (Outcome.BLOCKED, False)
    assert_gentle(audit)


def test_a_faster_setting_is_slowed_to_what_the_measurements_allow():
    robot, audit = audited(noise=NOISY, world=walled(), settings=RobotSettings(max_speed_m_s=1.5))

    assert robot.reach(BEHIND_WALL).outcome is Outcome.BLOCKED
    assert_gentle(audit)


def test_a_force_sensor_stops_the_arm_sooner():
    pasts = []
    for noise in (NOISY, FELT):
        robot, audit = audited(noise=noise, world=walled())
        assert robot.reach(BEHIND_WALL).outcome is Outcome.BLOCKED
        pasts.append(audit.past_m)

    assert pasts[1] < 0.7 * pasts[0]


# In 401, 597 and 1085, a back-off does not free the tool at once. In 185 a loaded tool sets out at full speed.
# In 3066 a probe creeps on at the force limit, in 3266 lost commands spoil a back-off, and in the last two noise hides
# the wall.
@pytest.mark.parametrize("seed", [*range(12), 401, 597, 1085, 185, 3066, 3266, 3846, 3981])
def test_random_obstructed_scenes(seed):
    verdict = obstacles.run(seed)

    assert not verdict.passed_through
    assert verdict.inside_m < 0.008
    assert verdict.past_m < 0.015


@pytest.mark.parametrize("name", [name for name in SETUPS if not name.startswith("noisy") or "," not in name[6:]])
def test_a_clear_table_raises_no_alarm(name):
    outcomes = [trial.outcome for trial in chain(SETUPS[name], goals=3)]

    assert not {"BLOCKED", "false REACHED", "INVALID_OBSERVATION"} & set(outcomes)
    assert "REACHED" in outcomes


def test_the_sluggish_arm_s_gain_and_lag_are_learned():
    robot, _ = audited(noise=SLUGGISH, world=World(start=START))

    assert robot.reach(BEHIND_WALL).outcome is Outcome.REACHED

    response = robot.adapter.layer.monitor.response
    assert (response.gain, response.lag_s) == (pytest.approx(0.5, abs=0.05), pytest.approx(0.1, abs=0.04))


@pytest.mark.parametrize("part", [name for name in PARTS if "cube" in name or "can" in name])
def test_a_pushed_part_s_height_is_no_part_of_its_error(part):
    robot, _ = audited(part=part, world=World(start=START, cube_mass=0.5))

    result = robot.reach(Goal(np.array([1.25, 0.752, 0.0]), tolerance_m=0.032))

    assert (result.outcome, result.distance_m) == (Outcome.REACHED, pytest.approx(0.03, abs=0.001))


def test_a_goal_that_needs_the_gripper_beyond_its_limits_is_out_of_reach():
    limits = Box((1.25, *layout.GRIPPER_LIMITS.low[1:]), layout.GRIPPER_LIMITS.high)
    robot, _ = audited(noise=NOISY, world=World(start=START), settings=RobotSettings(limits=limits))
    places = []
    robot.watchers.append(lambda: places.append(robot.gripper[0]))

    result = robot.reach(BEHIND_WALL)

    assert (result.outcome, result.contact) == (Outcome.OUT_OF_REACH, None)
    assert 1.245 < min(places) < 1.255


def test_the_end_of_the_arm_s_reach_is_no_obstacle():
    far = RobotSettings(limits=Box(layout.GRIPPER_LIMITS.low, (3, 3, 3)))
    robot, audit = audited(
        model=PICK, noise=replace(PANDA_NOISE, force_sensor=True), panda=PandaSettings(), settings=far
    )
    while robot.now < 15 and not robot.adapter.layer.stall:
        step = robot.latest
        robot.run(until=lambda step=step: robot.latest is not step)
        robot.adapter.offer(robot.now, robot.latest.episode, robot.latest.step, np.array([1.0, 0, 0, 0]))

    assert robot.adapter.layer.stall.cause is StallCause.END_OF_REACH
    assert not audit.touched


@pytest.mark.parametrize("seed", range(3))
def test_an_arm_that_does_not_obey_is_no_obstacle(seed):
    robot, _ = audited(noise=replace(NOISY, gain=0.0), world=World(start=START), seed=seed)

    result = robot.reach(BEHIND_WALL)

    assert (result.outcome, result.contact) == (Outcome.INVALID_OBSERVATION, None)
    assert "is its controller running" in result.message
    assert robot.adapter.layer.monitor.response.gain > 0.5  # or it would lurch when the controller starts


def test_a_probe_stops_when_its_goal_does():
    robot, _audit = audited(noise=NOISY, world=walled())
    robot.send(BEHIND_WALL)
    robot.run(until=lambda: robot.adapter.layer.probing)

    robot.supervisor.interrupt(Outcome.CANCELED, "")
    robot.run(2.0)

    assert not robot.adapter.layer.probing
    assert not robot.bridge.twist.any()
    assert robot.latest.safety.stall is None
    assert robot.reach(Goal(np.array([1.2, 0.6, 0.0]), max_steps=3)).outcome is Outcome.OUT_OF_STEPS


@pytest.mark.parametrize("model", ["fetch_push", "fetch_push_plato"])
def test_no_controller_pushes_the_cube_over_the_edge(model):
    robot, _ = audited(model=model, world=World(start=(1.5, 0.6)))
    robot.planner.plan = lambda *arguments, plan=robot.planner.plan: plan(*arguments)._replace(
        action=np.append(np.clip((robot.part - robot.gripper)[:2] * 20, -1, 1), [0, 0])
    )

    robot.reach(Goal(np.array([1.3, 0.9, 0.0]), max_steps=40))

    robot.run(1.0)
    assert 1.51 < robot.part[0] < layout.TABLE.high[0]
    assert robot.part[2] == pytest.approx(layout.CUBE_REST_HEIGHT, abs=0.001)


def test_a_gripper_that_is_drawn_round_on_the_table_is_lifted_when_its_strain_reaches_the_limit():
    limits = Box((*layout.GRIPPER_LIMITS.low[:2], 0.3), layout.GRIPPER_LIMITS.high)
    robot, audit = audited(noise=NoiseModel(), world=World(start=(1.15, 0.5)), settings=RobotSettings(limits=limits))
    up, depths = np.array([0, 0, 1.0]), []
    while robot.now < 45:
        robot.run(until=lambda step=robot.latest: robot.latest is not step)
        offset = (robot.gripper - (1.35, 0.8, 0)) * LEVEL
        round_circle = unit(np.cross(up, unit(offset)) + 10 * (0.08 * unit(offset) - offset))
        sinking = 0.004 if audit.touched else 0.02 * (robot.now > 3)
        action = np.append(0.5 * round_circle - sinking * up, 0)
        robot.adapter.offer(robot.now, robot.latest.episode, robot.latest.step, action)
        depths.append(-robot.lead(touching=True)[2])

    assert 0.005 < max(depths) < 0.008


@pytest.mark.parametrize("seed", [11, 18, 37])
def test_a_panda_that_rubs_the_table_before_its_gain_is_learned_does_not_dig_in(seed):
    assert 0.004 < slides.rub(seed) < 0.015
