"""Real training runs, through the command line where a user would."""

import csv
import os
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch

from plangan_core import Planner
from plangan_core.errors import StoredFileError
from plangan_core.tasks import get_task
from plangan_core.training.checkpoint import Checkpoint, save_checkpoint
from plangan_core.training.export import export_model
from plangan_core.training.plangan_trainer import PlanGanTrainer
from plangan_core.training.run import CHECKPOINT_FILE, locked
from plangan_core.training.settings import preset, resolve_settings

TASK = get_task("fetch_push")
TINY = [
    "collection.envs=2",
    "collection.round_steps=50",
    "collection.random_episodes=1",
    "initial_updates=20",
    "updates_per_step=0.1",
    "evaluation_episodes=1",
    "evaluate_every=100",
    "planning.horizon=2",
    "planning.proposals=4",
    "networks.hidden=16",
]
TINY_FLAGS = [f"--set={assignment}" for assignment in TINY]


def trained(name, *assignments):
    trainer = PlanGanTrainer(TASK, resolve_settings(preset(name, TASK), None, assignments))
    while not trainer.finished:
        trainer.advance()
    return trainer


def assert_graph_agrees_with_torch(trainer, model):
    planner, graph = Planner.load(model, seed=5), trainer.graph()
    noise_source = np.random.default_rng(np.random.SeedSequence(5).spawn(1)[0])
    observations = np.concatenate([episode.observations for episode in trainer.episodes])
    for observation in observations[:: len(observations) // 25]:
        goal = np.array([1.4, 0.8, 0.425], np.float32)
        noise = noise_source.standard_normal(graph.noise_shape, np.float32)
        inputs = observation[None], goal[None], np.array([[0.05]], np.float32), noise
        with torch.no_grad():
            expected = graph(*map(torch.from_numpy, inputs))
        for actual, wanted in zip(planner.plan(observation, goal, 0.05), expected, strict=True):
            np.testing.assert_allclose(actual, wanted[0], atol=2e-3)


def test_a_short_run_learns_to_push_and_leaves_its_files(plangan, tmp_path):
    result = plangan("train", "fetch_push", "--out", tmp_path, "--env-steps", 2400, "--set", "evaluation_episodes=4")
    scores = plangan("evaluate", tmp_path / "model.onnx", "--episodes", 30)

    assert result["env_steps"] == 2400
    assert scores["success_final"] >= 0.8 > 0.2 >= scores["solved_at_start"]
    with (tmp_path / "metrics.csv").open() as file:
        assert [row["env_steps"] for row in csv.DictReader(file)] == ["1200", "2000", "2400"]
    assert (tmp_path / "learning_curve.png").read_bytes().startswith(b"\x89PNG")
    assert any(b"success_final" in path.read_bytes() for path in (tmp_path / "tensorboard").iterdir())
    assert b".py" not in (tmp_path / "model.onnx").read_bytes()  # no trace of this computer's paths

    trainer = PlanGanTrainer(TASK, resolve_settings({}, tmp_path / "settings.yaml"))
    Checkpoint.read(tmp_path / CHECKPOINT_FILE).restore(trainer)
    assert sum(map(len, trainer.episodes)) == 2400
    assert_graph_agrees_with_torch(trainer, tmp_path / "model.onnx")


def test_the_paper_preset_trains_and_exports(tmp_path):
    shrunk = [*TINY, "env_steps=600", "planning.copies=4", "planning.horizon=3", "collection.moved=0.2"]
    trainer = trained("paper", *shrunk)
    export_model(trainer.graph(), {}, tmp_path / "model.onnx")

    assert np.isfinite([trainer.progress.losses[name] for name in ("generator_loss", "regulariser")]).all()
    assert sum(map(len, trainer.episodes)) < trainer.progress.env_steps == 600  # discarded steps count too
    assert_graph_agrees_with_torch(trainer, tmp_path / "model.onnx")


def test_a_checkpoint_from_any_moment_continues_exactly(tmp_path):
    whole = trained("compact", *TINY, "env_steps=600")
    trainer = PlanGanTrainer(TASK, whole.settings)
    while not trainer.finished:
        save_checkpoint(trainer, tmp_path / "checkpoint")
        trainer = PlanGanTrainer(TASK, whole.settings)
        Checkpoint.read(tmp_path / "checkpoint").restore(trainer)
        trainer.advance()

    assert whole.progress.updates > 30
    torch.testing.assert_close(trainer.learner.state_dict(), whole.learner.state_dict(), rtol=0, atol=0)


def end_once_it_reports(ending, *arguments):
    """Run a command until its progress shows a success rate, and give what it says after the signal."""
    command = [sys.executable, "-m", "plangan_core.cli", *arguments]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job inherits deafness to it
    shown = {name: value for name, value in os.environ.items() if name != "TQDM_DISABLE"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed, env=shown) as process:
        assert any("success" in line for line in process.stderr)
        process.send_signal(ending)
        return process.stderr.read()


def test_a_run_that_is_killed_and_then_interrupted_resumes_to_the_same_weights(plangan, tmp_path):
    command = ["train", "fetch_push", "--out", str(tmp_path)]
    end_once_it_reports(signal.SIGKILL, *command, "--env-steps=99999", *TINY_FLAGS)
    farewell = end_once_it_reports(signal.SIGINT, *command, "--resume")
    steps = Checkpoint.read(tmp_path / CHECKPOINT_FILE).header["progress"]["env_steps"] + 500

    plangan(*command, "--resume", "--env-steps", steps)

    assert "Traceback" not in farewell
    assert "--resume" in farewell
    expected = trained("compact", *TINY, f"env_steps={steps}").learner.state_dict()
    torch.testing.assert_close(Checkpoint.read(tmp_path / CHECKPOINT_FILE).groups["learner"], expected, rtol=0, atol=0)


@pytest.fixture
def run_folder(tmp_path):
    save_checkpoint(PlanGanTrainer(TASK, resolve_settings(TASK.settings, None, TINY)), tmp_path / CHECKPOINT_FILE)
    return tmp_path


def test_another_run_is_never_overwritten(refusal, run_folder):
    command, before = ("train", "fetch_push", "--out", run_folder), (run_folder / CHECKPOINT_FILE).read_bytes()

    assert "--resume" in refusal(*command)
    assert "other settings for seed" in refusal(*command, "--resume", "--seed", 7)
    with locked(run_folder):
        assert "another process" in refusal(*command, "--resume")
    assert (run_folder / CHECKPOINT_FILE).read_bytes() == before


def test_a_folder_with_other_files_is_left_alone(refusal, tmp_path):
    (tmp_path / "model.onnx").write_text("precious")

    assert "not empty" in refusal("train", "fetch_push", "--out", tmp_path)
    assert "no run to resume" in refusal("train", "fetch_push", "--out", tmp_path, "--resume")
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]


def test_a_run_too_short_to_learn_says_so_and_writes_no_model(refusal, tmp_path):
    assert "nothing was learned" in refusal("train", "fetch_push", "--out", tmp_path, "--env-steps", 7)
    assert not (tmp_path / "model.onnx").exists()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: content[:-100], "damaged"),
        (lambda content: content.replace(b'format_version\\": 2', b'format_version\\": 9'), "format version 9"),
    ],
)
def test_a_bad_checkpoint_is_named(run_folder, damage, cause):
    path = run_folder / CHECKPOINT_FILE
    path.write_bytes(damage(path.read_bytes()))

    with pytest.raises(StoredFileError, match=cause):
        Checkpoint.read(path)
