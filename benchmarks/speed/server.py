"""What `planner_server` adds to a plan over DDS, and its memory, through 100,000 steps."""

import argparse
import time

import numpy as np
import psutil
import rclpy
from rclpy.signals import SignalHandlerOptions

from benchmarks.harness import print_table
from plangan_core import Planner
from plangan_core.tasks.fetch.push import STOCK_GOALS, FetchPush
from plangan_core.tasks.fetch.simulator import FetchSimulator
from plangan_ros.client import Client
from plangan_ros.conventions import NEWEST_ONLY
from plangan_ros.msg import Command, Observation
from plangan_ros.processes import fresh_namespace, isolate_network, running

_PARTS = 5


class TimedRobot:
    """A lockstep bridge that times each observation from its publication until the command arrives."""

    def __init__(self, client: Client) -> None:
        self.simulator, self.step = FetchSimulator(FetchPush(), seed=0), 0
        self.seconds: list[float] = []
        self._publisher = client.create_publisher(Observation, "observation", 10)
        self.repeater = client.create_timer(0.01, self._publish)
        client.create_subscription(Command, "command", self._on_command, NEWEST_ONLY)

    def _publish(self) -> None:
        simulator = self.simulator
        vector, applied = simulator.observation.tolist(), simulator.applied_action.tolist()
        message = Observation(episode=1, step=self.step, task="fetch_push", vector=vector, applied_action=applied)
        self._sent_at = time.perf_counter()
        self._publisher.publish(message)

    def _on_command(self, command: Command) -> None:
        if command.step != self.step:
            return
        if command.action:  # a hold is not planned
            self.seconds.append(time.perf_counter() - self._sent_at)
        self.simulator.step(np.array(command.action))
        self.step += 1
        self._publish()
        self.repeater.reset()


def plan_seconds() -> float:
    """The median of the plan alone, back to back, which is its least."""
    planner, observation = Planner.load("fetch_push"), FetchSimulator(FetchPush(), seed=0).observation
    goal, times = np.array(STOCK_GOALS.low), []
    for _ in range(2000):
        times.append(time.perf_counter())
        planner.plan(observation, goal, 0.05)
    return float(np.median(np.diff(times)))


def idle_for(client: Client, seconds: float) -> None:
    end = time.monotonic() + seconds
    client.spin_until(lambda: time.monotonic() > end)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000)
    args = parser.parse_args()
    isolate_network()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    namespace, rng, plan, rows = fresh_namespace(), np.random.default_rng(0), plan_seconds(), []
    with running("planner_server", namespace) as process:
        client, server = Client(namespace), psutil.Process(process.pid)
        robot = TimedRobot(client)
        for part in range(1, _PARTS + 1):
            while robot.step < args.steps * part / _PARTS:
                if client.result(client.reach(STOCK_GOALS.sample(rng).tolist())).error_code:
                    robot.simulator.reset()
            median, tail = 1e3 * np.percentile(robot.seconds, [50, 99])
            times = (f"{each:.2f}" for each in (median, tail, median - 1e3 * plan))
            rows.append([f"{robot.step:,}", *times, f"{server.memory_info().rss / 1e6:.1f}"])
            robot.seconds.clear()
        print_table(["steps", "observation to command, ms", "99th percentile", "beyond the plan", "memory, MB"], rows)

        robot.repeater.timer_period_ns = 40_000_000
        idle_for(client, 5)
        server.cpu_percent()
        idle_for(client, 10)
        print(f"With no goal, beside a robot at 25 Hz, it uses {server.cpu_percent():.1f}% of a core.")
    rclpy.shutdown()


if __name__ == "__main__":
    main()
