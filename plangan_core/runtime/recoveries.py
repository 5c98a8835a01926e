"""The few fixed motions that recover from what the model has never seen.

Each is a generator: it yields an action, and finds the step that followed in `RobotState` when it resumes. None looks
out for obstacles, because the safety layer does.
"""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from plangan_core.runtime.frames import LEVEL, unit
from plangan_core.runtime.spec import Arm, Pushing, TaskSpec

T = TypeVar("T")
Motion = Generator[np.ndarray, None, T]

_TRIMMED = 0.6  # of an action
_NEGLIGIBLE = 0.05  # of full scale
_LEAD = 1.35  # in a step, the gripper covers about two thirds of the way that an action names
_NEAR_ENOUGH_M = 0.02  # for a gripper that gets no nearer: it is at the end of its reach
_OVERSHOOT_M = 0.006  # beyond the workspace
_EDGE_SHARE = 0.5  # of the way that is left, in one step: an object that is struck fast slides on
_TOUCHING = 1.2  # of the distance from face to face, since a corner may be nearest
_UP = np.array([0.0, 0.0, 1.0])
_EASE_OFF_M = 0.015
_HOVERING_M = 0.005
_OPENING_STEPS = 4
_DRAG_PRESS_M = 0.001
_PRESS_PER_STEP_M = 0.0005
_STROKE_STEPS = 5
_ROOM = 0.65  # of the standoff: the least in which the gripper fits behind the object
_DRAG_SPEED = 0.3
_DRAG_STROKES = 5


@dataclass
class RobotState:
    """The latest from the robot."""

    observation: np.ndarray
    last_action: np.ndarray  # as applied
    one_step_on: bool = False  # from the observation before, with `last_action` known to have led here
    uncertainty_m: float = 0.0  # of its positions

    def came_from(self, action: np.ndarray) -> bool:
        """A robot's limits may have trimmed it."""
        trimmed = np.linalg.norm(self.last_action - action)
        return self.one_step_on and bool(trimmed <= _TRIMMED * np.linalg.norm(action) + _NEGLIGIBLE)


@dataclass(frozen=True)
class Gripper:
    """An arm and its object, as they are now."""

    task: TaskSpec
    arm: Arm
    state: RobotState

    @property
    def position(self) -> np.ndarray:
        return self.arm.position(self.state.observation)

    @property
    def object(self) -> np.ndarray:
        return self.task.achieved(self.state.observation)

    def hovers(self, pushing: Pushing) -> bool:
        """Over the object, where a model that is flat would expect a push."""
        near = math.dist(self.position[:2], self.object[:2]) < pushing.standoff_m
        return near and bool(self.position[2] > pushing.touch_height_m - _HOVERING_M)

    def toward(self, target: np.ndarray, speed: float = 1.0) -> np.ndarray:
        target = self.position + _LEAD * (target - self.position)
        return self.arm.toward(target, self.state.observation, self.state.last_action, speed)

    def move(self, target: np.ndarray, within_m: float, speed: float = 1.0) -> Motion[None]:
        """Go straight to a point."""
        before_m = math.inf
        while (remaining_m := math.dist(target, self.position)) > within_m + self.state.uncertainty_m:
            if 0.85 * before_m < remaining_m < _NEAR_ENOUGH_M:
                break
            action = self.toward(target, speed)
            yield action
            before_m = remaining_m if self.state.came_from(action) else math.inf


def approach_from_above(gripper: Gripper, pushing: Pushing, target: np.ndarray) -> Motion[None]:
    """Set the gripper down behind the object, ready to push it toward `target`."""
    yield from _set_down(
        gripper, pushing, gripper.object - unit((target - gripper.object) * LEVEL) * pushing.standoff_m
    )


def drag_and_push(gripper: Gripper, pushing: Pushing, target: np.ndarray) -> Motion[None]:
    """Free an object that lies against a wall: drag it out, come down where it was, and push it clear."""
    start = gripper.object
    yield from _drag(gripper, pushing, target)
    ahead = unit((gripper.object - start) * LEVEL)
    if (way_m := math.dist(gripper.object[:2], target[:2])) < pushing.object_radius_m:
        return
    if math.dist(gripper.object, start) < _ROOM * pushing.standoff_m:
        yield from approach_from_above(gripper, pushing, target)
        return
    # The object covered more than the gripper does.
    yield from _set_down(gripper, pushing, start - ahead * 0.8 * (pushing.object_radius_m - pushing.finger_radius_m))
    yield from gripper.move(
        gripper.position + ahead * min(way_m, _ROOM * pushing.standoff_m), within_m=0.008, speed=0.5
    )


def _drag(gripper: Gripper, pushing: Pushing, target: np.ndarray) -> Motion[None]:
    """Draw the object toward `target` by friction on its top, until the gripper would fit where it was.

    No push frees an object that lies against a wall. The fingertips must grip it better than the table does.
    """
    start = gripper.object
    enough = min(_ROOM * pushing.standoff_m, float(np.linalg.norm(target - start)))
    yield from _lift(gripper, pushing)
    for _ in range(_DRAG_STROKES):
        direction = unit((target - gripper.object) * LEVEL)
        near_edge = gripper.object - direction * 0.2 * pushing.object_radius_m
        far_edge = near_edge + direction * 2.2 * pushing.object_radius_m
        yield from gripper.move(_at(near_edge, gripper.position[2]), within_m=0.01)
        yield from gripper.move(_at(near_edge, pushing.touch_height_m), within_m=0.002)
        for _ in range(_STROKE_STEPS):
            # The arm adds up whatever it is told, so the press is asked for a little at a time.
            action = gripper.toward(_at(far_edge, gripper.position[2]), _DRAG_SPEED)
            sinking_m = gripper.position[2] - pushing.touch_height_m + _DRAG_PRESS_M
            action[2] = -np.clip(sinking_m, 0, _PRESS_PER_STEP_M) / gripper.arm.metres_per_action
            yield action
        yield from gripper.move(_at(far_edge, pushing.touch_height_m + _EASE_OFF_M), within_m=0.008)
        if np.linalg.norm(gripper.object - start) > enough:
            break


def within_table(gripper: Gripper, action: np.ndarray) -> np.ndarray:
    """The action, less whatever would push the object further out of its workspace, and so toward the table's edge."""
    if (pushing := gripper.task.pushing) is None:
        return action
    workspace, position = gripper.task.workspace, gripper.object[:2]
    offset = position - gripper.position[:2]
    push = unit(offset)
    room = np.where(push > 0, workspace.high[:2] - position, position - workspace.low[:2]) + _OVERSHOOT_M
    gap_m = math.hypot(*offset) - _TOUCHING * (pushing.object_radius_m + pushing.finger_radius_m)
    # An object that is out already may be wider than the gap says, so the gripper keeps further off.
    ways = np.where(room > 0, room / (np.abs(push) + 1e-6), room * np.abs(push))
    allowed_m = _EDGE_SHARE * max(0.0, float(ways.min()) + max(0.0, gap_m))
    excess = max(0.0, action[:2] @ push - allowed_m / gripper.arm.metres_per_action)
    return np.append(action[:2] - excess * push, action[2:]) if excess else action


def ease_off(gripper: Gripper) -> Motion[None]:
    """Up, and back from a pushed object, so that nothing is pressed onto the table."""
    back = unit((gripper.position - gripper.object) * LEVEL) if gripper.task.pushing else 0
    yield from gripper.move(gripper.position + _EASE_OFF_M * (_UP + back), within_m=0.006)


def push_upward(gripper: Gripper) -> Motion[None]:
    """Free an object that a level push wedges against the table, as high friction does."""
    yield from ease_off(gripper)
    ahead = unit((gripper.object - gripper.position) * LEVEL)
    yield from gripper.move(gripper.position + _EASE_OFF_M * (_UP + 2.3 * ahead), within_m=0.006, speed=0.5)


def reach_round(gripper: Gripper) -> Motion[None]:
    """Open the fingers, one of which has landed on the object, and bring them down on either side of it."""
    over = _at(gripper.object, gripper.position[2] + _EASE_OFF_M / 2)
    for _ in range(_OPENING_STEPS):
        yield np.append(gripper.toward(over)[:3], 1.0)
    yield from gripper.move(gripper.object, within_m=0.012)


def _set_down(gripper: Gripper, pushing: Pushing, place: np.ndarray) -> Motion[None]:
    yield from _lift(gripper, pushing)
    yield from gripper.move(_at(place, pushing.travel_height_m), within_m=0.012)
    yield from gripper.move(_at(place, pushing.push_height_m), within_m=0.015)


def _lift(gripper: Gripper, pushing: Pushing) -> Motion[None]:
    yield from gripper.move(_at(gripper.position, pushing.travel_height_m), within_m=0.03)


def _at(place: np.ndarray, height: float) -> np.ndarray:
    return np.array([place[0], place[1], height])
