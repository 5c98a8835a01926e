"""What release 0.1.0 wrote still opens, and means what it meant."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from plangan_core import Planner
from plangan_core.data.sources import load_episodes, load_tracks
from plangan_core.repetition.memory import Memory
from plangan_core.tasks import get_task
from plangan_core.training.checkpoint import save_checkpoint
from plangan_core.training.run import CHECKPOINT_FILE, open_run
from plangan_core.training.settings import resolve_settings

RELEASED = Path(__file__).parents[1] / "released"
EXPECTED = json.loads((RELEASED / "expected.json").read_text())
TASK = get_task("fetch_push")


@pytest.mark.parametrize(
    ("file", "controller"), [("run/model.onnx", "plangan"), ("student.onnx", "plato"), ("search.onnx", "gats")]
)
def test_a_model_acts_as_it_did(plangan, file, controller):
    planner = Planner.load(RELEASED / file, seed=0)

    actions = [planner.act(EXPECTED["observation"], EXPECTED["goal"]) for _ in range(2)]

    np.testing.assert_allclose(actions, EXPECTED["actions"][file], atol=1e-3)
    assert (planner.metadata.controller, planner.task.name) == (controller, "fetch_push")
    assert planner.task.pushing.push_height_m == 0.431
    assert plangan("evaluate", RELEASED / file, "--episodes", 1)["episodes"] == 1


def test_a_checkpoint_opens_whole(tmp_path):
    trainer = open_run(RELEASED / "run", get_task)
    save_checkpoint(trainer, tmp_path / CHECKPOINT_FILE)

    stored, again = (load_file(folder / CHECKPOINT_FILE) for folder in (RELEASED / "run", tmp_path))
    torch.testing.assert_close({name: again[name] for name in stored}, stored, rtol=0, atol=0)
    assert trainer.settings == resolve_settings({}, RELEASED / "run" / "settings.yaml")


def test_a_run_resumes(plangan, tmp_path):
    run = shutil.copytree(RELEASED / "run", tmp_path / "run")

    result = plangan("train", "fetch_push", "--out", run, "--resume", "--env-steps", 200)

    assert (result["env_steps"], result["data_steps"]) == (200, EXPECTED["bag"]["steps"])
    assert Planner.load(run).metadata.training["updates"] == 220


def test_routes_give_the_same_waypoints(plangan):
    result = plangan("walkthrough", RELEASED / "routes.onnx", "--start", 1.22, 0.75, "--target", 1.46, 0.75)

    np.testing.assert_allclose(result["waypoints"], EXPECTED["waypoints"], atol=1e-3)


def test_a_memory_opens_whole_and_is_added_to(plangan, tmp_path):
    file = Path(shutil.copy(RELEASED / "memory.json", tmp_path))
    stored, memory = json.loads(file.read_text()), Memory.load(file)

    assert [[each.x, each.y, each.heading] for each in memory.bumps] == stored["bumps"] != []
    assert [list(each[:6]) for each in memory.trials] == stored["trials"] != []
    assert sorted(map(list, memory.trail)) == stored["trail"] != []
    plangan("repeat", "fetch_push", "--world", "wall", "--repetitions", 1, "--memory", file)
    assert Memory.load(file).repetitions == 3


@pytest.mark.parametrize("bag", ["mcap", "mcap/mcap.mcap", "humble", "humble/humble_0.db3"])
def test_a_bag_gives_the_same_steps(bag):
    (episode,), (track,) = load_episodes(str(RELEASED / bag), TASK), load_tracks(str(RELEASED / bag), TASK)

    assert len(episode) == EXPECTED["bag"]["steps"]
    np.testing.assert_allclose(episode.observations[20], EXPECTED["observation"], atol=1e-6)
    np.testing.assert_allclose(episode.observations.sum(0, dtype=float), EXPECTED["bag"]["observation_sums"], atol=1e-5)
    np.testing.assert_allclose(episode.actions.sum(0, dtype=float), EXPECTED["bag"]["action_sums"], atol=1e-5)
    np.testing.assert_allclose(track, TASK.spec.goals.achieved(episode.observations), atol=1e-6)
