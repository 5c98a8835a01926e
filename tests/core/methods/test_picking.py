"""A cell's gripper on the whole path, with the shipped box: grasping, carrying, setting down and letting go."""

import math
import runpy
from pathlib import Path

import numpy as np
import pytest

from plangan_core import Planner
from plangan_core.cell_evaluation import Demand, run_trial
from plangan_core.errors import InputError
from plangan_core.frames import Pose
from plangan_core.repetition.assembly import make_router
from plangan_core.repetition.carry_lattice import WAYPOINT_TOLERANCE_M
from plangan_core.repetition.executor import Executor
from plangan_core.repetition.memory import Memory, Stop
from plangan_core.repetition.retry_schedule import WAIT_REPETITIONS
from plangan_core.runtime.drive import Drive
from plangan_core.runtime.goal import Goal, Outcome
from plangan_core.sim import hand
from plangan_core.sim.cell_simulator import CellSimulator
from plangan_core.sim.hardware import NoiseModel
from plangan_core.sim.world import World, load_world, world_targets
from plangan_core.simulation import reach, repeat
from plangan_core.tasks import get_task, task_of

NOISE = NoiseModel(noise_m=0.001, latency_s=0.02)
BOX = "skill: pick_and_place\npart: {box: [0.08, 0.04, 0.03]}\ntolerance: {position: 0.005, angle: 0.087}\n"
REST = 0.015


def rig(world=None, cell=None, noise=NOISE):
    planner = Planner.load("panda_pick", 0, cell=cell)
    return planner, CellSimulator(task_of(planner.task), world or World(start=(0.45, 0.0, 0.5)), noise, seed=0)


def release_at(x, y, yaw=None):
    return Goal(np.array([x, y, 0.0]), yaw=yaw, release=True)


def test_a_part_is_left_at_rest_in_its_pose_over_a_known_obstacle(tmp_path):
    (cell := tmp_path / "cell.yaml").write_text(
        BOX + "arm: ur5e\nobstacles: [{center: [0.53, 0], size: [0.02, 0.5, 0.07]}]"
    )
    planner, simulator = rig(cell=cell)
    arm, touched = simulator.env, []

    result = reach(
        planner,
        simulator,
        release_at(0.62, 0.05, -1),
        lambda: touched.append(arm.model.geom("obstacle0").id in arm.data.contact.geom),
    )

    pose = arm.part_pose()
    assert result.outcome is Outcome.REACHED
    assert math.dist(pose.position, (0.62, 0.05, REST)) < 0.005
    assert abs(math.remainder(pose.yaw + 1, math.pi)) < 0.087
    assert arm.tool_pose().position[2] > 2 * REST
    assert arm.width_m() > 0.05
    assert simulator.fastest_fall_m_s < 0.3
    assert not any(touched)


def test_a_trial_of_a_gripper_asks_for_release():
    planner, simulator = rig(World())

    trial = run_trial(planner, simulator, 3, Demand())

    assert (trial.succeeded, trial.dropped) == (True, False)
    assert not simulator.env.force().any()


def test_the_fingers_stay_closed_in_the_air_through_a_pause_and_a_noisy_goal():
    planner, simulator = rig()
    widths = []

    assert reach(planner, simulator, Goal(np.array([0.45, 0.0, 0.1]))).outcome is Outcome.REACHED
    for _ in range(10):
        simulator.step(None)
    noisy = Goal(np.array([0.5, 0.0, 0.12]), max_steps=12, exploration=0.5)
    reach(planner, simulator, noisy, lambda: widths.append(simulator.env.width_m()))

    assert widths == pytest.approx([0.04] * len(widths), abs=0.002)
    assert simulator.env.part_pose().position[2] > 0.08
    with pytest.raises(InputError, match="only on the table"):
        Drive(planner, Goal(np.array([0.5, 0.0, 0.12]), release=True))


def test_a_missed_grasp_is_tried_again():
    planner, simulator = rig()
    arm, snatched = simulator.env, []

    def snatch_once():
        if not snatched and arm.tool_pose().position[2] < REST:
            snatched.append(True)
            arm.data.joint("part").qpos[1] += 0.1

    assert reach(planner, simulator, release_at(0.45, 0.05), snatch_once).outcome is Outcome.REACHED
    assert snatched
    assert math.dist(arm.part_pose().position, (0.45, 0.05, REST)) < 0.005


def test_a_part_that_slips_is_never_dropped_and_the_cause_is_named(tmp_path):
    (cell := tmp_path / "cell.yaml").write_text(BOX + "tool: {force: 2}")
    planner, simulator = rig(World(start=(0.45, 0.0), cube_mass=1.0), cell)

    result = reach(planner, simulator, release_at(0.55, 0.0))

    assert (result.outcome, "slip" in result.message) == (Outcome.OBJECT_LOST, True), result.message
    assert simulator.fastest_fall_m_s < 0.3


def test_a_part_that_has_crept_to_the_fingertips_is_set_down_and_grasped_anew():
    planner, simulator = rig()
    arm = simulator.env
    assert reach(planner, simulator, Goal(np.array([0.45, 0.0, 0.1]))).outcome is Outcome.REACHED
    arm.data.joint("part").qpos[2] = arm.tool_pose().position[2] - REST + 0.002
    for _ in range(4):
        simulator.step(None)

    assert reach(planner, simulator, Goal(np.array([0.5, 0.0, 0.1]))).outcome is Outcome.REACHED
    assert arm.tool_pose().position[2] < arm.part_pose().position[2]
    assert simulator.fastest_fall_m_s < 0.3


def test_a_table_that_is_seen_too_low_is_touched_and_not_pressed():
    planner, simulator = rig()
    simulator.arm.spoil = lambda seen: seen._replace(
        object=Pose(seen.object.position - (0, 0, 0.004), seen.object.rotation)
    )
    for _ in range(10):
        simulator.step(None)
    arm, opened_at, forces = simulator.env, [], []

    def watch():
        forces.append(arm.force()[2])
        opened_at.extend([arm.part_pose().position[2]] * (hand.width_m(arm.data) > 0.045))

    assert reach(planner, simulator, release_at(0.5, 0.0), watch).outcome is Outcome.REACHED
    assert max(opened_at) < REST + 0.002
    assert max(forces) < 30


@pytest.mark.parametrize("world", ["shelf", "heavy_lift"])
def test_the_executor_finds_its_way_under_a_shelf_and_with_a_load(world):
    planner = Planner.load("panda_pick", 0)
    task, memory = task_of(planner.task), Memory()
    targets = world_targets(fitted := load_world(world, task.cell), task.cell)
    simulator, executor = (
        CellSimulator(task, fitted, NOISE, 0),
        Executor(task.spec, make_router("adaptive", task.spec, memory), targets, 1, release=True),
    )

    _, ending = repeat(planner, simulator, executor)

    assert ending.outcome is Outcome.REACHED
    assert math.dist(simulator.env.part_pose().position[:2], targets[0][:2]) < 0.005
    assert any(stop.toward_z > 0 for stop in memory.stops) or world == "shelf"


def test_a_carried_part_is_never_sent_to_where_it_is():
    task, memory = Planner.load("fetch_pick_and_place").task, Memory()
    rng, target = np.random.default_rng(0), np.array([1.369, 0.88, 0.425])
    for x, y in (1.372, 0.704), (1.295, 0.81), (1.444, 0.81):
        memory.add_stop(Stop(x, y, 0.444, 0.0, 0.0, 1.0))
    router = make_router("cmax", task, memory)

    for position in rng.normal((1.419, 0.68, 0.445), 0.006, (20, 3)):
        assert math.dist(router.next_move(position, target).target, position) > WAYPOINT_TOLERANCE_M


def test_a_tracker_s_outliers_do_not_disturb_a_goal():
    planner, simulator = rig(noise=NoiseModel(outliers=0.05))
    errors_m = []

    def note(seen):
        errors_m.append(math.dist(seen.object.position, simulator.env.part_pose().position))
        return seen

    simulator.arm.spoil = note

    assert reach(planner, simulator, release_at(0.6, 0.1, 1)).outcome is Outcome.REACHED
    assert math.dist(simulator.env.part_pose().position, (0.6, 0.1, REST)) < 0.005
    assert 0.02 < np.mean(np.array(errors_m) > 0.02) < 0.1


def test_a_goal_ends_even_if_a_probe_never_does():
    planner, simulator = rig()
    drive, step = Drive(planner, Goal(np.array([0.6, 0.1, 0.0]), max_steps=5)), simulator.report()
    probing = step._replace(safety=step.safety._replace(probing=True))

    answers = (drive.step(probing) for _ in range(200))

    assert next(each for each in answers if not isinstance(each, np.ndarray)).outcome is Outcome.OUT_OF_STEPS


def test_fetch_lets_go_on_the_table():
    planner, task = Planner.load("fetch_pick_and_place", 0), get_task("fetch_pick_and_place")
    for seed in range(4):
        simulator = task.make_simulator("", seed)
        assert reach(planner, simulator, Goal(np.array([1.3, 0.7, 0.6]))).outcome is Outcome.REACHED

        result = reach(planner, simulator, release_at(1.4, 0.8))

        state = task.state_of(simulator.observation)
        assert result.outcome is Outcome.REACHED
        assert state.part.position == pytest.approx([1.4, 0.8, 0.425], abs=0.01)
        assert state.tool[2] > 0.47


def test_fetch_learns_to_carry_over_a_wall_and_finds_out_when_it_has_gone(plangan, tmp_path):
    file = tmp_path / "memory.json"
    command = ["repeat", "fetch_pick_and_place", "--memory", file, "--repetitions", 4, "--world"]

    steps = plangan(*command, "long_wall")["steps"]
    memory = Memory.load(file)
    assert max(steps[2:]) < steps[0]
    assert memory.stops

    memory.retries.waited = WAIT_REPETITIONS
    memory.save(file)
    plangan(*command, "empty")
    assert not Memory.load(file).stops


def test_the_example_with_no_ros_reaches_its_goal():
    assert (
        runpy.run_path(str(Path(__file__).parents[3] / "examples" / "arm_without_ros.py"))["main"]().outcome
        is Outcome.REACHED
    )


def test_a_pushed_part_cannot_be_released(planner):
    with pytest.raises(InputError, match="grasps nothing"):
        Drive(planner, release_at(1.3, 0.7))
