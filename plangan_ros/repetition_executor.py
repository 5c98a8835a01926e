"""Serves `repeat_task`, as a client of `reach_goal`."""

import time
import traceback
import uuid
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import Trigger
from unique_identifier_msgs.msg import UUID

from plangan_core.causal_infogan.routes import Routes
from plangan_core.errors import InputError
from plangan_core.repetition.assembly import STRATEGIES, make_router
from plangan_core.repetition.executor import Ending, Executor
from plangan_core.repetition.memory_file import MemoryFile
from plangan_core.runtime.goal import Goal, Outcome, Result
from plangan_ros import markers
from plangan_ros.action import ReachGoal, RepeatTask
from plangan_ros.actions import TruthfulServer
from plangan_ros.conventions import (
    LEASE_S,
    NEWEST_ONLY,
    WORLD_FRAME,
    declare_parameters,
    steady_clock,
)
from plangan_ros.messages import from_point, goal_to_message, result_from_message, to_point
from plangan_ros.models import load_planner
from plangan_ros.msg import Observation
from plangan_ros.twins import TwinWatch

_WATCH_PERIOD_S = 0.05
_RESEND_AFTER_S = 3.0  # a move may have gone to a dead server that DDS still lists


@dataclass
class _Move:
    goal: Goal
    id: UUID
    heard_at: float  # from the planner server, on the steady clock
    sent_at: float | None = None
    handle: Any = None


@dataclass
class _ActiveTask:
    handle: Any
    executor: Executor
    done: Future
    move: _Move | None = None
    episode: int = 0  # of the first move; later ones are tied to it, so that a reset between two is noticed


def _fresh_id() -> UUID:
    return UUID(uuid=list(uuid.uuid4().bytes))


class RepetitionExecutor(Node):
    def __init__(self) -> None:
        super().__init__("repetition_executor")
        parameters = declare_parameters(self, "repetition_executor")
        memory, self._planner_timeout_s = parameters["memory"], parameters["planner_timeout"]
        self._task = load_planner(self, parameters).task
        self._routes = Routes.load(parameters["routes"], self._task).plan if parameters["routes"] else None
        self._memory_file = MemoryFile(Path(memory).expanduser() if memory else None, self._task)
        self._memory = self._memory_file.memory
        self._memory_file.save()  # so that a full disk is found out now
        self._active: _ActiveTask | None = None
        self._stopped, self._frame = False, WORLD_FRAME

        self._twins = TwinWatch(self, "repetition_executor")
        self._reach = ActionClient(self, ReachGoal, "reach_goal")
        self._canvas = markers.Canvas(self)
        self._keep_alive = self.create_publisher(UUID, "keep_alive", 10)
        self.create_subscription(Observation, "observation", self._on_observation, NEWEST_ONLY)
        self.create_service(Trigger, "forget", self._on_forget)
        self._watchdog = self.create_timer(_WATCH_PERIOD_S, self._watch, clock=steady_clock())
        self._watchdog.cancel()
        self._server = TruthfulServer(self, RepeatTask, "repeat_task", self._execute, self._abandon)
        self.get_logger().info(f"Serving repeat_task, remembering {self._memory.repetitions} repetitions")

    def stop(self) -> None:
        self._stopped = True
        self._finish(Ending(Outcome.SHUTDOWN, "the repetition executor is shutting down"))

    async def _execute(self, handle: Any) -> tuple[Outcome, str, RepeatTask.Result]:
        request, steps = handle.request, []
        try:
            router = make_router(request.strategy or STRATEGIES[0], self._task, self._memory, self._routes)
            targets = [from_point(each) for each in request.targets]
            executor = Executor(self._task, router, targets, request.repetitions, request.yaws, release=request.release)
        except InputError as error:
            ending = Ending(Outcome.INVALID_GOAL, str(error))
        else:
            self._finish(Ending(Outcome.PREEMPTED, "a newer goal took over"))
            self._active = active = _ActiveTask(handle, executor, Future(executor=self.executor))
            self._watchdog.reset()
            if self._stopped:
                self.stop()
            else:
                self._advance(active, None)
            ending, steps = await active.done, executor.steps
        if ending.outcome is Outcome.CANCELED and not handle.is_cancel_requested:
            ending = Ending(Outcome.PREEMPTED, "another client canceled the move")
        self.get_logger().info(f"{ending.outcome.name} after repetitions of {steps} steps {ending.message}".strip())
        return ending.outcome, ending.message, RepeatTask.Result(steps=steps)

    def _abandon(self, handle: Any) -> None:
        if self._active and self._active.handle is handle:
            self._finish(Ending(Outcome.INTERNAL_ERROR))

    def _advance(self, active: _ActiveTask, result: Result | None) -> None:
        active.move = None
        try:
            answer = active.executor.advance(result)
            self._memory_file.save()
        except OSError as error:
            answer = Ending(Outcome.INTERNAL_ERROR, str(error))
        except Exception as error:  # or the client would wait for ever
            self.get_logger().error(traceback.format_exc())
            answer = Ending(Outcome.INTERNAL_ERROR, repr(error))
        if isinstance(answer, Ending):
            self._finish(answer)
        else:
            active.move = _Move(answer, _fresh_id(), time.monotonic())
            self._watch()
            self._canvas.draw(self._frame, lambda: markers.route(*active.executor.router.sketch()))

    def _watch(self) -> None:
        """Send the move when the server is there, keep it alive, and notice a cancel or the server's death."""
        if (active := self._active) is None or (move := active.move) is None:
            return
        if active.handle.is_cancel_requested:
            self._finish(Ending(Outcome.CANCELED, "the client canceled the goal"))
        elif self._twins.fault:
            self._finish(Ending(Outcome.PLANNER_UNAVAILABLE, self._twins.fault))
        elif time.monotonic() - move.heard_at > self._planner_timeout_s:
            self._finish(Ending(Outcome.PLANNER_UNAVAILABLE, "reach_goal does not answer: is planner_server running?"))
        elif move.sent_at and not move.handle and time.monotonic() - move.sent_at > _RESEND_AFTER_S:
            active.move = _Move(move.goal, _fresh_id(), move.heard_at)
        elif move.sent_at:
            self._keep_alive.publish(move.id)
        elif self._reach.server_is_ready() and self._keep_alive.get_subscription_count():
            move.sent_at = time.monotonic()
            sending = self._reach.send_goal_async(
                goal_to_message(move.goal, LEASE_S, active.episode), partial(self._on_feedback, active, move), move.id
            )
            sending.add_done_callback(partial(self._on_accepted, active, move))

    def _on_accepted(self, active: _ActiveTask, move: _Move, sending: Future) -> None:
        move.handle = sending.result()
        move.handle.get_result_async().add_done_callback(partial(self._on_result, active, move))
        if active.move is not move:  # the task ended while the move was on its way
            move.handle.cancel_goal_async()

    def _on_feedback(self, active: _ActiveTask, move: _Move, message: Any) -> None:
        if active.move is move:
            move.heard_at, executor = time.monotonic(), active.executor
            distance = self._task.goals.error(from_point(message.feedback.position), executor.current.target)
            active.handle.publish_feedback(
                RepeatTask.Feedback(
                    repetition=len(executor.steps) + 1, waypoint=to_point(move.goal.target), distance=distance
                )
            )

    def _on_result(self, active: _ActiveTask, move: _Move, reply: Future) -> None:
        if active.move is move:
            result = reply.result().result
            active.episode = result.episode
            self._advance(active, result_from_message(result))

    def _on_observation(self, observation: Observation) -> None:
        self._frame = observation.header.frame_id

    def _on_forget(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._memory.forget()
        self._canvas.draw(self._frame, lambda: markers.erased("distrusted_edges"))
        try:
            self._memory_file.save()
        except OSError as error:
            response.message = f"forgot, but could not write the memory file: {error}"
        else:
            response.success = True
        return response

    def _finish(self, ending: Ending) -> None:
        if (active := self._active) is None:
            return
        if active.move and active.move.handle:
            active.move.handle.cancel_goal_async()
        self._active = active.move = None
        self._watchdog.cancel()
        active.done.set_result(ending)
        self._canvas.draw(self._frame, lambda: markers.erased("waypoints"))
