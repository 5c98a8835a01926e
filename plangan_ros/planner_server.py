"""Serves `reach_goal`: it answers each observation with a command until the goal ends."""

import math
import time
import traceback
from dataclasses import dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped
from rcl_interfaces.msg import SetParametersResult
from rclpy.action import ActionServer, CancelResponse
from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.task import Future
from std_msgs.msg import Header
from unique_identifier_msgs.msg import UUID

from plangan_core.errors import InputError, PlanganError
from plangan_core.runtime.drive import Drive
from plangan_core.runtime.goal import Outcome, Result
from plangan_core.runtime.planner import Planner
from plangan_ros import markers
from plangan_ros.action import ReachGoal
from plangan_ros.conventions import (
    LATCHED,
    NEWEST_ONLY,
    RESULT_LIFETIME_S,
    WORLD_FRAME,
    declare_parameters,
    steady_clock,
)
from plangan_ros.diagnostics import ERROR, OK, WARN, Health, report_health
from plangan_ros.lifecycle import ManagedNode
from plangan_ros.messages import conclude, goal_from_message, result_to_message, to_point
from plangan_ros.msg import Command, Observation
from plangan_ros.pace import Pace

_WATCH_PERIOD_S = 0.02
_DOZE_AFTER_S = 3.0
_NOT_ACTIVE = Outcome.PLANNER_UNAVAILABLE, "the planner server is not in its lifecycle's active state"


@dataclass
class _ActiveGoal:
    handle: Any
    drive: Drive
    done: Future
    stale_at: float  # on the steady clock, as is the next
    lease_ends_at: float = math.inf
    episode: int = 0  # 0 until known
    primed: bool = False  # an observation has come in since the goal did
    command: Command | None = None  # the latest sent
    taken_back: bool = False  # that command, so the robot may have obeyed only a part of it

    def renew_lease(self) -> None:
        self.lease_ends_at = time.monotonic() + (self.handle.request.lease or math.inf)

    @property
    def overdue_s(self) -> float:
        """Since the lease ran out; negative while it runs."""
        return time.monotonic() - self.lease_ends_at


class PlannerServer(ManagedNode):
    """It loads its model when it is configured, and takes goals while it is active."""

    def __init__(self) -> None:
        super().__init__("planner_server")
        self._settings = declare_parameters(self, "planner_server", writable=["model"])
        self._planner: Planner | None = None
        self._refusal: tuple[Outcome, str] | None = _NOT_ACTIVE  # the answer to every goal, if it takes none
        self._active: _ActiveGoal | None = None
        self._robot_task: str | None = None  # as last observed, as is the frame
        self._frame = WORLD_FRAME
        self._pace, self._missed_before = Pace(), 0

        self._commands = self.create_publisher(Command, "command", NEWEST_ONLY)
        self._targets = self.create_publisher(PointStamped, "target", LATCHED)
        self._canvas = markers.Canvas(self)
        self._observations: Any = None
        self._listen()
        self.create_subscription(UUID, "keep_alive", self._on_keep_alive, 10)
        self._watchdog = self.create_timer(_WATCH_PERIOD_S, self._watch, clock=steady_clock())
        self._watchdog.cancel()
        self.add_on_set_parameters_callback(self._on_set_parameters)
        report_health(self, self._health)
        if self._settings["autostart"]:
            self._load()  # here, where a failure ends the process
            self.trigger_configure()
            self.trigger_activate()
        self._server = ActionServer(
            self,
            ReachGoal,
            "reach_goal",
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=RESULT_LIFETIME_S,
        )

    def stop(self) -> None:
        self._refuse(Outcome.SHUTDOWN, "the planner server is shutting down")

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self._load()
        except (PlanganError, OSError) as error:
            self.get_logger().error(str(error))
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        task, self._refusal = self._load().task, None
        self.get_logger().info(f"Serving reach_goal for {task.name}: {task.workspace}")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._refuse(*_NOT_ACTIVE)
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._planner = None
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.stop()
        return TransitionCallbackReturn.SUCCESS

    def _load(self) -> Planner:
        if self._planner is None:
            planner = Planner.load(self.get_parameter("model").value, self._settings["seed"], self._settings["device"])
            planner.task.require_name(self._settings["task"])
            self._planner, self._pace = planner, Pace()
        return self._planner

    def _on_set_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        if self._planner and any(parameter.name == "model" for parameter in parameters):
            return SetParametersResult(successful=False, reason="deactivate and clean up this node first")
        return SetParametersResult(successful=True)

    def _refuse(self, outcome: Outcome, message: str) -> None:
        self._refusal = outcome, message
        self._interrupt(outcome, message)

    async def _execute(self, handle: Any) -> ReachGoal.Result:
        # A bad goal is accepted and then aborted, because a rejection cannot say why.
        episode = 0
        if self._refusal:
            result = Result.unstarted(*self._refusal)
        else:
            try:
                active = self._begin(handle)
                result, episode = await active.done, active.episode
            except InputError as error:
                result = Result.unstarted(Outcome.INVALID_GOAL, str(error))
        self.get_logger().info(f"{result.outcome.name} after {result.steps} steps {result.message}".strip())
        return conclude(handle, result.outcome, result.message, result_to_message(result, episode))

    def _begin(self, handle: Any) -> _ActiveGoal:
        request = handle.request
        if not 0 <= request.lease < math.inf:
            raise InputError(f"lease must be finite and not negative, got {request.lease}")
        drive = Drive(self._load(), goal_from_message(request))

        self._interrupt(Outcome.PREEMPTED, "a newer goal took over")
        stale_at = time.monotonic() + self._settings["start_timeout"]
        active = _ActiveGoal(handle, drive, Future(executor=self.executor), stale_at)
        active.episode = request.episode
        active.renew_lease()
        self._active = active
        self._listen()
        self._watchdog.reset()
        self._targets.publish(PointStamped(header=self._header(), point=to_point(drive.goal.target)))
        return active

    def _listen(self) -> None:
        self._idle_since = math.inf
        if self._observations is None:
            self._observations = self.create_subscription(Observation, "observation", self._on_observation, NEWEST_ONLY)

    def _doze(self) -> None:
        """Stop listening after a while with no goal: waking for each observation costs a twentieth of a core."""
        self._idle_since = min(self._idle_since, time.monotonic())
        if time.monotonic() - self._idle_since > _DOZE_AFTER_S:
            self.destroy_subscription(self._observations)
            self._observations = None

    def _on_observation(self, observation: Observation) -> None:
        changed = observation.task != self._robot_task
        self._robot_task, self._frame = observation.task, observation.header.frame_id
        if changed and (mismatch := self._mismatch()):
            self.get_logger().error(mismatch)
        self._watch()
        if (active := self._active) is None:
            self._doze()
            return
        if not active.primed:
            active.primed = True  # this one may have been on its way before the goal was
        elif active.episode not in (0, observation.episode):
            self._interrupt(Outcome.RESET, "the robot was reset")
        elif active.overdue_s > 0:  # unanswered, the arm holds; but it is not the robot that is silent
            active.stale_at = max(active.stale_at, time.monotonic() + self._settings["observation_timeout"])
        elif active.command and observation.step <= active.command.step:
            self._commands.publish(active.command)  # a lockstep bridge has not had it yet
        elif mismatch := self._mismatch():
            self._interrupt(Outcome.INVALID_OBSERVATION, mismatch)
        else:
            try:
                self._answer(active, observation)
            except Exception as error:  # or rclpy would send a result whose code means success
                self.get_logger().error(traceback.format_exc())
                self._interrupt(Outcome.INTERNAL_ERROR, repr(error))

    def _answer(self, active: _ActiveGoal, observation: Observation) -> None:
        active.episode, drive, began = observation.episode, active.drive, time.monotonic()
        follows = active.command is None or (observation.step == active.command.step + 1 and not active.taken_back)
        active.taken_back = False
        vector, applied, last_plan = np.array(observation.vector), np.array(observation.applied_action), drive.plan
        answer = drive.step(vector, applied, follows=follows, uncertainty_m=observation.uncertainty)
        if isinstance(answer, Result):
            self._finish(active, answer)
            return
        now = time.monotonic()
        active.stale_at = now + self._settings["observation_timeout" if active.command else "start_timeout"]
        active.command = Command(
            header=self._header(), episode=observation.episode, step=observation.step, action=answer.tolist()
        )
        self._commands.publish(active.command)

        task, plan, goal = drive.task, drive.plan, drive.goal
        self._pace.add(now - began, planned=plan is not last_plan, late=not follows or drive.last_command_was_late)
        position = to_point(task.achieved(vector))
        active.handle.publish_feedback(
            ReachGoal.Feedback(distance=drive.distance_m, steps=drive.steps, position=position)
        )
        if plan and plan is not last_plan:
            self._canvas.draw(self._frame, lambda: markers.intention(goal, vector, plan, task))

    def _on_keep_alive(self, goal_id: UUID) -> None:
        if self._active and bytes(goal_id.uuid) == bytes(self._active.handle.goal_id.uuid):
            self._active.renew_lease()

    def _watch(self) -> None:
        if (active := self._active) is None:
            return
        if active.handle.is_cancel_requested:
            self._interrupt(Outcome.CANCELED, "the client canceled the goal")
        elif active.overdue_s > self._settings["observation_timeout"]:
            silence_s = active.handle.request.lease + active.overdue_s
            self._interrupt(Outcome.LAPSED, f"the client sent no keep_alive for {silence_s:.1f} s")
        elif time.monotonic() > active.stale_at:
            self._interrupt(
                Outcome.STALE_OBSERVATION, "no new observation arrived in time: is the bridge up and enabled?"
            )
        elif active.overdue_s > 0:  # the client may only be held up, so the arm stops and the goal waits
            self._take_back_command(active)

    def _interrupt(self, outcome: Outcome, message: str) -> None:
        if active := self._active:
            self._take_back_command(active)
            self._finish(active, active.drive.result(outcome, message))

    def _take_back_command(self, active: _ActiveGoal) -> None:
        """On a slow arm it would run for a good while yet."""
        if (last := active.command) and not active.taken_back:
            active.taken_back = True
            self._commands.publish(Command(header=self._header(), episode=last.episode, step=last.step))

    def _finish(self, active: _ActiveGoal, result: Result) -> None:
        """Commands cease here, so the bridge holds the arm."""
        self._active = None
        self._watchdog.cancel()
        active.done.set_result(result)
        self._canvas.draw(self._frame, lambda: markers.erased("predicted_path"))

    def _mismatch(self) -> str | None:
        if self._planner is None or self._robot_task is None:
            return None
        return self._planner.task.mismatch(self._robot_task)

    def _health(self) -> Health:
        planner, missed, self._missed_before = self._planner, self._pace.missed - self._missed_before, self._pace.missed
        values = {"model": self.get_parameter("model").value, "provider": planner.provider if planner else "none"}
        values |= self._pace.summary()
        if mismatch := self._mismatch():
            return Health(ERROR, mismatch, values)
        if self._refusal or missed > 0:
            return Health(WARN, self._refusal[1] if self._refusal else f"missed {missed} deadlines in a second", values)
        return Health(OK, "reaching a goal" if self._active else "idle", values)

    def _header(self) -> Header:
        return Header(stamp=self.get_clock().now().to_msg(), frame_id=self._frame)
