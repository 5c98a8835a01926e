"""The task registry: what is observed, what a goal is, and what is known about each task."""

import pkgutil
import re
from pathlib import Path

from plangan_core.cell import SHIPPED_CELLS
from plangan_core.cell.description import Cell
from plangan_core.errors import InputError
from plangan_core.runtime.box import Box
from plangan_core.runtime.spec import TaskSpec
from plangan_core.tasks.cell.pick_task import PickCellTask
from plangan_core.tasks.cell.pose_task import PoseCellTask
from plangan_core.tasks.cell.task import CellTask
from plangan_core.tasks.fetch.pick_and_place import FetchPickAndPlace
from plangan_core.tasks.fetch.push import FetchPush
from plangan_core.tasks.planar.four_rooms import FourRooms
from plangan_core.tasks.planar.reacher import Reacher
from plangan_core.tasks.pusht.task import PushT
from plangan_core.tasks.task import Task

__all__ = ["TASKS", "Box", "Task", "cell_task", "get_shipped_task", "get_task", "task_of"]

TASKS: dict[str, Task] = {
    task.name: task for task in (FourRooms(), Reacher(), FetchPush(), FetchPickAndPlace(), PushT())
}


def get_shipped_task(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"'{name}' is not a shipped task: they are {', '.join(TASKS)}")
    return TASKS[name]


def cell_task(cell: Cell, trained: TaskSpec | None = None) -> CellTask:
    """`trained` is the task of a model from another cell, if that is to work in this one."""
    if cell.grasp:
        return PickCellTask(cell, trained)
    return (PoseCellTask if cell.angle_tolerance else CellTask)(cell, trained)


def task_of(spec: TaskSpec) -> Task:
    """Of a model that is for a cell or for a shipped task."""
    return cell_task(spec.cell, trained=spec) if spec.cell else get_shipped_task(spec.name)


def get_task(reference: str | Cell) -> Task:
    """A shipped task by its name, a cell or its file, an environment by its Gymnasium id, or `module:Class`."""
    if isinstance(reference, Cell):
        return cell_task(reference)
    if reference in TASKS:
        return TASKS[reference]
    if reference in SHIPPED_CELLS or Path(reference).suffix.lower() in (".yaml", ".yml") or Path(reference).is_file():
        from plangan_core.cell.file import read_cell

        return cell_task(read_cell(reference))
    if re.search(r"-v\d+$", reference):
        task = Task()
        task.env_id = reference
        return task
    if ":" not in reference:
        raise InputError(
            f"unknown task '{reference}': the tasks are {', '.join([*TASKS, *SHIPPED_CELLS])}, a cell's YAML file, "
            "a Gymnasium id such as FetchReach-v4, or a class of your own as module:Class"
        )
    try:
        task_class = pkgutil.resolve_name(reference)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import the task '{reference}': {error}") from error
    if not (isinstance(task_class, type) and issubclass(task_class, Task) and hasattr(task_class, "env_id")):
        raise InputError(f"'{reference}' must be a subclass of plangan_core.tasks.Task that sets env_id")
    return task_class()
