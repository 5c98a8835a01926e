"""However `explore` ends, its steps are on disk."""

import signal
import subprocess
from contextlib import contextmanager

import pytest

from plangan_core.data.sources import load_episodes
from plangan_core.tasks import get_task
from plangan_ros.processes import node_command
from tests.ros.conftest import SEALED, TOUCHING_X, Rig


@pytest.fixture(scope="module")
def robot():
    with Rig() as rig:
        rig.start("sim_bridge", lockstep=True)
        rig.start("planner_server")
        rig.client.meet_strangers()
        yield rig


@contextmanager
def exploring(rig, bag, steps=99999):
    explore, *ros_arguments = node_command("explore", rig.namespace)
    command = [explore, f"--out={bag}", f"--steps={steps}", *ros_arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def steps_in(bag):
    return sum(map(len, load_episodes(str(bag), get_task("fetch_push"))))


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGHUP, 129), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_signal_leaves_a_recording_even_with_nobody_to_read_the_progress(robot, tmp_path, ending, status):
    assert robot.client.reset(seed=0).success
    with exploring(robot, bag := tmp_path / "bag") as process:
        process.stderr.close()
        robot.client.spin_until(lambda: bag.exists() or process.poll() is not None)
        saved = steps_in(bag)
        process.send_signal(ending)

        assert process.wait(60) == status
    assert steps_in(bag) >= saved > 0


def test_an_obstacle_stops_the_recording_with_its_message_and_keeps_the_steps(rig, tmp_path):
    (tmp_path / "world.yaml").write_text(SEALED)
    rig.start("sim_bridge", world=tmp_path / "world.yaml", lockstep=True)
    rig.start("planner_server")
    with exploring(rig, bag := tmp_path / "bag") as process:
        rig.client.spin_until(lambda: process.poll() is not None)
        errors = process.stderr.read()

    assert process.returncode == 1
    assert errors.splitlines()[-1].startswith("explore: BLOCKED after")
    task = get_task("fetch_push")
    farthest_x = max(
        task.spec.goals.achieved(episode.observations)[:, 0].max() for episode in load_episodes(str(bag), task)
    )
    assert farthest_x < TOUCHING_X + 0.008


def test_a_bad_path_is_refused_before_any_robot_is_waited_for(rig, tmp_path):
    (tmp_path / "file").touch()
    with exploring(rig, tmp_path / "file" / "bag") as process:
        _, errors = process.communicate(timeout=60)

    assert process.returncode == 1
    assert "explore: cannot write" in errors
