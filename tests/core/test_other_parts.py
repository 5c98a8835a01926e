"""Push, trained on a part that is not the stock cube."""

import numpy as np
import pytest
import torch

from plangan_core import Planner
from plangan_core.tasks.fetch.push import FetchPush
from plangan_core.tasks.fetch.push_representation import PushRepresentation
from plangan_core.training.run import open_run
from tests.core.test_training import TINY_FLAGS

FLAGS = [*TINY_FLAGS, "--set=data_updates=20"]


class Block(FetchPush):
    half_height = 0.025

    def make_env(self):
        env = super().make_env()
        fetch = env.unwrapped
        geom = fetch.model.geom("object0")
        geom.size[2] = fetch.model.geom_aabb[geom.id, 5] = self.half_height
        geom.rbound[:] = np.linalg.norm(geom.size)
        fetch.height_offset = 0.4 + self.half_height
        fetch.initial_qpos[fetch.model.joint("object0:joint").qposadr[0] + 2] = fetch.height_offset
        return env


class Low(Block):
    half_height = 0.015


class Tall(Block):
    half_height = 0.035


class _Unsatisfied(PushRepresentation):
    def usable(self, observation):
        """The moon is full."""
        return torch.zeros(len(observation), dtype=torch.bool)


class Unusable(FetchPush):
    def make_representation(self):
        return _Unsatisfied(self.spec)


@pytest.mark.parametrize("part", [Low, Tall])
def test_a_part_of_another_height_trains_in_the_simulator_and_from_a_recording(plangan, tmp_path, part):
    task = f"{__name__}:{part.__name__}"
    plangan("evaluate", "fetch_push", "--task", task, "--episodes", 4, "--record", tmp_path / "bag")

    plangan("train", task, "--out", tmp_path / "online", "--env-steps", 600, *FLAGS)
    plangan("train", task, "--out", tmp_path / "offline", "--data", tmp_path / "bag", *FLAGS)

    for run in (tmp_path / "online", tmp_path / "offline"):
        trainer = open_run(run, lambda _: part())
        assert len(trainer.sampler().all_transitions()[0]) > 0.6 * sum(map(len, trainer.episodes))
        assert "generator_loss" in trainer.progress.losses
        assert Planner.load(run).metadata.training["updates"] >= 20


def test_a_task_that_can_use_no_step_gives_its_condition(refusal, tmp_path):
    line = refusal("train", f"{__name__}:Unusable", "--out", tmp_path, *FLAGS)

    assert "can use only 0 of" in line
    assert line.endswith("The moon is full.")
