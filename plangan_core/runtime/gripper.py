"""An arm and its object as they are now, and the straight moves that scripted motions are made of.

A motion is a generator: it yields an action, and finds the step that followed in `RobotState` when it resumes.
"""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import shapely

from plangan_core.cell.free_space import free_space, nearest_point
from plangan_core.runtime.cell_spec import TOOL_THEN, UNSEEN, outline_at
from plangan_core.runtime.spec import Arm, Pushing, TaskSpec
from plangan_core.vectors import unit

T = TypeVar("T")
Motion = Generator[np.ndarray, None, T]

_TRIMMED = 0.6  # of an action
_NEGLIGIBLE = 0.05  # of full scale
_NEAR_ENOUGH_M = 0.02  # for a gripper that gets no nearer: it is at the end of its reach
_HOVERING_M = 0.005  # below the object's top
_LANDING_TURNS = np.radians([0, *(side * angle for angle in range(15, 181, 15) for side in (1, -1))])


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
    """Or a cell's tool. Without a cell, the object is taken for round."""

    task: TaskSpec
    arm: Arm
    state: RobotState

    @property
    def position(self) -> np.ndarray:
        return self.arm.position(self.state.observation)

    @property
    def object(self) -> np.ndarray:
        return self.task.goals.achieved(self.state.observation)

    @property
    def when_object_was_seen(self) -> tuple[np.ndarray, np.ndarray]:
        """Its x and y at the time for which `object` holds, and its motion since."""
        if self.task.turning:
            return self.state.observation[TOOL_THEN], self.state.observation[UNSEEN]
        return self.position[:2], np.zeros(2)

    @property
    def outline(self) -> shapely.Polygon | None:
        """Of a cell's part, where it lies."""
        return self.task.cell and shapely.Polygon(outline_at(self.task.cell, self.state.observation))

    def extent_m(self, pushing: Pushing, direction: np.ndarray) -> float:
        """Of the object from its centre, along a level unit vector."""
        if self.task.cell is None:
            return pushing.object_radius_m
        return float(((outline_at(self.task.cell, self.state.observation) - self.object[:2]) @ direction[:2]).max())

    def landing(self, pushing: Pushing, direction: np.ndarray) -> np.ndarray:
        """(2,): where it can come down beside the object, on the free side that is nearest to a level unit vector."""
        centre, cell = self.object[:2], self.task.cell
        if cell is None:
            return np.asarray(centre + direction[:2] * pushing.standoff_m)
        angles = math.atan2(direction[1], direction[0]) + _LANDING_TURNS
        sides = np.stack([np.cos(angles), np.sin(angles)], 1)
        places = [
            centre + side * (self.extent_m(pushing, side) + pushing.standoff_m - cell.part.radius) for side in sides
        ]
        nearest = (nearest_point(free_space(cell).tool, place) for place in places)
        # A place that is just out of reach will do, moved in, if the tool is still clear of the part there.
        free = (
            each
            for each in nearest
            if shapely.distance(self.outline, shapely.Point(each)) > pushing.finger_radius_m + 0.004
        )
        return next(free, places[0])

    def can_travel(self, place: np.ndarray) -> bool:
        """Whether the arm can hold it at the height of travel, both here and over a place."""
        if self.task.cell is None:
            return True
        return bool(shapely.intersects_xy(free_space(self.task.cell).tool_above, [self.position[:2], place[:2]]).all())

    def hovers(self, pushing: Pushing) -> bool:
        """Over the object, where a model that is flat would expect a push."""
        high = bool(self.position[2] > pushing.touch_height_m - _HOVERING_M)
        return high and math.dist(self.position[:2], self.object[:2]) < pushing.standoff_m

    def toward(self, target: np.ndarray, speed: float = 1.0) -> np.ndarray:
        target = self.position + self.arm.position_gain * (target - self.position)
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


def face_contact(outline: shapely.Polygon, place: np.ndarray) -> tuple[np.ndarray, float]:
    """From the place (x, y) to the nearest of an outline: a unit vector, and metres."""
    offset = nearest_point(outline, place) - place
    return unit(offset), math.hypot(*offset)
