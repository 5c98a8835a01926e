"""The executor in worlds that change, or that it must cross though its model is wrong there."""

from benchmarks.executor import Job, run
from benchmarks.healing import is_close, shuttle
from plangan_core.repetition.memory import Memory
from plangan_core.repetition.retry_schedule import WAIT_REPETITIONS
from plangan_core.sim.world import load_world
from plangan_core.tasks.fetch import layout


def test_a_retry_fails_once_at_a_standing_wall_and_the_next_finds_it_gone():
    wall, empty, memory = load_world("long_wall", layout.CELL), load_world("empty", layout.CELL), Memory()
    shuttle(wall, memory, WAIT_REPETITIONS, seed=500)

    (retry,) = shuttle(wall, memory, 1, seed=500)
    assert retry.failed_moves
    assert 0 < memory.retries.wasted_steps < retry.steps
    assert not memory.retries.due

    after = shuttle(empty, memory, 16, seed=500)
    assert not any(map(is_close, after[:10]))
    assert list(map(is_close, after[14:])) == [True, True]


def test_cmaxpp_keeps_crossing_a_belt_where_cmax_goes_ever_further_round():
    cmax, cmaxpp = (run(Job("fetch_push", "conveyor", method, 500)).steps for method in ("cmax", "cmaxpp"))

    assert len(cmaxpp) == 20
    assert len(cmax) < 20 or sum(cmaxpp[10:]) < sum(cmax[10:])
