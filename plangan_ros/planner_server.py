"""Serves `reach_goal`: it answers each observation with a command until the goal ends."""

import itertools
import math
import time
import traceback
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from geometry_msgs.msg import PointStamped
from rcl_interfaces.msg import SetParametersResult
from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.task import Future
from std_msgs.msg import Header
from unique_identifier_msgs.msg import UUID

from plangan_core.errors import InputError, PlanganError
from plangan_core.runtime import protocol
from plangan_core.runtime.drive import Drive
from plangan_core.runtime.goal import Goal, Outcome, Result
from plangan_core.runtime.planner import Planner
from plangan_core.runtime.spec import TaskSpec
from plangan_core.runtime.supervisor import Request, Supervisor
from plangan_ros import markers
from plangan_ros.action import ReachGoal
from plangan_ros.actions import TruthfulServer
from plangan_ros.conventions import LATCHED, NEWEST_ONLY, WORLD_FRAME, declare_parameters, steady_clock
from plangan_ros.diagnostics import ERROR, OK, WARN, Health, report_health
from plangan_ros.goal_frames import GoalFrames
from plangan_ros.goal_poses import GoalPoses
from plangan_ros.lifecycle import ManagedNode
from plangan_ros.messages import goal_from_message, observation_from_message, result_to_message, to_point
from plangan_ros.models import load_planner
from plangan_ros.msg import Command, Observation
from plangan_ros.pace import Pace
from plangan_ros.twins import TwinReports, TwinWatch

_WATCH_PERIOD_S = 0.02
_DOZE_AFTER_S = 3.0
_NOT_ACTIVE = Outcome.PLANNER_UNAVAILABLE, "the planner server is not in its lifecycle's active state"


@dataclass(frozen=True)
class _Loaded:
    planner: Planner
    supervisor: Supervisor


class PlannerServer(ManagedNode):
    """It loads its model when it is configured, and takes goals while it is active."""

    def __init__(self) -> None:
        super().__init__("planner_server")
        self._settings = declare_parameters(self, "planner_server", writable=["model"])
        self._loaded: _Loaded | None = None
        self._refusal: tuple[Outcome, str] | None = _NOT_ACTIVE  # the answer to every goal, if it takes none
        self._goal: Any = None  # the active one's handle
        self._robot_task: str | None = None  # as last observed, as is the frame
        self._frame = WORLD_FRAME
        self._pace, self._missed_before = Pace(), 0
        self._goal_numbers, self._latest_begun = itertools.count(), -1
        self._frames = GoalFrames(self, lambda: self._robot_task and self._frame, self._settings["start_timeout"])

        self._twins, self._robot_twins = TwinWatch(self, "planner_server"), TwinReports(self, "bridge", "simulated_arm")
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
        self._server = TruthfulServer(self, ReachGoal, "reach_goal", self._execute, self._abandon)
        GoalPoses(self, self._situation)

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
        task, self._refusal = self._load().planner.task, None
        self.get_logger().info(f"Serving reach_goal for {task.name}: {task.workspace}")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._refuse(*_NOT_ACTIVE)
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._loaded = None
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.stop()
        return TransitionCallbackReturn.SUCCESS

    def _load(self) -> _Loaded:
        if self._loaded is None:
            settings = self._settings
            planner = load_planner(self, settings | {"model": self.get_parameter("model").value})
            supervisor = Supervisor(planner, self._send, settings["start_timeout"], settings["observation_timeout"])
            self._loaded, self._pace = _Loaded(planner, supervisor), Pace()
        return self._loaded

    def _situation(self) -> tuple[TaskSpec, str] | None:
        return (self._loaded.planner.task, self._frame) if self._loaded and self._robot_task else None

    def _on_set_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        if self._loaded and any(parameter.name == "model" for parameter in parameters):
            return SetParametersResult(successful=False, reason="deactivate and clean up this node first")
        return SetParametersResult(successful=True)

    def _refuse(self, outcome: Outcome, message: str) -> None:
        self._refusal = outcome, message
        self._interrupt(outcome, message)

    async def _execute(self, handle: Any) -> tuple[Outcome, str, ReachGoal.Result]:
        # A bad goal is accepted and then aborted, because a rejection cannot say why.
        episode = 0
        if self._refusal:
            result = Result.unstarted(*self._refusal)
        elif self._twins.fault:
            result = Result.unstarted(Outcome.PLANNER_UNAVAILABLE, self._twins.fault)
        else:
            try:
                result, episode = await self._pursue(handle)
            except InputError as error:
                result = Result.unstarted(Outcome.INVALID_GOAL, str(error))
        if result.outcome is Outcome.STALE_OBSERVATION and self._robot_twins.fault:  # which is why the robot is silent
            result = replace(result, message=self._robot_twins.fault)
        if result.outcome is not Outcome.PREEMPTED:  # a client may send fifty goals a second
            self.get_logger().info(f"{result.outcome.name} after {result.steps} steps {result.message}".strip())
        return result.outcome, result.message, result_to_message(result, episode)

    async def _pursue(self, handle: Any) -> tuple[Result, int]:
        goal, number = goal_from_message(handle.request), next(self._goal_numbers)
        if handle.request.frame:
            self._listen()
            goal = await self._frames.moved(goal, handle.request.frame, self._load().planner.task)
            if self._refusal or self._latest_begun > number:  # while it waited for tf
                return Result.unstarted(*self._refusal or (Outcome.PREEMPTED, "a newer goal took over")), 0
        done, self._latest_begun = self._begin(handle, goal), number
        return await done

    def _begin(self, handle: Any, goal: Goal) -> Future:
        message, done, supervisor = handle.request, Future(executor=self.executor), self._load().supervisor
        request = Request(
            goal=goal,
            on_result=partial(self._finish, done),
            lease_s=message.lease,
            episode=message.episode,
        )
        drive = supervisor.begin(time.monotonic(), request)
        self._goal = handle
        self._listen()
        self._watchdog.reset()
        self._targets.publish(PointStamped(header=self._header(), point=to_point(drive.goal.target)))
        return done

    def _abandon(self, handle: Any) -> None:
        if self._goal is handle:
            self._interrupt(Outcome.INTERNAL_ERROR, "")

    def _finish(self, done: Future, result: Result, episode: int) -> None:
        self._goal = None
        self._watchdog.cancel()
        done.set_result((result, episode))
        if result.outcome is not Outcome.PREEMPTED:
            self._canvas.draw(self._frame, lambda: markers.erased("predicted_path"))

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
        try:
            if self._loaded:
                self._answer(self._loaded.supervisor, observation)
        except Exception as error:  # the next goal may well succeed
            self.get_logger().error(traceback.format_exc())
            self._interrupt(Outcome.INTERNAL_ERROR, repr(error))
        if self._goal is None:
            self._doze()

    def _answer(self, supervisor: Supervisor, observation: Observation) -> None:
        step, drive, began = observation_from_message(observation), supervisor.drive, time.monotonic()
        if mismatch := self._mismatch():
            step = step._replace(safety=step.safety._replace(fault=mismatch))
        last_plan = drive and drive.plan
        if supervisor.observe(began, step) and drive:
            self._pace.add(time.monotonic() - began, planned=drive.plan is not last_plan, late=drive.missed_deadline)
            self._report(drive, step, replanned=drive.plan is not last_plan)

    def _report(self, drive: Drive, step: protocol.Step, *, replanned: bool) -> None:
        task, plan, arrival = drive.task, drive.plan, drive.arrival
        self._goal.publish_feedback(
            ReachGoal.Feedback(
                distance=arrival.distance_m,
                steps=drive.steps,
                position=to_point(arrival.path[-1]),
                yaw=arrival.yaw,
                angle_error=arrival.angle_error,
            )
        )
        if plan and replanned:
            self._canvas.draw(self._frame, lambda: markers.intention(drive.goal, step.observation, plan, task))

    def _send(self, command: protocol.Command) -> None:
        episode, step, action = command
        self._commands.publish(Command(header=self._header(), episode=episode, step=step, action=action.tolist()))

    def _on_keep_alive(self, goal_id: UUID) -> None:
        if self._goal is not None and bytes(goal_id.uuid) == bytes(self._goal.goal_id.uuid):
            self._load().supervisor.renew_lease(time.monotonic())

    def _watch(self) -> None:
        if self._goal is None:
            return
        if self._goal.is_cancel_requested:
            self._interrupt(Outcome.CANCELED, "the client canceled the goal")
        elif self._twins.fault:
            self._interrupt(Outcome.PLANNER_UNAVAILABLE, self._twins.fault)
        else:
            self._load().supervisor.watch(time.monotonic())

    def _interrupt(self, outcome: Outcome, message: str) -> None:
        if self._loaded:
            self._loaded.supervisor.interrupt(outcome, message)

    def _mismatch(self) -> str | None:
        if self._loaded is None or self._robot_task is None:
            return None
        return self._loaded.planner.task.mismatch(self._robot_task)

    def _health(self) -> Health:
        missed, self._missed_before = self._pace.missed - self._missed_before, self._pace.missed
        provider = self._loaded.planner.provider if self._loaded else "none"
        values = {"model": self.get_parameter("model").value, "provider": provider} | self._pace.summary()
        if fault := self._twins.fault or self._mismatch():
            return Health(ERROR, fault, values)
        if self._refusal or missed > 0:
            return Health(WARN, self._refusal[1] if self._refusal else f"missed {missed} deadlines in a second", values)
        return Health(OK, "idle" if self._goal is None else "reaching a goal", values)

    def _header(self) -> Header:
        return Header(stamp=self.get_clock().now().to_msg(), frame_id=self._frame)
