"""Single goals on the real simulator."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plangan_core import Planner
from plangan_core.errors import InputError
from plangan_core.runtime.box import Box
from plangan_core.runtime.drive import Drive
from plangan_core.runtime.goal import Approach, Goal, Outcome
from plangan_core.runtime.protocol import CommandGate, SafetyReport
from plangan_core.sim.world import World, load_world
from plangan_core.simulation import reach
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.push import FetchPush
from plangan_core.tasks.fetch.simulator import FetchSimulator


def to(x, y, **options):
    return Goal(np.array([x, y, 0.0]), **options)


def hold(simulator, steps):
    """How far the gripper and the cube move with no commands."""
    before = simulator.observation
    for _ in range(steps):
        simulator.step(None)
    return [np.linalg.norm((simulator.observation - before)[part]) for part in (layout.GRIPPER, layout.CUBE)]


@pytest.mark.parametrize(("world", "tolerance"), [("empty", 0.05), ("empty", 0.015), ("ice", 0.05), ("heavy", 0.05)])
def test_success_means_at_rest_within_tolerance_goal_after_goal(planner, world, tolerance):
    simulator, rng = FetchSimulator(FetchPush(), load_world(world, layout.CELL), seed=0), np.random.default_rng(0)
    for _ in range(8):
        target = np.array([rng.choice([1.2, 1.48]), rng.uniform(0.55, 0.95), 0.425])

        result = reach(planner, simulator, Goal(target, tolerance))

        assert result.outcome is Outcome.REACHED
        assert hold(simulator, 10)[1] < 0.001
        assert np.linalg.norm(simulator.observation[layout.CUBE] - target) == pytest.approx(result.distance_m, abs=1e-3)
        assert result.distance_m < tolerance


def test_a_waypoint_is_passed_without_settling(planner):
    results = [
        reach(planner, FetchSimulator(FetchPush(), load_world("empty", layout.CELL)), to(1.2, 0.9, pass_through=flag))
        for flag in (True, False)
    ]

    passing, settling = (np.linalg.norm(result.path[-1] - result.path[-2]) for result in results)
    assert passing > 0.002 > 0.0002 > settling


@pytest.mark.parametrize("heading", np.linspace(0, 2 * np.pi, 8, endpoint=False))
def test_the_first_move_from_home_raises_no_doubt(heading):
    simulator = FetchSimulator(FetchPush(), load_world("empty", layout.CELL))

    simulator.step(np.array([np.cos(heading), np.sin(heading), 0, 0]))

    assert simulator.safety == SafetyReport()


def test_a_reset_replays_a_seed_exactly():
    simulator, paths = FetchSimulator(FetchPush(), load_world("long_wall", layout.CELL), seed=0), []
    for _ in range(2):
        paths.append(reach(Planner.load("fetch_push", 0), simulator, to(1.46, 0.75)).path)
        simulator.reset(0)

    np.testing.assert_array_equal(*paths)


def test_the_budget_is_kept(planner):
    result = reach(planner, FetchSimulator(FetchPush(), seed=0), to(1.45, 0.9, max_steps=3))

    assert (result.outcome, result.steps) == (Outcome.OUT_OF_STEPS, 3)


@pytest.mark.parametrize("mass", [0.5, 2.0, 10.0])
@pytest.mark.parametrize("y", [0.70, 0.75, 0.82])
def test_a_wall_is_noticed_before_the_cube_is_crushed_or_thrown(planner, mass, y):
    simulator = FetchSimulator(FetchPush(), load_world("long_wall", layout.CELL).model_copy(update={"cube_mass": mass}))

    result = reach(planner, simulator, to(1.46, y))

    assert result.outcome is Outcome.BLOCKED
    assert result.contact.point[0] == pytest.approx(1.34, abs=0.025)
    assert result.path[:, 0].max() < 1.33  # its centre stays short of the wall's face
    assert hold(simulator, 20)[1] < 0.005
    assert 1.28 < simulator.observation[layout.CUBE][0] < 1.31


def test_a_drag_frees_a_cube_that_no_push_can(planner):
    cornered = load_world("corner", layout.CELL).model_copy(update={"start": (1.334, 0.774)})

    pushed, dragged = (
        reach(planner, FetchSimulator(FetchPush(), cornered), to(1.22, 0.66, approach=approach))
        for approach in (Approach.FROM_ABOVE, Approach.DRAG)
    )

    assert (pushed.outcome, dragged.outcome) == (Outcome.BLOCKED, Outcome.REACHED)


def test_a_gripper_left_above_the_cube_still_gets_it_home(planner):
    simulator = FetchSimulator(FetchPush(), load_world("empty", layout.CELL))
    for place in ([1.36, 0.75, 0.53], [1.22, 0.75, 0.53]):
        for _ in range(8):
            simulator.step(simulator.spec.arm.toward(np.array(place), simulator.observation, np.zeros(4)))

    result = reach(planner, simulator, to(1.4, 0.8))

    assert result.outcome is Outcome.REACHED
    assert np.ptp(result.path[:, 2]) < 0.01


def test_a_fallen_cube_or_a_broken_observation_ends_the_goal(planner):
    def outcome(index, value):
        step = FetchSimulator(FetchPush(), seed=0).report()
        step.observation[index] = value
        return Drive(planner, to(1.4, 0.8)).step(step).outcome

    assert outcome(5, 0.025) is Outcome.OBJECT_LOST
    assert outcome(20, np.nan) is Outcome.INVALID_OBSERVATION
    assert outcome(20, 3e38) is Outcome.INTERNAL_ERROR  # it overflows in the graph


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        (to(2.0, 0.75), "outside the workspace of fetch_push: x 1.13 to 1.52, y 0.47 to 1.03, z 0.425"),
        (Goal(np.array([1.3, 0.75, 0.6])), "outside the workspace"),
        (to(np.nan, 0.75), "not finite.*x 1.13 to 1.52"),
        (to(1.3, 0.75, tolerance_m=-1), "tolerance"),
        (to(1.3, 0.75, max_steps=10**9), "max_steps"),
        (to(1.3, 0.75, approach=9), "approach"),
    ],
)
def test_a_bad_goal_is_named(planner, goal, cause):
    with pytest.raises(InputError, match=cause):
        Drive(planner, goal)


@pytest.mark.parametrize(
    ("model", "noise_m", "finest", "cause"),
    [
        ("fetch_push", 0.0, 0.003, "controller"),
        ("fetch_push_plato", 0.0, 0.01, "controller"),
        ("fetch_push", 0.002, 0.008, "2 mm of noise"),
    ],
)
def test_a_tolerance_that_cannot_be_met_is_refused_with_the_finest_that_can(model, noise_m, finest, cause):
    planner, step = Planner.load(model), FetchSimulator(FetchPush(), seed=0).report()._replace(noise_m=noise_m)

    with pytest.raises(InputError, match=f"{cause}.*the finest is {finest}$"):
        Drive(planner, to(1.4, 0.8, tolerance_m=0.002), noise_m)
    assert isinstance(Drive(planner, to(1.4, 0.8, tolerance_m=finest), noise_m).step(step), np.ndarray)


def test_noise_that_the_first_observation_reveals_refuses_the_goal_too(planner):
    step = FetchSimulator(FetchPush(), seed=0).report()._replace(noise_m=0.002)

    result = Drive(planner, to(1.4, 0.8, tolerance_m=0.005)).step(step)

    assert (result.outcome, result.steps) == (Outcome.INVALID_GOAL, 0)


def test_a_student_honours_the_tolerance():
    student, simulator = (
        Planner.load("fetch_push_plato", 0),
        FetchSimulator(FetchPush(), load_world("empty", layout.CELL)),
    )
    for x, y in [(1.42, 0.85), (1.3, 0.65), (1.4, 0.7)]:
        assert reach(student, simulator, to(x, y, tolerance_m=0.02)).outcome is Outcome.REACHED
        assert np.linalg.norm(simulator.observation[layout.CUBE][:2] - (x, y)) < 0.02


@pytest.mark.parametrize(("goal_dim", "cause"), [(1, "y and z must be 0"), (4, "have 4 values")])
def test_a_point_that_is_no_goal_of_the_task_is_named(planner, goal_dim, cause):
    task = replace(planner.task, arm=None, pushing=None, workspace=Box((0,) * goal_dim, (2,) * goal_dim))

    with pytest.raises(InputError, match=cause):
        to(1.3, 0.75).resolved(task)


def test_with_no_commands_the_arm_holds_for_a_minute():
    simulator = FetchSimulator(FetchPush(), World(start=(1.2, 0.6)))
    for _ in range(4):
        simulator.step(np.array([0.3, 0.3, 1.0, 0.0]))

    assert hold(simulator, 5)[0] < 0.005  # its braking distance
    assert hold(simulator, 1500)[0] < 0.001


@given(st.lists(st.one_of(st.none(), st.tuples(st.booleans(), st.integers(-3, 1)))), st.integers(0, 1))
def test_the_gate_passes_only_fresh_commands_of_this_episode_and_each_once(events, max_age):
    gate, obeyed = CommandGate(Box((-1, -1), (1, 1)), max_age_steps=max_age), []
    for event in events:
        if event is not None:
            same_episode, lead = event
            gate.offer(
                gate.episode + (not same_episode), gate.step + lead, np.array([same_episode, (gate.step + lead) / 1e3])
            )
        elif (action := gate.advance()) is not None:
            assert action[0] == 1
            assert 0 <= gate.step - 1 - round(action[1] * 1e3) <= max_age
            obeyed.append(action[1])

    assert obeyed == sorted(set(obeyed))


def test_the_gate_refuses_a_malformed_action_and_clips_to_the_task_s_limits():
    gate = CommandGate(Box((-3, 0), (3, 0.2)), max_age_steps=0)

    assert not gate.offer(gate.episode, 0, np.array([0.0, np.nan]))
    assert not gate.offer(gate.episode, 0, np.zeros(3))
    assert gate.offer(gate.episode, 0, np.array([5.0, -0.5]))
    assert gate.advance().tolist() == [3.0, 0.0]


@pytest.mark.parametrize(("world", "outcome"), [("empty", Outcome.REACHED), ("long_wall", Outcome.BLOCKED)])
def test_commands_that_are_always_a_step_late_are_still_guarded(planner, world, outcome):
    simulator, drive, in_flight = (
        FetchSimulator(FetchPush(), load_world(world, layout.CELL)),
        Drive(planner, to(1.46, 0.75)),
        None,
    )
    while isinstance(answer := drive.step(simulator.report()), np.ndarray):
        simulator.step(in_flight)
        in_flight = answer

    assert answer.outcome is outcome
    assert outcome is Outcome.REACHED or answer.path[:, 0].max() < 1.33
