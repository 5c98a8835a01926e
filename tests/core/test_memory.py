"""The executor's memory file, and its schedule of retries."""

import json
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from plangan_core import Planner
from plangan_core.cell.description import Obstacle
from plangan_core.errors import StoredFileError
from plangan_core.repetition.memory import ContactPoint, Memory
from plangan_core.repetition.memory_file import MemoryFile
from plangan_core.repetition.retry_schedule import RetrySchedule

VERSION_1 = Path(__file__).parents[1] / "released" / "memory.json"


@pytest.fixture(scope="module")
def cell_task():
    return Planner.load("panda_t").task


def open_and_save(path, task):
    with closing(MemoryFile(path, task)) as file:
        file.save()
    return file.memory


def test_version_1_becomes_version_2_of_the_task_that_fits_it(planner, cell_task, tmp_path):
    file = Path(shutil.copy(VERSION_1, tmp_path))
    with pytest.raises(StoredFileError, match="another cell or task"):
        open_and_save(file, cell_task)

    memory = open_and_save(file, planner.task)

    old, new = json.loads(VERSION_1.read_text()), json.loads(file.read_text())
    assert (new["format_version"], new["cell"]) == (2, {"task": "fetch_push"})
    assert all(new[key] == old[key] for key in ("repetitions", "bumps", "trail"))
    assert new["trials"] == [[*trial, trial[-1]] for trial in old["trials"]]
    assert Memory.load(file) == memory


def test_a_memory_is_refused_in_another_cell_but_not_for_another_tolerance(cell_task, tmp_path):
    file, cell = tmp_path / "memory.json", cell_task.cell
    Memory(repetitions=7).save(file)
    open_and_save(file, cell_task)
    others = {
        "arm": replace(cell.arm, name="other"),
        "table": replace(cell.table, size=(0.3, 0.3)),
        "obstacles": (Obstacle(center=(0.5, 0.2), size=(0.1, 0.02, 0.05)),),
    }

    for key, value in others.items():
        with pytest.raises(StoredFileError, match=f"another cell or task: it has the {key}"):
            open_and_save(file, replace(cell_task, cell=replace(cell, **{key: value})))
    assert open_and_save(file, replace(cell_task, cell=replace(cell, tolerance=0.02))).repetitions == 7


def test_the_command_leaves_the_memory_of_another_task_as_it_is(cell_task, refusal, tmp_path):
    open_and_save(file := tmp_path / "memory.json", cell_task)
    before = file.read_bytes()

    line = refusal("repeat", "fetch_push", "--world", "wall", "--memory", file, "--forget")

    assert f"it has the task {cell_task.name}, and this model has fetch_push" in line
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    "change", [{"fresh_bumps": 1}, {"retries": {"waited": "long"}}, {"retries": {"other": 1}}, {"cell": "panda"}]
)
def test_a_damaged_schedule_or_cell_is_named(tmp_path, change):
    Memory().save(file := tmp_path / "memory.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | change))

    with pytest.raises(StoredFileError, match="damaged"):
        Memory.load(file)


def test_rounds_of_retries_do_not_crowd_out_what_else_is_known():
    memory = Memory(bumps=[far_end := ContactPoint(1.34, 0.88, 0.0)])
    for _ in range(200):
        memory.begin_retry_round()
        memory.add_bump(ContactPoint(1.34, 0.75, 0.0))

    assert far_end in memory.bumps
    assert len(memory.bumps) < 5


@pytest.mark.parametrize(("cost", "longest_wait"), [(0, 13), (60, 13), (500, 101)])
def test_retries_never_stop_and_waste_at_most_a_tenth(cost, longest_wait):
    schedule, retried = RetrySchedule(), [0]
    for repetition in range(1000):
        if due := schedule.due:
            schedule.fail()
            retried.append(repetition)
        schedule.finish(50 + cost * due)

    assert schedule.wasted_steps == cost * (len(retried) - 1) <= 0.1 * 50 * 1000 + cost
    assert max(later - earlier for earlier, later in zip(retried, [*retried[1:], 1000], strict=True)) <= longest_wait
