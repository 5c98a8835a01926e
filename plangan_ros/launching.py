"""What the launch files share. `ros2 launch` imports this with ROS's own Python, so it needs nothing else."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition, UnlessCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from plangan_ros.parameters import NODES, Parameter

# These parameters are launch arguments too. One that is given beats `params_file`, since a node lets each of its files
# beat those before it: see overrides.py.
_ARGUMENTS = (
    "model",
    "cell",
    "device",
    "world",
    "memory",
    "routes",
    "lockstep",
    "viewer",
    "seed",
    "publish_clock",
    "out",
)


def describe(task: str, executables: Sequence[str] = ("sim_bridge", "planner_server")) -> LaunchDescription:
    """A task in the simulator."""
    return _describe(dict.fromkeys(executables), {"task": task, "model": task}, "world")


def describe_robot() -> LaunchDescription:
    simulated = DeclareLaunchArgument("simulated", default_value="false", description="Let sim_bridge play the arm.")
    conditions = dict.fromkeys(["robot_bridge", "planner_server", "repetition_executor"])
    conditions["sim_bridge"] = IfCondition(LaunchConfiguration("simulated"))
    frame = NODES["robot_bridge"]["model_frame"].default
    return _describe(conditions, {"task": "fetch_push", "play_arm": True}, frame, simulated)


def describe_cell() -> LaunchDescription:
    simulated = DeclareLaunchArgument("simulated", default_value="true", description="With false, drive a real arm.")
    conditions = dict.fromkeys(["planner_server", "repetition_executor"]) | {
        "sim_bridge": IfCondition(LaunchConfiguration("simulated")),
        "robot_bridge": UnlessCondition(LaunchConfiguration("simulated")),
    }
    return _describe(conditions, {"task": "cell"}, NODES["robot_bridge"]["frame"].default, simulated)


def describe_simulated_arm() -> LaunchDescription:
    """What a driver and a tracker would be."""
    defaults = {"task": "cell", "play_arm": True, "arm.pose_noise": 0.001, "tracker.rate": 15.0}
    return _describe({"sim_bridge": None}, defaults, NODES["robot_bridge"]["frame"].default)


def describe_calibration() -> LaunchDescription:
    return _describe({"calibrate": None}, {"task": "cell"}, NODES["robot_bridge"]["frame"].default)


def dds_environment() -> dict[str, str]:
    """Our Fast DDS profile, unless the user has one."""
    if os.environ.get("FASTRTPS_DEFAULT_PROFILES_FILE") or os.environ.get("FASTDDS_DEFAULT_PROFILES_FILE"):
        return {}
    prefix = "FASTRTPS" if os.environ.get("ROS_DISTRO", "jazzy") < "kilted" else "FASTDDS"
    return {f"{prefix}_DEFAULT_PROFILES_FILE": f"{get_package_share_directory('plangan_ros')}/config/fastdds.xml"}


def _describe(conditions: Mapping[str, Any], defaults: dict[str, Any], frame: str, *more: Any) -> LaunchDescription:
    parameters = {name: each for node in conditions for name, each in NODES[node].items() if name in _ARGUMENTS}
    parameters["use_sim_time"] = Parameter(False, "Follow /clock, as with another simulator.")
    arguments = {name: each.description for name, each in parameters.items()} | {
        "params_file": "A file of parameters, such as config/robot.yaml.",
        "namespace": "For every node, topic, service and action.",
    }

    def start(context: LaunchContext) -> list[Node]:
        given = {name: text for name in arguments if (text := LaunchConfiguration(name).perform(context))}
        namespace, file = given.pop("namespace", ""), given.pop("params_file", None)
        files = [Path(file).expanduser()] if file else []
        if files and not files[0].is_file():  # launch would only warn, and start the arm without its limits
            raise FileNotFoundError(f"params_file {file} does not exist")
        values = {
            name: ParameterValue(LaunchConfiguration(name), value_type=type(parameters[name].default)) for name in given
        }
        if defaults.get("play_arm") and "lockstep" in values:  # the played arm then keeps the time
            values.setdefault("use_sim_time", values["lockstep"])
        nodes = [
            Node(
                package="plangan_ros",
                executable=executable,
                namespace=namespace,
                parameters=[defaults, *files, *([values] if values else [])],
                condition=condition,
                additional_env=dds_environment(),
                output="screen",
            )
            for executable, condition in conditions.items()
        ]
        config = Path(get_package_share_directory("plangan_ros"), "config", "plangan.rviz")
        rviz = Node(
            package="rviz2",
            executable="rviz2",
            namespace=namespace,
            arguments=["--display-config", str(config), "--fixed-frame", frame],
            condition=IfCondition(LaunchConfiguration("rviz")),
        )
        return [*nodes, rviz]

    return LaunchDescription(
        [
            *(DeclareLaunchArgument(name, default_value="", description=text) for name, text in arguments.items()),
            DeclareLaunchArgument("rviz", default_value="false", description="Open RViz."),
            *more,
            OpaqueFunction(function=start),
        ]
    )
