"""A cell's arm and a tracker, as their drivers would show them: `model:=DIR params_file:=FILE`."""

from launch import LaunchDescription

from plangan_ros.launching import describe_simulated_arm


def generate_launch_description() -> LaunchDescription:
    return describe_simulated_arm()
