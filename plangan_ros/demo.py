"""`make demo`: starts the nodes, turns a T into place, pushes a cube to goals, and takes it round an unseen wall."""

import math
import sys

import rclpy
from rclpy.signals import SignalHandlerOptions

from plangan_ros.client import Client
from plangan_ros.messages import outcome_of
from plangan_ros.processes import fresh_namespace, isolate_network, running

POSES = [(0.50, 0.10, 1.57), (0.42, -0.15, -2.0)]  # x, y and yaw
GOALS = [(1.40, 0.80), (1.25, 0.85), (1.30, 0.62), (1.45, 0.70)]
WALL_TARGETS = [(1.46, 0.75), (1.22, 0.75)]
REPETITIONS = 6


def turn_into_place() -> bool:
    print("reach_goal, with a Panda and a T:", flush=True)
    namespace, reached, cell = fresh_namespace(), True, {"task": "cell", "model": "panda_t"}
    with running("sim_bridge", namespace, lockstep=True, **cell), running("planner_server", namespace, **cell):
        client = Client(namespace)
        client.reset(seed=0)
        for x, y, yaw in POSES:
            result = client.result(client.reach((x, y), yaw=yaw))
            reached &= result.error_code == result.NONE
            error = f"{result.distance * 1000:.1f} mm and {math.degrees(result.angle_error):.1f} degrees away"
            outcome = f"{outcome_of(result).name} in {result.steps} steps, {error}"
            print(f"  ({x:.2f}, {y:.2f}) at {yaw:.2f} rad  {outcome}  {result.error_msg}".rstrip(), flush=True)
    return reached


def push_to_goals() -> bool:
    print("reach_goal, with Fetch and its cube:", flush=True)
    namespace, reached = fresh_namespace(), True
    with running("sim_bridge", namespace, lockstep=True), running("planner_server", namespace):
        client = Client(namespace)
        client.reset(seed=0)
        for goal in GOALS:
            result = client.result(client.reach(goal))
            reached &= result.error_code == result.NONE
            outcome = f"{outcome_of(result).name} in {result.steps} steps, {result.distance * 100:.1f} cm away"
            print(f"  ({goal[0]:.2f}, {goal[1]:.2f})  {outcome}  {result.error_msg}".rstrip(), flush=True)
    return reached


def repeat_around_wall() -> bool:
    print("repeat_task, with a wall that the model has never seen:", flush=True)
    namespace = fresh_namespace()
    with (
        running("sim_bridge", namespace, lockstep=True, world="wall"),
        running("planner_server", namespace),
        running("repetition_executor", namespace),
    ):
        client = Client(namespace)
        client.reset(seed=0)
        result = client.result(client.repeat(WALL_TARGETS, repetitions=REPETITIONS))
    for number, steps in enumerate(result.steps, 1):
        print(f"  repetition {number}  {steps:3} steps  {'#' * (steps // 2)}")
    print(f"  {outcome_of(result).name}  {result.error_msg}".rstrip())
    return bool(result.error_code == result.NONE)


def main() -> int:
    isolate_network()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        return 0 if turn_into_place() & push_to_goals() & repeat_around_wall() else 1
    except KeyboardInterrupt:
        return 130
    finally:
        rclpy.shutdown()


if __name__ == "__main__":
    sys.exit(main())
