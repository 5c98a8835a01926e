import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from ament_index_python.packages import get_package_share_directory

from tests.ros.test_overrides import values_of

# What `ros2 launch` does, so that the test needs launch_ros alone.
LAUNCH = """
import sys
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource as Source
service = LaunchService()
arguments = [argument.split(":=") for argument in sys.argv[2:]]
service.include_launch_description(
    LaunchDescription([IncludeLaunchDescription(Source(sys.argv[1]), launch_arguments=arguments)])
)
sys.exit(service.run())
"""


@contextmanager
def launched(name, rig, folder, *arguments):
    """Checks at the end that the three nodes left cleanly."""
    pytest.importorskip("launch_ros.actions", reason="launch_ros is not installed: it is not among the ROS 2 wheels")
    file = Path(get_package_share_directory("plangan_ros")) / "launch" / f"{name}.launch.py"
    command = [sys.executable, "-c", LAUNCH, file, f"namespace:={rig.namespace}", *arguments]

    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True, start_new_session=True) as launch:
        try:
            yield
        finally:
            os.killpg(launch.pid, signal.SIGINT)  # as Ctrl-C does
            output, _ = launch.communicate(timeout=30)

    assert (launch.returncode, output.count("process has finished cleanly")) == (0, 3)


def test_the_launch_file_serves_both_actions_and_ends_cleanly(rig, tmp_path):
    with launched("fetch_push", rig, tmp_path, "lockstep:=true", "world:=wall"):
        reached = rig.client.result(rig.client.reach((1.22, 0.9)))
        repeated = rig.client.result(rig.client.repeat([(1.46, 0.75)]))

    assert (reached.error_code, repeated.error_code) == (0, 0)


def test_a_cell_is_served_on_its_simulated_arm(rig, tmp_path, cell_run):
    with launched("cell", rig, tmp_path, f"model:={cell_run}", "lockstep:=true"):
        result = rig.client.result(rig.client.reach((0.5, 0.1)))

    assert result.error_code == 0


def test_a_file_keyed_by_node_holds_in_a_namespace_and_arguments_beat_it(rig, tmp_path):
    (tmp_path / "arm.yaml").write_text(
        "robot_bridge: {ros__parameters: {limits: {min_z: 0.45}}}\n"
        f"{rig.namespace}/planner_server: {{ros__parameters: {{seed: 1, model: fetch_push_gats}}}}\n"
    )
    rig.client.strangers += ["robot_bridge", "planner_server", "repetition_executor"]

    with launched("robot", rig, tmp_path, "params_file:=arm.yaml", "seed:=2"):
        assert values_of(rig, "robot_bridge", "limits.min_z") == [0.45]
        assert values_of(rig, "planner_server", "seed", "model") == [2, "fetch_push_gats"]
