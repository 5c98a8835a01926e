import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from ament_index_python.packages import get_package_share_directory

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


def test_the_launch_file_serves_both_actions_and_ends_cleanly(rig, tmp_path):
    pytest.importorskip("launch_ros.actions", reason="launch_ros is not installed: it is not among the ROS 2 wheels")
    file = Path(get_package_share_directory("plangan_ros")) / "launch" / "fetch_push.launch.py"
    command = [sys.executable, "-c", LAUNCH, file, f"namespace:={rig.namespace}", "lockstep:=true", "world:=wall"]

    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, start_new_session=True) as launch:
        try:
            reached = rig.client.result(rig.client.reach((1.22, 0.9)))
            repeated = rig.client.result(rig.client.repeat([(1.46, 0.75)]))
        finally:
            os.killpg(launch.pid, signal.SIGINT)  # as Ctrl-C does
            output, _ = launch.communicate(timeout=30)

    assert (reached.error_code, repeated.error_code, launch.returncode) == (0, 0, 0)
    assert output.count("process has finished cleanly") == 3
