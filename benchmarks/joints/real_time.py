"""Pose goals through the real nodes in real time: robot_description, joint_states and tf in, and trajectories out."""

import argparse
import math
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.serialization import deserialize_message
from rclpy.signals import SignalHandlerOptions
from trajectory_msgs.msg import JointTrajectory

from benchmarks.harness import parse_with_seeds, print_table
from benchmarks.joints.audit import audit
from benchmarks.joints.cases import FILES, cell_file, joint_settings
from plangan_core import Planner
from plangan_core.schema import read_yaml
from plangan_ros.client import Client
from plangan_ros.conventions import seconds_of
from plangan_ros.messages import outcome_of, pose_from_message
from plangan_ros.msg import Command
from plangan_ros.processes import fresh_namespace, isolate_network, running
from plangan_ros.trajectory_messages import trajectory_from_message


def measure(arm: str, seeds: range, folder: Path) -> list[object]:
    cell, namespace = cell_file(folder, arm), fresh_namespace()
    task, topic = (
        Planner.load("panda_t", cell=cell).task,
        read_yaml(FILES[arm])["/**"]["ros__parameters"]["trajectory_topic"],
    )
    assert task.cell is not None
    assert task.cell.arm is not None
    assert task.turning is not None
    both: dict[str, Any] = {"params_file": FILES[arm], "task": "cell", "model": "panda_t", "cell": cell}
    flaws: dict[str, Any] = {"arm.pose_noise": 0.001, "tracker.rate": 15, "play_arm": True, "seed": seeds.start}
    outcomes, audits, seconds = Counter[str](), [], []
    with (
        running("sim_bridge", namespace, **both, **flaws),
        running("robot_bridge", namespace, **both),
        running("planner_server", namespace, **both),
    ):
        client, raw, steps = Client(namespace, timeout_s=300), list[bytes](), list[tuple[float, bool]]()
        client.create_subscription(JointTrajectory, topic, raw.append, 1000, raw=True)
        client.create_subscription(
            Command, "command", lambda it: steps.append((seconds_of(it.header), _moves(it))), 100
        )
        client.spin_until(lambda: client.can_reach() and client.enable().success)
        for seed in seeds:
            rng, began = np.random.default_rng(seed), time.monotonic()
            target, yaw, raw[:], steps[:] = task.goals.sample(rng), rng.uniform(-math.pi, math.pi), [], []
            result = client.result(client.reach(target[:2].tolist(), yaw=yaw))
            seconds.append(time.monotonic() - began)
            truth = _true_pose(client)
            within = (
                task.goals.reached(truth.position, target)
                and task.turning.error(truth.yaw, yaw) < task.turning.tolerance_rad
            )
            outcomes["false REACHED" if not (result.error_code or within) else outcome_of(result).name] += 1
            messages = [deserialize_message(each, JointTrajectory) for each in raw]
            trajectories = [trajectory_from_message(each, seconds_of(each.header)) for each in messages]
            audits.append(audit(trajectories, steps, task.cell.arm, joint_settings(arm).max_acceleration))
    shares, (joins, stops) = np.max(audits, 0)[:3], np.sum(audits, 0)[3:]
    listed = ", ".join(f"{count} {name}" for name, count in outcomes.most_common())
    return [arm, listed, f"{np.mean(seconds):.1f}", *(f"{each:.0%}" for each in shares), f"{stops:.0f} of {joins:,.0f}"]


def _moves(command: Command) -> bool:
    return bool(np.linalg.norm(command.action[:2]) > 0.05)


def _true_pose(client: Client) -> Any:
    poses: list[PoseStamped] = []
    subscription = client.create_subscription(PoseStamped, "true_object_pose", poses.append, 1)
    client.spin_until(lambda: poses)
    client.destroy_subscription(subscription)
    return pose_from_message(poses[0].pose.position, poses[0].pose.orientation)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arm", choices=FILES)
    args, seeds = parse_with_seeds(parser, 100)
    isolate_network()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    with tempfile.TemporaryDirectory() as folder:
        row = measure(args.arm, seeds, Path(folder))
    print_table(
        ["arm", "goals", "seconds", "of the range", "of the speed", "of the acceleration", "stops between steps"], [row]
    )
    rclpy.shutdown()


if __name__ == "__main__":
    main()
