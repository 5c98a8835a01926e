"""Follows a route that was planned from other knowledge than the executor's own, such as logs."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from plangan_core.repetition.router import Router, Sketch, step_budget, turns_sharply
from plangan_core.runtime.blockage import unit
from plangan_core.runtime.goal import Approach, Goal, Outcome, Result
from plangan_core.runtime.spec import TaskSpec

# From a position and a target to the waypoints between them, (waypoints, goal_dim). It may raise `NoRouteError`.
RoutePlanner = Callable[[np.ndarray, np.ndarray], np.ndarray]

_PASS_WITHIN = 0.4  # of the task's tolerance
_HAND_OVER_AFTER, _GIVE_UP_AFTER = 3, 6  # failed moves toward one waypoint


class WaypointRouter(Router):
    """It goes straight from waypoint to waypoint. Where that keeps failing, the world has changed, and `legs` leads."""

    def __init__(self, plan: RoutePlanner, legs: Router, task: TaskSpec) -> None:
        self._plan, self._legs, self._task = plan, legs, task
        self._ahead: list[np.ndarray] = []  # the waypoints still to come, and the target
        self._heading: np.ndarray | None = None  # of the last move
        self._failures = 0  # in a row
        self._setbacks: Counter[bytes] = Counter()  # on the way to each waypoint, in all repetitions

    def next_move(self, position: np.ndarray, target: np.ndarray) -> Goal:
        position = position[: len(target)]  # a message's point has a z, even in a plane
        if not self._ahead:
            there = np.linalg.norm(target - position) < self._task.tolerance_m
            self._ahead = [target] if there else [*self._plan(position, target), target]
        while len(self._ahead) > 1 and self._setbacks[self._ahead[0].tobytes()] >= _GIVE_UP_AFTER:
            self._ahead.pop(0)  # something may now stand on it, and so on the way to the next
            self._setbacks |= Counter({self._ahead[0].tobytes(): _HAND_OVER_AFTER})
        waypoint = self._ahead[0]
        troubled = self._setbacks[waypoint.tobytes()] >= _HAND_OVER_AFTER
        move = self._legs.next_move(position, waypoint) if troubled else Goal(waypoint)
        if len(self._ahead) > 1:
            move = replace(move, tolerance_m=_PASS_WITHIN * self._task.tolerance_m, pass_through=True)
        if not self._task.pushing:
            return move
        approach = max(move.approach, self._approach(unit(move.target - position)))
        return replace(move, approach=approach, max_steps=step_budget(position, move.target, approach))

    def observe(self, move: Goal, result: Result) -> None:
        self._legs.observe(move, result)
        self._heading = unit(move.target - result.path[0, : len(move.target)])
        self._failures = 0 if result.outcome is Outcome.REACHED else self._failures + 1
        if self._failures:
            self._setbacks[self._ahead[0].tobytes()] += 1
        elif np.allclose(move.target, self._ahead[0]):
            self._ahead.pop(0)

    def sketch(self) -> Sketch:
        waypoints = np.reshape([np.append(point, 0)[:3] for point in self._ahead], (-1, 3))
        return self._legs.sketch()._replace(waypoints=waypoints)

    def _approach(self, heading: np.ndarray) -> Approach:
        """A route says where the object can go, and nothing of the gripper: so at a turn, that goes over the top."""
        if self._failures % 3 == 2:
            return Approach.DRAG
        return Approach.FROM_ABOVE if self._failures or turns_sharply(self._heading, heading) else Approach.PLANNED
