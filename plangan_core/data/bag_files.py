"""Finds a bag's files, and takes messages straight from those that rosbags cannot open.

rosbags needs what a recorder writes last: `metadata.yaml`, an MCAP's footer, and SQLite's checkpoint.
"""

import os
import re
import sqlite3
import struct
import sys
from collections.abc import Iterator
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from rosbags.rosbag2.storage_mcap import DECOMPRESSORS

from plangan_core.errors import InputError

_METADATA = "metadata.yaml"
# From the MCAP specification.
_MAGIC = b"\x89MCAP0\r\n"
_RECORD_START = struct.Struct("<BQ")  # the kind, and the length of what follows
_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK = 3, 4, 5, 6
_MESSAGE_DATA_OFFSET = 22
_CHUNK_START = struct.Struct("<16xQ4xI")  # the uncompressed size, and the length of the compression's name


def is_bag(path: Path) -> bool:
    return (path / _METADATA).exists() or bool(_files(path))


def was_closed(path: Path) -> bool:
    """Whether the recorder finished this folder or file, and all of it is here."""
    if path.is_dir() and not (path / _METADATA).exists():
        return False
    return not any(_is_cut_off(file) if file.suffix == ".mcap" else _has_log(file) for file in _files(path))


def scan(path: Path, message_type: str) -> Iterator[bytes]:
    """Every whole message of a type, still serialised. No index or definition is consulted."""
    files = _files(path)
    # Two recordings would number their episodes alike, and their steps would be mixed.
    if files and not set.intersection(*({file.stem, re.sub(r"_\d+$", "", file.stem)} for file in files)):
        raise InputError(f"{path} holds the files of several recordings. Put each in a folder of its own.")
    if packed := [file.name for file in path.glob("*.zstd") if file.with_suffix("") not in files]:
        raise InputError(f"{path} cannot be read while {packed[0]} is compressed. Run `unzstd` on its .zstd files.")
    for file in files:
        try:
            yield from (_scan_mcap if file.suffix == ".mcap" else _scan_sqlite)(file, message_type)
        except Exception as error:  # each decompressor has its own family
            raise InputError(
                f"{file} is damaged and cannot be read ({error}). Remove it from the bag, or repair it with "
                "`mcap recover` or sqlite3's `.recover`."
            ) from error


def _files(path: Path) -> list[Path]:
    """Shorter names come first, which puts `bag_2` before `bag_10`."""
    candidates = path.iterdir() if path.is_dir() else [path]
    files = [each for each in candidates if each.suffix in (".mcap", ".db3") and each.is_file()]
    return sorted(files, key=lambda file: (len(file.name), file.name))


def _is_cut_off(file: Path) -> bool:
    with file.open("rb") as stream:
        size = stream.seek(0, os.SEEK_END)
        stream.seek(max(len(_MAGIC), size - len(_MAGIC)))  # the magic both begins and ends a file
        return stream.read() != _MAGIC


def _has_log(file: Path) -> bool:
    return Path(f"{file}-wal").exists()


def _scan_sqlite(file: Path, message_type: str) -> Iterator[bytes]:
    if not file.stat().st_size:  # the recorder had only just opened it
        return
    # `immutable` leaves no trace in the folder, but would overlook the messages in a write-ahead log.
    access = "mode=ro" if _has_log(file) else "immutable=1"
    query = "SELECT data FROM messages JOIN topics ON topics.id = topic_id WHERE type = ? ORDER BY timestamp"
    with closing(sqlite3.connect(f"{file.resolve().as_uri()}?{access}", uri=True)) as database:
        for (raw,) in database.execute(query, [message_type]):
            yield raw


def _scan_mcap(file: Path, message_type: str) -> Iterator[bytes]:
    schemas, channels = set(), set()  # the two-byte ids that lead to `message_type`
    with file.open("rb") as stream:
        if not _MAGIC.startswith(stream.read(len(_MAGIC))):
            raise ValueError("it is no MCAP file")
        for kind, content in _records(stream, file.stat().st_size):
            if kind == _SCHEMA:
                (name_length,) = struct.unpack_from("<I", content, 2)
                if content[6 : 6 + name_length] == message_type.encode():
                    schemas.add(content[:2])
            elif kind == _CHANNEL and content[2:4] in schemas:
                channels.add(content[:2])
            elif kind == _MESSAGE and content[:2] in channels:
                yield content[_MESSAGE_DATA_OFFSET:]
    if _is_cut_off(file):
        print(f"{file} is cut off, so only the steps before the cut are read.", file=sys.stderr)


def _records(stream: BinaryIO, end: int) -> Iterator[tuple[int, bytes]]:
    """The kind and content of each whole record, with chunks unpacked."""
    while end - stream.tell() >= _RECORD_START.size:
        kind, length = _RECORD_START.unpack(stream.read(_RECORD_START.size))
        content = stream.read(min(length, end - stream.tell()))
        whole = len(content) == length
        if kind == _CHUNK and len(content) >= _CHUNK_START.size:
            size, name_length = _CHUNK_START.unpack_from(content)
            name_end = _CHUNK_START.size + name_length
            compression, packed = content[_CHUNK_START.size : name_end].decode(), content[name_end + 8 :]
            if whole or not compression:  # part of a compressed chunk cannot be unpacked
                records = DECOMPRESSORS[compression](packed, size)
                yield from _records(BytesIO(records), len(records))
        elif whole:
            yield kind, content
