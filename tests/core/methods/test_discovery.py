"""Learning a goal environment with no task code."""

import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from plangan_core import Planner
from plangan_core.errors import InputError
from plangan_core.schema import read_yaml
from plangan_core.tasks import Task, get_task
from plangan_core.training.checkpoint import Checkpoint, save_checkpoint
from plangan_core.training.methods import make_trainer
from plangan_core.training.run import open_run, train
from plangan_core.training.settings import preset, resolve_settings
from tests.core.pucks import ENTRIES, TOLERANCE, Cliff, Disguised, Puck

PUCK = "tests.core.pucks:Puck-v0"
TINY = ["initial_updates=10", "updates_per_step=0.02", "networks.hidden=16", "evaluation_episodes=2"]


def task_on(make_env, **attributes):
    return type("Custom", (Task,), {"env_id": PUCK, "make_env": lambda self: make_env(), **attributes})()


def trainer_for(task, *assignments):
    return make_trainer(task, resolve_settings(preset(None, task), None, assignments))


def scouted(task, *assignments):
    trainer = trainer_for(task, *assignments)
    while not trainer.progress.planning:
        trainer.advance()
    return trainer


@settings(max_examples=5)
@given(seed=st.integers(0, 10**6), limp=st.sampled_from([0.0, 0.6]))
def test_the_structure_is_the_same_in_any_disguise_and_a_false_mirror_is_rejected(seed, limp):
    env = Disguised(Puck(limp), seed)
    task = task_on(lambda: Disguised(Puck(limp), seed))

    structure = scouted(task, f"seed={seed}").representation.structure

    names = [*np.array([*ENTRIES, "noise", "noise"])[env.order], "achieved", "achieved"]
    effector = structure.effector
    assert [names[entry] for entry in effector.entries] == ["hand x", "hand y"]
    assert effector.scales * env.factors[list(effector.entries)] == pytest.approx([1, 1], abs=0.2)
    assert [{names[entry] for entry in vector} for vector in structure.vectors] == [
        {"hand vx", "puck vx"},
        {"hand vy", "puck vy"},
    ]
    assert sorted(names[entry] for entry in structure.irrelevant) == ["constant", "noise", "noise", "puck x", "puck y"]
    assert (structure.free_axes, structure.flat_axes, structure.anchored_axes) == ((0, 1), (), ())
    assert structure.mirrors == ((1,) if limp else (0, 1))


@pytest.mark.parametrize(
    ("env_id", "flat", "most_steps"), [("FetchPush-v4", (2,), 800), ("FetchPickAndPlace-v4", (), 1200)]
)
def test_fetch_s_structure_is_found_in_a_few_hundred_steps(env_id, flat, most_steps):
    trainer = scouted(get_task(env_id))

    structure = trainer.representation.structure
    assert (structure.effector.entries, structure.effector.scales) == ((0, 1, 2), ())
    assert (structure.free_axes, structure.flat_axes) == ((0, 1), flat)
    assert {6, 7, 8} <= {*structure.irrelevant}  # the cube less the gripper
    assert trainer.progress.env_steps <= most_steps

    # Its velocity is observed relative to the gripper's, and yet a resting cube's is predicted as no change.
    states = torch.tensor(trainer.episodes[0].observations)
    resting = states[1:, 3:6].diff(dim=0).norm(dim=1) < 1e-6
    changes = trainer.representation.view(states[1:-1]).change_to(states[2:])[resting]
    assert changes[:, 14:16].abs().median() < 0.01 < 0.2 < changes[:, 20:22].abs().median()


def test_a_disguised_environment_is_learned_by_the_command_line(plangan, tmp_path):
    env_id = "tests.core.pucks:DisguisedPuck-v0"

    result = plangan(
        "train", env_id, "--out", tmp_path, "--env-steps", 2400, "--set=networks.hidden=64", "--set=initial_updates=400"
    )
    scores = plangan("evaluate", tmp_path, "--task", env_id, "--episodes", 30)

    assert scores["success_final"] >= 0.8 > 0.3 > scores["solved_at_start"]
    assert (result["env_steps"], result["validation_steps"]) == (2400, 32 * 50)
    planner, (start, _) = Planner.load(tmp_path, seed=0), get_task(env_id).make_env().reset(seed=0)
    assert read_yaml(tmp_path / "structure.yaml") == planner.metadata.training["structure"]
    joined = np.concatenate([start["observation"], start["achieved_goal"]])
    expected = Planner.load(tmp_path, seed=0).act(joined, start["desired_goal"])
    np.testing.assert_array_equal(planner.act(start, start["desired_goal"]), expected)


def test_an_object_that_always_starts_in_one_place_is_not_taken_to_rest_on_a_support():
    trainer = scouted(task_on(lambda: Puck(start=(0.08, 0.0))))

    assert trainer.representation.structure.free_axes == (0, 1)
    assert all(trainer.representation.usable(torch.tensor(each.observations)).all() for each in trainer.episodes)


def test_a_task_overrides_what_it_declares_and_the_rest_is_found(capsys):
    task = task_on(Puck, structure={"effector": (0, 1), "mirrors": (0,)})

    structure = scouted(task).representation.structure

    assert (structure.mirrors, structure.vectors) == ((0,), ((4, 6), (5, 7)))
    assert "effector: entries 0, 1" in capsys.readouterr().err
    assert scouted(task_on(Puck, structure={"effector": None})).representation.steering is None


@pytest.mark.parametrize(
    ("structure", "cause"),
    [
        ({"efector": (0, 1)}, "did you mean 'effector'"),
        ({"effector": (0,)}, "one item for each of the goal's 2 axes"),
        ({"effector": (0, 9)}, "from 0 to 8, and has 9"),
        ({"effector": {"entries": (0, 1), "scales": (1, 0)}}, "may not be 0"),
        ({"mirrors": (2,)}, "from 0 to 1, and has 2"),
        ({"stride": 50}, "below the episode's 50 steps"),
        ({"irrelevant": (2,)}, "so it is not irrelevant"),
    ],
)
def test_a_wrong_declaration_is_refused_before_any_step(structure, cause):
    with pytest.raises(InputError, match=cause):
        trainer_for(task_on(Puck, structure=structure))


def test_a_checkpoint_from_any_moment_of_discovery_continues_exactly(tmp_path):
    task = get_task(PUCK)
    whole, trainer = (trainer_for(task, *TINY, "env_steps=1800") for _ in range(2))
    seeded = torch.get_rng_state()
    while not whole.finished:
        whole.advance()
    torch.set_rng_state(seeded)
    while not trainer.finished:
        save_checkpoint(trainer, tmp_path / "checkpoint")
        trainer = Checkpoint.read(tmp_path / "checkpoint").trainer(task)
        trainer.advance()

    assert whole.progress.surveyed_steps > 1000  # it has looked again
    torch.testing.assert_close(trainer.learner.state_dict(), whole.learner.state_dict(), rtol=0, atol=0)


def test_recorded_steps_alone_give_the_structure():
    task = get_task(PUCK)
    trainer = trainer_for(task, "env_steps=0")

    trainer.start_from(scouted(task).episodes)

    assert trainer.representation.structure.effector.entries == (0, 1)


def test_a_run_that_gets_worse_ships_its_earlier_weights(tmp_path):
    class Souring(gymnasium.Wrapper):
        """Every episode succeeds until so many steps have been taken, and none afterwards."""

        steps = 0

        def step(self, action):
            *step, _ = self.env.step(action)
            Souring.steps += 1
            return *step, {"is_success": Souring.steps < 1500}

    task = task_on(lambda: Souring(Puck()))
    assignments = [*TINY, "env_steps=1400", "evaluate_every=500", "evaluation_episodes=4"]

    progress = train(task, resolve_settings(preset(None, task), None, assignments), tmp_path)

    assert progress.history[-1]["success_final"] == 0
    assert progress.shipped["success_final"] == 1
    assert Planner.load(tmp_path).metadata.training["shipped_updates"] == progress.shipped["updates"] < progress.updates
    checkpoint, opened = Checkpoint.read(tmp_path / "checkpoint.safetensors"), open_run(tmp_path, lambda _: task)
    name = "averaged_models.net.0.weight"
    assert torch.equal(opened.learner.state_dict()[name], checkpoint.groups["best"][name])
    assert not torch.equal(checkpoint.groups["learner"][name], checkpoint.groups["best"][name])


@pytest.mark.parametrize(
    ("env_id", "tolerance", "appended"),
    [("FetchPushDense-v4", 0.05, False), ("PointMaze_UMaze-v3", 0.45, False), ("AntMaze_UMaze-v5", 0.45, True)],
)
def test_an_environment_is_taken_as_it_comes(env_id, tolerance, appended):
    spec = get_task(env_id).spec

    assert (spec.tolerance_m, spec.achieved_appended, spec.goal_weights) == (tolerance, appended, None)


def test_a_dense_reward_with_only_a_flag_gives_a_tolerance_of_the_right_order():
    assert TOLERANCE / 3 < task_on(lambda: Puck(dense=True)).spec.tolerance_m < TOLERANCE


def test_a_weighted_success_test_and_no_step_limit_are_taken_and_failures_are_noted():
    task = get_task("tests.core.pucks:Cliff-v0")
    env, spec, rng = Cliff(), task.spec, np.random.default_rng(0)

    assert spec.goal_weights == (1.0, 0.25, 0.0)
    points = rng.normal(0, [0.05, 0.2, 9], (500, 3))
    inside = np.array([spec.goals.reached(point, np.zeros(3)) for point in points])
    assert 100 < inside.sum() < 400
    assert all(env.compute_reward(point, np.zeros(3), {}) for point in points[inside])
    episodes = scouted(task).episodes
    fell = [abs(episode.observations[-1, 0]) > 1 for episode in episodes]
    assert any(fell)
    assert [episode.failed for episode in episodes] == fell


def test_an_episode_that_the_environment_ends_at_its_goal_is_noted():
    episodes = scouted(task_on(lambda: Cliff(width=0.6), env_id="tests.core.pucks:Cliff-v0")).episodes

    assert any(episode.succeeded for episode in episodes)
    assert not any(episode.succeeded and episode.failed for episode in episodes)


def test_what_an_environment_prints_as_it_starts_stays_out_of_a_command_s_output(capfd):
    get_task("tests.core.pucks:LoudPuck-v0").make_env()

    output = capfd.readouterr()
    assert (output.out, sorted(output.err.splitlines())) == ("", ["from C", "from Python"])
