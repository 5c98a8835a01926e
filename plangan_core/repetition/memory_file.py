"""An executor's memory, kept on disk by one process at a time."""

import time
from contextlib import ExitStack
from pathlib import Path

from plangan_core.atomic import require_writable, writing
from plangan_core.locking import lock
from plangan_core.repetition.memory import Memory

_SAVE_PERIOD_S = 1.0


class MemoryFile:
    """Locks the file until `close`, or until the process ends. With no path, the memory starts empty and is not kept.

    Opening writes nothing to the file, but fails if it is in use, damaged or cannot be written.
    """

    def __init__(self, path: Path | None) -> None:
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
