"""Follows a route that was planned from other knowledge than the executor's own, such as logs."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from plangan_core.repetition.router import Router, Sketch, step_budget, turns_sharply
from plangan_core.runtime.frames import unit
from plangan_core.runtime.goal import Approach, Goal, Outcome, Result
from plangan_core.runtime.spec import TaskSpec

# From a position and a target to the waypoints between them, (waypoints, goal_dim). It may raise `NoRouteError`.
RoutePlanner = Callable[[np.ndarray, np.ndarray], np.ndarray]

_PASS_WITHIN = 0.4  # of the task's tolerance
_HAND_OVER_AFTER = 3  # failed moves in a row, by when every approach has been tried


class WaypointRouter(Router):
    """It goes straight from waypoint to waypoint. Once that is stuck the route is wrong, and `successor` takes over."""

    def __init__(self, plan: RoutePlanner, successor: Router, task: TaskSpec) -> None:
        self._plan, self._successor, self._task = plan, successor, task
        self._ahead: list[np.ndarray] = []  # the waypoints still to come, and the target
        self._heading: np.ndarray | None = None  # of the last move
        self._failures = 0  # in a row

    @property
    def _handed_over(self) -> bool:
        return self._failures >= _HAND_OVER_AFTER

    def next_move(self, position: np.ndarray, target: np.ndarray) -> Goal:
        if self._handed_over:
            return self._successor.next_move(position, target)
        position = position[: len(target)]  # a message's point has a z, even in a plane
        if not self._ahead:
            there = self._task.distance(position, target) < self._task.tolerance_m
            self._ahead = [target] if there else [*self._plan(position, target), target]
        move = Goal(self._ahead[0])
        if len(self._ahead) > 1:
            move = replace(move, tolerance_m=_PASS_WITHIN * self._task.tolerance_m, pass_through=True)
        if not self._task.pushing:
            return move
        approach = self._approach(unit(move.target - position))
        return replace(move, approach=approach, max_steps=step_budget(position, move.target, approach))

    def observe(self, move: Goal, result: Result) -> None:
        self._successor.observe(move, result)  # from the first move on, so that it knows the way so far
        if self._handed_over:
            return
        self._heading = unit(move.target - result.path[0, : len(move.target)])
        self._failures = 0 if result.outcome is Outcome.REACHED else self._failures + 1
        if not self._failures:
            self._ahead.pop(0)

    def sketch(self) -> Sketch:
        if self._handed_over:
            return self._successor.sketch()
        return Sketch(np.reshape([np.append(point, 0)[:3] for point in self._ahead], (-1, 3)))

    def _approach(self, heading: np.ndarray) -> Approach:
        """A route says where the object can go, and nothing of the gripper: so at a turn, that goes over the top."""
        if self._failures == 2:
            return Approach.DRAG
        return Approach.FROM_ABOVE if self._failures or turns_sharply(self._heading, heading) else Approach.PLANNED
