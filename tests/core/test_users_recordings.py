"""Recordings as users have them: among other topics, left by a killed recorder, or in Minari's other formats."""

import json
import shutil
import sqlite3
import warnings
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import minari
import pytest
from minari.data_collector import EpisodeBuffer
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Reader, StoragePlugin, Writer

from plangan_core.data.episodes import Episode
from plangan_core.data.rosbag import MESSAGE_TYPE, make_typestore, write_rosbag
from plangan_core.data.sources import load_episodes
from plangan_core.errors import InputError
from plangan_core.tasks.registry import make_env
from tests.core.test_own_data import TASK, assert_same, noise_episode

EPISODE = noise_episode(23)
MCAP, SQLITE = StoragePlugin.MCAP, StoragePlugin.SQLITE3
OTHER_HASH = "RIHS01_" + "0" * 64
each_storage = pytest.mark.parametrize("storage", [MCAP, SQLITE], ids=["mcap", "sqlite"])


def serialized(episode, folder):
    write_rosbag([episode], TASK.spec, folder)
    with Reader(folder) as reader:
        return [raw for _, _, raw in reader.messages()]


@pytest.fixture
def messages(tmp_path):
    return serialized(EPISODE, tmp_path / "whole")


def record(folder, messages, storage, other=("std_msgs/msg/Empty", ""), compression=CompressionMode.NONE):
    """Write the messages among those of another topic, and give the bag's one file."""
    writer = Writer(folder, version=8, storage_plugin=storage)
    writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        unrelated = writer.add_connection("/other", other[0], msgdef=other[1], rihs01=OTHER_HASH)
        observation = writer.add_connection("/observation", MESSAGE_TYPE, typestore=make_typestore())
        for time, raw in enumerate(messages):
            writer.write(unrelated, time, b"\0\1\0\0\0")
            writer.write(observation, time, raw)
    return next(folder.glob(f"{folder.name}.*"))


def load(source):
    return load_episodes(str(source), TASK)


def first_steps(episode, count):
    return Episode(episode.observations[: count + 1], episode.actions[:count])


@each_storage
@pytest.mark.parametrize(
    "other",
    [
        ("example_interfaces/srv/AddTwoInts_Event", "int64 a\nint64 b\n---\nint64 sum\n"),
        ("std_msgs/msg/Char", "char data\n"),
        ("vendor/msg/Unparsable", "this is ? no definition"),
        ("std_msgs/msg/Header", "uint32 seq\n"),
    ],
    ids=lambda other: other[0],
)
def test_the_types_of_other_topics_do_not_matter(tmp_path, messages, storage, other):
    file = record(tmp_path / "bag", messages, storage, other)

    for source in (file.parent, file):
        assert_same(load(source), [EPISODE])


@each_storage
def test_a_topic_whose_definition_the_recorder_did_not_find_does_not_matter(tmp_path, messages, storage, capsys):
    file = record(tmp_path / "bag", messages, storage, ("vendor/action/Go_FeedbackMessage", ""))
    if storage is MCAP:
        file.write_bytes(file.read_bytes().replace(b"ros2msg\0\0\0\0", b"unknown\0\0\0\0"))
    else:
        with closing(sqlite3.connect(file)) as database, database:
            database.execute("UPDATE message_definitions SET encoding = 'unknown' WHERE topic_type LIKE 'vendor%'")

    for source in (file.parent, file):
        assert_same(load(source), [EPISODE])
    assert capsys.readouterr().err == ""


@each_storage
@pytest.mark.parametrize("compression", [CompressionMode.FILE, CompressionMode.MESSAGE])
def test_a_compressed_bag_is_read(tmp_path, messages, storage, compression):
    assert_same(load(record(tmp_path / "bag", messages, storage, compression=compression).parent), [EPISODE])


@each_storage
def test_split_files_with_no_metadata_are_read_in_numeric_order(tmp_path, storage):
    episodes = [noise_episode(2, seed) for seed in range(12)]
    write_rosbag(episodes, TASK.spec, tmp_path / "whole")
    with Reader(tmp_path / "whole") as reader:
        messages = [raw for _, _, raw in reader.messages()]
    (killed := tmp_path / "killed").mkdir()
    for index in range(18):  # two messages each, so that episodes span files
        file = record(tmp_path / f"bag_{index}", messages[2 * index : 2 * index + 2], storage)
        shutil.copy(file, killed)
    (killed / f"bag_18{file.suffix}").touch()  # the recorder had only just opened it

    assert_same(load(killed), episodes)


@pytest.mark.parametrize("name", ["mcap", "humble"])
def test_a_bag_of_the_first_release_needs_no_metadata(tmp_path, name):
    released = Path(__file__).parents[1] / "released" / name
    shutil.copytree(released, tmp_path / name, ignore=shutil.ignore_patterns("metadata.yaml"))

    assert_same(load(tmp_path / name), load(released))


def test_steps_still_in_sqlite_s_write_ahead_log_are_read(tmp_path, messages):
    file = record(tmp_path / "bag", messages[:5], SQLITE)
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")  # as the recorder's `resilient` preset does
        database.executemany(
            "INSERT INTO messages (topic_id, timestamp, data) VALUES (2, ?, ?)", enumerate(messages[5:], 5)
        )
        killed = shutil.copytree(file.parent, tmp_path / "killed", ignore=shutil.ignore_patterns("metadata.yaml"))
    before = {each: each.read_bytes() for each in (killed / "bag.db3", killed / "bag.db3-wal")}

    for source in (killed, killed / "bag.db3"):
        assert_same(load(source), [EPISODE])
    assert {each: each.read_bytes() for each in before} == before


def test_folders_that_would_be_read_wrongly_are_refused(tmp_path, messages):
    for name in ("mixed", "compressed", "damaged"):
        (tmp_path / name).mkdir()
    for name in ("monday_0", "tuesday_0"):
        shutil.copy(record(tmp_path / name, messages, MCAP), tmp_path / "mixed")
    for name, compression in (("bag_0", CompressionMode.FILE), ("bag_1", CompressionMode.NONE)):
        shutil.copy(record(tmp_path / name, messages, MCAP, compression=compression), tmp_path / "compressed")
    (tmp_path / "damaged" / "bag_0.db3").write_text("no database" * 20)

    for name, cure in (("mixed", "a folder of its own"), ("compressed", "unzstd"), ("damaged", "cannot be read")):
        with pytest.raises(InputError, match=cure):
            load(tmp_path / name)


@pytest.mark.parametrize("metadata", [True, False])
def test_an_mcap_that_is_cut_off_gives_its_whole_steps_and_is_left_alone(tmp_path, messages, capsys, metadata):
    file = record(tmp_path / "bag", messages, MCAP)
    whole = file.read_bytes()
    file.write_bytes(cut := whole[: whole.index(messages[11]) + 100])
    if not metadata:
        (file.parent / "metadata.yaml").unlink()

    for source in (file.parent, file):
        assert_same(load(source), [first_steps(EPISODE, 10)])
        (line,) = capsys.readouterr().err.splitlines()
        assert f"{file} is cut off" in line
    assert file.read_bytes() == cut


def test_an_mcap_cut_anywhere_gives_its_whole_steps_or_a_refusal(tmp_path, messages):
    file = record(tmp_path / "bag", messages[:4], MCAP)
    whole = file.read_bytes()
    ends = [whole.index(raw) + len(raw) for raw in messages[:4]]

    for size in [*range(120), *range(120, len(whole), 37)]:
        file.write_bytes(whole[:size])
        if (steps := sum(end <= size for end in ends) - 1) > 0:
            assert_same(load(file), [first_steps(EPISODE, steps)])
        else:
            with pytest.raises(InputError, match="holds no"):
                load(file)


def test_a_compressed_mcap_that_is_cut_off_gives_its_whole_chunks(tmp_path):
    long = noise_episode(3500)  # more than one chunk
    file = record(tmp_path / "bag", serialized(long, tmp_path / "long"), MCAP, compression=CompressionMode.STORAGE)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 4 // 5])

    (episode,) = load(file)

    assert 1000 < len(episode) < len(long)
    assert_same([episode], [first_steps(long, len(episode))])


@pytest.fixture
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    return tmp_path / "minari"


def write_dataset(env_id="FetchPush-v4", data_format="hdf5"):
    steps, rows = len(EPISODE), EPISODE.observations.astype(float)  # Arrow insists on the space's type
    buffer = EpisodeBuffer(
        observations={"observation": rows, "achieved_goal": rows[:, 3:6], "desired_goal": rows[:, 3:6]},
        actions=EPISODE.actions,
        rewards=[0.0] * steps,
        terminations=[False] * steps,
        truncations=[False] * steps,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the dataset's missing author
        minari.create_dataset_from_buffers("push/test-v0", [buffer], env=make_env(env_id), data_format=data_format)
    return "push/test-v0"


@pytest.mark.parametrize("recorded_in", ["FetchPushDense-v4", "FetchPush-v4"])
def test_dense_and_sparse_tasks_take_datasets_of_either_reward(datasets, recorded_in):
    class DensePush(type(TASK)):
        env_id = "FetchPushDense-v4"

    dataset = write_dataset(recorded_in)

    for task in (DensePush(), TASK):
        assert_same(load_episodes(dataset, task), [EPISODE])


@pytest.mark.skipif(not find_spec("pyarrow"), reason="needs pyarrow")
def test_an_arrow_dataset_is_read(datasets):
    assert_same(load(write_dataset(data_format="arrow")), [EPISODE])


@pytest.mark.skipif(bool(find_spec("pyarrow")), reason="needs pyarrow to be absent")
def test_an_arrow_dataset_names_the_package_that_it_needs(datasets, refusal, tmp_path):
    dataset = write_dataset()
    file = datasets / dataset / "data" / "metadata.json"  # without pyarrow, nothing else of it is opened
    file.write_text(json.dumps(json.loads(file.read_text()) | {"data_format": "arrow"}))

    assert "pip install" in (line := refusal("train", "fetch_push", "--out", tmp_path / "run", "--data", dataset))
    assert "pyarrow" in line
