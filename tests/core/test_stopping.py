"""However a command is ended, its recording and its memory are on disk."""

import os
import pty
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from ruamel.yaml import YAML

from plangan_core.data import growing_bag
from plangan_core.data.recording import recording
from plangan_core.data.rosbag import EpisodeWriter
from plangan_core.data.sources import load_episodes
from plangan_core.repetition.memory import Memory
from plangan_core.stopping import Interrupter, keeping_handlers
from tests.core.test_own_data import TASK, assert_same, noise_episode


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def steps_in(bag):
    return sum(map(len, load_episodes(str(bag), TASK)))


@contextmanager
def repeating(folder, stderr=subprocess.PIPE, hang_up=signal.SIG_DFL):
    """A `repeat` that would go on for hours, from when it has first saved."""

    def set_signals():  # a background job inherits deafness to them
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, hang_up)

    command = [sys.executable, "-m", "plangan_core.cli", "repeat", "fetch_push", "--world=wall", "--repetitions=99999"]
    command += [f"--memory={folder}/memory.json", f"--record={folder}/bag"]
    with subprocess.Popen(command, stderr=stderr, text=True, preexec_fn=set_signals) as process:
        try:
            wait_for(lambda: (folder / "bag").exists() and Memory.load(folder / "memory.json").repetitions)
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGHUP, 129)])
def test_a_stop_signal_ends_a_command_cleanly(tmp_path, ending, status):
    with repeating(tmp_path) as process:
        process.send_signal(ending)
        _, errors = process.communicate(timeout=120)

    assert (process.returncode, errors.splitlines()[-1]) == (status, "plangan: interrupted")
    assert steps_in(tmp_path / "bag") > 0
    assert {path.name for path in (tmp_path / "bag").iterdir()} == {"bag.mcap", "metadata.yaml"}


def test_a_killed_run_leaves_its_work_and_frees_the_memory_that_it_kept_to_itself(plangan, refusal, tmp_path):
    (tmp_path / "link.json").symlink_to(file := tmp_path / "memory.json")
    again = ["repeat", "fetch_push", "--world=wall", "--repetitions=1", "--memory"]

    with repeating(tmp_path):
        assert "another process is using" in refusal(*again, file)
        assert "another process is using" in refusal(*again, tmp_path / "link.json", "--forget")
        first = steps_in(tmp_path / "bag")
        wait_for(lambda: steps_in(tmp_path / "bag") > first)

    assert steps_in(tmp_path / "bag") > first
    learned = Memory.load(file).repetitions
    plangan(*again, tmp_path / "link.json")
    assert Memory.load(file).repetitions == learned + 1 > 1


def test_a_closed_terminal_ends_a_command_cleanly(tmp_path):
    window, terminal = pty.openpty()
    with repeating(tmp_path, stderr=terminal) as process:
        os.close(terminal)
        os.close(window)
        process.send_signal(signal.SIGHUP)

        assert process.wait(120) == 129


def test_under_nohup_a_command_outlives_the_hang_up_and_its_reader(tmp_path):
    with repeating(tmp_path, hang_up=signal.SIG_IGN) as process:
        process.stderr.close()
        process.send_signal(signal.SIGHUP)
        for _ in range(2):  # by the second save, it has tried to show its progress
            saved = steps_in(tmp_path / "bag")
            wait_for(lambda saved=saved: process.poll() is not None or steps_in(tmp_path / "bag") > saved)
        process.terminate()

        assert process.wait(120) == 143


def test_a_second_signal_does_not_cut_the_clean_up_short():
    with keeping_handlers():
        interrupter, interruptions = Interrupter(), 0
        for _ in range(2):
            try:
                signal.raise_signal(signal.SIGTERM)
            except KeyboardInterrupt:
                interruptions += 1

    assert (interruptions, interrupter.signal_number) == (1, signal.SIGTERM)


def test_the_steps_since_the_last_save_survive_an_interruption(tmp_path):
    episode = noise_episode(5)

    def interrupted_run():
        with recording(TASK.spec, tmp_path / "bag") as recorder:
            for observation, action in zip(episode.observations, [np.empty(0), *episode.actions], strict=True):
                recorder.add(observation, action)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted_run()
    assert_same(load_episodes(str(tmp_path / "bag"), TASK), [episode])


def test_a_long_recording_is_one_valid_bag_after_every_save(tmp_path, monkeypatch):
    monkeypatch.setattr(growing_bag, "MESSAGES_PER_FILE", 10)
    writer, episodes, messages = EpisodeWriter(TASK.spec, bag := tmp_path / "run.1"), [], 0

    for seed, steps in enumerate([3, 5, 1, 27, 4]):  # within a file, to its very end, and across several
        episodes.append(episode := noise_episode(steps, seed))
        writer.begin_episode(episode.observations[0])
        for observation, action in zip(episode.observations[1:], episode.actions, strict=True):
            writer.add_step(observation, action)
        writer.bag.save()
        messages += steps + 1

        assert_same(load_episodes(str(bag), TASK), episodes)
        with AnyReader([bag]) as reader:
            times = [time_ns for _, time_ns, _ in reader.messages()]
            assert reader.message_count == reader.connections[0].msgcount == len(times) == messages
            assert (reader.start_time, reader.end_time - 1) == (times[0], times[-1])

    files = YAML().load(bag / "metadata.yaml")["rosbag2_bagfile_information"]["files"]
    assert [file["message_count"] for file in files] == [10, 10, 10, 10, 5]
    assert {path.name for path in bag.iterdir()} == {"metadata.yaml", *(file["path"] for file in files)}
    assert "&" not in (bag / "metadata.yaml").read_text()  # no YAML anchors


def test_a_recording_that_can_no_longer_be_written_goes_on_whole_in_the_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(growing_bag, "MESSAGES_PER_FILE", 10)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    episodes = [noise_episode(9), noise_episode(6, seed=1)]

    def record():
        with recording(TASK.spec, tmp_path / "bag") as recorder:
            for episode in episodes:
                for observation, action in zip(episode.observations, [np.empty(0), *episode.actions], strict=True):
                    recorder.add(observation, action)
                if episode is episodes[0]:
                    wait_for(lambda: (tmp_path / "bag").exists() and steps_in(tmp_path / "bag") == 9)
                    (tmp_path / "bag" / "bag_1.mcap").mkdir()  # where the next file must go

    with pytest.raises(OSError, match=r"cannot write .*bag: .* The recording is in") as raised:
        record()

    assert_same(load_episodes(str(raised.value).rpartition(" ")[2].rstrip("."), TASK), episodes)
    assert_same(load_episodes(str(tmp_path / "bag"), TASK), episodes[:1])
