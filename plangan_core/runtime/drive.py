"""The one loop that drives a controller to a goal: step budget, arrival, blockage and stopping.

It is fed observations and never waits, so a node's callback and a simulation's loop can both run it.
"""

import math

import numpy as np

from plangan_core.runtime.blockage import BlockageGuard
from plangan_core.runtime.goal import Approach, Contact, Goal, Outcome, Result
from plangan_core.runtime.manoeuvres import Motion, Robot, approach_from_above, back_off, drag
from plangan_core.runtime.planner import Planner

_AT_REST_M_PER_S = 0.005
_REST_STEPS = 2
_LOST_MARGIN_M = 0.08  # around the workspace


class Drive:
    """One goal's progress. Building it raises InputError if the goal is not valid for the model's task."""

    def __init__(self, planner: Planner, goal: Goal) -> None:
        self._planner, self._task = planner, planner.task
        self.goal = goal.resolved(self._task)
        self.steps = 0
        self._path: list[np.ndarray] = []
        self._contact: Contact | None = None
        self._action = np.zeros(self._task.action_dim)
        self._robot = Robot(self._task, np.empty(0), self._action)
        self._motion = self._pursue()
        planner.reset()

    @property
    def distance_m(self) -> float:
        return float(np.linalg.norm(self._path[-1] - self.goal.target)) if self._path else math.nan

    def step(self, observation: np.ndarray, applied_action: np.ndarray, *, follows: bool = True) -> np.ndarray | Result:
        """Give the next action, or the result if there is none.

        Args:
            observation: The newest, shape (observation_dim,).
            applied_action: What the robot did to get there; empty after a reset.
            follows: False if steps have been missed since the last call.
        """
        task, robot = self._task, self._robot
        if observation.shape != (task.observation_dim,) or not np.isfinite(observation).all():
            fault = f"an observation must be {task.observation_dim} finite values, got {observation.tolist()}"
            return self.result(Outcome.INVALID_OBSERVATION, fault)
        known = applied_action.shape == self._action.shape and bool(np.isfinite(applied_action).all())
        robot.observation, robot.last_action = observation, applied_action if known else self._action
        robot.obeyed = follows and np.allclose(robot.last_action, self._action, atol=1e-4)
        self._path.append(robot.object)

        if not task.workspace.contains(robot.object, _LOST_MARGIN_M):
            return self.result(Outcome.OBJECT_LOST, f"the object has left the workspace: {task.workspace}")
        try:
            self._action = next(self._motion)
        except StopIteration:
            if self._contact is None:
                return self.result(Outcome.REACHED, "")
            x, y, _ = self._contact.point
            who = "object" if self._contact.by_object else "gripper"
            return self.result(Outcome.BLOCKED, f"the {who} is blocked near ({x:.2f}, {y:.2f})")
        # Backing off may overrun the budget: the arm must not be left pressing.
        if self.steps >= self.goal.max_steps and self._contact is None:
            return self.result(Outcome.OUT_OF_STEPS, f"not at rest at the target after {self.steps} steps")
        self.steps += 1
        return self._action

    def result(self, outcome: Outcome, message: str) -> Result:
        contact = self._contact if outcome is Outcome.BLOCKED else None
        return Result(outcome, message, np.reshape(self._path, (-1, 3)), self.distance_m, self.steps, contact)

    def _pursue(self) -> Motion[None]:
        robot, goal = self._robot, self.goal
        if goal.approach == Approach.DRAG and not self._arrived():
            self._contact = yield from drag(robot, goal.target)
        if goal.approach != Approach.PLANNED and not self._contact and not self._arrived():
            self._contact = yield from approach_from_above(robot, goal.target)
        if not self._contact:
            self._contact = yield from self._follow_planner()
        if self._contact:
            yield from back_off(robot, self._contact)

    def _follow_planner(self) -> Motion[Contact | None]:
        robot, goal, guard = self._robot, self.goal, BlockageGuard(self._task)
        while True:
            if self._arrived() and (goal.pass_through or (yield from self._settle())):
                return None
            plan = self._planner.plan(robot.observation, goal.target, goal.tolerance_m)
            yield plan.action
            if robot.obeyed and (contact := guard.check(plan.next_observation, robot.observation)):
                return contact

    def _settle(self) -> Motion[bool]:
        """Hold the arm for as long as the object lies still, and say whether it stayed so."""
        latched = self._robot.gripper
        for _ in range(_REST_STEPS):
            if not self._at_rest():
                return False
            yield self._robot.toward(latched)
        return self._at_rest() and self._arrived()

    def _arrived(self) -> bool:
        return self.distance_m < self.goal.tolerance_m

    def _at_rest(self) -> bool:
        moved = np.linalg.norm(self._path[-1] - self._path[-2]) if len(self._path) > 1 else 0.0
        return bool(moved < _AT_REST_M_PER_S * self._task.control_period_s)
