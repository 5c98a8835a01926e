"""A cell is learned with no Python from the user, and its model works on any arm and table."""

import math
import warnings
from importlib.resources import files
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

import plangan_core.tasks.registry  # noqa: F401  # it registers the environment
from benchmarks.cells.cases import T
from benchmarks.cells.goals import DEMAND, NOISE, OBSTACLES
from benchmarks.cells.tally import measure
from plangan_core import Planner
from plangan_core.cell.file import read_cell
from plangan_core.errors import InputError
from plangan_core.frames import Pose
from plangan_core.robot.adapter import RobotAdapter, RobotSettings
from plangan_core.runtime.goal import Goal, Outcome
from plangan_core.sim.cell_simulator import CellSimulator
from plangan_core.sim.world import World, load_world, shipped_worlds, world_targets
from plangan_core.simulation import reach
from plangan_core.tasks import get_task, task_of
from tests.conftest import BAR
from tests.core.test_cell_files import SCARA
from tests.core.test_training import TINY_FLAGS

KITCHEN = files("gymnasium_robotics") / "envs/assets/kitchen_franka/kitchen_assets/kitchen_env_model.xml"
NOISY = ["--position-noise=0.001", "--latency=0.02"]


@pytest.fixture
def file_of(tmp_path):
    def write(text, name="cell.yaml"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.fixture(scope="module")
def t_task(tmp_path_factory):
    (path := tmp_path_factory.mktemp("t") / "t.yaml").write_text(f"part: {{outline: {T}, height: 0.03}}")
    task = get_task(str(path))
    return task, task.make_representation()


def simulated(run, cell=None, **world):
    planner = Planner.load(run, 0, cell=cell)
    return planner, CellSimulator(task_of(planner.task), World(**world), NOISE, 0)


@pytest.mark.parametrize(
    "elsewhere",
    [
        "",
        "arm: ur5e\ntable: {center: [-0.2, 0.5, -0.1], size: [0.9, 0.5]}",
        "arm: so101",
        "arm: {model: scara.urdf, tool_frame: hand, tool_axis: x}",
        f"arm: {{model: {KITCHEN}, tool_frame: end_effector}}\ntable: {{center: [0, 0.5, 1.8], size: [0.6, 0.5]}}",
    ],
    ids=["its own", "ur5e", "so101", "a URDF", "an MJCF"],
)
def test_one_model_reaches_its_goals_on_any_arm_and_table(cell_run, plangan, file_of, elsewhere):
    file_of(SCARA, "scara.urdf")
    flags = ["--cell", file_of(BAR + elsewhere)] if elsewhere else []

    result = plangan("evaluate", cell_run, "--episodes=5", *NOISY, *flags)

    assert (result["outcomes"], result["success_final"], result["solved_at_start"]) == ({"REACHED": 5}, 1, 0)
    assert result["position_error_p50"] < 0.01
    assert result["steps_mean"] < 100


def test_the_part_goes_round_known_obstacles_and_is_not_sent_into_one(cell_run, file_of):
    planner, simulator = simulated(cell_run, file_of(f"{BAR}obstacles: {OBSTACLES}"), start=(0.35, -0.15))
    tally = measure(planner, range(4), DEMAND, NOISE)

    result = reach(planner, simulator, Goal(np.array([0.35, 0.15, 0])))

    assert (result.outcome, simulator.safety.stall) == (Outcome.REACHED, None)
    assert result.path[:, 0].max() > 0.51 + 0.035  # beyond the wall's end
    assert ([trial.succeeded for trial in tally.trials], tally.fell, tally.touched) == ([True] * 4, 0, 0)
    for target, cause in (((0.4, 0.03), "might touch a known obstacle"), ((0.7, 0.35), "cannot reach all round")):
        with pytest.raises(InputError, match=f"{cause}.*the nearest place is"):
            Goal(np.array([*target, 0])).resolved(planner.task)


def test_a_target_that_is_walled_off_is_refused_before_anything_moves(cell_run, file_of):
    cell = file_of(BAR + "obstacles: [{center: [0.5, 0], size: [0.6, 0.02, 0.05]}]")
    planner, simulator = simulated(cell_run, cell, start=(0.5, -0.2))

    result = reach(planner, simulator, Goal(np.array([0.5, 0.2, 0])))

    assert (result.outcome, result.steps) == (Outcome.INVALID_GOAL, 0)


def test_exploring_along_the_table_s_edge_leaves_the_part_on_it(cell_run):
    planner, simulator = simulated(cell_run, start=(0.3, 0.35))
    table, places = planner.task.cell.table, []

    for x in (0.55, 0.3):
        target = planner.task.goals.nearest(np.array([x, 1.0, 0]))
        reach(
            planner, simulator, Goal(target, exploration=0.5), lambda: places.append(simulator.env.part_pose().position)
        )

    assert np.ptp(places, axis=0)[0] > 0.2
    assert all(table.holds(place[:2], 0.02) for place in places)


def test_a_doubt_that_points_at_the_tool_s_lowest_limit_is_no_false_alarm(cell_run):
    """Poses that read 4.5 mm low seem to hold the tool back from above, and there is no room to back off downward."""
    planner, simulator = simulated(cell_run, start=(0.4, 0.0))
    probing = []

    def sag(measurement):
        offset = Pose.level((0, 0, -0.0045 * (measurement.time > 0.9)))
        return measurement._replace(gripper=offset @ measurement.gripper)

    simulator.arm.spoil = sag
    result = reach(planner, simulator, Goal(np.array([0.6, 0.1, 0])), lambda: probing.append(simulator.safety.probing))

    assert any(probing)
    assert result.outcome is Outcome.REACHED


def test_the_simulated_joints_keep_to_their_speeds_and_efforts(cell_run, file_of):
    planner, simulator = simulated(cell_run, file_of(BAR + "arm: so101"))
    servo, joints = simulator.env, planner.task.cell.arm.joints
    speeds, efforts = [], []

    for _ in range(40):
        servo.drive(np.array([0, 3.0, -0.3]), 0.0, 0.01)  # far too fast, and into the table
        speeds.append(np.abs(simulator.joint_states()[2]))
        efforts.append(np.abs(servo.data.actuator_force))

    assert 0.5 < np.max(np.divide(speeds, [each.max_speed for each in joints])) < 1.05
    assert np.max(np.divide(efforts, [each.max_effort for each in joints])) == pytest.approx(1)


def test_a_part_gets_round_an_unseen_wall_and_then_sooner(cell_run, plangan, tmp_path):
    result = plangan("repeat", cell_run, "--world=wall", "--repetitions=3", "--picture", tmp_path / "routes.png")

    assert result["completed"]
    assert min(result["steps"][1:]) < result["steps"][0]
    assert (tmp_path / "routes.png").stat().st_size > 5000


@pytest.mark.parametrize("world", sorted(shipped_worlds().keys() - {"heavy_lift", "shelf"}))
@pytest.mark.parametrize("arm", ["panda", "so101"])
def test_a_shipped_world_is_fitted_into_a_cell(file_of, world, arm):
    task = get_task(str(file_of(f"part: {{box: [0.02, 0.02, 0.02]}}\ntool: {{diameter: 0.01}}\narm: {arm}")))

    fitted = load_world(world, task.cell)

    targets = [task.spec.goals.resolve(each) for each in world_targets(fitted, task.cell)]
    assert math.dist(*targets) > 0.1
    assert fitted.cube_mass == (pytest.approx(1.0) if world == "heavy" else None)  # five times the part's own


def test_every_method_builds_on_a_cell_s_run(cell_run, plangan, file_of, tmp_path):
    cell, bag = file_of(BAR), tmp_path / "bag"
    plangan("evaluate", cell_run, "--episodes=6", "--record", bag, *NOISY)

    offline = plangan("train", cell, "--data", bag, "--out", tmp_path / "offline", *TINY_FLAGS, "--set=data_updates=20")
    plangan("distill", cell_run, "--out", tmp_path / "student", "--env-steps=200")
    plangan("learn-value", cell_run, "--out", tmp_path / "search", "--updates=20")
    plangan("learn-routes", bag, "--task", cell, "--out", tmp_path / "routes", "--updates=20")

    assert offline["data_steps"] > 100
    for name in ("offline", "student", "search"):
        planner, simulator = simulated(tmp_path / name)
        assert planner.task.cell == read_cell(cell)
        result = reach(planner, simulator, Goal(planner.task.goals.nearest(np.array([1.0, 1.0, 0])), max_steps=3))
        assert (result.outcome, result.steps) == (Outcome.OUT_OF_STEPS, 3)


def test_what_belongs_to_another_cell_is_refused(cell_run, plangan, refusal, file_of, tmp_path):
    plangan("evaluate", cell_run, "--episodes=1", "--record", tmp_path / "bag", "--video", tmp_path / "film.gif")
    cube = file_of("part: {box: [0.03, 0.03, 0.03]}")

    assert (tmp_path / "film.gif").stat().st_size > 50_000
    assert "is a recording of 'cell_" in refusal("train", cube, "--data", tmp_path / "bag", "--out", tmp_path / "run")
    assert "began with another cell" in refusal("train", file_of(BAR + "arm: ur5e"), "--out", cell_run, "--resume")
    assert "only a cell's model" in refusal("evaluate", "fetch_push", "--cell", cube)
    assert "the finest is 0.004" in refusal("evaluate", cell_run, "--tolerance=0.003", *NOISY)


def test_show_draws_a_cell_and_a_table_that_is_out_of_reach(plangan, failure, file_of, cell_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    shown = plangan("show", file_of(BAR))
    far = failure("show", file_of(BAR + "table: {center: [2, 0, 0]}"), "--picture", "far.png")

    assert (shown["picture"], shown["part_size"]) == ("cell.preview.png", [0.07, 0.035, 0.03])
    assert plangan("show", cell_run) == shown | {"picture": "run.preview.png"}
    assert "beyond the reach" in far["error"]
    assert all(Path(each["picture"]).stat().st_size > 10_000 for each in (shown, far))


def test_a_cell_is_a_goal_environment_for_other_libraries(cell_run, file_of):
    env, planner = gymnasium.make("plangan/Cell-v0", cell=file_of(BAR)), Planner.load(cell_run, 0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*infinity")
        check_env(env.unwrapped)

    observation, _ = env.reset(seed=1)
    steps = []
    for _ in range(env.spec.max_episode_steps):
        observation, reward, _, truncated, info = env.step(
            planner.act(observation["observation"], observation["desired_goal"])
        )
        steps.append((observation["achieved_goal"], observation["desired_goal"], reward))

    achieved, desired, rewards = map(np.array, zip(*steps, strict=True))
    assert (rewards[0], rewards[-1], info["is_success"], truncated) == (-1, 0, True, True)
    np.testing.assert_array_equal(env.unwrapped.compute_reward(achieved, desired, {}), rewards)


@settings(max_examples=40)
@given(st.floats(-math.pi, math.pi), st.floats(-math.pi, math.pi), st.floats(0.08, 2), st.floats(-1, 1))
def test_the_networks_see_a_scene_alike_wherever_it_lies_and_however_it_is_turned(t_task, turn, side, distance, x):
    def seen(pose):
        def vector(*values):
            return pose.rotation[:2, :2] @ values

        origin, tool = pose.position[:2], vector(distance * math.cos(side), distance * math.sin(side))
        state = torch.tensor(np.concatenate([origin + tool, origin, vector(1, 0), vector(0.01, 0.004)])).float()
        view, change = t_task[1].view(state), torch.tensor([0.3, -0.5, 1.0, 0.2, 0.4])
        torch.testing.assert_close(view.change_to(view.after(change)), change, atol=1e-3, rtol=0)
        return torch.cat([view.features, view.target_features(torch.tensor(origin + vector(0.1, -0.2)).float())])

    torch.testing.assert_close(seen(Pose.level((x, 0.4, 0), turn)), seen(Pose.level((0, 0, 0))), atol=2e-3, rtol=0)


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        (Pose.level((0.5, 0, 0.015)), None),
        (Pose.level((0.5, 0, 0.03)), "set table.z, or the z of the table's center in the cell file, to 0.015"),
        (Pose.level((1.3, 0.75, 0.015)), "correct the table in the cell file"),
        (Pose.from_quaternion((0.5, 0, 0.015), (1, 0, 0, 0)), "z axis does not point up"),
    ],
)
def test_a_real_cell_is_checked_against_its_file_and_needs_no_fingers(t_task, part, cause):
    adapter = RobotAdapter(t_task[0], RobotSettings())

    adapter.see_gripper(1.0, Pose.from_quaternion((0.4, 0, 0.2), (1, 0, 0, 0)))
    adapter.see_object(1.0, part)

    assert cause in adapter.refusal(1.0) if cause else adapter.refusal(1.0) is None
