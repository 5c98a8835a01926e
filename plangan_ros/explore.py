"""Record an arm while planner_server explores with it, for `plangan train --data`."""

import argparse
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import rclpy
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args
from std_msgs.msg import String
from unique_identifier_msgs.msg import UUID

from plangan_core.arguments import user_path, whole_number
from plangan_core.errors import PlanganError
from plangan_core.extras import explain_missing_extras
from plangan_core.runtime.goal import MAX_EXPLORATION, MAX_STEPS, Outcome
from plangan_core.runtime.spec import TaskSpec
from plangan_core.stopping import exit_status
from plangan_core.tasks import TASKS
from plangan_ros.client import Client
from plangan_ros.conventions import LATCHED, LEASE_S, steady_clock
from plangan_ros.messages import outcome_of
from plangan_ros.models import CELL_TOPIC, spec_from_message
from plangan_ros.msg import Observation
from plangan_ros.signals import StopSignal

if TYPE_CHECKING:
    from plangan_core.data.recording import Recorder

_STEPS_PER_GOAL = 100
_INNER_SHARE = 0.6  # of the workspace, in which goals are drawn: the model may overshoot on this arm
_PATIENCE_S = 120.0  # for one goal
_CANCEL_S = 2.0  # the signal that stops us may have ended the server too


class _Tape:
    """Passes each step on to a recorder as it is heard, up to a number of them."""

    def __init__(self, recorder: "Recorder", steps: int) -> None:
        self._recorder, self.left = recorder, steps
        self._last: tuple[int, int] | None = None

    def begin_episode(self) -> None:
        self._last = None

    def add(self, message: Observation) -> None:
        if not self.left or (message.episode, message.step) == self._last:  # a lockstep bridge repeats itself
            return
        if message.safety.fault:
            return
        follows = self._last == (message.episode, message.step - 1)
        self._recorder.add(np.array(message.vector), np.array(message.applied_action if follows else ()))
        self._last, self.left = (message.episode, message.step), self.left - 1


class Explorer:
    def __init__(self, client: Client, stop: StopSignal) -> None:
        self._client, self._stop = client, stop
        self._goal_id: UUID | None = None
        self._task, self._specs = "", {name: task.spec for name, task in TASKS.items()}
        client.create_subscription(String, CELL_TOPIC, self._on_cell, LATCHED)
        self._tape: _Tape | None = None
        client.create_subscription(Observation, "observation", self._on_observation, 1000)
        self._keep_alive = client.create_publisher(UUID, "keep_alive", 10)
        client.create_timer(LEASE_S / 6, self._renew_lease, clock=steady_clock())

    def record(self, steps: int, noise: float, seed: int, path: Path) -> None:
        """Each goal makes an episode. The steps between two goals count toward `steps`, too."""
        from tqdm import tqdm

        from plangan_core.data.recording import recording, require_new_recording

        require_new_recording(path)
        print("Waiting for planner_server, and for the robot to be enabled.", file=sys.stderr)
        self._client.spin_until(lambda: self._connected() or self._stop.received)
        if self._stop.received:
            return
        spec, rng = self._specs[self._task], np.random.default_rng(seed)
        with recording(spec, path) as recorder, tqdm(total=steps, unit="step", mininterval=1) as bar:
            self._tape = tape = _Tape(recorder, steps)
            while tape.left and not self._stop.received:
                tape.begin_episode()
                result = self._reach(_draw_target(spec, rng), noise, min(_STEPS_PER_GOAL, tape.left))
                bar.update(steps - tape.left - bar.n)
                if not self._stop.received and outcome_of(result) not in (Outcome.REACHED, Outcome.OUT_OF_STEPS):
                    raise PlanganError(f"{outcome_of(result).name} after {steps - tape.left} steps: {result.error_msg}")

    def _on_cell(self, message: String) -> None:
        spec = spec_from_message(message)
        self._specs[spec.name] = spec

    def _on_observation(self, message: Observation) -> None:
        self._task = message.task
        if self._tape:
            self._tape.add(message)

    def _connected(self) -> bool:
        """Or the first goal would lapse while DDS is still finding its way."""
        return bool(
            self._task in self._specs and self._client.can_reach() and self._keep_alive.get_subscription_count()
        )

    def _renew_lease(self) -> None:
        if self._goal_id is not None:
            self._keep_alive.publish(self._goal_id)

    def _reach(self, target: list[float], noise: float, steps: int) -> Any:
        """The goal's result, or None after a stop signal."""
        handle = self._client.reach(target, exploration=noise, max_steps=steps, lease=LEASE_S)
        self._goal_id, reply = handle.goal_id, handle.get_result_async()
        self._client.spin_until(lambda: reply.done() or self._stop.received)
        if reply.done():
            return reply.result().result
        handle.cancel_goal_async()
        deadline = time.monotonic() + _CANCEL_S
        self._client.spin_until(lambda: reply.done() or time.monotonic() > deadline)
        return None


def _draw_target(spec: TaskSpec, rng: np.random.Generator) -> list[float]:
    """Heights keep their whole range, so that the table is among them."""
    point, centre = spec.goals.sample(rng), spec.workspace.centre
    if not spec.cell:  # whose goal loop keeps the part within its free space
        point[:2] = centre[:2] + _INNER_SHARE * (point - centre)[:2]
    return list(point.tolist())


def main() -> int:
    parser = argparse.ArgumentParser(prog="explore", description=__doc__)
    parser.add_argument("--out", type=user_path, required=True, metavar="PATH", help="a new rosbag2 folder")
    parser.add_argument("--steps", type=whole_number(1, MAX_STEPS), default=3000, metavar="N", help="default: 3000")
    parser.add_argument(
        "--noise",
        type=float,
        default=MAX_EXPLORATION,
        help="default, and at most: %(default)s; a pose model pushes at random with any but 0",
    )
    parser.add_argument("--seed", type=whole_number(0, 2**31 - 1), default=0, metavar="N", help="of the goals")
    args = parser.parse_args(remove_ros_args(sys.argv)[1:])
    stop = StopSignal()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        with explain_missing_extras():
            Explorer(Client(timeout_s=_PATIENCE_S), stop).record(args.steps, args.noise, args.seed, args.out)
    except (PlanganError, OSError) as error:
        print(f"explore: {error}", file=sys.stderr)
        return 1
    finally:
        rclpy.shutdown()
    return exit_status(stop.number) if stop.received else 0


if __name__ == "__main__":
    sys.exit(main())
