"""Thousands of goals in lockstep, with random cancels, preemptions and resets from two clients."""

import argparse
import math
import time
from collections import Counter, deque
from contextlib import ExitStack
from typing import Any

import numpy as np
import psutil
import rclpy
from action_msgs.msg import GoalStatus
from rclpy.signals import SignalHandlerOptions

from benchmarks.harness import print_table
from plangan_core.runtime.goal import Outcome
from plangan_core.tasks.fetch.push import STOCK_GOALS, FetchPush
from plangan_ros.client import Client
from plangan_ros.messages import from_point, outcome_of
from plangan_ros.msg import Observation
from plangan_ros.processes import fresh_namespace, isolate_network, running

_PARTS = 5
_STATUS = {Outcome.REACHED: GoalStatus.STATUS_SUCCEEDED, Outcome.CANCELED: GoalStatus.STATUS_CANCELED}
_USUAL = {Outcome[name] for name in ("REACHED", "BLOCKED", "OUT_OF_STEPS", "OUT_OF_REACH", "JAMMED", "OBJECT_LOST")}


class Soak:
    """Each `round` sends one or two goals, and raises if a result is missing, untrue or not one that was earned."""

    def __init__(self, namespace: str, seed: int) -> None:
        self._clients = [Client(namespace, timeout_s=30) for _ in range(2)]
        self._rng = np.random.default_rng(seed)
        self._seen: deque[Observation] = deque(maxlen=500)
        self._clients[0].create_subscription(
            Observation, "observation", lambda message: self._seen.append(message), 500
        )
        self._clients[0].spin_until(lambda: self._seen)
        self._goal_ids: set[bytes] = set()
        self.outcomes = Counter[str]()
        self.step_seconds: list[float] = []

    def round(self) -> None:
        one, other = (self._clients[index] for index in self._rng.permutation(2))
        began, goal = time.perf_counter(), self._send(one)
        event = self._rng.choice(["none", "cancel", "preempt", "reset"], p=[0.4, 0.25, 0.25, 0.1])
        if event == "none":
            if (result := self._check(goal, _USUAL)).steps:
                self.step_seconds.append((time.perf_counter() - began) / result.steps)
            if result.error_code == result.OBJECT_LOST:
                one.reset()
            return
        time.sleep(self._rng.choice([0, self._rng.uniform(0, 0.06)]))  # from before its first step to after its last
        if event == "cancel":
            one.wait(goal[1].cancel_goal_async())
            self._check(goal, _USUAL | {Outcome.CANCELED})
        elif event == "reset":
            other.reset()
            self._check(goal, _USUAL | {Outcome.RESET})
        else:
            newer = self._send(other)
            self._check(goal, _USUAL | {Outcome.PREEMPTED})
            self._check(newer, _USUAL)

    def close(self) -> None:
        for client in self._clients:
            client.destroy_node()

    def _send(self, client: Client) -> tuple[Client, Any, np.ndarray]:
        target = STOCK_GOALS.sample(self._rng)
        return client, client.reach(target.tolist()), target

    def _check(self, goal: tuple[Client, Any, np.ndarray], possible: set[Outcome]) -> Any:
        client, handle, target = goal
        reply = client.wait(handle.get_result_async())
        result, outcome, goal_id = reply.result, outcome_of(reply.result), bytes(handle.goal_id.uuid)
        if outcome not in possible or reply.status != _STATUS.get(outcome, GoalStatus.STATUS_ABORTED):
            raise AssertionError(f"a goal ended with {outcome.name} in status {reply.status}: {result.error_msg}")
        again = client.wait(handle.get_result_async())
        if goal_id in self._goal_ids or (again.status, again.result.error_code) != (reply.status, result.error_code):
            raise AssertionError("a goal had two results")
        self._goal_ids.add(goal_id)
        self.outcomes[outcome.name] += 1
        if outcome is Outcome.REACHED:
            self._confirm(result, target)
        return result

    def _confirm(self, result: Any, target: np.ndarray) -> None:
        """The simulator itself must have had the cube there, in that episode."""
        place = result.episode, result.position
        self._clients[0].spin_until(
            lambda: any((each.episode, each.achieved) == place for each in reversed(self._seen))
        )
        if math.dist(from_point(result.position), target) >= FetchPush.spec.tolerance_m:
            raise AssertionError(f"a goal succeeded with the cube at {result.position}, not at {target}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--goals", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    isolate_network()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    namespace, rows = fresh_namespace(), []
    with ExitStack() as stack:
        nodes = [
            psutil.Process(stack.enter_context(running(executable, namespace, lockstep=True)).pid)
            for executable in ("planner_server", "sim_bridge")
        ]
        soak = Soak(namespace, args.seed)
        for part in range(1, _PARTS + 1):
            while soak.outcomes.total() < args.goals * part / _PARTS:
                soak.round()
            memory = (f"{node.memory_info().rss / 1e6:.1f}" for node in nodes)
            rows.append([f"{soak.outcomes.total():,}", f"{1e3 * np.median(soak.step_seconds):.2f}", *memory])
            soak.step_seconds.clear()
    print_table(["goals", "ms a step", "server, MB", "bridge, MB"], rows)
    print(dict(soak.outcomes))
    rclpy.shutdown()


if __name__ == "__main__":
    main()
