"""A command never does something other than what was meant, and says early what is wrong."""

import resource
import shutil
import subprocess
import sys
from pathlib import Path

import mujoco
import onnx
import pytest
import torch

from plangan_core import PlanganError, Planner
from plangan_core.cli import main
from plangan_core.ram import explain_lack_of_memory
from plangan_core.runtime.planner import SHIPPED_MODELS
from plangan_core.sim.world import load_world, shipped_worlds
from plangan_core.tasks.fetch import layout
from tests.core.test_released_files import RELEASED
from tests.core.test_training import TINY_FLAGS


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


def test_a_repeat_that_fails_prints_its_result_and_exits_with_1(failure):
    result = failure("repeat", "fetch_push", "--world=long_wall", "--strategy=none", "--repetitions=1")

    assert (result["completed"], result["steps"]) == (False, [])


@pytest.mark.parametrize("file", ["fetch_push", "fetch_push/model.onnx"])
def test_a_shipped_model_s_name_that_is_also_a_local_model_is_refused_with_both(refusal, tmp_path, file):
    Path(file).parent.mkdir(exist_ok=True)
    shutil.copy(SHIPPED_MODELS / "reacher.onnx", file)

    line = refusal("evaluate", "fetch_push")

    assert f"your {tmp_path / file}. Give ./fetch_push for yours, or {SHIPPED_MODELS / 'fetch_push.onnx'} for" in line
    assert Planner.load("./fetch_push").task.name == Planner.load(Path("./fetch_push")).task.name == "reacher"
    assert Planner.load(str(SHIPPED_MODELS / "fetch_push.onnx")).task.name == "fetch_push"


def test_a_shipped_world_s_name_that_is_also_a_local_file_is_refused_with_both(refusal, tmp_path):
    Path("wall").write_text("cube_mass: 7")

    line = refusal("repeat", "fetch_push", "--world=wall")

    assert f"your {tmp_path / 'wall'}. Give ./wall for yours, or {shipped_worlds()['wall']} for" in line
    assert load_world("./wall", layout.CELL).cube_mass == 7


def test_a_folder_that_holds_no_model_or_world_hides_nothing():
    for name in ("fetch_push", "wall"):
        Path(name).mkdir()

    assert Planner.load("fetch_push").task.name == "fetch_push"
    assert load_world("wall", layout.CELL).walls


@pytest.mark.parametrize("task", ["fetch_pick_and_place", "FetchSlide-v4"])
@pytest.mark.parametrize("command", [["evaluate"], ["distill", "--out=out"], ["learn-value", "--out=out"]])
def test_a_model_is_refused_for_another_task_of_the_same_sizes(refusal, command, task):
    assert f"is for fetch_push, but --task {task} runs" in refusal(*command, RELEASED / "run", "--task", task)


def test_a_model_runs_on_its_own_environment_under_another_name(plangan):
    assert plangan("evaluate", "fetch_push", "--task=FetchPush-v4", "--episodes=1")["success_final"] == 1


@pytest.mark.parametrize("command", [["evaluate", "--episodes=1"], ["repeat", "--world=empty", "--repetitions=1"]])
@pytest.mark.parametrize(("version", "count"), [("2.3.3", 1), (mujoco.__version__, 0)])
def test_another_mujoco_gets_one_line_of_warning(capsys, command, version, count):
    model, own = onnx.load(SHIPPED_MODELS / "fetch_push.onnx"), Planner.load("fetch_push").metadata.libraries["mujoco"]
    for entry in model.metadata_props:
        entry.value = entry.value.replace(f'"mujoco": "{own}"', f'"mujoco": "{version}"')
    onnx.save(model, "model.onnx")

    assert main([*command, "model.onnx"]) == 0

    assert capsys.readouterr().err.count(f"MuJoCo {version}, and this is {mujoco.__version__}") == count


# Each has a bad input as well, so only a check that comes first gives this answer.
@pytest.mark.parametrize(
    "command",
    [
        "repeat absent --world wall --picture {}.png",
        "repeat absent --world wall --memory {}.json",
        "repeat absent --world wall --video {}.gif",
        "repeat absent --world wall --record {}",
        "evaluate absent --video {}.gif",
        "evaluate absent --record {}",
        "walkthrough absent --start 0 0 --target 1 1 --picture {}.png",
        "train fetch_push --data absent --out {}",
        "sweep absent --out {}",
        "distill absent --out {}",
        "learn-value absent --out {}",
        "learn-routes absent --out {}",
    ],
)
@pytest.mark.parametrize("path", ["file/below/name", "/proc/absent/name"])
def test_every_output_path_is_checked_before_anything_else(refusal, command, path):
    Path("file").touch()

    assert f"cannot write {path}" in refusal(*command.format(path).split())


def test_outputs_that_are_in_each_other_s_way_are_refused_and_checking_leaves_nothing(refusal):
    Path("folder.png").mkdir()
    command = ["repeat", "fetch_push", "--world=wall"]

    assert "cannot write folder.png: Is a directory" in refusal(*command, "--picture=folder.png")
    assert "--record and --memory are both" in refusal(*command, "--record=new/same", "--memory=new/same")
    assert list(Path().iterdir()) == [Path("folder.png")]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (["networks.hidden=2048", "networks.members=32"], "not enough memory: training these networks needs at least"),
        (
            ["networks.members=32", "learner.model_batch=16384", "initial_updates=100", "networks.hidden=4"],
            "ran out of memory",
        ),
    ],
)
def test_too_little_memory_is_one_line(settings, cause):
    command = ["train", "fetch_push", "--out=run", *TINY_FLAGS]
    run = subprocess.run(
        [sys.executable, "-m", "plangan_core.cli", *command, *(f"--set={each}" for each in settings)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (6 * 10**9,) * 2),
        capture_output=True,
        text=True,
        timeout=120,
    )

    assert (run.returncode, "Traceback" in run.stderr) == (1, False)
    assert cause in run.stderr.splitlines()[-1]


def test_no_other_failure_is_blamed_on_memory():
    with pytest.raises(PlanganError, match="ran out of memory"), explain_lack_of_memory():
        bytearray(2**60)
    with pytest.raises(RuntimeError, match="size"), explain_lack_of_memory():
        torch.ones(2) @ torch.ones(3)
