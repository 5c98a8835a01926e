"""Keeps a second process away from a file or folder. It needs only the standard library, as a bare robot does."""

import sys
from pathlib import Path
from typing import BinaryIO

from plangan_core.errors import InputError

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl


def lock(path: Path, refusal: str) -> BinaryIO:
    """Hold the lock file `path` until the result is closed, or the process ends in any way.

    The file stays afterwards: were it deleted, two processes could each lock a file of that name.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("ab")
    try:
        if sys.platform == "win32":
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError) as error:
        file.close()
        raise InputError(refusal) from error
    return file
