"""Reads and writes episodes as rosbag2 recordings of `observation`, with no ROS."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import MessageDefinitionFormat
from rosbags.rosbag2 import Reader, ReaderError
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from plangan_core.data.bag_files import scan, was_closed
from plangan_core.data.checking import checked_episode, checked_track, require_within_limit
from plangan_core.data.episodes import Episode
from plangan_core.data.growing_bag import GrowingBag
from plangan_core.errors import InputError
from plangan_core.runtime.spec import TaskSpec

MESSAGE_TYPE, SAFETY_TYPE = "plangan_ros/msg/Observation", "plangan_ros/msg/Safety"

# Humble's bags do not carry their types' definitions. A test holds the latest to the files in msg/.
_FIRST_DEFINITION = """
std_msgs/Header header
uint64 episode
uint64 step
string task
float64[] vector
float64[] applied_action
geometry_msgs/Point achieved
float64 uncertainty
"""
_DEFINITIONS = {
    MESSAGE_TYPE: _FIRST_DEFINITION + "float64 noise\nSafety safety",
    SAFETY_TYPE: """
uint8 OBSTACLE=0
uint8 END_OF_REACH=1
uint8 NO_RESPONSE=2
bool probing
bool limited
uint32 stalls
uint8 stall_cause
geometry_msgs/Point stall_position
geometry_msgs/Vector3 stall_direction
string fault
""",
}


def make_typestore(definitions: Mapping[str, str] = _DEFINITIONS) -> Typestore:
    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, definition in definitions.items():
        store.register(get_types_from_msg(definition, name))
    return store


def read_rosbag(path: Path, spec: TaskSpec) -> list[Episode]:
    """`command` is not read: an observation carries what was really applied, which a late command was not."""
    return [
        checked_episode(
            [each.vector for each in run], [each.applied_action for each in run[1:]], spec, name, run[0].step
        )
        for name, run in _runs(path, spec)
    ]


def read_rosbag_tracks(path: Path, spec: TaskSpec) -> list[np.ndarray]:
    """Only `achieved` is read, so the actions and the vector may be empty."""
    tracks = []
    for name, run in _runs(path, spec):
        points = np.array([(each.achieved.x, each.achieved.y, each.achieved.z) for each in run])
        tracks.append(checked_track(points[:, : spec.point_dim], spec, name, run[0].step))
    return tracks


def _runs(path: Path, spec: TaskSpec) -> Iterator[tuple[str, list[Any]]]:
    """Named runs of successive messages, ordered by episode and step, not by arrival. A gap or a reset splits them."""
    episodes: defaultdict[int, dict[int, Any]] = defaultdict(dict)
    for message in _messages(path):
        if message.task != spec.name:
            raise InputError(f"{path} is a recording of '{message.task}', not of '{spec.name}'")
        if not (hasattr(message, "safety") and message.safety.fault):  # a frozen tracker's steps would teach untruths
            episodes[message.episode][message.step] = message  # a lockstep bridge repeats itself
    for episode, messages in episodes.items():
        for _, group in itertools.groupby(enumerate(sorted(messages)), lambda pair: pair[1] - pair[0]):
            if len(run := [messages[step] for _, step in group]) > 1:
                yield f"{path}, episode {episode}", run


def _messages(path: Path) -> Iterator[Any]:
    try:
        for raw, definition in _indexed(path) if was_closed(path) else _scanned(path):
            try:
                yield _typestore(definition).deserialize_cdr(raw, MESSAGE_TYPE)
            except SerdeError:  # it is too short, and the bag does not say that it is of the first version
                yield _typestore(_FIRST_DEFINITION).deserialize_cdr(raw, MESSAGE_TYPE)
    except (OSError, ReaderError, SerdeError, TypesysError) as error:
        raise InputError(f"{path} cannot be read as a rosbag2 recording: {error}") from error


def _indexed(path: Path) -> Iterator[tuple[bytes, str | None]]:
    """Serialised observations, each with its definition if the bag has it. No other topic's type is parsed."""
    reader = Reader(path)
    try:
        reader.open()
    except KeyError:  # rosbags fails on the encoding `unknown`, which marks a type that the recorder could not find
        yield from _scanned(path)
        return
    with closing(reader):
        connections = [connection for connection in reader.connections if connection.msgtype == MESSAGE_TYPE]
        if not connections:
            raise InputError(f"{path} holds no {MESSAGE_TYPE}, only: {', '.join(reader.topics) or 'nothing'}")
        require_within_limit(sum(connection.msgcount for connection in connections), path)
        for connection, _, raw in reader.messages(connections):
            yield raw, connection.msgdef.data if connection.msgdef.format is MessageDefinitionFormat.MSG else None


def _scanned(path: Path) -> list[tuple[bytes, str | None]]:
    messages = list(scan(path, MESSAGE_TYPE))
    if not messages:
        raise InputError(f"{path} holds no whole {MESSAGE_TYPE}. Record `observation`, and stop recording with Ctrl-C.")
    require_within_limit(len(messages), path)
    return [(raw, None) for raw in messages]


@cache
def _typestore(definition: str | None) -> Typestore:
    return make_typestore({MESSAGE_TYPE: definition} if definition else _DEFINITIONS)


class EpisodeWriter:
    """Turns steps into the messages that `ros2 bag record` would have kept. `bag.save` puts them on disk."""

    def __init__(self, spec: TaskSpec, path: Path) -> None:
        self._spec, self._store = spec, make_typestore()
        self.bag = GrowingBag(path, "/observation", MESSAGE_TYPE, self._store)
        self._times_ns = itertools.count(0, round(spec.control_period_s * 1e9))
        self._episode, self._step = 0, 0
        self._start: np.ndarray | None = None

    def begin_episode(self, observation: np.ndarray) -> None:
        """It is left out if no step follows."""
        self._start = observation

    def add_step(self, observation: np.ndarray, applied_action: np.ndarray) -> None:
        if self._start is not None:
            self._episode, self._step = self._episode + 1, 0
            self._append(self._start, np.empty(0))
            self._start = None
        self._step += 1
        self._append(observation, applied_action)

    def _append(self, observation: np.ndarray, applied_action: np.ndarray) -> None:
        types: Any = self._store.types
        vector, time_ns = observation.astype(float), next(self._times_ns)
        nowhere = (types[f"geometry_msgs/msg/{kind}"](0.0, 0.0, 0.0) for kind in ("Point", "Vector3"))
        message = types[MESSAGE_TYPE](
            header=types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](*divmod(time_ns, 10**9)), "world"),
            episode=self._episode,
            step=self._step,
            task=self._spec.name,
            vector=vector,
            applied_action=applied_action.astype(float),
            achieved=types["geometry_msgs/msg/Point"](*np.append(self._spec.goals.achieved(vector), [0, 0])[:3]),
            uncertainty=0.0,
            noise=0.0,
            safety=types[SAFETY_TYPE](False, False, 0, 0, *nowhere, ""),
        )
        self.bag.append(time_ns, message)


def write_rosbag(episodes: Sequence[Episode], spec: TaskSpec, path: Path) -> None:
    """Write a new folder, in MCAP."""
    writer = EpisodeWriter(spec, path)
    for episode in episodes:
        writer.begin_episode(episode.observations[0])
        for observation, action in zip(episode.observations[1:], episode.actions, strict=True):
            writer.add_step(observation, action)
    writer.bag.save()
