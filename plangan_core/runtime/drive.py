"""The one loop that drives a controller to a goal: the step budget, arrival, and what a stall means.

It is fed steps and never waits, so a node's callback and a simulation's loop can both run it.
"""

import math
from collections import deque
from typing import cast

import numpy as np

from plangan_core.errors import InputError
from plangan_core.runtime.arrival import Arrival
from plangan_core.runtime.cell_handling import CellHandling
from plangan_core.runtime.goal import Approach, Contact, Failure, Goal, Outcome, Result
from plangan_core.runtime.gripper import Gripper, Motion, RobotState
from plangan_core.runtime.guidance import CellGuide
from plangan_core.runtime.handling import Handling, Manoeuvre
from plangan_core.runtime.planner import Plan, Planner
from plangan_core.runtime.protocol import HOLD, Stall, StallCause, Step
from plangan_core.runtime.recoveries import approach_from_above, back_away, drag_and_push, within_table
from plangan_core.runtime.spec import Pushing
from plangan_core.runtime.stalls import Jams, contact_of, tipping_contact

_REST_STEPS = 2
_BRAKING_STEPS = 25
_PROBE_STEPS = 100  # by which probes may overrun a goal's budget
_HEIGHTS_KEPT = 40
_ALIKE_YAWS = 0.5  # radians
_LOST_MARGIN_M = 0.08  # around an arm's workspace
_LIMITED_STEPS = 10  # at the workspace limits, less half of those away from them, after which a goal is given up


class Drive:
    """One goal's progress. Building it raises InputError if the goal is not valid for the model's task."""

    def __init__(self, planner: Planner, goal: Goal, noise_m: float = 0.0) -> None:
        """`noise_m` is the robot's, if it is known. If not, a tolerance that it rules out ends the first step."""
        self._planner, self.task = planner, planner.task
        self.arrival = Arrival(planner, goal.resolved(self.task))
        if refusal := self.arrival.too_fine(noise_m):
            raise InputError(refusal)
        self.steps = 0
        self.plan: Plan | None = None  # the latest
        self._command, self.missed_deadline = HOLD, False
        self._last_move = HOLD  # the latest command that was no hold
        self._stalls: int | None = None  # of the robot, so far
        self._limited_steps = 0.0
        self._jams = Jams()
        self._heights: deque[float] = deque(
            maxlen=_HEIGHTS_KEPT
        )  # of the object, also across goals that are sent again
        self._failure: Failure | None = None  # with which the goal ends, once the present motion has
        self._state = RobotState(np.empty(0), np.zeros(self.task.action_dim))
        self._gripper = Gripper(self.task, self.task.arm, self._state) if self.task.arm else None
        cell, pushing = self.task.cell, self.task.pushing
        self._guide = CellGuide(self._gripper, cell, pushing) if self._gripper and cell and pushing else None
        self._handling: Handling | None = None
        if self._gripper and self.task.grasps:
            self._handling = (
                CellHandling(self._gripper, self.arrival, cell) if cell else Handling(self._gripper, self.arrival)
            )
        self._motion = self._pursue(after=self._approach())

    @property
    def goal(self) -> Goal:
        return self.arrival.goal

    def resembles(self, goal: Goal) -> bool:
        """Whether a resolved goal is this one sent again, or has followed its target a little way."""
        task, ours = self.task, self.goal
        if task.turning and goal.yaw is not None and ours.yaw is not None:
            same_way = bool(task.turning.error(goal.yaw, ours.yaw) < _ALIKE_YAWS)
        else:
            same_way = goal.yaw is ours.yaw
        near = task.goals.error(goal.target, ours.target) < task.length_scale_m
        return near and same_way and (goal.approach, goal.release) == (ours.approach, ours.release)

    def follow(self, goal: Goal) -> None:
        """Go on to a goal that resembles this one, with a new budget and no break in the motion."""
        arrival, moved_m = self.arrival, self.task.goals.error(goal.target, self.goal.target)
        arrival.goal, arrival.path, self.steps = goal, arrival.path[-1:], 0
        if self._guide:
            self._guide.retarget(moved_m)

    def step(self, step: Step, *, follows: bool = True) -> np.ndarray | Result:
        """Give the next command, or the result if there is none. `follows` is False if steps have been missed."""
        if fault := self._fault(step):
            return self.result(Outcome.INVALID_OBSERVATION, fault)
        self._take_in(step, follows)
        first = len(self.arrival.path) == 1
        if first and (refusal := self.arrival.too_fine(step.noise_m)):
            return self.result(Outcome.INVALID_GOAL, refusal)
        if (ending := self._ending(step)) is not None:
            return ending
        if self._guide and first and not (self.arrival.arrived or self._guide.has_way(self.goal.target)):
            return self.result(
                Outcome.INVALID_GOAL, "the known obstacles and the arm's reach leave the part no way there"
            )
        if self.steps >= self.goal.max_steps + _PROBE_STEPS:
            return self._out_of_steps()
        if step.safety.probing and self._failure:
            return self._send(HOLD)  # which ends the probe
        if step.safety.probing and not (self.task.pushing and self.arrival.arrived):
            # The budget may be overrun, or goals of one step would never hear of an obstacle.
            return self._send(self._last_move)
        command = next(self._motion, None)
        if command is None:
            return self._failed(self._failure) if self._failure else self.result(Outcome.REACHED, "")
        if not np.isfinite(command).all():
            return self.result(Outcome.INTERNAL_ERROR, "the model's action for this observation is not finite")
        if self.steps >= self.goal.max_steps:
            return self._out_of_steps()
        if command.size and (keeper := self._guide or self._handling):
            command = keeper.restrict(command)
        return self._send(command)

    def result(self, outcome: Outcome, message: str, contact: Contact | None = None) -> Result:
        arrival = self.arrival
        path = np.reshape(arrival.path, (-1, self.task.point_dim))
        return Result(outcome, message, path, arrival.distance_m, self.steps, contact, arrival.yaw, arrival.angle_error)

    def _fault(self, step: Step) -> str:
        size = self.task.observation_dim
        if step.observation.shape != (size,) or not np.isfinite(step.observation).all():
            return f"an observation must be {size} finite values, got {step.observation.tolist()}"
        if not (0 <= step.uncertainty_m < math.inf and 0 <= step.noise_m < math.inf):
            return f"an observation's uncertainty and noise cannot be {step.uncertainty_m} and {step.noise_m}"
        return ""

    def _take_in(self, step: Step, follows: bool) -> None:
        state, applied = self._state, step.applied_action
        known = applied.shape == state.last_action.shape and bool(np.isfinite(applied).all())
        state.observation, state.uncertainty_m = step.observation, step.uncertainty_m
        state.one_step_on = follows and known
        if known:
            state.last_action = applied
        overruled = step.safety.probing or step.safety.limited
        late = bool(self._command.size) and not overruled and not state.came_from(self._command)
        self.missed_deadline = late or not follows
        self.arrival.see(step)
        self._heights.append(self.arrival.path[-1][-1])
        self._limited_steps = max(0.0, self._limited_steps + (1 if step.safety.limited else -0.5))

    def _ending(self, step: Step) -> Result | None:
        task, stall = self.task, step.safety.stall
        stalls_before, self._stalls = self._stalls, stall.number if stall else 0
        # A stall from before this goal moved the arm is not in this goal's way.
        stall = stall if self._stalls != stalls_before and self._last_move.size else None
        # A pushed object that hangs over the table's edge can stop the gripper, and is no obstacle.
        margin_m = _LOST_MARGIN_M / 2 if stall and task.pushing else _LOST_MARGIN_M
        if task.arm and not task.workspace.contains(self.arrival.path[-1], margin_m):
            return self.result(Outcome.OBJECT_LOST, f"the object has left the workspace: {task.workspace}")
        if self._limited_steps >= _LIMITED_STEPS:
            return self.result(Outcome.OUT_OF_REACH, "the gripper would have to go beyond its `limits`")
        gripper = self._gripper
        if gripper is None or self._failure:
            return None
        if self._last_move.size and (contact := tipping_contact(gripper, self._heights, self._last_move)):
            self._failure, self._motion = _blockage(contact), back_away(gripper, contact.point)
            return None
        return self._stalled(gripper, stall) if stall else None

    def _stalled(self, gripper: Gripper, stall: Stall) -> Result | None:
        if stall.cause is StallCause.END_OF_REACH:
            x, y, z = stall.position
            causes = "it is at the end of its reach, or its controller has stopped"
            message = f"the arm stops at ({x:.2f}, {y:.2f}, {z:.2f}), touching nothing: {causes}"
            return self.result(Outcome.OUT_OF_REACH, message)
        recovery = self._handling and self._handling.recovery(stall)
        if isinstance(recovery, Failure):
            return self._failed(recovery)
        if recovery := recovery or self._jams.recovery(gripper, stall, self.arrival.path, self._aim()):
            self._motion = self._pursue(after=recovery)
            return None
        if self._jams.is_wedged(gripper, stall):
            return self.result(Outcome.JAMMED, "pushing wedges the object against the table: is its friction too high?")
        if stall.cause is StallCause.NO_RESPONSE:
            message = "the arm is not seen to obey: is its controller running, and is end_effector_pose frozen?"
            return self.result(Outcome.INVALID_OBSERVATION, message)
        return self._failed(_blockage(contact_of(gripper, stall)))

    def _out_of_steps(self) -> Result:
        return self.result(Outcome.OUT_OF_STEPS, f"not at rest at the target after {self.steps} steps")

    def _failed(self, failure: Failure) -> Result:
        return self.result(failure.outcome, failure.message, failure.contact)

    def _send(self, command: np.ndarray) -> np.ndarray:
        self.steps += 1
        self._command = command
        self._last_move = command if command.size else self._last_move
        return command

    def _approach(self) -> Motion[None]:
        self._planner.reset()
        gripper, pushing = self._gripper, self.task.pushing
        if self._handling and not self.arrival.arrived:
            yield from self._handling.approach()
        if gripper and pushing and self.goal.approach != Approach.PLANNED and not self.arrival.arrived:
            motion = drag_and_push if self.goal.approach == Approach.DRAG else approach_from_above
            yield from motion(gripper, pushing, self._aim())

    def _pursue(self, after: Manoeuvre) -> Motion[None]:
        """It ends when the goal is reached, or has a failure."""
        self._failure = yield from after
        while not (self._failure or (self._may_end and (self.goal.pass_through or (yield from self._settle())))):
            if manoeuvre := self._handling and self._handling.manoeuvre():
                self._failure = manoeuvre if isinstance(manoeuvre, Failure) else (yield from _stepping(manoeuvre))
                continue
            aim = self._aim()
            if self._gripper and self.task.pushing and self._must_lift(self._gripper, self.task.pushing, aim):
                yield from approach_from_above(self._gripper, self.task.pushing, aim)
                if self._guide:
                    self._guide.restart()
            yield self._planned(aim)
            if self.missed_deadline:  # let it land, or the planner would answer a past that is already put right
                yield HOLD

    @property
    def _may_end(self) -> bool:
        return self.arrival.arrived and (self._handling is None or self._handling.may_end)

    def _aim(self) -> np.ndarray:
        """The target as the controller is shown it."""
        return self._guide.aim(self.goal.target) if self._guide else self.goal.target

    def _must_lift(self, gripper: Gripper, pushing: Pushing, aim: np.ndarray) -> bool:
        if self._guide is None:
            return gripper.hovers(pushing)
        return self._guide.must_lift(aim, 0.0 if self.goal.yaw is None else self.arrival.angle_error)

    def _planned(self, aim: np.ndarray) -> np.ndarray:
        goal = self.goal
        if goal.exploration and self._guide and self.task.turning:
            return self._guide.push(self._guide.random_push(goal.target, self._planner.rng))
        if self._handling:
            self.plan = self._planner.plan(*self._handling.situation())
        else:
            shown = np.append(aim, goal.yaw or 0.0) if self.task.turning else aim
            self.plan = self._planner.plan(self._state.observation, shown, *self.arrival.tolerances_to_aim_for)
        action = self._explored(self.plan.action) if goal.exploration else self.plan.action
        if self._handling:
            return self._handling.steer(action)
        if self._guide:
            return self._guide.push(action)
        return within_table(self._gripper, action) if self._gripper else action

    def _explored(self, action: np.ndarray) -> np.ndarray:
        """With noise, but none on a push's height, nor outside the workspace, where the model's limits must hold."""
        task, observation = self.task, self._state.observation
        noise = self.goal.exploration * self._planner.rng.uniform(-1, 1, task.action_dim)
        if task.pushing:
            noise[2:] = 0
        places = [task.goals.achieved(observation), *([task.arm.position(observation)] if task.arm else [])]
        inside = bool(self._guide) or all(
            task.workspace.contains(place, np.array([0, 0, 0.02])[: task.point_dim]) for place in places
        )
        return np.clip(action + inside * noise * task.actions.half_extent, task.actions.low, task.actions.high)

    def _settle(self) -> Motion[bool]:
        """Have the robot hold, and say whether the object then rests within tolerance."""
        # A pushed object stops by itself. One that is carried, or is the robot, stops when the robot holds.
        patience = _BRAKING_STEPS if self.arrival.well_within and not self.task.pushing else 0
        still_steps = 0
        while True:
            if self.arrival.at_rest:
                still_steps += 1
            else:
                still_steps, patience = 0, patience - 1
            if patience < 0:
                return False
            if still_steps > _REST_STEPS:
                return self.arrival.arrived
            yield HOLD


def _stepping(manoeuvre: Manoeuvre) -> Manoeuvre:
    """With a hold if it has nothing to do, so that the loop cannot go round with no step."""
    try:
        yield next(manoeuvre)
    except StopIteration as stop:
        yield HOLD
        return cast(Failure | None, stop.value)
    return (yield from manoeuvre)


def _blockage(contact: Contact) -> Failure:
    x, y, _ = contact.point
    who = "object" if contact.by_object else "gripper"
    return Failure(Outcome.BLOCKED, f"the {who} is blocked near ({x:.2f}, {y:.2f})", contact)
