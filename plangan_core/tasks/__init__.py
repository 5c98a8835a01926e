"""What is observed, what a goal is, and what is known about each task."""

from plangan_core.errors import InputError
from plangan_core.tasks.fetch.push import FetchPush
from plangan_core.tasks.task import Task

TASKS: dict[str, Task] = {task.spec.name: task for task in (FetchPush(),)}


def get_task(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"unknown task '{name}': the tasks are {', '.join(TASKS)}")
    return TASKS[name]
