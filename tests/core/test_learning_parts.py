"""Invariants of the representation, the hindsight sampler and the planning graph."""

import math

import numpy as np
import pytest
import torch
from gymnasium_robotics.utils import rotations
from hypothesis import given
from hypothesis import strategies as st

from plangan_core.data.episodes import Episode
from plangan_core.data.hindsight import HindsightSampler, HindsightSettings
from plangan_core.gan.frozen import FrozenMlp
from plangan_core.gan.networks import Generators, NetworkSettings, OneStepModels
from plangan_core.gan.planning import PlanningGraph, PlanningSettings
from plangan_core.tasks import get_task
from plangan_core.tasks.fetch import layout, push_view
from plangan_core.tasks.standardised import Standardised

TASK = get_task("fetch_push")
PUSH = TASK.make_representation()
seeds = st.integers(0, 2**31)


def observe(gripper, cube):
    observation = torch.zeros(25)
    observation[layout.GRIPPER], observation[layout.CUBE] = torch.tensor(gripper), torch.tensor(cube)
    return observation


@given(seeds)
def test_a_view_undoes_its_own_conversions(seed):
    torch.manual_seed(seed)
    state, control = torch.randn(5, PUSH.state_dim), torch.randn(5, 2)
    next_state, view = state + 0.1 * torch.randn_like(state), PUSH.view(state)

    torch.testing.assert_close(view.after(view.change_to(next_state)), next_state)
    torch.testing.assert_close(view.to_world(view.to_local(control)), control)


@given(seeds)
def test_a_scene_looks_the_same_when_moved_and_turned_a_quarter(seed):
    torch.manual_seed(seed)
    state, target, shift = 0.1 * torch.randn(PUSH.state_dim), 0.1 * torch.randn(2), torch.randn(2)
    quarter = torch.tensor([[0.0, 1.0], [-1.0, 0.0]])
    moved = state @ torch.block_diag(*[quarter] * 4, torch.eye(3))
    moved[:4] += shift.repeat(2)
    view, moved_view = PUSH.view(state), PUSH.view(moved)

    torch.testing.assert_close(moved_view.features, view.features, atol=2e-3, rtol=0)
    torch.testing.assert_close(
        moved_view.target_features(target @ quarter + shift), view.target_features(target), atol=2e-3, rtol=0
    )


@given(st.floats(-0.78, 0.78), st.lists(st.sampled_from(range(3)), max_size=4))
def test_yaw_does_not_depend_on_which_face_is_up(yaw, tumbles):
    rotation = rotations.euler2mat(np.array([0, 0, yaw]))
    for axis in tumbles:
        rotation = rotation @ rotations.euler2mat(np.eye(3)[axis] * math.pi / 2)
    rotation = rotations.euler2mat(np.array([1e-4, 2e-4, 0])) @ rotation  # no real cube is exactly level
    observation = torch.zeros(25)
    observation[layout.CUBE_EULER] = torch.from_numpy(rotations.mat2euler(rotation))

    assert PUSH.state(observation)[push_view.HEADING].tolist() == pytest.approx(
        [math.cos(4 * yaw), math.sin(4 * yaw)], abs=8e-3
    )


def test_the_cube_is_pushed_slowly_and_never_over_the_edge():
    forward = torch.tensor([1.0, 0.0])

    assert PUSH.action(observe((1.2, 0.7, 0.431), (1.4, 0.7, 0.425)), forward)[0] == 1
    assert PUSH.action(observe((1.36, 0.7, 0.431), (1.4, 0.7, 0.425)), forward)[0] == 0.5
    assert PUSH.action(observe((1.49, 0.7, 0.431), (1.53, 0.7, 0.425)), forward)[0] == 0


def test_a_raised_gripper_comes_down_beside_the_cube_and_not_on_it():
    still = torch.zeros(2)

    assert PUSH.action(observe((1.3, 0.7, 0.475), (1.31, 0.7, 0.425)), still)[2] > 0
    assert PUSH.action(observe((1.2, 0.7, 0.475), (1.31, 0.7, 0.425)), still)[2] < 0


def sampler_of(episodes, settings):
    sampler = HindsightSampler(PUSH, settings)
    sampler.extend(episodes)
    return sampler


def slide(start, steps, hop_at=None):
    """An episode in which the cube moves 1 cm along x at every step."""
    heights = [0.47 if step == hop_at else 0.425 for step in range(steps + 1)]
    observations = [observe((0, 0, 0), (start + 0.01 * step, 0, z)) for step, z in enumerate(heights)]
    return Episode(torch.stack(observations).numpy(), np.zeros((steps, 4), np.float32))


@pytest.mark.parametrize("mean_steps_ahead", [None, 5])
@pytest.mark.parametrize("tau", [1, 3])
def test_hindsight_goals_lie_ahead_in_the_same_episode_and_never_beyond_a_hop(mean_steps_ahead, tau):
    torch.manual_seed(0)
    settings = HindsightSettings(mean_steps_ahead=mean_steps_ahead, min_displacement=0.3)
    sampler = sampler_of([slide(1, 20), slide(2, 20, hop_at=10)], settings)

    states, _, targets = sampler.segments(2000, steps=tau)

    path, goals = PUSH.achieved(states)[..., 0], targets[..., 0]
    torch.testing.assert_close(path.diff(), torch.full((2000, tau), 0.01))
    assert (goals >= path[:, 1:]).all()
    assert (goals[:, 0] - path[:, 0] >= 0.015).all()
    assert set(
        zip(
            *(torch.bucketize(x.contiguous(), torch.tensor([1.5, 2.1])).tolist() for x in (path[:, 0], goals[:, -1])),
            strict=True,
        )
    ) == {(0, 0), (1, 1), (2, 2)}


def test_a_cube_that_never_moved_gives_no_goals():
    still = Episode(observe((0, 0, 0), (1, 0, 0.425)).repeat(11, 1).numpy(), np.zeros((10, 4), np.float32))

    assert sampler_of([still], HindsightSettings(min_displacement=0.3)).segments(8, steps=1) is None


def test_episodes_added_one_by_one_give_the_batches_that_they_give_together():
    episodes, settings = [slide(1, 20), slide(1.1, 7), slide(2, 20, hop_at=10)], HindsightSettings(rarity=0.5)
    together, piecemeal = sampler_of(episodes, settings), sampler_of(episodes[:1], settings)
    piecemeal.extend(episodes[1:])

    def draw(sampler):
        torch.manual_seed(0)
        return [*sampler.segments(200, steps=2), *sampler.transitions(200)]

    torch.testing.assert_close(draw(piecemeal), draw(together), rtol=0, atol=0)


@given(seeds)
def test_frozen_generators_give_what_the_trained_ones_do(seed):
    torch.manual_seed(seed)
    net, rows = Generators(PUSH, NetworkSettings(hidden=16, batch_norm=True)).net, torch.randn(3, 8, 19)
    for parameter in net.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    net(3 * rows + 1)  # moves the running statistics

    frozen = FrozenMlp(net, outputs=2)(rows.roll(1, 0).flatten(0, 1), members=[2, 0, 1])

    torch.testing.assert_close(frozen, net.eval()(rows).roll(1, 0).flatten(0, 1)[:, :2], atol=1e-4, rtol=0)


def make_graph(representation, **planning):
    torch.manual_seed(0)
    networks = NetworkSettings(hidden=16)
    generators, models = Generators(representation, networks), OneStepModels(representation, networks)
    return PlanningGraph(representation, generators, models, PlanningSettings(**planning)).requires_grad_(False)


@pytest.mark.parametrize(
    "planning",
    [
        {},
        {"proposals": 7, "copies": 5, "members": "rotating", "sharpness": None, "dynamics_by_generators": True},
        {"proposals": 1, "copies": 1, "members": "shared"},
        TASK.settings["planning"],
    ],
)
def test_planning_a_batch_equals_planning_each_alone(planning):
    graph = make_graph(PUSH, **({"horizon": 4} | planning))
    observations = torch.stack(
        [observe((1.3, 0.7, 0.43), (1.35, 0.7, 0.425)), observe((1.2, 0.9, 0.43), (1.2, 0.8, 0.425))]
    )
    goals, tolerances = torch.tensor([[1.5, 0.7, 0.425], [1.3, 0.6, 0.425]]), torch.full((2, 1), 0.05)
    inputs = observations[:, None], goals[:, None], tolerances[:, None], torch.randn(2, *graph.noise_shape)

    together = graph(*inputs)

    for index in range(2):
        alone = graph(*(each[index] for each in inputs))
        torch.testing.assert_close([output[index] for output in together], list(alone), atol=1e-4, rtol=0)


def test_a_diverged_rollout_never_wins():
    graph = make_graph(Standardised(TASK.spec), horizon=4)
    noise = torch.randn(graph.noise_shape)
    noise[1, :18] = torch.nan  # every rollout of one member

    action, _, path = graph(torch.zeros(1, 25), torch.ones(1, 3), torch.full((1, 1), 0.05), noise)

    assert action.isfinite().all()
    assert path.isfinite().all()


def at_heights(heights, roll=0.0):
    observations = torch.stack([observe((1.2, 0.7, 0.431), (1.3, 0.7, z)) for z in heights])
    observations[:, layout.CUBE_EULER.start] = roll
    return observations


@pytest.mark.parametrize("rest", [0.415, 0.42, 0.425, 0.435])
def test_a_part_of_any_height_is_usable_while_it_lies_flat(rest):
    usable = PUSH.usable(at_heights([rest + 0.02] * 3 + [rest] * 20 + [rest + 0.01, 0.025]))

    assert usable.tolist() == [False] * 3 + [True] * 20 + [False] * 2


@pytest.mark.parametrize(("heights", "roll"), [([0.435] * 30, 0.7), ([0.025] * 30, 0), ([0.45, 0.452, 0.45], 0)])
def test_a_cube_that_is_wedged_fallen_or_thrown_is_not_taken_for_another_part(heights, roll):
    assert PUSH.usable(at_heights([0.425, *heights], roll)).tolist() == [True] + [False] * len(heights)
