"""Thousands of goals in lockstep, from two clients that cancel, preempt, re-send and reset, with nodes that restart."""

import argparse
import math
import sys
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import psutil
import rclpy
from action_msgs.msg import GoalStatus
from rclpy.signals import SignalHandlerOptions

from benchmarks.harness import print_table
from plangan_core import Planner
from plangan_core.runtime.goal import Outcome
from plangan_ros.client import Client
from plangan_ros.messages import from_point, outcome_of
from plangan_ros.msg import Observation
from plangan_ros.processes import fresh_namespace, isolate_network, running

_PARTS = 5
_RESTARTS = 10  # all in the first part, so that the others show any growth
_MOST_RESENT = 50  # a second's worth, from a client that sends its goal with every frame
_OUTLIERS = 0.02  # of a cell's tracked poses
_STATUS = {Outcome.REACHED: GoalStatus.STATUS_SUCCEEDED, Outcome.CANCELED: GoalStatus.STATUS_CANCELED}
_USUAL = {Outcome[name] for name in ("REACHED", "BLOCKED", "OUT_OF_STEPS", "OUT_OF_REACH", "JAMMED", "OBJECT_LOST")}


class Sent(NamedTuple):
    client: Client
    handle: Any
    order: dict[str, Any]


class Soak:
    """Each `round` sends one or more goals, and raises if a result is missing, untrue or not one that was earned."""

    def __init__(self, namespace: str, seed: int, model: str = "fetch_push") -> None:
        self._task = Planner.load(model).task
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
        event = self._rng.choice(["none", "cancel", "preempt", "resend", "reset"], p=[0.2, 0.15, 0.15, 0.4, 0.1])
        if event == "none":
            if (result := self._check(goal, _USUAL)).steps:
                self.step_seconds.append((time.perf_counter() - began) / result.steps)
            if result.error_code == result.OBJECT_LOST:
                one.reset()
            return
        time.sleep(self._rng.choice([0, self._rng.uniform(0, 0.06)]))  # from before its first step to after its last
        if event == "cancel":
            one.wait(goal.handle.cancel_goal_async())
            self._check(goal, _USUAL | {Outcome.CANCELED})
        elif event == "reset":
            other.reset()
            self._check(goal, _USUAL | {Outcome.RESET})
        elif event == "resend":
            goals = [goal, *(self._send(one, goal.order) for _ in range(self._rng.integers(1, _MOST_RESENT)))]
            one.wait(goals[-1].handle.cancel_goal_async())
            for each in goals:
                self._check(each, _USUAL | {Outcome.CANCELED if each is goals[-1] else Outcome.PREEMPTED})
        else:
            newer = self._send(other)
            self._check(goal, _USUAL | {Outcome.PREEMPTED})
            self._check(newer, _USUAL)

    def outlive(self, stop: Callable[[], object], start: Callable[[], object]) -> None:
        """A node is stopped during a goal, which must still end truly, and is started again."""
        client, handle, _ = self._send(self._clients[0])
        reply = handle.get_result_async()
        time.sleep(0.05)  # for that request to arrive
        stop()
        outcome = outcome_of(client.wait(reply).result)
        if outcome not in _USUAL | {Outcome.SHUTDOWN, Outcome.STALE_OBSERVATION}:
            raise AssertionError(f"a goal whose node was stopped ended with {outcome.name}")
        self.outcomes[outcome.name] += 1
        self._seen.clear()
        start()
        for each in self._clients:
            each.spin_until(each.can_reach)
        client.spin_until(lambda: self._seen)
        time.sleep(1)  # for the others to find the new node too
        client.reset()

    def close(self) -> None:
        for client in self._clients:
            client.destroy_node()

    def _send(self, client: Client, order: dict[str, Any] | None = None) -> Sent:
        task, rng = self._task, self._rng
        order = order or {
            "target": task.goals.sample(rng).tolist(),
            "yaw": rng.uniform(-math.pi, math.pi) if task.turning else 0.0,
            "release": task.grasps,
        }
        return Sent(client, client.reach(**order), order)

    def _check(self, goal: Sent, possible: set[Outcome]) -> Any:
        client, handle, order = goal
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
            self._confirm(result, order["target"])
        elif outcome in _USUAL:
            print(f"Goal {self.outcomes.total()} ended as {outcome.name}: {result.error_msg}", file=sys.stderr)
        return result

    def _confirm(self, result: Any, target: list[float]) -> None:
        """The simulator itself must have had the part there, in that episode."""
        place = result.episode, result.position
        self._clients[0].spin_until(
            lambda: any((each.episode, each.achieved) == place for each in reversed(self._seen))
        )
        if math.dist(from_point(result.position), target) >= self._task.tolerance_m:
            raise AssertionError(f"a goal succeeded with the part at {result.position}, not at {target}")


class RestartableNode:
    def __init__(self, executable: str, namespace: str, parameters: dict[str, object]) -> None:
        self._running, self._stack = partial(running, executable, namespace, **parameters), ExitStack()

    def start(self) -> None:
        self.process = psutil.Process(self._stack.enter_context(self._running()).pid)

    def stop(self) -> None:
        self._stack.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="panda_pick")
    parser.add_argument("--goals", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    isolate_network()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    namespace, rows, task = fresh_namespace(), [], Planner.load(args.model).task
    parameters = {"lockstep": True, "model": args.model, "task": "cell" if task.cell else task.name}
    nodes = [
        RestartableNode(executable, namespace, parameters | {"tracker.outliers": _OUTLIERS})
        for executable in ("planner_server", "sim_bridge")
    ]
    with ExitStack() as stack:
        for node in nodes:
            node.start()
            stack.callback(node.stop)
        soak = Soak(namespace, args.seed, args.model)

        def go_on_to(parts: float) -> None:
            while soak.outcomes.total() < args.goals * parts / _PARTS:
                soak.round()

        for restart in range(_RESTARTS):
            go_on_to(0.1 * restart / _RESTARTS)
            soak.outlive(nodes[restart % 2].stop, nodes[restart % 2].start)
        for part in range(1, _PARTS + 1):
            go_on_to(part)
            memory = (f"{node.process.memory_info().rss / 1e6:.1f}" for node in nodes)
            rows.append([f"{soak.outcomes.total():,}", f"{1e3 * np.median(soak.step_seconds):.2f}", *memory])
            print(*rows[-1], dict(soak.outcomes), file=sys.stderr)
            soak.step_seconds.clear()
    print_table(["goals", "ms a step", "server, MB", "bridge, MB"], rows)
    print(dict(soak.outcomes))
    rclpy.shutdown()


if __name__ == "__main__":
    main()
