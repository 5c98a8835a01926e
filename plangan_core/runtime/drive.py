"""The one loop that drives a controller to a goal: step budget, arrival, blockage and stopping.

It is fed observations and never waits, so a node's callback and a simulation's loop can both run it.
"""

import math

import numpy as np

from plangan_core.runtime.blockage import BlockageGuard
from plangan_core.runtime.goal import Approach, Contact, Goal, Outcome, Result
from plangan_core.runtime.manoeuvres import Motion, News, Pusher, approach_from_above, back_off, drag
from plangan_core.runtime.planner import Plan, Planner
from plangan_core.runtime.protocol import HOLD

_AT_REST = 0.004  # of the task's tolerance per step: on Fetch, 5 mm/s
_REST_STEPS = 2
_BRAKING_STEPS = 25
_BRAKE_WITHIN = 0.7  # of the tolerance
_LATE_STEPS = 1  # a bridge drops a command that is any later
_LOST_MARGIN_M = 0.08  # around an arm's workspace


class Drive:
    """One goal's progress. Building it raises InputError if the goal is not valid for the model's task."""

    def __init__(self, planner: Planner, goal: Goal) -> None:
        self._planner, self.task = planner, planner.task
        self.goal = goal.resolved(self.task)
        self.steps = 0
        self.plan: Plan | None = None  # the latest
        self._command, self.last_command_was_late = HOLD, False
        self._path: list[np.ndarray] = []
        self._contact: Contact | None = None
        self._news = News(np.empty(0), np.zeros(self.task.action_dim))
        task = self.task
        self._motion = (
            self._push(Pusher(task, task.arm, task.pushing, self._news))
            if task.arm and task.pushing
            else self._follow_planner(guard=None)
        )
        planner.reset()

    @property
    def distance_m(self) -> float:
        return float(np.linalg.norm(self._path[-1] - self.goal.target)) if self._path else math.nan

    def step(
        self, observation: np.ndarray, applied_action: np.ndarray, *, follows: bool = True, uncertainty_m: float = 0.0
    ) -> np.ndarray | Result:
        """Give the next command, or the result if there is none.

        Args:
            observation: The newest, shape (observation_dim,).
            applied_action: What the robot did to get there; empty after a reset.
            follows: False if steps have been missed since the last call.
            uncertainty_m: How far off its positions may well be.
        """
        task, news = self.task, self._news
        if observation.shape != (task.observation_dim,) or not np.isfinite(observation).all():
            fault = f"an observation must be {task.observation_dim} finite values, got {observation.tolist()}"
            return self.result(Outcome.INVALID_OBSERVATION, fault)
        if not 0 <= uncertainty_m < math.inf:
            return self.result(Outcome.INVALID_OBSERVATION, f"an observation's uncertainty cannot be {uncertainty_m}")
        news.observation, news.uncertainty_m = observation, uncertainty_m
        known = applied_action.shape == news.last_action.shape and bool(np.isfinite(applied_action).all())
        news.one_step_on = follows and known
        if known:
            news.last_action = applied_action
        self.last_command_was_late = bool(self._command.size) and not news.came_from(self._command)
        self._path.append(task.achieved(observation))

        if task.arm and not task.workspace.contains(self._path[-1], _LOST_MARGIN_M):
            return self.result(Outcome.OBJECT_LOST, f"the object has left the workspace: {task.workspace}")
        try:
            command = next(self._motion)
        except StopIteration:
            if self._contact is None:
                return self.result(Outcome.REACHED, "")
            x, y, _ = self._contact.point
            who = "object" if self._contact.by_object else "gripper"
            return self.result(Outcome.BLOCKED, f"the {who} is blocked near ({x:.2f}, {y:.2f})")
        if not np.isfinite(command).all():
            return self.result(Outcome.INTERNAL_ERROR, "the model's action for this observation is not finite")
        # Backing off may overrun the budget: the arm must not be left pressing.
        if self.steps >= self.goal.max_steps and self._contact is None:
            return self.result(Outcome.OUT_OF_STEPS, f"not at rest at the target after {self.steps} steps")
        self.steps += 1
        self._command = command
        return command

    def result(self, outcome: Outcome, message: str) -> Result:
        contact = self._contact if outcome is Outcome.BLOCKED else None
        return Result(
            outcome, message, np.reshape(self._path, (-1, self.task.goal_dim)), self.distance_m, self.steps, contact
        )

    def _push(self, robot: Pusher) -> Motion[Contact | None]:
        goal = self.goal
        if goal.approach == Approach.DRAG and not self._arrived():
            self._contact = yield from drag(robot, goal.target)
        if goal.approach != Approach.PLANNED and not self._contact and not self._arrived():
            self._contact = yield from approach_from_above(robot, goal.target)
        if not self._contact:
            # Exploration is for an arm that the model predicts badly, which the guard would take for a blocked one.
            guard = None if goal.exploration else BlockageGuard(robot.task, robot.arm, robot.pushing)
            self._contact = yield from self._follow_planner(guard)
        if self._contact:
            yield from back_off(robot, self._contact)
        return self._contact

    def _follow_planner(self, guard: BlockageGuard | None) -> Motion[Contact | None]:
        news, goal = self._news, self.goal
        while True:
            if self._arrived() and (goal.pass_through or (yield from self._settle())):
                return None
            self.plan = plan = self._planner.plan(news.observation, goal.target, goal.tolerance_m)
            yield self._explored(plan.action) if goal.exploration else plan.action
            if guard is None:
                continue
            # A late command must be seen to land before the next is sent, or a slow link would push unguarded.
            for _ in range(_LATE_STEPS):
                if not news.came_from(plan.action):
                    guard.rest()
                    yield HOLD
            if news.came_from(plan.action) and (
                contact := guard.check(plan.next_observation, news.observation, news.uncertainty_m)
            ):
                return contact

    def _explored(self, action: np.ndarray) -> np.ndarray:
        """With noise, but none on a push's height, nor outside the workspace, where the model's limits must hold."""
        task, observation = self.task, self._news.observation
        noise = self.goal.exploration * self._planner.rng.uniform(-1, 1, task.action_dim)
        if task.pushing:
            noise[2:] = 0
        places = [task.achieved(observation), *([task.arm.position(observation)] if task.arm else [])]
        inside = all(task.workspace.contains(place, np.array([0, 0, 0.02])[: task.goal_dim]) for place in places)
        return np.clip(action + inside * noise * task.actions.reach, task.actions.low, task.actions.high)

    def _settle(self) -> Motion[bool]:
        """Have the robot hold, and say whether the object then rests within tolerance."""
        # A pushed object stops by itself. One that is carried, or is the robot, stops when the robot holds.
        well_within = self.distance_m < _BRAKE_WITHIN * self.goal.tolerance_m
        patience = _BRAKING_STEPS if well_within and not self.task.pushing else 0
        still_steps = 0
        while (still_steps := still_steps + 1 if self._at_rest() else 0) <= _REST_STEPS:
            if not still_steps and (patience := patience - 1) < 0:
                return False
            yield HOLD
        return self._arrived()

    def _arrived(self) -> bool:
        """Beyond doubt, as far as the tolerance leaves room for that."""
        doubt_m = min(2 * self._news.uncertainty_m, (1 - _BRAKE_WITHIN) * self.goal.tolerance_m)
        return self.distance_m + doubt_m < self.goal.tolerance_m

    def _at_rest(self) -> bool:
        moved = np.linalg.norm(self._path[-1] - self._path[-2]) if len(self._path) > 1 else 0.0
        return bool(moved < _AT_REST * self.task.tolerance_m + self._news.uncertainty_m)
