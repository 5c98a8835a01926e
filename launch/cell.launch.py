"""A cell's model, on its simulated arm or on yours: `model:=DIR [simulated:=false]`. `--show-args` lists the rest."""

from launch import LaunchDescription

from plangan_ros.launching import describe_cell


def generate_launch_description() -> LaunchDescription:
    return describe_cell()
