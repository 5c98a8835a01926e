"""An action server whose results are true: after an exception too, and however late they are asked for."""

import traceback
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionServer, CancelResponse
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.node import Node
from rclpy.serialization import deserialize_message, serialize_message

from plangan_core.runtime.goal import Outcome
from plangan_ros.messages import error_code

RESULTS_KEPT = 10_000

# rclpy lists every goal that it keeps in each status message, so it cannot keep many. On Humble, its time runs from a
# goal's acceptance and not from its end. So it is given a short time, and the results are kept here.
_STATUS_LIFETIME_S = 2

# A goal's handle -> how it ended, why, and its result but for the error.
Execute = Callable[[Any], Awaitable[tuple[Outcome, str, Any]]]


class TruthfulServer(ActionServer):
    """Left alone, rclpy answers with a default result in both cases, and the default code means success."""

    def __init__(self, node: Node, action: Any, name: str, execute: Execute, abandon: Callable[[Any], object]) -> None:
        """`abandon` is given the handle of a goal that has raised, and must see that nothing more is done for it."""
        self._run_goal, self._abandon = execute, abandon
        self._kept: OrderedDict[bytes, tuple[int, bytes]] = OrderedDict()  # a goal's id -> its status and its result
        super().__init__(
            node,
            action,
            name,
            self._conclude,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=_STATUS_LIFETIME_S,
        )

    async def _conclude(self, handle: Any) -> Any:
        try:
            outcome, message, result = await self._run_goal(handle)
            result.error_code, result.error_msg = error_code(outcome, result), message
            content = serialize_message(result)
        except Exception as error:
            self._node.get_logger().error(traceback.format_exc())
            self._abandon(handle)
            outcome, result = Outcome.INTERNAL_ERROR, self._failure(repr(error))
            content = serialize_message(result)
        {Outcome.REACHED: handle.succeed, Outcome.CANCELED: handle.canceled}.get(outcome, handle.abort)()
        self._kept[bytes(handle.goal_id.uuid)] = handle.status, content
        if len(self._kept) > RESULTS_KEPT:
            self._kept.popitem(last=False)
        return result

    async def _execute_get_result_request(self, header_and_request: tuple[Any, Any]) -> None:
        header, request = header_and_request
        goal_id, response = bytes(request.goal_id.uuid), self.action_type.Impl.GetResultService.Response()
        if goal_id in self._goal_handles:
            await super()._execute_get_result_request(header_and_request)
            return
        if goal_id in self._kept:
            response.status, content = self._kept[goal_id]
            response.result = deserialize_message(content, self.action_type.Result)
        else:
            response.status = GoalStatus.STATUS_UNKNOWN
            response.result = self._failure(f"this goal is not among the last {RESULTS_KEPT:,} that this server ended")
        with suppress(_rclpy.RCLError):  # the client has gone
            self._handle.send_result_response(header, response)

    def _failure(self, message: str) -> Any:
        return self.action_type.Result(error_code=self.action_type.Result.INTERNAL_ERROR, error_msg=message)
