"""Starts the installed nodes as child processes, where `ros2 launch` is not to be had: the demo and the tests."""

import os
import secrets
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ament_index_python.packages import get_package_prefix, get_package_share_directory

_EXIT_TIMEOUT_S = 10


def isolate_network() -> None:
    """Keep this process and its children on this computer, in a domain of their own. Call before `rclpy.init`."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ.pop("ROS_STATIC_PEERS", None)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_DOMAIN_ID"] = str(1 + secrets.randbelow(100))
    # Kilted prefers FASTDDS_, but reads this name too. Given both, it loads the file twice and logs errors.
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = f"{get_package_share_directory('plangan_ros')}/config/fastdds.xml"


def fresh_namespace() -> str:
    """Whatever else shares the domain, a real robot above all, never hears these nodes."""
    return f"/plangan_{secrets.token_hex(4)}"


def node_command(executable: str, namespace: str, **parameters: object) -> list[str]:
    path = Path(get_package_prefix("plangan_ros")) / "lib" / "plangan_ros" / executable
    command = [str(path), "--ros-args", "-r", f"__ns:={namespace}", "-r", "/clock:=clock", "--log-level", "warn"]
    command += [word for name in ("diagnostics", "tf", "tf_static") for word in ("-r", f"/{name}:={name}")]
    for name, value in parameters.items():
        command += ["--params-file", str(value)] if name == "params_file" else ["-p", f"{name}:={value}"]
    return command


@contextmanager
def running(executable: str, namespace: str, **parameters: object) -> Iterator[subprocess.Popen]:
    with subprocess.Popen(node_command(executable, namespace, **parameters)) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(_EXIT_TIMEOUT_S)
            finally:
                process.kill()
