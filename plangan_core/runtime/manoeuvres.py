"""The few fixed motions that recover from what the model has never seen.

Each is a generator: it yields an action, and finds the observation that followed in `News` when it resumes.
"""

from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from plangan_core.runtime.blockage import LEVEL, unit
from plangan_core.runtime.goal import Contact
from plangan_core.runtime.spec import Arm, Pushing, TaskSpec

T = TypeVar("T")
Motion = Generator[np.ndarray, None, T]

_STALLED = 0.25  # of the commanded motion; a free arm makes 0.6 of it in a step
_TRIMMED = 0.3  # of an action
_RELEASE_SPEED = 0.3  # an object that was pressed into a wall leaves it as fast as the gripper does
_MOST_RELEASE_STEPS = 6
_RELEASED_M = 0.002  # in a step
_DRAG_PRESS_M = 0.005  # more would tip the object
_DRAG_SPEED = 0.3
_DRAG_STROKES = 5


@dataclass
class News:
    """The latest from the robot."""

    observation: np.ndarray
    last_action: np.ndarray  # as applied
    one_step_on: bool = False  # from the observation before, with `last_action` known to have led here
    uncertainty_m: float = 0.0  # of its positions

    def came_from(self, action: np.ndarray) -> bool:
        """A robot's limits may have trimmed it."""
        trimmed = np.linalg.norm(self.last_action - action)
        return self.one_step_on and bool(trimmed <= _TRIMMED * np.linalg.norm(action) + 1e-4)


@dataclass(frozen=True)
class Pusher:
    """An arm that pushes an object, as it is now."""

    task: TaskSpec
    arm: Arm
    pushing: Pushing
    news: News

    @property
    def gripper(self) -> np.ndarray:
        return self.arm.position(self.news.observation)

    @property
    def object(self) -> np.ndarray:
        return self.task.achieved(self.news.observation)

    def toward(self, target: np.ndarray, speed: float = 1.0) -> np.ndarray:
        return self.arm.toward(target, self.news.observation, self.news.last_action, speed)


def back_off(robot: Pusher, contact: Contact) -> Motion[None]:
    """Take the force off, slowly."""
    if contact.by_object:
        away = unit((robot.gripper - robot.object) * LEVEL)
        for step in range(_MOST_RELEASE_STEPS):
            before = robot.object
            yield robot.toward(robot.gripper + away, _RELEASE_SPEED)
            if step and np.linalg.norm(robot.object - before) < _RELEASED_M:
                break
    else:
        yield robot.toward(robot.gripper + unit(robot.gripper - contact.point) * 0.01)


def approach_from_above(robot: Pusher, target: np.ndarray) -> Motion[Contact | None]:
    """Set the gripper down behind the object, ready to push it toward `target`."""
    pushing = robot.pushing
    if contact := (yield from _lift(robot)):
        return contact
    behind = robot.object - unit((target - robot.object) * LEVEL) * pushing.standoff_m
    if contact := (yield from _move(robot, _at(behind, pushing.travel_height_m), within_m=0.012)):
        return contact
    return (yield from _move(robot, _at(behind, pushing.push_height_m), within_m=0.015))


def drag(robot: Pusher, target: np.ndarray) -> Motion[Contact | None]:
    """Draw the object toward `target` by friction on its top, until the gripper would fit where it was.

    No push frees an object that lies against a wall or in a corner. It follows at about half the gripper's speed.
    """
    pushing, start = robot.pushing, robot.object
    hover, press = pushing.touch_height_m + 0.015, pushing.touch_height_m - _DRAG_PRESS_M
    enough = min(0.9 * pushing.standoff_m, float(np.linalg.norm(target - start)))
    if contact := (yield from _lift(robot)):
        return contact
    for _ in range(_DRAG_STROKES):
        direction = unit((target - robot.object) * LEVEL)
        near_edge = robot.object - direction * 0.2 * pushing.object_radius_m
        far_edge = near_edge + direction * 2.2 * pushing.object_radius_m
        for place, within_m, speed in (
            (_at(near_edge, robot.gripper[2]), 0.01, 1.0),
            (_at(near_edge, press), 0.006, 1.0),
            (_at(far_edge, press), 0.008, _DRAG_SPEED),
            (_at(far_edge, hover), 0.008, 1.0),
        ):
            if contact := (yield from _move(robot, place, within_m, speed)):
                return contact
        if np.linalg.norm(robot.object - start) > enough:
            break
    return None


def _lift(robot: Pusher) -> Motion[Contact | None]:
    return (yield from _move(robot, _at(robot.gripper, robot.pushing.travel_height_m), within_m=0.03))


def _move(robot: Pusher, target: np.ndarray, within_m: float, speed: float = 1.0) -> Motion[Contact | None]:
    """Go straight to a point, or say what stopped the gripper."""
    while (remaining := np.linalg.norm(target - robot.gripper)) > within_m + robot.news.uncertainty_m:
        before, action = robot.gripper, robot.toward(target, speed)
        yield action
        commanded = action[:3] * robot.arm.metres_per_action
        moved = (robot.gripper - before) @ unit(commanded) + robot.news.uncertainty_m
        if robot.news.came_from(action) and moved < _STALLED * np.linalg.norm(commanded):
            if remaining < 0.02:  # the arm is at the end of its reach, or the fingers are on the object
                break
            return Contact(robot.gripper + unit(commanded) * robot.pushing.finger_radius_m, by_object=False)
    return None


def _at(place: np.ndarray, height: float) -> np.ndarray:
    return np.array([place[0], place[1], height])
