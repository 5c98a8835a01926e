"""An executor's memory, kept on disk by one process at a time, for one cell."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from plangan_core.atomic import require_writable, writing
from plangan_core.errors import StoredFileError
from plangan_core.locking import lock
from plangan_core.repetition.memory import Memory
from plangan_core.runtime.spec import TaskSpec

_SAVE_PERIOD_S = 1.0


class MemoryFile:
    """Locks the file until `close`, or until the process ends. With no path, the memory starts empty and is not kept.

    Opening writes nothing to the file, but fails if it is in use, damaged or of another cell, or cannot be written.
    """

    def __init__(self, path: Path | None, task: TaskSpec) -> None:
        self._path = path and path.resolve()  # so that a link shares its target's lock, and stays a link
        self._saved_at = time.monotonic()
        self.memory = Memory()
        with ExitStack() as stack:
            if self._path:
                require_writable(self._path)
                refusal = f"another process is using the memory {path}. Stop it, or choose another file."
                with writing(self._path):
                    stack.enter_context(lock(self._path.with_name(f".{self._path.name}.lock"), refusal))
                self.memory = Memory.load(self._path)
                if difference := _difference(self.memory, task):
                    raise StoredFileError(
                        f"the memory {path} was learned in another cell or task: {difference}. "
                        "It is left as it is. Choose another file."
                    )
                self.memory.cell = _identity(task)
            self._lock = stack.pop_all()

    def save(self) -> None:
        if self._path:
            self.memory.save(self._path)
        self._saved_at = time.monotonic()

    def save_if_due(self) -> None:
        """Cheap enough to call at every step."""
        if time.monotonic() - self._saved_at >= _SAVE_PERIOD_S:
            self.save()

    def close(self) -> None:
        """Give up the lock. This does not save."""
        self._lock.close()


def _identity(task: TaskSpec) -> dict[str, Any]:
    """What gives a memory's places their meaning. A cell's task is named after its part and its tool."""
    if (cell := task.cell) is None:
        return {"task": task.name}
    return {
        "task": task.name,
        "arm": cell.arm and cell.arm.name,
        "table": [*cell.table.center[:2], *cell.table.size],
        "obstacles": sorted([*each.center, *each.size] for each in cell.obstacles),
    }


def _difference(memory: Memory, task: TaskSpec) -> str | None:
    if memory.cell is None:  # as in version 1, so it goes to the first task that could have made its moves
        ends = [np.array([trial.end_x, trial.end_y, task.workspace.low[-1]]) for trial in memory.trials]
        fits = all(task.pushing and task.workspace.contains(end, task.length_scale_m) for end in ends)
        return None if fits else f"its moves are no pushes within the workspace of {task.name}"
    for key, value in _identity(task).items():
        if memory.cell.get(key) != value:
            return f"it has the {key} {memory.cell.get(key)!s:.100}, and this model has {value!s:.100}"
    return None
