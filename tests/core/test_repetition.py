"""The executor, on the real simulator."""

import json

import numpy as np
import pytest

from benchmarks.executor import Job, crosses, run
from plangan_core.repetition.assembly import make_router
from plangan_core.repetition.cost_map import CostMap
from plangan_core.repetition.executor import MAX_STEPS, Ending, Executor
from plangan_core.repetition.memory import ContactPoint, Memory
from plangan_core.runtime.goal import Outcome, Result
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
