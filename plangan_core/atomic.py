"""Writes a file so that a crash leaves the old content or the new, never a part."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name `path` in a failure: a full disk names no file, and other errors name a scratch one."""
    try:
        yield
    except OSError as error:
        if error.strerror is None:  # it has been through here, or is not the system's
            raise
        raise OSError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write, and move it onto `path` if the block ends without an error."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(_scratch_name(path))
    try:
        with writing(path):
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def require_writable(path: Path, *, folder: bool = False) -> None:
    """Find out before a run, and not after it, that a file or a folder cannot be written. This leaves no trace."""
    with writing(path):
        if not folder and path.is_dir():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        home = path.absolute() if folder else path.absolute().parent
        probe = next(each for each in (home, *home.parents) if each.exists()) / _scratch_name(path)
        probe.touch()
        probe.unlink()


def _scratch_name(path: Path) -> str:
    """The suffix stays, because encoders choose their format by it."""
    return f".{path.stem}.{uuid.uuid4().hex[:8]}{path.suffix}"
