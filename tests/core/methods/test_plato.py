"""The adaptive teacher, the loop, and the students."""

import numpy as np
import pytest
import torch
from torch import nn

from benchmarks.plato.quadrotor import Fleet, Pilot, laser
from benchmarks.plato.terrain import Terrain, forest
from plangan_core import Planner
from plangan_core.plato.learner import SupervisedLearner
from plangan_core.plato.loop import Iterations, teach
from plangan_core.plato.methods import METHODS
from plangan_core.plato.plangan_teacher import AIM, PlanganTeacher
from plangan_core.plato.teacher import adapt
from plangan_core.tasks import get_task
from plangan_core.tasks.fetch import layout
from plangan_core.training.run import open_run

STUDENTS = ["fetch_push_plato", "fetch_pick_and_place_plato"]


@pytest.fixture(scope="module")
def terrain():
    return Terrain([forest(np.random.default_rng(0))])


@pytest.fixture(scope="module")
def starts():
    env = get_task("fetch_push").make_env()
    steps = [env.reset(seed=seed)[0] for seed in range(20)]
    return tuple(np.array([step[key] for step in steps]) for key in ("observation", "desired_goal"))


@pytest.fixture(params=["plangan", "pilot"])
def teacher_and_states(request, tiny_run, starts, terrain):
    if request.param == "plangan":
        return PlanganTeacher(open_run(tiny_run, get_task)), np.hstack(starts)
    return Pilot(terrain), Fleet(terrain, laser, 20, np.random.default_rng(0)).sense()[0]


def test_with_no_weight_the_teacher_is_its_planner_and_more_weight_brings_it_to_the_learner(teacher_and_states):
    planner, states = teacher_and_states
    planned = planner.plan(states)
    wished = planner.within_limits(states, np.random.default_rng(0).uniform(-1, 1, planned.shape))

    def adapted(weight):
        torch.manual_seed(0)
        return adapt(planner, states, planned, wished, weight)

    np.testing.assert_array_equal(adapted(0), planned)
    gaps = np.array([np.linalg.norm(adapted(weight) - wished, axis=1) for weight in [0, *np.logspace(-6, 6, 25)]])
    assert (np.diff(gaps, axis=0) < 1e-6).all()
    assert len(np.unique(gaps.mean(1).round(3))) > 3  # by degrees, not at one jump
    assert gaps[-1].max() < 1e-3


def test_the_labels_are_those_of_the_run_s_own_planner(tiny_run, starts):
    run = open_run(tiny_run, get_task)
    graph, inputs = run.graph(), [torch.tensor(part).float()[:, None] for part in starts]
    torch.manual_seed(0)
    expected, *_ = graph(*inputs, torch.full((1, 1), AIM * 0.05), torch.randn(20, *graph.noise_shape))

    torch.manual_seed(0)
    np.testing.assert_array_equal(PlanganTeacher(run).plan(np.hstack(starts)), expected[:, 0])


class Stubborn(SupervisedLearner):
    """It always wants a slight left turn."""

    def __init__(self):
        super().__init__(nn.Linear(1, 1))
        self.labels = []

    def predict(self, inputs):
        return np.full((len(inputs), 1), 0.11)

    def add(self, inputs, labels):
        self.labels.append(labels)

    def fit(self, updates):
        pass


@pytest.mark.parametrize(
    ("method", "crashes", "leans", "labels_lean"),
    [
        ("plato", False, True, False),
        ("supervised", False, False, False),
        ("dagger", True, True, False),
        ("coaching", True, True, True),
        ("mpc-gps", False, True, True),
    ],
)
def test_a_method_is_who_acts_and_what_is_taught(terrain, method, crashes, leans, labels_lean):
    class Watched(Fleet):
        def step(self, actions):
            taken.append(actions)
            return super().step(actions)

    rng, learner, taken = np.random.default_rng(0), Stubborn(), []
    fleet = Watched(terrain, laser, 4, rng)

    first, second = teach(fleet, Pilot(terrain), learner, METHODS[method], 3.0, Iterations(2, 60, 0), rng)

    assert (first, second > 0) == (0, crashes)
    assert (np.isclose(taken[60:], 0.11).mean() > 0.2) == leans
    assert np.isclose(learner.labels[60:], 0.11).any() == labels_lean


@pytest.mark.parametrize("model", STUDENTS)
def test_a_shipped_student_succeeds_on_noisy_positions(plangan, model):
    assert (
        plangan("evaluate", model, "--episodes", 30, "--seed", 700, "--position-noise", 0.002)["success_final"] >= 0.9
    )


def test_position_noise_reaches_the_model(plangan):
    assert plangan("evaluate", STUDENTS[0], "--episodes", 6, "--position-noise", 0.3)["success_final"] < 0.6


@pytest.mark.parametrize("model", STUDENTS)
def test_a_student_reads_nothing_but_positions(model, starts):
    observations, goals = starts
    planner, twin = Planner.load(model), Planner.load(model)
    scrambled, seen = (
        np.random.default_rng(0).normal(size=observations.shape),
        list(get_task(planner.task.name).positions),
    )
    scrambled[:, seen] = observations[:, seen]

    assert max(seen) < layout.CUBE_EULER.start
    for _ in range(3):
        np.testing.assert_array_equal(twin.act(scrambled, goals), planner.act(observations, goals))


def test_each_row_of_a_batch_has_a_memory_of_its_own_until_a_reset(starts):
    (observations, goals), planner = starts, Planner.load(STUDENTS[0])
    frames = [observations[:3] + 0.01 * step for step in range(3)]

    together = np.array([planner.act(frame, goals[:3]) for frame in frames])

    for row in range(3):
        planner.reset()
        np.testing.assert_array_equal([planner.act(frame[row], goals[row]) for frame in frames], together[:, row])
    planner.reset()
    assert not np.allclose(planner.act(frames[-1], goals[:3]), together[-1])


@pytest.mark.parametrize("model", STUDENTS)
def test_no_student_s_action_takes_the_gripper_out_of_its_box(model):
    planner, rng = Planner.load(model), np.random.default_rng(0)
    low, high = get_task(planner.task.name).make_representation().gripper_box.numpy()
    observations = rng.normal(0, 1, (500, 25))
    observations[:, :3] = rng.uniform(low - 0.1, high + 0.1, (500, 3)).clip(low, high)

    actions = planner.act(observations, rng.uniform(low, high, (500, 3)))

    ends = observations[:, :3] + 0.05 * actions[:, :3]
    assert np.abs(actions).max() <= 1
    np.testing.assert_allclose(ends.clip(low, high), ends, atol=1e-6)


def test_a_student_repeats_a_task_round_a_wall(plangan):
    assert plangan("repeat", STUDENTS[0], "--world", "wall", "--repetitions", 2)["completed"]


@pytest.mark.parametrize(
    ("task", "cube", "gripper", "unsafe"),
    [
        ("fetch_push", (1.3, 0.7, 0.435), (1.26, 0.7, 0.43), False),
        ("fetch_push", (1.3, 0.7, 0.46), (1.27, 0.7, 0.43), True),
        ("fetch_push", (1.57, 0.7, 0.42), (1.53, 0.7, 0.43), True),
        ("fetch_pick_and_place", (1.3, 0.7, 0.6), (1.3, 0.7, 0.61), False),
        ("fetch_pick_and_place", (1.3, 0.7, 0.5), (1.3, 0.7, 0.61), True),
    ],
)
def test_a_cube_that_is_thrown_dropped_or_off_the_table_is_unsafe(task, cube, gripper, unsafe):
    assert get_task(task).is_unsafe(np.r_[gripper, cube, np.zeros(19)]) == unsafe


def test_distill_writes_an_ordinary_model_that_its_seed_repeats(plangan, tiny_run, tmp_path):
    first, second = (plangan("distill", tiny_run, "--out", tmp_path / name, "--env-steps", 100) for name in "ab")

    assert (first["env_steps"], first["teacher_env_steps"], first["unsafe_events"]) == (100, 600, 0)
    assert (tmp_path / "a/model.onnx").read_bytes() == (tmp_path / "b/model.onnx").read_bytes()
    assert Planner.load(second["model"]).metadata.controller == "plato"
    assert plangan("evaluate", tmp_path / "a", "--episodes", 1)["episodes"] == 1


@pytest.mark.parametrize("command", ["distill", "learn-value"])
def test_a_run_is_needed_and_never_overwritten(refusal, tiny_run, tmp_path, command):
    before = (tiny_run / "model.onnx").read_bytes()

    assert "is not empty" in refusal(command, tiny_run, "--out", tiny_run)
    assert "is not a run's folder" in refusal(command, "fetch_push", "--out", tmp_path / "out")
    assert (tiny_run / "model.onnx").read_bytes() == before
    assert not (tmp_path / "out").exists()
