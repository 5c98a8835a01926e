"""A real arm: robot_bridge, the planner server and the repetition executor. `--show-args` lists the arguments."""

from launch import LaunchDescription

from plangan_ros.launching import describe_robot


def generate_launch_description() -> LaunchDescription:
    return describe_robot()
