"""Fits a skill that knows only its part into a cell: the table's edges, the arm's reach and the known obstacles."""

import math
from collections.abc import Iterator

import numpy as np
import shapely

from plangan_core.cell.description import Cell
from plangan_core.cell.free_space import free_space, nearest_point
from plangan_core.cell.roadmap import find_heading
from plangan_core.runtime.cell_spec import cell_pusher
from plangan_core.runtime.gripper import Gripper, face_contact
from plangan_core.runtime.random_pushes import Layout, RandomPushes
from plangan_core.runtime.spec import Pushing
from plangan_core.vectors import unit

_HEIGHT_GAIN = 0.4  # low, so that the tool does not follow the noise of its own pose
_PROGRESS = 0.25  # of the way to go, or of a length scale if that is less
_PATIENCE_STEPS = 25  # with no progress, which is time to go round the part
_POSE_PATIENCE_STEPS = 80  # a turn may first take the part farther off
_CLEARS_OBSTACLES_M = 0.005


class CellGuide:
    """One goal's."""

    def __init__(self, gripper: Gripper, cell: Cell, pushing: Pushing) -> None:
        self._gripper, self._cell, self._pushing, self._space = gripper, cell, pushing, free_space(cell)
        self._over_obstacles_m = cell.table.height + max([cell.part.height, *(each.size[2] for each in cell.obstacles)])
        self._random_pushes: Iterator[np.ndarray] | None = None
        self.restart()

    def restart(self) -> None:
        """The tool has been set down afresh."""
        self._idle_steps, self._best_m = 0, np.full(2, math.inf)

    def retarget(self, moved_m: float) -> None:
        """So that following a target that moves away counts as progress."""
        self._best_m[0] += moved_m

    def has_way(self, target: np.ndarray) -> bool:
        return find_heading(self._cell, self._gripper.object[:2], target[:2]) is not None

    def aim(self, target: np.ndarray) -> np.ndarray:
        """The goal to show the controller: toward the next turn, and as far off as the target is by way of that."""
        position = self._gripper.object[:2]
        if (heading := find_heading(self._cell, position, target[:2])) is None:
            return target
        return np.append(position + unit(heading.waypoint - position) * heading.remaining_m, target[2])

    def must_lift(self, aim: np.ndarray, angle_error: float) -> bool:
        """Whether the tool is too high to push, is cut off from the part, or gets nowhere. Ask once a step."""
        gripper, pushing = self._gripper, self._pushing
        tool, part = gripper.position, gripper.object
        error_m = math.hypot(math.dist(part[:2], aim[:2]), angle_error * self._cell.part.radius)
        to_go_m = np.array([error_m, max(pushing.standoff_m, math.dist(tool[:2], part[:2]))])
        progressed = to_go_m < self._best_m - _PROGRESS * np.minimum(to_go_m, gripper.task.length_scale_m)
        self._best_m = np.where(progressed, to_go_m, self._best_m)
        self._idle_steps = 0 if progressed.any() else self._idle_steps + 1
        return bool(
            tool[2] > pushing.touch_height_m - pushing.depth_m / 4
            or self._idle_steps > (_POSE_PATIENCE_STEPS if gripper.task.turning else _PATIENCE_STEPS)
            or self._space.obstacles.intersects(shapely.LineString([tool[:2], part[:2]]))
        )

    def push(self, action: np.ndarray) -> np.ndarray:
        """A controller's action at the height of a push, less whatever would take the part out of its free space."""
        gripper, step_m = self._gripper, self._gripper.arm.metres_per_action
        move = action[:2] * step_m
        tool, unseen = gripper.when_object_was_seen
        normal, distance_m = face_contact(gripper.outline, tool)
        if (pushed_m := (unseen + move) @ normal - max(0.0, distance_m - self._pushing.finger_radius_m)) > 0:
            places = shapely.points([gripper.object[:2], gripper.object[:2] + normal * pushed_m])
            outside_m, then_outside_m = shapely.distance(self._space.tolerated, places)
            if then_outside_m > outside_m:
                move = move - normal * min(pushed_m, max(0.0, move @ normal))
        rise_m = _HEIGHT_GAIN * (self._pushing.push_height_m - gripper.position[2])
        return np.append(move, rise_m).clip(-step_m, step_m) / step_m

    def random_push(self, home: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """An action that explores, for the pose skill. The part stays near `home`."""
        if self._random_pushes is None:
            pushes = RandomPushes(cell_pusher(self._gripper.task), rng)
            self._random_pushes = pushes.moves(self._layout, complex(*home[:2]), self._space.tool)
        self.restart()  # it is not meant to get anywhere
        return next(self._random_pushes) / self._gripper.arm.metres_per_action

    def _layout(self) -> Layout:
        gripper = self._gripper
        assert gripper.task.turning is not None
        tool, unseen = gripper.when_object_was_seen
        yaw = gripper.task.turning.achieved(gripper.state.observation)
        return Layout(complex(*(tool + unseen)), complex(*gripper.object[:2]), yaw)

    def restrict(self, action: np.ndarray) -> np.ndarray:
        """Any action, turned aside so that the tool stays within the arm's reach and off the obstacles."""
        position, step_m = self._gripper.position, self._gripper.arm.metres_per_action
        above = position[2] > self._over_obstacles_m + _CLEARS_OBSTACLES_M and self._gripper.can_travel(position)
        place = nearest_point(self._space.tool_above if above else self._space.tool, position[:2] + action[:2] * step_m)
        move = (place - position[:2]) / step_m
        # A tool that is outside may come back, and is not made to.
        return np.append(unit(move) * min(math.hypot(*move), math.hypot(*action[:2])), action[2:])
