"""Measures a cell with your arm, once enabled: `model:=DIR params_file:=FILE out:=NEW_FILE`."""

from launch import LaunchDescription

from plangan_ros.launching import describe_calibration


def generate_launch_description() -> LaunchDescription:
    return describe_calibration()
