"""Tells a shipped file's name from a path of the user's."""

from collections.abc import Callable, Mapping
from pathlib import Path

from plangan_core.errors import InputError


def locate(name: str | Path, shipped: Mapping[str, Path], kind: str, file_at: Callable[[Path], Path] = Path) -> Path:
    """The file that `name` stands for, which need not exist. `file_at` gives the file that a user's path means."""
    local = file_at(Path(name).expanduser())
    if str(name) not in shipped:
        return local
    if not local.is_file():
        return shipped[str(name)]
    if isinstance(name, Path):  # which drops a leading ./, and so could not choose
        return local
    raise InputError(
        f"'{name}' is both a shipped {kind} and your {local.absolute()}. "
        f"Give ./{name} for yours, or {shipped[name]} for the shipped one."
    )
