"""Follows a route that was planned from other knowledge than the executor's own, such as logs."""

from collections.abc import Callable

import numpy as np

from plangan_core.repetition.moves import Escalation, push_to, waypoint_tolerance_m
from plangan_core.repetition.router import Router, Sketch
from plangan_core.runtime.goal import Goal, Outcome, Result
from plangan_core.runtime.spec import TaskSpec
from plangan_core.vectors import unit

# From a position and a target to the waypoints between them, (waypoints, goal_dim). It may raise `NoRouteError`.
RoutePlanner = Callable[[np.ndarray, np.ndarray], np.ndarray]

_HAND_OVER_AFTER = 3  # failed moves in a row, by when every approach has been tried


class WaypointRouter(Router):
    """It goes straight from waypoint to waypoint. Once that is stuck the route is wrong, and `successor` takes over."""

    def __init__(self, plan: RoutePlanner, successor: Router, task: TaskSpec) -> None:
        self._plan, self._successor, self._task = plan, successor, task
        self._ahead: list[np.ndarray] = []  # the waypoints still to come, and the target
        self._escalation = Escalation()

    @property
    def _handed_over(self) -> bool:
        return self._escalation.stuck >= _HAND_OVER_AFTER

    def next_move(self, position: np.ndarray, target: np.ndarray) -> Goal:
        if self._handed_over:
            return self._successor.next_move(position, target)
        position = position[: len(target)]  # a message's point has a z, even in a plane
        if not self._ahead:
            goals = self._task.goals
            waypoints = [] if goals.reached(position, target) else list(self._plan(position, target))
            self._ahead = [*map(goals.nearest, waypoints), target]
        end, waypoint = self._ahead[0], len(self._ahead) > 1
        if not self._task.pushing:
            return Goal(end, waypoint_tolerance_m(self._task), pass_through=True) if waypoint else Goal(end)
        # A route says where the object can go, and nothing of the gripper: so at a turn, that goes over the top.
        approach = self._escalation.approach(unit((end - position)[:2]), crowded=True)
        return push_to(self._task, position, end, approach, waypoint=waypoint)

    def observe(self, move: Goal, result: Result) -> None:
        self._successor.observe(move, result)  # from the first move on, so that it knows the way so far
        if self._handed_over:
            return
        failed = result.outcome is not Outcome.REACHED
        self._escalation.observe(move, result, failed=failed, stuck=failed)
        if not failed and (len(self._ahead) > 1 or not move.pass_through):  # the target is kept until it is final
            self._ahead.pop(0)

    def sketch(self) -> Sketch:
        if self._handed_over:
            return self._successor.sketch()
        return Sketch(np.reshape([np.append(point, 0)[:3] for point in self._ahead], (-1, 3)))
