"""What the launch files share. `ros2 launch` imports this with ROS's own Python, so it needs nothing else."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

# name: default, type, description
ARGUMENTS = {
    "model": ("{task}", str, "A shipped model's name, or a model file."),
    "device": ("cpu", str, "Where to plan: cpu or cuda."),
    "world": ("", str, "For Fetch, a shipped world's name or a world file; empty for the stock table."),
    "memory": ("", str, "A file that keeps what the executor learns across restarts; empty for none."),
    "lockstep": ("false", bool, "Step the simulator once for each command, and not in real time."),
    "viewer": ("false", bool, "Open MuJoCo's window."),
    "seed": ("0", int, "Of the first episode and of the planner's noise."),
    "publish_clock": ("true", bool, "Publish /clock. With several robots, only one may."),
    "namespace": ("", str, "For every node, topic, service and action."),
}

# executable: the arguments that it takes as parameters
NODES = {
    "sim_bridge": ("world", "lockstep", "viewer", "seed", "publish_clock"),
    "planner_server": ("model", "device", "seed"),
    "repetition_executor": ("model", "memory"),
}


def describe(task: str, executables: tuple[str, ...] = ("sim_bridge", "planner_server")) -> LaunchDescription:
    used = {"namespace"}.union(*(NODES[executable] for executable in executables))
    arguments = [
        DeclareLaunchArgument(name, default_value=default.format(task=task), description=description)
        for name, (default, _, description) in ARGUMENTS.items()
        if name in used
    ]
    nodes = [
        Node(
            package="plangan_ros",
            executable=executable,
            namespace=LaunchConfiguration("namespace"),
            parameters=[
                {
                    name: ParameterValue(LaunchConfiguration(name), value_type=ARGUMENTS[name][1])
                    for name in NODES[executable]
                },
                {"task": task},
            ],
            output="screen",
        )
        for executable in executables
    ]
    return LaunchDescription([*arguments, *nodes])
