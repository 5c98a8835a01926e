"""Plans from logs that hold no actions."""

import json
import subprocess
import sys
from contextlib import suppress
from itertools import cycle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.causal_infogan.domains import DOMAINS
from benchmarks.executor import crosses
from plangan_core import Planner
from plangan_core.causal_infogan.evidence import count_transitions
from plangan_core.causal_infogan.model import CausalInfoGan, Settings
from plangan_core.causal_infogan.pairs import PairSampler
from plangan_core.causal_infogan.planning import interpolate, state_graph, state_numbers
from plangan_core.causal_infogan.route_learning import even_trails
from plangan_core.causal_infogan.routes import Routes
from plangan_core.cli import main
from plangan_core.cmax import NoRouteError
from plangan_core.data.episodes import Episode
from plangan_core.data.rosbag import write_rosbag
from plangan_core.data.sources import load_tracks
from plangan_core.repetition.assembly import make_router
from plangan_core.repetition.executor import Executor
from plangan_core.repetition.memory import Memory
from plangan_core.repetition.waypoints import WaypointRouter
from plangan_core.runtime.goal import Outcome, Result
from plangan_core.runtime.planner import SHIPPED_MODELS
from plangan_core.sim.world import load_world
from plangan_core.simulation import repeat
from plangan_core.tasks import get_task
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.simulator import FetchSimulator
from tests.core.test_own_data import write_minari

TASK = get_task("fetch_push")
LEFT, RIGHT = np.array([1.22, 0.75, 0.425]), np.array([1.46, 0.75, 0.425])


def without_actions(track):
    observations = np.zeros((len(track), 25))
    observations[:, 3:6] = track
    return Episode(observations, np.empty((len(track) - 1, 0)))


def round_the_short_wall(start, target):
    return np.linspace(start, target, 4)[1:3] + np.array([0, 0.11, 0])


@pytest.fixture(scope="module")
def routes_file(tmp_path_factory):
    """From the cube's positions alone, in a real run round the long wall."""
    folder = tmp_path_factory.mktemp("routes")
    assert (
        main(["repeat", "fetch_push", "--world=long_wall", "--repetitions=6", "--seed=1", f"--record={folder}/run"])
        == 0
    )
    write_rosbag([*map(without_actions, load_tracks(f"{folder}/run", TASK))], TASK.spec, folder / "positions")
    assert main(["learn-routes", f"{folder}/positions", f"--out={folder}/out", "--updates=800"]) == 0
    return folder / "out" / "routes.onnx"


def test_the_first_repetition_gets_round_a_wall_that_stops_the_planner_alone(plangan, failure, routes_file):
    command = ["repeat", "fetch_push", "--world=long_wall", "--repetitions=2", "--seed=1"]

    routed, unrouted = plangan(*command, "--strategy=none", "--routes", routes_file), plangan(*command)

    assert routed["completed"]
    assert routed["steps"][0] < unrouted["steps"][0]
    assert not failure(*command, "--strategy=none")["completed"]


def test_a_wall_that_now_stands_on_a_waypoint_is_learned_on_the_way():
    planner, memory, blocked = Planner.load("fetch_push", seed=0), Memory(), np.array([[1.34, 0.75, 0.425]])
    router = WaypointRouter(lambda start, target: blocked, make_router("adaptive", TASK.spec, memory), TASK.spec)
    executor = Executor(TASK.spec, router, [RIGHT, LEFT], 2)

    _, ending = repeat(planner, FetchSimulator(TASK, load_world("wall", layout.CELL), 0), executor)

    assert ending.outcome is Outcome.REACHED
    assert executor.steps[1] < executor.steps[0] / 2
    assert memory.bumps


def test_a_route_from_another_world_gives_way_to_one_as_quick_as_the_executor_s_own():
    def late_steps(router):
        executor = Executor(TASK.spec, router, [RIGHT, LEFT], 6)
        repeat(
            Planner.load("fetch_push", seed=0), FetchSimulator(TASK, load_world("long_wall", layout.CELL), 0), executor
        )
        assert len(executor.steps) == 6
        return sum(executor.steps[2:])

    outdated = WaypointRouter(round_the_short_wall, make_router("adaptive", TASK.spec, Memory()), TASK.spec)

    assert late_steps(outdated) < 1.3 * late_steps(make_router("adaptive", TASK.spec, Memory()))


@given(st.lists(st.integers(0, 2), min_size=30, max_size=60))
def test_failures_that_are_overcome_never_add_up_to_a_skipped_waypoint(failures_before_each_arrival):
    router = WaypointRouter(round_the_short_wall, make_router("none", TASK.spec, Memory()), TASK.spec)
    route = [*round_the_short_wall(LEFT, RIGHT), RIGHT]

    for waypoint, failures in zip(cycle(route), failures_before_each_arrival):
        for outcome in [Outcome.BLOCKED] * failures + [Outcome.REACHED]:
            move = router.next_move(LEFT, RIGHT)
            np.testing.assert_array_equal(move.target, waypoint)
            router.observe(move, Result(outcome, "", LEFT[None], 0, 1))


def test_no_plan_between_logged_places_goes_through_the_wall(routes_file):
    routes, rng, plans = Routes.load(routes_file, TASK.spec), np.random.default_rng(0), []
    for start, target in rng.choice(routes.trail, (60, 2)):
        with suppress(NoRouteError):
            plans.append(np.vstack([start, routes.plan(start, target), target]))

    assert len(plans) > 30
    assert not any(crosses(list(plan), load_world("long_wall", layout.CELL)) for plan in plans)


def test_a_target_that_the_logs_never_came_near_is_refused_before_anything_moves(failure, routes_file, tmp_path):
    (tmp_path / "world.yaml").write_text("start: [1.22, 0.75]\ntargets: [[1.14, 1.02]]")
    record = tmp_path / "record"

    result = failure(
        "repeat", "fetch_push", "--world", tmp_path / "world.yaml", "--routes", routes_file, "--record", record
    )

    assert (result["completed"], result["steps"], record.exists()) == (False, [], False)
    assert result["error"].startswith("UNREACHABLE: the logs show no route: the target, (1.14, 1.02)")


def test_a_walkthrough_is_given_and_drawn_with_no_torch(routes_file, tmp_path):
    script = "import sys; sys.modules['torch'] = None; from plangan_core.cli import main; sys.exit(main(sys.argv[1:]))"
    arguments = ["walkthrough", routes_file, "--start", "1.22", "0.75", "--target", "1.46", "0.75", "--json"]

    run = subprocess.run(
        [sys.executable, "-c", script, *arguments, "--picture", tmp_path / "way.png"], capture_output=True, check=True
    )

    assert max(abs(y - 0.75) for _, y, _ in json.loads(run.stdout)["waypoints"]) > 0.14
    assert (tmp_path / "way.png").stat().st_size > 5000


def test_the_wrong_file_is_named(refusal, routes_file, tmp_path):
    newer = tmp_path / "newer.onnx"
    newer.write_bytes(routes_file.read_bytes().replace(b'"format_version": 2', b'"format_version": 7'))
    for file, cause in (
        (tmp_path, "does not exist"),
        (SHIPPED_MODELS / "fetch_push.onnx", "holds no routes"),
        (newer, "format version 7"),
    ):
        assert cause in refusal("repeat", "fetch_push", "--world=wall", "--routes", file)
    command = ["repeat", "fetch_pick_and_place", "--world=wall", "--strategy=none", "--routes", routes_file]
    assert "routes for 'fetch_push'" in refusal(*command)
    assert "not a plangan model" in refusal("evaluate", routes_file)


def test_logs_that_show_nothing_are_refused(refusal, tmp_path):
    for name, track, cause in (
        ("still", np.tile(LEFT, (100, 1)), "hardly ever moves"),
        ("millimetres", 1000 * np.linspace(LEFT, RIGHT, 100), "(metres)"),
        ("lost", np.array([LEFT, LEFT * np.nan]), "step 1: position value 0 is nan"),
    ):
        write_rosbag([without_actions(track)], TASK.spec, tmp_path / name)
        assert cause in refusal("learn-routes", tmp_path / name, "--out", tmp_path / "out")


def test_a_dataset_gives_its_positions(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    track = np.linspace(LEFT, RIGHT, 6)
    dataset = write_minari([Episode(without_actions(track).observations, np.full((5, 4), np.nan))])

    np.testing.assert_allclose(load_tracks(dataset, TASK), [track])


def test_a_jump_or_a_fall_cuts_a_trail_and_lying_still_adds_nothing():
    first, second = np.linspace(LEFT, [1.22, 0.85, 0.425], 9), np.linspace(RIGHT, [1.46, 0.95, 0.425], 17)
    second[8, 2] = 0.1
    resting = LEFT + np.random.default_rng(0).normal(0, 0.001, (500, 3))

    trails = even_trails([np.vstack([resting, first, second])], TASK.spec)

    assert len(trails) == 3
    assert all(len(trail) < 12 and np.linalg.norm(np.diff(trail, axis=0), axis=1).max() < 0.015 for trail in trails)


@given(st.lists(st.integers(2, 40), min_size=2, max_size=5), st.integers(1, 6))
def test_a_pair_is_a_few_steps_apart_in_one_episode(lengths, most):
    torch.manual_seed(0)
    sampler = PairSampler(
        [np.c_[np.full(length, number), np.arange(length)] for number, length in enumerate(lengths)], most
    )

    episodes, steps = (sampler.draw(100) * sampler.scale + sampler.mean).round().unbind(-1)

    assert (episodes == episodes[0]).all()
    assert set((steps[1] - steps[0]).tolist()) <= set(range(1, most + 1))


@pytest.mark.parametrize(("shuffled", "refuses"), [(False, True), (True, False)])
def test_it_is_the_order_of_the_observations_that_shows_two_lanes_to_be_apart(shuffled, refuses):
    rng = np.random.default_rng(0)
    along = np.abs((rng.random((100, 1)) * 2 + rng.normal(0, 0.04, (100, 40)).cumsum(1)) % 2 - 1)
    walks = np.stack([along, np.arange(100)[:, None] % 2 * 0.01 + rng.normal(0, 0.001, along.shape)], -1)
    if shuffled:
        walks = rng.permutation(walks.reshape(-1, 2)).reshape(walks.shape)

    model = CausalInfoGan(list(walks), Settings(updates=500, batch=128, state_width=5, hidden=48)).fit()

    graph = state_graph(model)
    start, same_lane, other_lane = state_numbers(model.encode(torch.tensor([[0.1, 0], [0.9, 0], [0.1, 0.01]]))).tolist()
    np.testing.assert_allclose(model.states.log_transitions().exp().sum(1), 1, atol=1e-5)
    assert (graph.walkthrough(start, other_lane) is None) == refuses
    assert graph.walkthrough(start, same_lane) is not None


@pytest.mark.parametrize(("passes_between", "joined"), [(0, False), (1, True)])
def test_a_state_that_nothing_ever_crosses_does_not_join_its_two_sides(passes_between, joined):
    episodes = [[0, 1, 1, 2, 1, 0]] * 100 + [[3, 1, 3]] * 20 + [[0, 1, 3]] * passes_between

    counts = count_transitions([*map(np.array, episodes)], 4)

    assert counts[0, 1] == 100 + passes_between
    assert (counts[1, 3] > 0, counts[3, 1] > 0) == (joined, joined)


def test_two_one_way_lanes_through_one_state_both_stay_open():
    counts = count_transitions([*map(np.array, [[0, 1, 2]] * 100 + [[3, 1, 4]] * 90)], 5)

    assert (counts[3, 1], counts[1, 4]) == (90, 90)


@pytest.mark.parametrize("images", [False, True])
def test_continuous_states_give_the_steps_between(images):
    places = np.abs((np.arange(400) * 0.03) % 2 - 1)
    spots = np.exp(
        -((np.linspace(-0.2, 1.2, 10) - places[:, None, None]) ** 2 + np.linspace(-0.5, 0.5, 6)[:, None] ** 2) / 0.03
    )
    observations = spots if images else places[:, None]

    model = CausalInfoGan(
        [observations], Settings(continuous=True, state_width=2, updates=400, batch=64, hidden=32)
    ).fit()

    plan = interpolate(model, observations[30], observations[3])  # from 0.1 to 0.91
    decoded = places[[np.square(observations - frame).reshape(400, -1).sum(1).argmin() for frame in plan]]
    np.testing.assert_allclose(decoded[[0, -1]], [0.1, 0.91], atol=0.12)
    assert np.abs(np.diff(decoded)).max() < 0.25


@pytest.mark.parametrize(
    ("domain", "plan", "feasible"),
    [
        ("tunnel", [(0, -0.1), (0.5, 0.5)], True),
        ("tunnel", [(0, -0.1), (0, -0.3)], False),
        ("door-key", [(0, -0.1, 1), (0, -0.3, 1)], True),
        ("door-key", [(0, -0.1, 0), (0, -0.3, 0)], False),
        ("door-key", [(0.9, -0.1, 1), (0.9, -0.3, 1)], False),
        ("rescaled door-key", [(0.3, 0.3, 0), (0.7, 0.7, 0.1)], True),
        ("rescaled door-key", [(0.7, 0.7, 0.1), (0.3, 0.3, 0)], False),
        ("rescaled door-key", [(-0.5, 0.3, 0), (-0.5, 0.3, 0.1)], False),
    ],
)
def test_the_benchmark_s_oracle_knows_the_wall_and_the_key(domain, plan, feasible):
    assert DOMAINS[domain].is_feasible(np.array(plan)) == feasible
