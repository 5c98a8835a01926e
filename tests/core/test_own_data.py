"""Learning from recordings and datasets."""

import warnings
from pathlib import Path

import minari
import numpy as np
import pytest
import torch
from minari.data_collector import EpisodeBuffer
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import Writer
from rosbags.typesys import get_types_from_msg

from plangan_core import Planner
from plangan_core.data.episodes import Episode
from plangan_core.data.rosbag import MESSAGE_TYPE, make_typestore, write_rosbag
from plangan_core.data.sources import load_episodes
from plangan_core.errors import InputError
from plangan_core.tasks import Task, get_task
from plangan_core.training.checkpoint import Checkpoint, save_checkpoint
from plangan_core.training.plangan_trainer import PlanGanTrainer
from plangan_core.training.settings import resolve_settings
from tests.core.test_learning_parts import slide
from tests.core.test_training import TINY

TASK = get_task("fetch_push")


def noise_episode(steps, seed=0):
    rng = np.random.default_rng(seed)
    return Episode(rng.random((steps + 1, 25), np.float32), rng.random((steps, 4), np.float32))


def assert_same(episodes, expected):
    assert [len(each) for each in episodes] == [len(each) for each in expected]
    for episode, wanted in zip(episodes, expected, strict=True):
        np.testing.assert_array_equal(episode.observations, wanted.observations)
        np.testing.assert_array_equal(episode.actions, wanted.actions)


def write_minari(episodes, env_id="FetchPush-v4"):
    buffers = [
        EpisodeBuffer(
            observations={"observation": each.observations}
            | dict.fromkeys(("achieved_goal", "desired_goal"), each.observations[:, 3:6]),
            actions=each.actions,
            rewards=[0.0] * len(each),
            terminations=[False] * len(each),
            truncations=[False] * len(each),
        )
        for each in episodes
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the dataset's missing author
        minari.create_dataset_from_buffers("push/test-v0", buffers, env=get_task(env_id).make_env())
    return "push/test-v0"


@pytest.fixture(autouse=True)
def minari_root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


@pytest.mark.parametrize("name", ["Observation", "Safety"])
def test_the_bag_s_message_is_the_package_s(name):
    text, kind = (Path(__file__).parents[2] / "msg" / f"{name}.msg").read_text(), f"plangan_ros/msg/{name}"

    assert get_types_from_msg(text, kind)[kind] == make_typestore().fielddefs[kind]


def test_both_formats_give_back_what_was_stored(tmp_path):
    episodes = [noise_episode(5), noise_episode(3, seed=1)]
    write_rosbag(episodes, TASK.spec, tmp_path / "bag")
    dataset = write_minari(episodes)

    for source in (tmp_path / "bag", tmp_path / "bag" / "bag.mcap", dataset, tmp_path / "minari" / dataset):
        assert_same(load_episodes(str(source), TASK), episodes)


def test_gaps_split_an_episode_and_repeats_and_disorder_do_not(tmp_path):
    whole = noise_episode(9)
    write_rosbag([whole], TASK.spec, tmp_path / "whole")
    with AnyReader([tmp_path / "whole"]) as reader:
        messages = [raw for _, _, raw in reader.messages()]
    with Writer(tmp_path / "rough", version=8) as writer:  # in SQLite, as Humble records
        connection = writer.add_connection("/arm/observation", MESSAGE_TYPE, typestore=make_typestore())
        for time, step in enumerate([0, 0, 2, 1, 3, 5, 7, 8, 8, 9]):
            writer.write(connection, time, messages[step])

    episodes = load_episodes(str(tmp_path / "rough"), TASK)

    parts = [(0, 3), (7, 9)]
    assert_same(episodes, [Episode(whole.observations[a : b + 1], whole.actions[a:b]) for a, b in parts])


def test_bad_values_are_named_with_their_episode_and_step(tmp_path):
    broken, narrow = noise_episode(5), Episode(noise_episode(5).observations, np.zeros((5, 3)))
    broken.observations[4, 7] = np.nan
    write_rosbag([noise_episode(2), broken], TASK.spec, tmp_path / "broken")
    write_rosbag([narrow], TASK.spec, tmp_path / "narrow")

    for source, cause in (
        (tmp_path / "broken", "episode 2, step 4: observation value 7 is nan"),
        (tmp_path / "narrow", "episode 1, step 0: the action has 3 values, but fetch_push has 4"),
        (write_minari([noise_episode(2), broken]), "episode 1, step 4: observation value 7 is nan"),
    ):
        with pytest.raises(InputError, match=cause):
            load_episodes(str(source), TASK)


def test_data_that_is_foreign_idle_or_absent_is_refused(refusal, tmp_path):
    write_rosbag([noise_episode(50)], get_task("fetch_pick_and_place").spec, tmp_path / "other")
    write_rosbag([Episode(np.zeros((9, 25)), np.zeros((8, 4)))], TASK.spec, tmp_path / "idle")

    for source, cause in (
        (tmp_path / "other", "recording of 'fetch_pick_and_place'"),
        (write_minari([noise_episode(2)], "FetchSlide-v4"), "recorded in FetchSlide-v4"),
        (tmp_path / "idle", "teaches nothing"),
        ("push/absent-v0", "neither"),
    ):
        assert cause in refusal("train", "fetch_push", "--out", tmp_path / "run", "--data", source)


def test_recordings_train_a_model_with_no_simulator_and_can_warm_start_one(plangan, refusal, tmp_path, monkeypatch):
    plangan("evaluate", "fetch_push", "--episodes", 30, "--seed", 900, "--record", tmp_path / "a")
    steps = plangan("repeat", "fetch_push", "--world", "empty", "--repetitions", 4, "--record", tmp_path / "b")["steps"]
    train = ["train", "fetch_push", "--out", tmp_path / "run"]

    with monkeypatch.context() as patch:
        patch.delattr(Task, "make_env")
        result = plangan(*train, "--data", tmp_path / "a", "--data", tmp_path / "b", "--set", "data_updates=2000")

    assert (result["env_steps"], result["data_steps"]) == (0, 1500 + sum(steps))
    assert plangan("evaluate", tmp_path / "run", "--episodes", 20)["success_final"] >= 0.7
    assert "exists already" in refusal("evaluate", "fetch_push", "--record", tmp_path / "a")
    plangan(*train, "--resume", "--env-steps", 100, "--set", "evaluation_episodes=1")
    assert Planner.load(tmp_path / "run").metadata.training["updates"] == 2100


@pytest.mark.parametrize("resumed", [False, True])
def test_the_order_of_the_sources_does_not_weight_them_but_collected_steps_are_newer(tmp_path, resumed):
    trainer = PlanGanTrainer(TASK, resolve_settings(TASK.settings, None, TINY))
    trainer.start_from([slide(1, 40), slide(2, 40)])
    trainer.episodes.append(slide(3, 40))
    if resumed:
        save_checkpoint(trainer, tmp_path / "checkpoint")
        trainer = Checkpoint.read(tmp_path / "checkpoint").trainer(TASK)

    targets = trainer.sampler().segments(20_000, steps=1).targets

    first, second, collected = torch.bincount(targets[:, 0, 0].long())[1:] / 20_000
    assert first == pytest.approx(second, abs=0.02)
    assert collected == pytest.approx(1 - (2 / 3) ** 4, abs=0.03)


def test_data_that_the_task_cannot_use_is_not_said_to_be_still(refusal, tmp_path):
    high = slide(1, 30)
    high.observations[:, 2] = 0.6
    write_rosbag([high], TASK.spec, tmp_path / "bag")

    line = refusal("train", "fetch_push", "--out", tmp_path / "run", "--data", tmp_path / "bag")

    assert "the object moves, but fetch_push can use only 0 of 30 steps" in line
    assert "the gripper is less than 5.5 cm above" in line
