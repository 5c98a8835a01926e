"""The shipped model, and model files in general."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import imageio.v2 as imageio
import numpy as np
import onnx
import pytest

from plangan_core import PlanganError, Planner
from plangan_core.runtime.planner import SHIPPED_MODELS
from plangan_core.tasks import TASKS, get_task

MODEL = SHIPPED_MODELS / "fetch_push.onnx"
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def start():
    return get_task("fetch_push").make_env().reset(seed=0)[0]


def test_the_shipped_model_pushes_the_cube_home(plangan):
    scores = plangan("evaluate", "fetch_push", "--episodes", 40, "--seed", 700)

    assert scores["success_final"] >= 0.95
    assert scores["lifted"] == 0
    assert 0 < scores["plan_ms_p50"] <= scores["plan_ms_p99"]


def test_the_shipped_model_describes_today_s_task(planner):
    assert planner.task == get_task("fetch_push").spec


@pytest.mark.parametrize("name", ["push.gif", "push.mp4"])
def test_evaluate_films_an_episode(plangan, tmp_path, name):
    plangan("evaluate", "fetch_push", "--episodes", 1, "--video", tmp_path / name)

    frames = imageio.mimread(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert np.abs(frames[0][..., :3].astype(int) - frames[-1][..., :3]).mean() > 1


def test_a_seed_repeats_an_episode_whatever_came_before(start):
    def second_episode(seed, first_length):
        planner = Planner.load("fetch_push", seed=seed)
        for _ in range(first_length):
            planner.act(start["observation"], start["desired_goal"])
        planner.reset()
        return planner.act(start["observation"], start["desired_goal"]).tolist()

    assert second_episode(1, first_length=0) == second_episode(1, first_length=3) != second_episode(2, first_length=0)


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("value", [0.0, 0.5])
def test_a_plan_is_finite_even_when_everything_is_in_one_place(name, value):
    planner = Planner.load(name, seed=0)

    plan = planner.plan(np.full(planner.task.observation_dim, value), np.full(planner.task.goal_dim, value), 0.05)

    assert all(np.isfinite(output).all() for output in plan)


def test_a_batch_gives_what_single_calls_give(planner, start):
    observations, goals = np.tile(start["observation"], (3, 1)), start["desired_goal"] - np.diag([0.1, 0.1, 0])
    twin = Planner.load("fetch_push", seed=0)

    actions = planner.act(observations, goals)

    np.testing.assert_array_equal(actions, [twin.act(*pair) for pair in zip(observations, goals, strict=True)])


def test_a_batch_that_fills_blocks_gives_nearly_what_single_calls_give(planner, start):
    goals = start["desired_goal"] + np.random.default_rng(0).uniform(-0.1, 0.1, (70, 3)) * (1, 1, 0)
    twin = Planner.load("fetch_push", seed=0)

    actions = planner.act(np.tile(start["observation"], (70, 1)), goals)

    np.testing.assert_allclose(actions, [twin.act(start["observation"], goal) for goal in goals], atol=2e-3)


@pytest.mark.parametrize(
    ("observation", "goal", "cause"),
    [
        (np.zeros(10), np.zeros(3), "observation must have 25"),
        (np.zeros(25), [1, np.nan, 0], r"goal is not finite at index \[1\]"),
        (np.zeros(25), [1e39, 0, 0], r"goal is not finite at index \[0\]"),
        (np.zeros((2, 25)), [[0, 0, 0], [0, 0, -np.inf]], r"goal is not finite at index \[1, 2\]"),
        ({"state": np.zeros(25)}, np.zeros(3), "lacks 'observation'"),
        ({1, 2}, np.zeros(3), "got set"),
        (np.zeros((2, 25)), np.zeros((3, 3)), "does not match"),
    ],
)
def test_bad_input_is_named(planner, observation, goal, cause):
    with pytest.raises(PlanganError, match=cause):
        planner.act(observation, goal)


def without_metadata():
    model = onnx.load(MODEL)
    del model.metadata_props[:]
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: MODEL.read_bytes()[:50_000], "cannot be loaded"),
        (without_metadata, "not a plangan model"),
        (lambda: MODEL.read_bytes().replace(b'"format_version": 1', b'"format_version": 7'), "format version 7"),
    ],
)
def test_a_bad_model_file_is_named(refusal, tmp_path, content, cause):
    (tmp_path / "bad.onnx").write_bytes(content())

    assert cause in refusal("evaluate", tmp_path / "bad.onnx")


def test_an_unknown_name_lists_the_known_ones(refusal, tmp_path):
    assert "fetch_push, fetch_push_gats, fetch_push_plato, four_rooms" in refusal("evaluate", "fetch_psuh")
    assert "the tasks are four_rooms, reacher, fetch_push" in refusal("train", "fetch_psuh", "--out", tmp_path)


def test_the_wheel_runs_its_model_with_numpy_and_onnx_runtime_alone(tmp_path):
    source, unpacked = tmp_path / "source", tmp_path / "unpacked"
    shutil.copytree(ROOT / "plangan_core", source / "plangan_core")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(unpacked)
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "mujoco", "gymnasium", "rclpy", "pydantic", "onnx", "tqdm"]))
import plangan_core
print(plangan_core.__file__, plangan_core.Planner.load("fetch_push").act([0.5] * 25, [1.3, 0.7, 0.425]).shape)
assert not {"scipy", "shapely"} & set(sys.modules)
import plangan_core.cli
sys.exit(plangan_core.cli.main(["evaluate", "fetch_push"]))
"""

    run = subprocess.run([sys.executable, "-c", script], cwd=unpacked, capture_output=True, text=True, check=False)

    assert run.stdout == f"{unpacked}/plangan_core/__init__.py (4,)\n"
    assert run.returncode == 1
    assert "pip install '.[sim]'" in run.stderr
    assert (unpacked / "plangan_core/sim/worlds/wall.yaml").exists()
    assert (unpacked / "plangan_core/cell/arms/panda.urdf").exists()


def test_onnx_runtime_keeps_no_telemetry(tmp_path):
    """It would queue its reports, and an id for the computer, under the home folder."""
    script = "import plangan_core; plangan_core.Planner.load('fetch_push')"

    subprocess.run([sys.executable, "-c", script], env={"HOME": str(tmp_path)}, cwd=ROOT, check=True)

    assert list(tmp_path.iterdir()) == []
