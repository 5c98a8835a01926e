"""The rule that every stored format shares: a file states its version, and a newer one is refused."""

from pathlib import Path

from plangan_core.errors import StoredFileError


def require_readable(path: Path, version: int, newest_known: int) -> None:
    if version > newest_known:
        raise StoredFileError(
            f"{path} has format version {version}, but this release reads up to {newest_known}. Upgrade plangan_ros."
        )
