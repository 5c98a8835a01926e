"""The shipped tasks, and a user's own."""

import sys

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

from plangan_core import Planner
from plangan_core.errors import InputError
from plangan_core.runtime.goal import Goal, Outcome
from plangan_core.simulation import reach
from plangan_core.tasks import TASKS, get_task
from plangan_core.tasks.inspection import inspect_env

PLANAR = ["four_rooms", "reacher"]
TO_POINTS = [name for name, task in TASKS.items() if not task.spec.turning]


@pytest.mark.parametrize("name", PLANAR)
def test_our_environments_pass_gymnasium_s_checker(name):
    check_env(TASKS[name].make_env().unwrapped)


@pytest.mark.parametrize("name", TO_POINTS)
def test_a_task_s_description_is_true_of_its_environment_and_its_model(name):
    task = TASKS[name]
    found = inspect_env(task.make_env(), get_task(task.env_id))

    for field in ("observation_dim", "actions", "achieved_index", "tolerance_m", "control_period_s", "episode_steps"):
        assert getattr(found, field) == getattr(task.spec, field), field
    assert Planner.load(name).task == task.spec


@pytest.mark.parametrize("name", TO_POINTS)
def test_a_shipped_model_reaches_goal_after_goal_and_the_robot_then_holds(name):
    task, planner, rng = TASKS[name], Planner.load(name, seed=0), np.random.default_rng(0)
    simulator = task.make_simulator("", seed=0)
    for _ in range(4):
        result = reach(planner, simulator, Goal(task.sample_goal(rng)))
        assert result.outcome is Outcome.REACHED

    for _ in range(250):
        simulator.step(None)
    assert (
        np.linalg.norm(task.spec.goals.achieved(simulator.observation) - result.position) < 0.1 * task.spec.tolerance_m
    )


@pytest.mark.parametrize("name", PLANAR)
def test_a_symmetry_maps_real_steps_to_real_steps(name):
    task, rng = TASKS[name], np.random.default_rng(0)
    env = task.make_env().unwrapped

    def step_from(observation, action):
        if name == "four_rooms":
            env.data.qpos[:], env.data.qvel[:] = np.split(observation, 2)
        else:
            turns = observation[:3] + 1j * observation[3:6]
            env.data.qpos[:], env.data.qvel[:] = np.angle(turns / [1, *turns[:2]]), observation[6:9]
        return env.step(action)[0]["observation"]

    before = env.reset(seed=0)[0]["observation"]
    for symmetry in task.symmetries * 10:
        action = rng.uniform(-1, 1, task.spec.action_dim)
        after = step_from(before, action)
        batch = (
            torch.tensor(np.array([rows])) for rows in ([before, after], [action], [task.spec.goals.achieved(after)])
        )
        (new_before, new_after), (new_action,), (new_goal,) = (part[0].numpy() for part in symmetry(*batch))

        np.testing.assert_allclose(step_from(new_before, new_action), new_after, atol=1e-4)
        np.testing.assert_allclose(task.spec.goals.achieved(new_after), new_goal, atol=1e-9)
        before = after


OWN_TASK = """
import gymnasium
import numpy as np
from gymnasium import spaces

from plangan_core.tasks import Task


class Slider(gymnasium.Env):
    # Its actions are not in [-1, 1], its goal is not first in its observation, and it ends at the goal.
    action_space = spaces.Box(0.0, 10.0, (1,))
    observation_space = spaces.Dict(
        {key: spaces.Box(-99, 99, (n,)) for key, n in dict(observation=2, achieved_goal=1, desired_goal=1).items()}
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.goal = self.np_random.uniform(-10, 10, (2, 1))
        return self.observe(), {}

    def step(self, action):
        self.x = self.x + (action - 5) / 5
        reward = self.compute_reward(self.x, self.goal, {})
        return self.observe(), reward, bool(reward), False, {}

    def observe(self):
        return {"observation": np.append(7.0, self.x), "achieved_goal": self.x, "desired_goal": self.goal}

    def compute_reward(self, achieved, desired, info):
        return float(np.linalg.norm(achieved - desired) < 0.25)


gymnasium.register("Slider-v0", Slider, max_episode_steps=30)


class MirroredSlider(Task):
    env_id = "my_slider:Slider-v0"
    symmetries = (lambda seen, action, goal: (seen * seen.new_tensor([1, -1]), 10 - action, -goal),)
    settings = {"env_steps": 600, "initial_updates": 500, "networks": {"hidden": 32}, "planning": {"horizon": 4}}

    def features(self, observation):
        return [observation[..., 1:].abs()]
"""


def test_a_user_s_task_learns_and_only_the_command_line_may_import_it(plangan, refusal, tmp_path, monkeypatch):
    (tmp_path / "my_slider.py").write_text(OWN_TASK)
    monkeypatch.chdir(tmp_path)

    plangan("train", "my_slider:MirroredSlider", "--out", "run")

    scores = plangan("evaluate", "run", "--task", "my_slider:MirroredSlider", "--episodes", 30)
    assert scores["success_final"] >= 0.9 > 0.2 > scores["solved_at_start"]
    spec = Planner.load("run").task
    assert (spec.achieved_index, spec.tolerance_m, spec.episode_steps) == (1, 0.25, 30)
    for command, *effort in (("distill", "--env-steps", 3000), ("learn-value", "--updates", 500)):
        plangan(command, "run", "--out", command, "--task", "my_slider:MirroredSlider", *effort)
        assert (
            plangan("evaluate", command, "--task", "my_slider:MirroredSlider", "--episodes", 30)["success_final"] > 0.8
        )
    del sys.modules["my_slider"]
    assert "--task my_slider:Slider-v0" in refusal("evaluate", "run")
    assert "--task my_slider:Slider-v0" in refusal("distill", "run", "--out", "student")
    assert "my_slider" not in sys.modules


class Buttons(gymnasium.Wrapper):
    action_space = spaces.Discrete(3)


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("Pendulum-v1", "lacks observation, achieved_goal, desired_goal"),
        ("FetchRaech-v4", "Gymnasium cannot make"),
        ("nowhere:Task", "cannot import"),
        ("os:getcwd", "subclass"),
    ],
)
def test_an_environment_that_does_not_fit_is_told_what_is_missing(refusal, tmp_path, reference, cause):
    assert cause in refusal("train", reference, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_goal_environment_that_cannot_be_planned_in_is_told_why():
    task = get_task("plangan/FourRooms-v0")

    with pytest.raises(InputError, match="action must be"):
        inspect_env(Buttons(task.make_env()), task)


@pytest.mark.parametrize("seed", range(5, 10))
def test_a_carried_cube_is_brought_to_rest_although_it_sags(seed):
    task = TASKS["fetch_pick_and_place"]

    result = reach(Planner.load(task.name, seed), task.make_simulator("", seed), Goal(np.array([1.3, 0.8, 0.6])))

    assert result.outcome is Outcome.REACHED
    assert result.steps < 60


def test_a_cube_held_in_the_air_stays_there_for_a_minute():
    task, target = TASKS["fetch_pick_and_place"], np.array([1.35, 0.8, 0.7])
    simulator = task.make_simulator("", seed=0)
    result = reach(Planner.load(task.name, seed=0), simulator, Goal(target))

    for _ in range(1500):
        simulator.step(None)

    assert result.outcome is Outcome.REACHED
    assert np.linalg.norm(task.spec.goals.achieved(simulator.observation) - result.position) < 0.005
