"""The geometry of a grasp, the wrist's range, and the limits that hold whatever was learned."""

import math
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
import shapely
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import affinity

import plangan_core.tasks.registry  # noqa: F401
from benchmarks.cells.cases import T
from plangan_core import Planner
from plangan_core.cell import outlines
from plangan_core.cell.description import rectangle
from plangan_core.cell.file import read_cell
from plangan_core.cell.grasps import find_grasp
from plangan_core.errors import InputError
from plangan_core.runtime.wrist import Placed, Wrist
from plangan_core.safety.wrist import WristLimiter
from plangan_core.tasks import task_of

TASK = Planner.load("panda_pick").task
FINGERS = TASK.cell.tool.fingers
L = [[0, 0], [0.15, 0], [0.15, 0.03], [0.03, 0.03], [0.03, 0.12], [0, 0.12]]
ANGLES = st.floats(-math.pi, math.pi)


@settings(max_examples=12)
@given(st.sampled_from([(T, 0.025), (L, 0.03), (rectangle(0.15, 0.06), 0.06)]), ANGLES)
def test_however_a_part_is_drawn_it_is_grasped_across_a_side_that_fits(shape, angle):
    corners, width = shape
    drawn = shapely.get_coordinates(affinity.rotate(shapely.Polygon(corners), angle, use_radians=True))[:-1]
    part = outlines.centred_part(outlines.prism(drawn.tolist(), 0.03), 0.2, 0.5, None)

    grasp = find_grasp(part, FINGERS)

    seen = affinity.translate(shapely.Polygon(part.outline), -grasp.center[0], -grasp.center[1])
    between = affinity.rotate(seen, -grasp.yaw, (0, 0), use_radians=True) & shapely.box(-1, -0.014, 1, 0.014)
    assert between.bounds[::2] == pytest.approx((-width / 2, width / 2), abs=5e-4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("part: {box: [0.1, 0.09, 0.03]}", "too wide to grasp.* 0.090 m across.*tool.opening of 0.09"),
        ("part: {cylinder: [0.075, 0.1]}", "too wide to grasp"),
        ("part: {box: [0.04, 0.04, 0.03]}\ntool: {opening: 80}", "tool.opening"),
        ("part: {box: [0.04, 0.04, 0.03]}\narm: {model: panda, finger_axis: z}", "cannot close along the tool"),
    ],
)
def test_a_cell_that_cannot_be_grasped_is_refused(tmp_path, text, cause):
    (file := tmp_path / "cell.yaml").write_text(f"skill: pick_and_place\n{text}")

    with pytest.raises(InputError, match=cause):
        read_cell(file)


@settings(max_examples=200)
@given(ANGLES, ANGLES, st.floats(-0.35, 0.35), st.floats(-0.35, 0.35))
def test_two_grasps_turn_any_part_to_any_yaw_within_the_wrist_s_range(yaw, goal_yaw, start_y, goal_y):
    cell = replace(TASK.cell, part=replace(TASK.cell.part, symmetry=1))
    part, goal = Placed(np.array([0.4, start_y]), yaw), Placed(np.array([0.4, goal_y]), goal_yaw)
    tool = Placed(part.place, np.mean(cell.reach.wrist))
    for _ in range(2):
        turn = Wrist(cell, tool).turn_to_grasp(part, goal, [])
        least, most = Wrist(cell, tool).room(part.place)
        assert least <= turn <= most
        assert abs(math.remainder(tool.yaw + turn - part.yaw - cell.grasp.yaw, math.pi)) < 1e-6
        onward = Wrist(cell, Placed(part.place, tool.yaw + turn)).turn_to_goal(part.yaw, goal).angle
        tool, part = Placed(goal.place, tool.yaw + turn + onward), Placed(goal.place, part.yaw + onward)

    assert abs(math.remainder(part.yaw - goal_yaw, math.tau)) < 0.005


@pytest.mark.parametrize(("gain", "stop", "stalls"), [(1.0, 0.3, True), (1.0, math.inf, False), (0.5, math.inf, False)])
def test_a_wrist_that_is_held_is_told_little_more_and_then_taken_back(gain, stop, stalls):
    wrist, commanded = WristLimiter(radius_m=0.08, tick_s=0.02), [0.0] * 3
    for tick in range(150):
        wrist.see(0.02 * (tick - 2), min(stop, commanded[-3]))
        commanded.append(commanded[-1] + gain * 0.02 * wrist.limit(0.02 * tick, 0.0 if wrist.stalls else 1.0))

    assert bool(wrist.stalls) == stalls
    if stalls:
        assert 0.08 * (max(commanded) - stop) < 0.0115
        assert commanded[-1] == pytest.approx(stop, abs=0.04)
    else:
        assert commanded[-1] > 2 * gain


def test_no_action_drops_the_part_or_knocks_it_over():
    task, rng = task_of(TASK), np.random.default_rng(0)
    env, representation, highest = task.make_env(), task.make_representation(), 0.0
    for seed in range(8):
        observation = env.reset(seed=seed, options=task.practice_options)[0]["observation"]
        for _ in range(25):
            control = torch.tensor(rng.uniform(-1, 1, 5)).float()
            observation = env.step(representation.action(torch.tensor(observation).float(), control).numpy())[0][
                "observation"
            ]
            highest = max(highest, observation[5])
            assert not task.is_unsafe(observation)

    assert highest > 0.05


def test_the_shipped_model_does_its_own_environment_s_goals():
    env, planner = gymnasium.make("plangan/Cell-v0", cell="panda_pick"), Planner.load("panda_pick", 0)
    for seed in range(3):
        step = env.reset(seed=seed)[0]
        for _ in range(45):
            step, _, _, _, info = env.step(planner.act(step, step["desired_goal"]))
        assert info["is_success"]
