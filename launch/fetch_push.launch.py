"""Fetch Push in MuJoCo, with the planner server and the repetition executor. `--show-args` lists the arguments."""

from launch import LaunchDescription

from plangan_ros.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe("fetch_push", ("sim_bridge", "planner_server", "repetition_executor"))
