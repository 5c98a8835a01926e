"""The parts of the push search, each against what it must be true of."""

import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.pose.textbook import LimitSurface
from plangan_core import Planner
from plangan_core.planar import between, composed
from plangan_core.push_search.contacts import Contacts
from plangan_core.push_search.lag import ToolLag
from plangan_core.push_search.model import PushModels, stroke_of
from plangan_core.push_search.table import PushTable
from plangan_core.push_search.travel import BARRED, Travel
from plangan_core.push_search.value import ANY_YAW, Offset, PoseValue
from plangan_core.runtime.pusher import NODES
from plangan_core.tasks import get_task
from plangan_core.training.checkpoint import Checkpoint
from plangan_core.training.run import CHECKPOINT_FILE, train
from plangan_core.training.settings import resolve_settings

TASK = get_task("pusht")
PUSHER, OUTLINE = TASK.pusher, shapely.Polygon(TASK.pusher.outline)
CONTACTS = Contacts(PUSHER)
TABLE = PushTable(PUSHER, CONTACTS, LimitSurface(PUSHER))
TRAVEL = Travel(PUSHER, CONTACTS, TABLE.nodes)
TINY = ["env_steps=250", "evaluation_episodes=1", "model.updates=20", "value.rounds=3", "value.goals=64"]

shares = st.floats(0, 1)
poses = st.tuples(*[st.floats(-3, 3)] * 3).map(torch.tensor)


def beside(share, gap):
    return torch.tensor(shapely.get_coordinates(PUSHER.contour(gap).interpolate(share, normalized=True))).float()


def gap_of(geometry):
    return OUTLINE.distance(geometry) - PUSHER.tool_radius


@given(poses, poses)
def test_the_change_between_two_poses_leads_from_the_one_to_the_other(first, second):
    np.testing.assert_allclose(composed(first, between(first, second)), second, atol=1e-4)


@given(shares, st.floats(0, 15))
def test_the_gap_is_that_to_the_true_outline(share, gap):
    assert CONTACTS.touch(beside(share, gap)).gap.item() == pytest.approx(gap, abs=1.0)


@given(shares, st.floats(2, 30), st.floats(0, 2 * math.pi))
def test_a_part_that_is_not_touched_stays_exactly_still(share, gap, angle):
    move = (gap - 1.5) * torch.tensor([[math.cos(angle), math.sin(angle)]])

    assert not PushModels(PUSHER, 3, 8)(stroke_of(CONTACTS, beside(share, gap), move)).any()


@settings(max_examples=40)
@given(shares, st.floats(0, 100), st.integers(0, NODES - 1), st.integers(0, NODES - 1))
def test_the_tool_gets_to_any_node_without_touching_the_part_or_passing_a_barred_node(share, gap, node, bar):
    tool, barred = beside(share, gap), torch.zeros(NODES)
    barred[bar] = bar != node

    for _ in range(25):
        cost, first = TRAVEL(tool, CONTACTS.touch(tool).gap, barred)[:, node].min(0)
        move = TABLE.nodes[first] - tool
        start, tool = tool, tool + move / (move.norm() / PUSHER.travel_step).clamp(min=1)
        assert cost < BARRED
        assert not barred[first]
        assert gap_of(shapely.LineString([start[0], tool[0]])) > min(gap, 2) - 1

    assert (tool - TABLE.nodes[node]).norm() < 1e-3


def test_a_node_between_two_barred_ones_cannot_be_reached_from_outside_them():
    tool, barred = TABLE.nodes[:1], torch.zeros(NODES).index_fill(0, torch.tensor([26, 38]), 1)

    assert TRAVEL(tool, CONTACTS.touch(tool).gap, barred)[:, 32].min() > BARRED


def test_a_lag_is_learned_and_undone():
    def answer(command, last_move, last_command):
        return 0.3 * command + 0.2 * last_move + 0.15 * last_command

    causes, lag = torch.randn(3, 2000, 2, generator=torch.Generator().manual_seed(0)), ToolLag()
    lag.fit(*causes, answer(*causes))

    wanted, *past = causes[:, 0]
    np.testing.assert_allclose(answer(lag(wanted, *past), *past), wanted, atol=0.01)


def test_a_whole_step_of_delay_is_met_with_the_steady_gain():
    (command, last_move, last_command), lag = (
        torch.randn(3, 2000, 2, generator=torch.Generator().manual_seed(0)),
        ToolLag(),
    )
    lag.fit(command, last_move, last_command, 0.5 * last_command)

    np.testing.assert_allclose(lag(command, last_move, last_command), 2 * command, rtol=0.01)


@given(poses, st.integers(-3, 3))
def test_the_value_is_the_same_for_equal_poses_and_for_any_yaw_if_none_is_asked(goal, half_turns):
    torch.manual_seed(0)
    value = PoseValue(replace(TASK.spec, turning=replace(TASK.spec.turning, symmetry=2)), PUSHER, 8)

    def features(turn, angle_tolerance):
        return value.features(Offset(*(goal + torch.tensor([5.0, 0, turn])).split(1)), torch.tensor(angle_tolerance))

    np.testing.assert_allclose(features(half_turns * math.pi, 0.1), features(0, 0.1), atol=1e-3)
    np.testing.assert_allclose(features(1, ANY_YAW), features(0, ANY_YAW))
    assert not torch.allclose(features(1, 0.1), features(0, 0.1))


def test_a_run_that_pauses_at_every_turn_ends_the_same_and_its_file_acts_as_its_graph(tmp_path):
    run = resolve_settings(TASK.settings, None, TINY)
    train(TASK, run, tmp_path / "whole")
    resumed = False
    while not (tmp_path / "paused" / "model.onnx").exists():
        resumed = bool(train(TASK, run, tmp_path / "paused", resume=resumed, pause_after_s=0))
    whole, paused = (Checkpoint.read(tmp_path / name / CHECKPOINT_FILE) for name in ("whole", "paused"))

    torch.testing.assert_close(paused.groups["learner"], whole.groups["learner"], rtol=0, atol=0)
    graph, planner, env = whole.trainer(TASK).graph(), Planner.load(tmp_path / "whole"), TASK.make_env()
    step, memory = env.reset(seed=0)[0], torch.zeros(graph.further_inputs["memory"])
    for _ in range(10):
        seen = [torch.tensor(step[key]).float()[None] for key in ("observation", "desired_goal")]
        expected, *_, memory = graph(*seen, torch.tensor([[2, TASK.spec.turning.tolerance_rad]]), memory)
        action = planner.act(step["observation"], step["desired_goal"])
        np.testing.assert_allclose(action, expected[0].detach(), atol=0.05)
        step = env.step(action)[0]
