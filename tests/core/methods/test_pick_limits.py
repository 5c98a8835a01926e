"""Pick and Place's limits hold whatever was learned: in the shipped models, and in networks that know nothing."""

import mujoco
import numpy as np
import pytest
import torch

from plangan_core import Planner
from plangan_core.plato.student import Student
from plangan_core.runtime.goal import Goal, Outcome
from plangan_core.simulation import reach
from plangan_core.tasks import get_task
from plangan_core.tasks.fetch import layout

TASK = get_task("fetch_pick_and_place")
MODELS = ["fetch_pick_and_place", "fetch_pick_and_place_plato"]
ROWS = 200


@pytest.fixture(params=[*MODELS, "random controls", "untrained student"])
def act(request):
    rng, representation = np.random.default_rng(0), TASK.make_representation()
    goals = np.array([TASK.sample_goal(rng) for _ in range(ROWS)])
    if request.param in MODELS:
        return lambda observations: Planner.load(request.param, seed=0).act(observations, goals)
    if request.param == "random controls":
        controls = torch.tensor(rng.uniform(-1, 1, (ROWS, 4))).float()
        return lambda observations: representation.action(torch.tensor(observations).float(), controls).numpy()
    torch.manual_seed(0)
    examples = [rng.normal(size=(10, layout.OBSERVATION_DIM)).astype(np.float32)]
    student = Student(representation, TASK.positions, examples, 8).requires_grad_(False)
    rest = torch.tensor(goals).float(), torch.zeros(ROWS, student.further_inputs["memory"][1])
    return lambda observations: student(torch.tensor(observations).float(), *rest)[0].numpy()


def scenes(heights, nearest, farthest, opening):
    """The cube is so high above its rest, and so far from the gripper along x, y and z; on either side in x and y."""
    rng, observations = np.random.default_rng(1), np.zeros((ROWS, layout.OBSERVATION_DIM))
    cubes = rng.uniform((1.25, 0.65, heights[0]), (1.4, 0.85, heights[1]), (ROWS, 3))
    cubes[:, 2] += layout.CUBE_REST_HEIGHT
    offsets = rng.uniform(nearest, farthest, (ROWS, 3))
    offsets[:, :2] *= rng.choice([-1, 1], (ROWS, 2))
    observations[:, layout.CUBE], observations[:, layout.GRIPPER] = cubes, cubes - offsets
    observations[:, layout.CUBE_FROM_GRIPPER], observations[:, layout.FINGERS] = offsets, opening
    return observations


def test_the_fingers_stay_shut_on_a_cube_in_the_air(act):
    assert (act(scenes((0.01, 0.4), (0, 0, -0.04), (0.04, 0.02, 0.03), opening=0.024))[:, 3] == -1).all()


def test_the_fingers_do_not_close_on_the_cube_s_edge(act):
    assert (act(scenes((0, 0), (0.02, 0, -0.02), (0.05, 0.01, 0), opening=0.05))[:, 3] == 1).all()


def test_a_gripper_that_is_out_of_line_does_not_come_down_on_the_cube(act):
    observations = scenes((0, 0), (0, 0.025, -0.08), (0.05, 0.08, -0.02), opening=0.05)

    aimed_at = observations[:, 2] + layout.ARM.metres_per_action * act(observations)[:, 2]

    assert aimed_at.min() > layout.CUBE_REST_HEIGHT + layout.CUBE_SIZE


@pytest.mark.parametrize("model", MODELS)
def test_a_cube_that_has_crept_to_the_fingers_edge_is_set_down_and_gripped_again(model):
    planner, simulator = Planner.load(model, seed=0), TASK.make_simulator("", seed=0)
    assert reach(planner, simulator, Goal(np.array([1.3, 0.8, 0.6]))).outcome is Outcome.REACHED
    simulator.env.data.joint("object0:joint").qpos[0] = simulator.observation[0] + 0.028
    mujoco.mj_forward(simulator.env.model, simulator.env.data)
    simulator.step(None)

    result = reach(planner, simulator, Goal(np.array([1.35, 0.7, 0.7])))

    assert result.outcome is Outcome.REACHED
    assert result.path[:, 2].min() < layout.CUBE_REST_HEIGHT + 0.01
    assert np.diff(result.path[:, 2]).min() > -0.036  # no faster than the gripper goes
    assert abs(simulator.observation[layout.CUBE_FROM_GRIPPER][0]) < 0.024
