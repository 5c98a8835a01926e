"""What is observed, what a goal is, and what is known about each task."""

import pkgutil
import re

from plangan_core.errors import InputError
from plangan_core.runtime.spec import Box
from plangan_core.tasks.fetch.pick_and_place import FetchPickAndPlace
from plangan_core.tasks.fetch.push import FetchPush
from plangan_core.tasks.planar.four_rooms import FourRooms
from plangan_core.tasks.planar.reacher import Reacher
from plangan_core.tasks.task import Task

__all__ = ["TASKS", "Box", "Task", "get_shipped_task", "get_task"]

TASKS: dict[str, Task] = {task.name: task for task in (FourRooms(), Reacher(), FetchPush(), FetchPickAndPlace())}


def get_shipped_task(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"'{name}' is not a shipped task: they are {', '.join(TASKS)}")
    return TASKS[name]


def get_task(reference: str) -> Task:
    """A shipped task by its name, any environment by its Gymnasium id, or a user's task as `module:Class`."""
    if reference in TASKS:
        return TASKS[reference]
    if re.search(r"-v\d+$", reference):
        task = Task()
        task.env_id = reference
        return task
    if ":" not in reference:
        raise InputError(
            f"unknown task '{reference}': the tasks are {', '.join(TASKS)}, a Gymnasium id such as FetchReach-v4, "
            "or a class of your own as module:Class"
        )
    try:
        task_class = pkgutil.resolve_name(reference)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import the task '{reference}': {error}") from error
    if not (isinstance(task_class, type) and issubclass(task_class, Task) and hasattr(task_class, "env_id")):
        raise InputError(f"'{reference}' must be a subclass of plangan_core.tasks.Task that sets env_id")
    return task_class()
