"""Writes a rosbag2 folder of one topic, in MCAP, that is whole at every moment.

An MCAP file cannot be read until it is closed. So each save writes the newest file anew and moves it into place, and
the bag is split into files to keep that cheap.
"""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys.store import Typestore
from ruamel.yaml import YAML

from plangan_core.atomic import replacing, writing

MESSAGES_PER_FILE = 10_000  # a reader opens every file at once, and the longest recording then has about 500
_METADATA = "metadata.yaml"


class GrowingBag:
    """The folder appears at the first save that has a message. Messages come in the order of their times."""

    def __init__(self, path: Path, topic: str, message_type: str, store: Typestore) -> None:
        self.path, self._topic, self._message_type, self._store = path, topic, message_type, store
        self._full_files: list[dict[str, Any]] = []  # as the metadata lists them
        self._messages: list[tuple[int, bytes]] = []  # that are in no full file
        self._unsaved, self._begun = False, False

    def append(self, time_ns: int, message: object) -> None:
        self._messages.append((time_ns, bytes(self._store.serialize_cdr(message, self._message_type))))
        self._unsaved = True

    def save(self) -> None:
        """After a failure the folder is still whole, and no message is forgotten."""
        while self._unsaved:
            with writing(self.path):
                file = self._save_newest_file(self._messages[:MESSAGES_PER_FILE])
            self._unsaved = len(self._messages) > MESSAGES_PER_FILE
            if file["message_count"] == MESSAGES_PER_FILE:
                self._full_files.append(file)
                del self._messages[:MESSAGES_PER_FILE]

    def continue_in(self, path: Path) -> None:
        """After a failed save, move on to a new folder of the same name, which the next save makes whole."""
        if self._begun:
            with writing(path):
                path.mkdir()
                for file in self._full_files:
                    shutil.copy(self.path / file["path"], path)
        self.path = path

    def _save_newest_file(self, messages: list[tuple[int, bytes]]) -> dict[str, Any]:
        name = f"{self.path.name}_{len(self._full_files)}" if self._full_files else self.path.name
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=self.path if self._begun else self.path.parent) as scratch:
            part = Path(scratch, name)
            with Writer(part, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
                connection = writer.add_connection(self._topic, self._message_type, typestore=self._store)
                for time_ns, content in messages:
                    writer.write(connection, time_ns, content)
            metadata = YAML().load(part / _METADATA)
            file: dict[str, Any] = metadata["rosbag2_bagfile_information"]["files"][0]
            with (part / file["path"]).open("r+b") as written:
                os.fsync(written.fileno())
            _describe(metadata["rosbag2_bagfile_information"], [*self._full_files, file])
            with replacing(part / _METADATA) as new_metadata:
                YAML().dump(metadata, new_metadata)
            if self._begun:
                for each in (file["path"], _METADATA):  # in this order, the metadata never promises too much
                    (part / each).replace(self.path / each)
            else:
                part.rename(self.path)
                self._begun = True
        return file


def _describe(information: dict[str, Any], files: list[dict[str, Any]]) -> None:
    """Turn the metadata of a bag's last file into that of them all."""
    first_ns, last_ns = (file["starting_time"]["nanoseconds_since_epoch"] for file in (files[0], files[-1]))
    count = sum(file["message_count"] for file in files)
    information["topics_with_message_count"][0]["message_count"] = count
    information.update(
        files=files,
        relative_file_paths=[file["path"] for file in files],
        starting_time={"nanoseconds_since_epoch": first_ns},
        duration={"nanoseconds": last_ns - first_ns + files[-1]["duration"]["nanoseconds"]},
        message_count=count,
    )
