"""Fetch Pick and Place in MuJoCo, with the planner server and the executor. `--show-args` lists the arguments."""

from launch import LaunchDescription

from plangan_ros.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe("fetch_pick_and_place", ("sim_bridge", "planner_server", "repetition_executor"))
