"""Goals that are poses: on Push-T, and in a cell."""

import math
from dataclasses import replace

import gymnasium
import imageio.v2 as imageio
import numpy as np
import pytest
import shapely
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.cells.tally import measure
from benchmarks.pose import pusht
from benchmarks.pose.cases import NOISE
from plangan_core import Planner
from plangan_core.cell import SHIPPED_CELLS
from plangan_core.cell.file import read_cell
from plangan_core.cell.free_space import free_space
from plangan_core.cell_evaluation import Demand
from plangan_core.data.recording import recording
from plangan_core.data.sources import load_episodes
from plangan_core.errors import InputError
from plangan_core.runtime.drive import Drive
from plangan_core.runtime.goal import Goal, Outcome
from plangan_core.runtime.goal_space import Turning
from plangan_core.sim.cell_simulator import CellSimulator
from plangan_core.sim.world import World
from plangan_core.simulation import reach
from plangan_core.tasks import get_task, task_of

T = SHIPPED_CELLS["panda_t"].read_text()
POSES = "tolerance: {position: 0.005, angle: 0.087}\n"
TARGET = np.array([0.5, 0.1, 0.0])
QUICKLY = ["--set=evaluation_episodes=1", "--set=model.updates=400", "--set=value.rounds=12", "--set=value.goals=1024"]


@pytest.fixture
def file_of(tmp_path):
    def write(text, name="cell.yaml"):
        (path := tmp_path / name).write_text(text)
        return path

    return write


def simulated(planner, seed=0, noise=NOISE):
    return CellSimulator(task_of(planner.task), World(), noise, seed)


def test_the_shipped_model_solves_the_unmodified_push_t_by_its_own_flag():
    planner = Planner.load("pusht")

    success, steps = pusht.measure(planner, range(10))

    assert (success, planner.task) == ("100.0%", get_task("pusht").spec)
    assert int(steps) < 60


def test_push_t_is_learned_from_500_steps_and_filmed(plangan, tmp_path):
    trained = plangan("train", "pusht", "--out", tmp_path / "run", "--env-steps=500", *QUICKLY)
    scores = plangan("evaluate", tmp_path / "run", "--episodes=10")
    plangan("evaluate", "pusht", "--episodes=1", "--video", video := tmp_path / "t.gif")

    assert trained["env_steps"] == 500
    assert scores["success_final"] >= 0.9
    assert scores["steps_mean"] < 100
    frames = imageio.mimread(video, memtest=False)
    assert not np.array_equal(frames[0], frames[-1])


@pytest.mark.parametrize("arm", ["panda", "so101"])
def test_the_shipped_t_is_turned_into_place_under_noise_and_latency(plangan, file_of, arm):
    noise = ["--position-noise=0.001", "--angle-noise=0.0087", "--latency=0.04"]

    scores = plangan("evaluate", "panda_t", "--cell", file_of(T.replace("panda", arm)), "--episodes=3", *noise)

    assert (scores["success_final"], scores["outcomes"]) == (1.0, {"REACHED": 3})
    assert 0 < scores["angle_error_p50"] < 0.087
    assert Planner.load("panda_t").task.name == get_task("panda_t").name


def test_a_goal_s_own_finer_tolerances_are_met(plangan):
    scores = plangan("evaluate", "panda_t", "--episodes=2", "--tolerance=0.002", "--angle-tolerance=0.02")

    assert scores["success_final"] == 1
    assert scores["angle_error_p50"] < 0.02


def test_with_any_yaw_the_part_is_not_turned_for_nothing():
    planner = Planner.load("panda_t")
    (simulator := simulated(planner)).reset(0, TARGET[:2])

    here = reach(planner, simulator, Goal(TARGET))
    there = reach(planner, simulator, Goal(TARGET + np.array([0.05, 0, 0])))

    assert (here.outcome, there.outcome, there.angle_error) == (Outcome.REACHED, Outcome.REACHED, 0)
    assert here.steps < 5
    assert there.yaw == pytest.approx(simulator.env.part_pose().yaw, abs=0.02)


def test_the_part_keeps_clear_of_known_obstacles(file_of):
    walled = T + "obstacles: [{center: [0.4, 0], size: [0.22, 0.02, 0.05]}]"

    tally = measure(Planner.load("panda_t", cell=file_of(walled)), range(3), Demand(), NOISE)

    assert ([trial.succeeded for trial in tally.trials], tally.fell, tally.touched) == ([True] * 3, 0, 0)


def test_a_half_turn_in_the_table_s_corner_leaves_the_part_on_it():
    planner = Planner.load("panda_t")
    corner, room = planner.task.goals.nearest(np.array([0.0, 1.0, 0.0])), free_space(planner.task.cell).part
    (simulator := simulated(planner)).reset(0, corner[:2])

    result = reach(planner, simulator, Goal(corner, yaw=math.pi))

    assert result.outcome is Outcome.REACHED
    assert shapely.distance(room, shapely.points(result.path)).max() < 0.02


def test_the_observation_pairs_a_late_pose_with_the_tool_s_place_at_that_time():
    planner = Planner.load("panda_t")
    simulator, task = simulated(planner, noise=replace(NOISE, noise_m=0, angle_noise=0, latency_s=0.08)), planner.task
    outline, gaps_then, gaps_now = shapely.Polygon(task.cell.part.outline), [], []

    def note():
        seen = simulator.observation
        turn_back = complex(*seen[6:8]).conjugate()
        for gaps, place in ((gaps_then, seen[8:10]), (gaps_now, seen[8:10] + seen[10:12])):
            local = complex(*(place - seen[3:5])) * turn_back
            gaps.append(outline.distance(shapely.Point(local.real, local.imag)) - task.cell.tool.diameter / 2)

    assert reach(planner, simulator, Goal(TARGET, yaw=2.0), note).outcome is Outcome.REACHED
    assert min(gaps_then) > -0.002
    assert min(gaps_now) < -0.005


def test_a_recording_of_random_pushes_alone_teaches_the_skill(plangan, tmp_path):
    planner = Planner.load("panda_t", seed=0)
    simulator = simulated(planner)
    with recording(planner.task, tmp_path / "bag") as recorder:
        recorder.add(simulator.observation, np.empty(0))
        exploring = Goal(TARGET, max_steps=300, exploration=0.5, yaw=0.0)
        result = reach(
            planner, simulator, exploring, lambda: recorder.add(simulator.observation, simulator.applied_action)
        )

    trained = plangan("train", "panda_t", "--data", tmp_path / "bag", "--out", tmp_path / "run", *QUICKLY)

    assert result.outcome is Outcome.OUT_OF_STEPS
    assert shapely.dwithin(free_space(planner.task.cell).part, shapely.points(result.path), 0.03).all()
    assert (trained["env_steps"], trained["data_steps"]) == (0, 300)
    assert plangan("evaluate", tmp_path / "run", "--episodes=2")["success_final"] == 1


def test_a_recording_with_no_push_in_it_is_refused(refusal, tmp_path):
    simulator = simulated(planner := Planner.load("panda_t"))
    with recording(planner.task, tmp_path / "bag") as recorder:
        for _ in range(10):
            recorder.add(simulator.observation, simulator.applied_action)
            simulator.step(None)

    assert "pushes the part in only 0 of" in refusal(
        "train", "panda_t", "--data", tmp_path / "bag", "--out", tmp_path / "run"
    )


def test_the_part_gets_round_an_unseen_wall_and_ends_in_the_pose(plangan, file_of, tmp_path):
    world = "{start: [0.5, -0.17, 1], targets: [[0.5, 0.17, -2]], walls: [{center: [0.5, 0], size: [0.1, 0.02, 0.05]}]}"
    outputs = ["--record", tmp_path / "bag", "--picture", tmp_path / "routes.png"]

    result = plangan("repeat", "panda_t", "--world", file_of(world), "--repetitions=1", *outputs)

    first, last = load_episodes(str(tmp_path / "bag"), get_task("panda_t"))[0].observations[[0, -1]]
    assert result["completed"]
    assert (math.atan2(first[7], first[6]), math.atan2(last[7], last[6])) == pytest.approx((1, -2), abs=0.087)
    assert math.dist(last[3:5], (0.5, 0.17)) < 0.005


@pytest.mark.parametrize(
    ("part", "symmetry"),
    [
        ("{box: [0.08, 0.04, 0.03]}", 2),
        ("{box: [0.08, 0.04, 0.03], symmetry: 1}", 1),
        ("{box: [0.05, 0.05, 0.03]}", 4),
        ("{box: [0.05, 0.052, 0.03]}", 2),
        ("{cylinder: [0.07, 0.03]}", 0),
        ("{outline: [[0, 0], [0.08, 0], [0.04, 0.0693]], height: 0.02}", 3),
        ("{outline: [[0, 0], [0.08, 0], [0.03, 0.06]], height: 0.02}", 1),
        ("{mesh: plain.stl}", 2),
        ("{mesh: lugged.stl}", 1),
    ],
)
def test_a_part_s_equal_poses_are_found_from_its_shape(file_of, tmp_path, part, symmetry):
    (box := trimesh.creation.box((0.08, 0.04, 0.02))).export(tmp_path / "plain.stl")
    (box + trimesh.creation.box((0.01,) * 3).apply_translation((0.02, 0, 0.015))).export(tmp_path / "lugged.stl")

    assert read_cell(file_of(f"part: {part}\n{POSES}")).part.symmetry == symmetry


@given(st.integers(1, 8), st.floats(-7, 7), st.floats(-0.3, 0.3), st.integers(-9, 9))
def test_an_angle_s_error_is_to_the_nearest_equal_pose(symmetry, target, offset, turns):
    turning = Turning(tolerance_rad=0.1, symmetry=symmetry, yaw_index=0, as_heading=False)

    assert turning.error(target + offset + turns * 2 * math.pi / symmetry, target) == pytest.approx(
        abs(offset), abs=1e-9
    )


@pytest.mark.parametrize(
    ("model", "fields", "cause"),
    [
        ("panda_t", {"yaw": 90.0}, "must be in radians"),
        ("panda_t", {"yaw": math.nan}, "must be in radians"),
        ("panda_t", {"yaw": 1.0, "angle_tolerance": 5.0}, "from 0 to 0.8 radians"),
        ("panda_t", {"yaw": 1.0, "angle_tolerance": 0.001}, "the finest is 0.015"),
        ("fetch_push", {"yaw": 1.0}, "are points"),
    ],
)
def test_a_yaw_that_cannot_be_meant_is_refused(model, fields, cause):
    planner = Planner.load(model)

    with pytest.raises(InputError, match=cause):
        Drive(planner, Goal(planner.task.workspace.centre, **fields))


def test_what_does_not_fit_a_pose_model_is_refused(refusal, plangan, file_of, tmp_path):
    run, least = tmp_path / "run", ["--set=model.updates=1", "--set=value.rounds=2", "--set=value.goals=16"]
    plangan("train", "pusht", "--out", run, "--env-steps=150", "--set=evaluation_episodes=1", *least)
    box = "part: {box: [0.08, 0.04, 0.03]}\n"

    assert "PlanGAN's generators" in refusal("distill", run, "--out", tmp_path / "student")
    assert "leave out --preset" in refusal("train", "pusht", "--preset=paper", "--out", tmp_path / "paper")
    assert "unknown key 'planning'" in refusal(
        "train", "pusht", "--set=planning.horizon=3", "--out", tmp_path / "other"
    )
    assert "another skill, part or tool" in refusal("evaluate", "panda_t", "--cell", file_of(box + POSES))
    assert "5 degrees is 0.087" in refusal("show", file_of(box + "tolerance: {angle: 5}"))
    assert "this must divide" in refusal("show", file_of("part: {box: [0.08, 0.04, 0.03], symmetry: 4}"))


def test_a_pose_cell_is_a_goal_environment_whose_reward_needs_the_yaw(file_of):
    import plangan_core.tasks.registry  # noqa: F401

    env = gymnasium.make("plangan/Cell-v0", cell=file_of("part: {box: [0.08, 0.04, 0.03]}\n" + POSES)).unwrapped
    goal = env.reset(seed=0)[0]["desired_goal"]

    turned = goal + np.outer([0, 0.05, 0.2, math.pi], [0, 0, 0, 1])
    assert env.compute_reward(turned, goal, {}).tolist() == [0, 0, -1, 0]


def tracked(simulator, shown):
    """The part's pose arrives only at the times that are `shown`."""
    simulator.arm.spoil = lambda each: each if shown(each.time) else each._replace(object=None)
    return simulator


@pytest.mark.parametrize(
    "shown", [lambda time: round(time * 50) % 5 == 0, lambda time: time % 2.5 < 1.5], ids=["at 10 Hz", "hidden for 1 s"]
)
def test_a_slow_or_hidden_tracker_still_leads_to_the_pose(shown):
    planner = Planner.load("panda_t")
    simulator = tracked(simulated(planner), shown)

    result = reach(planner, simulator, Goal(TARGET, yaw=2.0))

    truth = simulator.env.part_pose()
    assert (result.outcome, truth.yaw) == (Outcome.REACHED, pytest.approx(2.0, abs=0.087))
    assert math.dist(truth.position[:2], TARGET[:2]) < 0.005


def test_a_hidden_part_has_never_arrived_and_soon_stops_the_arm():
    planner = Planner.load("panda_t")
    (simulator := simulated(planner)).reset(0, TARGET[:2])
    arm, drive = tracked(simulator, lambda time: False).arm, Drive(planner, Goal(TARGET, yaw=0.0))

    for _ in range(6):
        simulator.step(answer := drive.step(simulator.report()))

    assert isinstance(answer, np.ndarray)
    assert arm.adapter.silence(arm.now) is None
    for _ in range(100):
        arm.tick()
    assert "of the object is" in arm.adapter.silence(arm.now)
