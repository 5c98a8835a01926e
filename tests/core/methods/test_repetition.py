"""The executor, on the real simulator."""

import json

import numpy as np
import pytest

from benchmarks.executor import Job, crosses, run
from plangan_core.repetition.assembly import make_router
from plangan_core.repetition.contacts import bump_of
from plangan_core.repetition.cost_map import CostMap
from plangan_core.repetition.executor import MAX_STEPS, Ending, Executor
from plangan_core.repetition.memory import ContactPoint, Memory
from plangan_core.repetition.moves import trial_of
from plangan_core.runtime.goal import Contact, Goal, Outcome, Result
from plangan_core.sim.world import World, load_world
from plangan_core.simulation import repeat
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.push import FetchPush
from plangan_core.tasks.fetch.simulator import FetchSimulator

TARGETS = [np.array([1.46, 0.75, 0]), np.array([1.22, 0.75, 0])]


def shuttle(planner, world, memory, repetitions, strategy="adaptive"):
    executor = Executor(planner.task, make_router(strategy, planner.task, memory), TARGETS, repetitions)
    return repeat(planner, FetchSimulator(FetchPush(), world, seed=0), executor)


def detour(repetition):
    return max(np.abs(result.path[:, 1] - 0.75).max() for _, result in repetition.moves)


@pytest.mark.parametrize("world", ["wall", "long_wall", "corner", "ice", "heavy", "random"])
def test_every_repetition_finishes_with_the_cube_on_the_table_and_out_of_the_walls(world):
    outcome = run(Job("fetch_push", world, "adaptive", seed=500))

    assert (len(outcome.steps), outcome.fell, outcome.crossed) == (20, False, False)


def test_the_audit_sees_a_cube_that_jumps_a_wall():
    assert crosses([np.array([1.30, 0.75, 0.425]), np.array([1.37, 0.75, 0.425])], load_world("wall", layout.CELL))


def test_remembering_beats_forgetting():
    remembering, forgetting = (run(Job("fetch_push", "long_wall", method, 501)) for method in ("adaptive", "forgetful"))

    assert sum(remembering.steps[10:]) < 0.7 * sum(forgetting.steps[10:])


@pytest.mark.parametrize(("strategy", "completed"), [("cmax", True), ("cmaxpp", True), ("none", False)])
def test_only_the_planner_alone_is_stopped_by_a_wall(plangan, failure, strategy, completed):
    run = plangan if completed else failure

    result = run("repeat", "fetch_push", "--world", "long_wall", "--strategy", strategy, "--repetitions", 2)

    assert result["completed"] is completed


def test_told_to_forget_a_removed_wall_it_takes_the_short_route_again(planner):
    memory = Memory()
    shuttle(planner, load_world("long_wall", layout.CELL), memory, 4)

    remembering, _ = shuttle(planner, load_world("empty", layout.CELL), memory, 1)
    memory.forget()
    forgetting, _ = shuttle(planner, load_world("empty", layout.CELL), memory, 1)

    assert detour(remembering[0]) > 0.14
    assert detour(forgetting[0]) < 0.05


def test_a_wall_put_on_a_known_route_is_learned(planner):
    memory = Memory()
    shuttle(planner, load_world("empty", layout.CELL), memory, 6)

    repetitions, ending = shuttle(planner, load_world("long_wall", layout.CELL), memory, 8)

    assert ending.outcome is Outcome.REACHED
    assert sum(repetition.failed_moves for repetition in repetitions[4:]) <= 3


def test_an_unreachable_target_ends_after_a_bounded_effort(planner):
    world = World(start=(1.22, 0.75), walls=[{"center": (1.34, 0.75), "size": (0.02, 0.7, 0.06)}])

    (repetition,), ending = shuttle(planner, world, Memory(), 3)

    assert ending.outcome is Outcome.UNREACHABLE
    assert repetition.steps < MAX_STEPS
    assert not crosses(list(np.concatenate([result.path for _, result in repetition.moves])), world)


@pytest.mark.parametrize("outcome", [Outcome.CANCELED, Outcome.PREEMPTED, Outcome.RESET, Outcome.STALE_OBSERVATION])
def test_an_interrupted_move_teaches_nothing(planner, outcome):
    memory, path = Memory(), np.array([[1.22, 0.75, 0.425]])
    executor = Executor(planner.task, make_router("adaptive", planner.task, memory), TARGETS, 2)
    executor.advance(None)
    executor.advance(Result(Outcome.REACHED, "", path, 0.24, 0))

    assert executor.advance(Result(outcome, "why", path, 0.24, 9)) == Ending(outcome, "why")
    assert memory == Memory()


def test_the_cost_map_joins_bumps_and_yields_to_the_trail(planner):
    def crossings(memory, y):
        cost_map = CostMap(memory, planner.task.workspace, planner.task.pushing)
        return cost_map.along(np.array([1.25, y]), np.array([1.43, y]))[0]

    one, two = (
        Memory(bumps=[ContactPoint(1.34, 0.70, 0.0)]),
        Memory(bumps=[ContactPoint(1.34, 0.70, 0.0), ContactPoint(1.34, 0.80, 0.0)]),
    )

    assert crossings(one, 0.70) > 0.85
    assert 0.2 < crossings(one, 0.75) < 0.6 < crossings(two, 0.75)
    two.add_trail(np.linspace((1.25, 0.75), (1.43, 0.75), 15))
    assert crossings(two, 0.75) < 0.1


def test_a_contact_beside_a_known_wall_does_not_close_the_way_past_it(planner):
    memory = Memory(bumps=[ContactPoint(1.34, y, 0.0) for y in (0.74, 0.82)])
    memory.add_trail(np.linspace((1.25, 0.92), (1.43, 0.92), 19))
    suspected, trail = CostMap(memory, planner.task.workspace, planner.task.pushing), set(memory.trail)

    def bump_at(x, y):
        return bump_of(Contact(np.array([x + 0.025, y, 0.425]), by_object=True), np.array([x, y, 0.425]), suspected)

    memory.add_bump(bump_at(1.31, 0.915))

    assert memory.bumps[-1].y < 0.9
    assert memory.trail == trail
    assert bump_at(1.305, 0.78) == pytest.approx((1.338, 0.78, 0.0))  # head on
    assert bump_at(1.40, 0.92) == pytest.approx((1.433, 0.92, 0.0))  # on the trail, and far from the wall


@pytest.mark.parametrize(("aside_m", "steps", "as_modelled"), [(0.02, 25, True), (0.08, 25, False), (0.02, 60, False)])
def test_a_deflected_or_slow_success_is_a_discrepancy(planner, aside_m, steps, as_modelled):
    path = np.array([[1.22, 0.75, 0.425], [1.34, 0.75 + aside_m, 0.425], [1.46, 0.75, 0.425]])

    trial = trial_of(planner.task, Goal(path[-1]), Result(Outcome.REACHED, "", path, 0.0, steps))

    assert (trial.succeeded, trial.as_modelled) == (True, as_modelled)


def test_memory_carries_over_between_commands_until_it_is_forgotten(plangan, tmp_path):
    file, picture = tmp_path / "memory.json", tmp_path / "routes.png"
    command = ["repeat", "fetch_push", "--world", "long_wall", "--memory", file, "--repetitions", 3]

    first = plangan(*command, "--picture", picture)["steps"]
    Memory.load(file).save(tmp_path / "copy.json")
    assert (tmp_path / "copy.json").read_text() == file.read_text()
    assert plangan(*command)["steps"][0] < 0.8 * first[0]
    assert plangan(*command, "--forget")["steps"] == first
    assert picture.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"format": "plangan_memory", "format_v', "damaged"),
        ('{"name": "something else"}', "not an executor's memory"),
        (json.dumps({"format": "plangan_memory", "format_version": 3}), "format version 3"),
    ],
)
def test_a_bad_memory_file_is_named_and_kept(refusal, tmp_path, content, cause):
    file = tmp_path / "memory.json"
    file.write_text(content)

    assert cause in refusal("repeat", "fetch_push", "--world", "wall", "--memory", file, "--forget")
    assert file.read_text() == content
