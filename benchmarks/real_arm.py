"""Goals through `robot_bridge` in real time, on an arm that `sim_bridge` plays with a real one's noise."""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.signals import SignalHandlerOptions

from benchmarks.harness import print_table
from plangan_core.tasks.fetch.push import STOCK_GOALS, FetchPush
from plangan_ros.client import Client
from plangan_ros.messages import from_point, outcome_of
from plangan_ros.parameters import NODES
from plangan_ros.placement import Placement
from plangan_ros.processes import fresh_namespace, isolate_network, node_command, running

SENSING = {"arm.pose_noise": 0.002, "arm.latency": 0.04, "arm.dropped": 0.05}
SLUGGISH = {**SENSING, "arm.gain": 0.5, "arm.lag": 0.1}
DEFAULT_SPEED, FULL_SPEED = NODES["robot_bridge"]["max_speed"].default, 0.85
RECORDED_STEPS = 3000

_MODEL = Placement.from_parameters(
    {name: each.default for name, each in NODES["sim_bridge"].items()}, (), FetchPush()
).model


@contextmanager
def arm(model: str, noise: dict[str, float], max_speed: float, seed: int) -> Iterator[Client]:
    namespace = fresh_namespace()
    with (
        running("sim_bridge", namespace, play_arm=True, seed=seed, **noise),
        running("robot_bridge", namespace, max_speed=max_speed),
        running("planner_server", namespace, model=model, seed=seed),
    ):
        client = Client(namespace)
        client.spin_until(lambda: client.enable().success)
        yield client
        client.destroy_node()


def measure(model: str, noise: dict[str, float], max_speed: float, goals: int, seed: int) -> list[object]:
    """A goal counts if the server says so and the simulator's own cube is within tolerance."""
    rng, outcomes, steps = np.random.default_rng(seed), Counter[str](), []
    truth: list[PoseStamped] = []
    with arm(model, noise, max_speed, seed) as client:
        client.create_subscription(PoseStamped, "true_object_pose", truth.append, 1)
        began = time.monotonic()
        for _ in range(goals):
            target = STOCK_GOALS.sample(rng)
            result = client.result(client.reach(target.tolist()))
            truth.clear()
            client.spin_until(lambda: truth)
            miss_m = math.dist(from_point(truth[0].pose.position), _MODEL.position + _MODEL.rotation @ target)
            false = not result.error_code and miss_m >= FetchPush.spec.tolerance_m
            outcomes["falsely REACHED" if false else outcome_of(result).name] += 1
            steps.append(result.steps)
            if result.error_code == result.OBJECT_LOST:  # as a person would
                client.enable(False)
                client.reset()
                client.spin_until(lambda: client.enable().success)
        seconds = (time.monotonic() - began) / goals
    reached = outcomes.pop("REACHED", 0)
    return [max_speed, f"{reached} of {goals}", dict(outcomes) or "none", f"{np.mean(steps):.0f}", f"{seconds:.1f}"]


def retrain(folder: Path, seed: int) -> str:
    with arm("fetch_push", SLUGGISH, DEFAULT_SPEED, seed) as client:
        explore, *ros_arguments = node_command("explore", client.get_namespace())
        options = ["--out", str(folder / "bag"), f"--steps={RECORDED_STEPS}", f"--seed={seed}"]
        subprocess.run([explore, *options, *ros_arguments], check=True)
    train = ["train", "fetch_push", "--data", str(folder / "bag"), "--out", str(folder / "run")]
    subprocess.run([sys.executable, "-m", "plangan_core.cli", *train], check=True, stdout=sys.stderr)
    return str(folder / "run")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--goals", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    isolate_network()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    rows = [
        [name, model, *measure(model, noise, speed, args.goals, args.seed)]
        for name, model, noise, speed in (
            ("noisy", "fetch_push", SENSING, DEFAULT_SPEED),
            ("noisy", "fetch_push", SENSING, FULL_SPEED),
            ("noisy", "fetch_push_plato", SENSING, DEFAULT_SPEED),
            ("noisy", "fetch_push_gats", SENSING, DEFAULT_SPEED),
            ("sluggish", "fetch_push", SLUGGISH, DEFAULT_SPEED),
        )
    ]
    with tempfile.TemporaryDirectory() as folder:
        model = retrain(Path(folder), args.seed + 1)
        rows.append(["sluggish", "retrained", *measure(model, SLUGGISH, DEFAULT_SPEED, args.goals, args.seed)])
    print_table(["arm", "model", "max_speed", "reached", "failures", "steps a goal", "seconds"], rows)
    rclpy.shutdown()


if __name__ == "__main__":
    main()
