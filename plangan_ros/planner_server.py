"""Serves `reach_goal`: it answers each observation with a command until the goal ends."""

import math
import time
import traceback
from dataclasses import dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.action import ActionServer, CancelResponse
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Header
from unique_identifier_msgs.msg import UUID

from plangan_core.errors import InputError
from plangan_core.runtime.drive import Drive
from plangan_core.runtime.goal import Outcome, Result
from plangan_core.runtime.planner import Planner
from plangan_ros.action import ReachGoal
from plangan_ros.conventions import LATCHED, NEWEST_ONLY, WORLD_FRAME, declare, steady_clock
from plangan_ros.messages import conclude, goal_from_message, result_to_message, to_point
from plangan_ros.msg import Command, Observation

_WATCH_PERIOD_S = 0.02


@dataclass
class _ActiveGoal:
    handle: Any
    drive: Drive
    done: Future
    stale_at: float  # on the steady clock, as is the next
    lapses_at: float = math.inf
    episode: int = 0  # 0 until known
    primed: bool = False  # an observation has come in since the goal did
    command: Command | None = None  # the latest sent

    def renew_lease(self) -> None:
        self.lapses_at = time.monotonic() + (self.handle.request.lease or math.inf)


class PlannerServer(Node):
    def __init__(self) -> None:
        super().__init__("planner_server")
        model = declare(self, "model", "fetch_push", "A shipped model's name, or a model file.")
        seed = declare(self, "seed", 0, "Of the planner's noise.", (0, 2**63 - 1))
        device = declare(self, "device", "cpu", "Where to plan: cpu or cuda.")
        self._start_timeout_s = declare(
            self, "start_timeout", 5.0, "Seconds that a goal waits for the robot's first step.", (0.01, 600.0)
        )
        self._observation_timeout_s = declare(
            self, "observation_timeout", 1.0, "Seconds that a goal waits for each later step.", (0.01, 600.0)
        )
        self._planner = Planner.load(model, seed, device)
        self._active: _ActiveGoal | None = None
        self._stopped = False

        self._commands = self.create_publisher(Command, "command", NEWEST_ONLY)
        self._targets = self.create_publisher(PointStamped, "target", LATCHED)
        self.create_subscription(Observation, "observation", self._on_observation, NEWEST_ONLY)
        self.create_subscription(UUID, "keep_alive", self._on_keep_alive, 10)
        self._watchdog = self.create_timer(_WATCH_PERIOD_S, self._watch, clock=steady_clock())
        self._watchdog.cancel()
        self._server = ActionServer(
            self, ReachGoal, "reach_goal", self._execute, cancel_callback=lambda _: CancelResponse.ACCEPT
        )
        self.get_logger().info(f"Serving reach_goal for {self._planner.task.name}: {self._planner.task.workspace}")

    def stop(self) -> None:
        self._stopped = True
        self._interrupt(Outcome.SHUTDOWN, "the planner server is shutting down")

    async def _execute(self, handle: Any) -> ReachGoal.Result:
        # A bad goal is accepted and then aborted, because a rejection cannot say why.
        try:
            active = self._begin(handle)
            result, episode = await active.done, active.episode
        except InputError as error:
            result, episode = Result.unstarted(Outcome.INVALID_GOAL, str(error)), 0
        self.get_logger().info(f"{result.outcome.name} after {result.steps} steps {result.message}".strip())
        return conclude(handle, result.outcome, result.message, result_to_message(result, episode))

    def _begin(self, handle: Any) -> _ActiveGoal:
        request = handle.request
        if not 0 <= request.lease < math.inf:
            raise InputError(f"lease must be finite and not negative, got {request.lease}")
        drive = Drive(self._planner, goal_from_message(request))

        self._interrupt(Outcome.PREEMPTED, "a newer goal took over")
        active = _ActiveGoal(handle, drive, Future(executor=self.executor), time.monotonic() + self._start_timeout_s)
        active.episode = request.episode
        active.renew_lease()
        self._active = active
        self._watchdog.reset()
        self._targets.publish(PointStamped(header=self._header(), point=to_point(drive.goal.target)))
        if self._stopped:
            self.stop()
        return active

    def _on_observation(self, observation: Observation) -> None:
        self._watch()
        if (active := self._active) is None:
            return
        if not active.primed:
            active.primed = True  # this one may have been on its way before the goal was
        elif active.episode not in (0, observation.episode):
            self._interrupt(Outcome.RESET, "the robot was reset")
        elif active.command and observation.step <= active.command.step:
            self._commands.publish(active.command)  # a lockstep bridge has not had it yet
        elif observation.task != self._planner.task.name:
            mismatch = f"the robot runs '{observation.task}', but the model is for '{self._planner.task.name}'"
            self._interrupt(Outcome.INVALID_OBSERVATION, mismatch)
        else:
            try:
                self._answer(active, observation)
            except Exception as error:  # or rclpy would send a result whose code means success
                self.get_logger().error(traceback.format_exc())
                self._interrupt(Outcome.INTERNAL_ERROR, repr(error))

    def _answer(self, active: _ActiveGoal, observation: Observation) -> None:
        active.episode = observation.episode
        follows = active.command is None or observation.step == active.command.step + 1
        answer = active.drive.step(np.array(observation.vector), np.array(observation.applied_action), follows=follows)
        if isinstance(answer, Result):
            self._finish(active, answer)
            return
        active.stale_at = time.monotonic() + (self._observation_timeout_s if active.command else self._start_timeout_s)
        active.command = Command(
            header=self._header(), episode=observation.episode, step=observation.step, action=answer.tolist()
        )
        self._commands.publish(active.command)
        active.handle.publish_feedback(ReachGoal.Feedback(distance=active.drive.distance_m, steps=active.drive.steps))

    def _on_keep_alive(self, goal_id: UUID) -> None:
        if self._active and bytes(goal_id.uuid) == bytes(self._active.handle.goal_id.uuid):
            self._active.renew_lease()

    def _watch(self) -> None:
        if (active := self._active) is None:
            return
        if active.handle.is_cancel_requested:
            self._interrupt(Outcome.CANCELED, "the client canceled the goal")
        elif time.monotonic() > active.lapses_at:
            self._interrupt(Outcome.LAPSED, f"the client sent no keep_alive for {active.handle.request.lease:g} s")
        elif time.monotonic() > active.stale_at:
            self._interrupt(Outcome.STALE_OBSERVATION, "no new observation arrived in time: is the bridge running?")

    def _interrupt(self, outcome: Outcome, message: str) -> None:
        if self._active:
            self._finish(self._active, self._active.drive.result(outcome, message))

    def _finish(self, active: _ActiveGoal, result: Result) -> None:
        """Commands cease here, so the bridge holds the arm."""
        self._active = None
        self._watchdog.cancel()
        active.done.set_result(result)

    def _header(self) -> Header:
        return Header(stamp=self.get_clock().now().to_msg(), frame_id=WORLD_FRAME)
