"""A file that cannot be read or written gets one line that names it, and nothing is lost."""

import json
import resource
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from plangan_core.errors import StoredFileError
from plangan_core.repetition.memory import Memory
from plangan_core.runtime.planner import SHIPPED_MODELS
from plangan_core.training.checkpoint import Checkpoint, save_checkpoint
from plangan_core.training.plangan_trainer import PlanGanTrainer
from plangan_core.training.run import CHECKPOINT_FILE
from plangan_core.training.settings import resolve_settings
from tests.core.test_training import TASK, TINY


def with_little_room(*arguments):
    """Run a command in a process that can write no file over 300 bytes, and give its last line."""
    run = subprocess.run(
        [sys.executable, "-B", "-m", "plangan_core.cli", *map(str, arguments)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300)),
        capture_output=True,
        text=True,
    )
    assert run.returncode == 1
    assert "Traceback" not in run.stderr
    return run.stderr.splitlines()[-1]


@pytest.fixture
def checkpoint(tmp_path):
    save_checkpoint(PlanGanTrainer(TASK, resolve_settings(TASK.settings, None, TINY)), tmp_path / CHECKPOINT_FILE)
    return tmp_path / CHECKPOINT_FILE


def test_a_full_disk_leaves_the_last_checkpoint(checkpoint):
    before = checkpoint.read_bytes()

    line = with_little_room("train", "fetch_push", "--out", checkpoint.parent, "--resume")

    assert f"cannot write {checkpoint}" in line
    assert checkpoint.read_bytes() == before
    assert {path.name for path in checkpoint.parent.iterdir()} <= {CHECKPOINT_FILE, ".lock"}


def test_a_full_disk_leaves_the_last_memory(tmp_path):
    Memory(repetitions=7).save(file := tmp_path / "memory.json")

    line = with_little_room("repeat", "fetch_push", "--world", "empty", "--repetitions", 2, "--memory", file)

    assert f"cannot write {file}" in line
    assert Memory.load(file).repetitions == 7


def test_a_recording_that_has_nowhere_to_go_is_refused_before_it_begins(refusal, tmp_path):
    (tmp_path / "file").touch()

    assert "cannot write" in refusal("evaluate", "fetch_push", "--episodes", 10**6, "--record", tmp_path / "file/bag")


@pytest.mark.parametrize(
    "write",
    [
        lambda path: path.write_bytes(b""),
        lambda path: torch.save({"weights": torch.ones(3)}, path),
        lambda path: save_file({"weights": np.ones(3)}, path),
        lambda path: save_file({"a/b": np.ones(3)}, path, {"plangan_checkpoint": '{"format_version": 1}'}),
        lambda path: path.write_bytes((SHIPPED_MODELS / "reacher.onnx").read_bytes()[:-1000]),
    ],
)
def test_a_foreign_file_is_no_checkpoint_model_or_memory(refusal, tmp_path, write):
    write(file := tmp_path / CHECKPOINT_FILE)
    before = file.read_bytes()

    assert str(file) in refusal("train", "fetch_push", "--out", tmp_path, "--resume")
    assert str(file) in refusal("evaluate", file)
    assert str(file) in refusal("repeat", "fetch_push", "--world", "wall", "--memory", file)
    assert file.read_bytes() == before


def test_a_checkpoint_of_other_networks_is_named(checkpoint):
    with pytest.raises(StoredFileError, match="does not fit this task's networks"):
        Checkpoint.read(checkpoint).restore(PlanGanTrainer(TASK, resolve_settings(TASK.settings)))


def test_a_graph_that_is_not_the_one_described_is_named(refusal, tmp_path):
    content = (SHIPPED_MODELS / "fetch_push.onnx").read_bytes()
    (tmp_path / "model.onnx").write_bytes(content.replace(b'"observation_dim": 25', b'"observation_dim": 26'))

    assert "no 'observation' of 26" in refusal("evaluate", tmp_path)


@pytest.mark.parametrize("change", [{"repetitions": 10**400}, {"repetitions": -1}, {"bumps": [[1.3, 0.7, None]] * 101}])
def test_an_absurd_memory_is_named(tmp_path, change):
    Memory().save(file := tmp_path / "memory.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | change))

    with pytest.raises(StoredFileError, match="damaged"):
        Memory.load(file)
