"""Chooses a grasp, and which way to turn the part, so that a cell's wrist stays within its range. Radians."""

import math
from typing import NamedTuple

import numpy as np

from plangan_core.cell.description import Cell
from plangan_core.cell.grasps import equal_grasps

# As so many radians of turning:
_REGRASP_COST = 20.0  # of a grasp that will not finish the job, and of each radian that it leaves
_NEGLIGIBLE = 0.004  # radians


class Placed(NamedTuple):
    """Where something is, and how it is turned."""

    place: np.ndarray
    yaw: float


class Turn(NamedTuple):
    angle: float  # that the wrist can make
    shortfall: float  # that is then left


class Wrist:
    """As it is now. Its range moves with the gripper, since the whole arm swings about its base."""

    def __init__(self, cell: Cell, gripper: Placed) -> None:
        assert cell.arm is not None
        assert cell.reach is not None
        assert cell.reach.wrist is not None
        self._cell, self._arm, self._range = cell, cell.arm, np.array(cell.reach.wrist)
        self._ahead = self._arm.bearing(np.array(cell.table.center))
        middle = self._range.mean() + self._bearing(gripper.place)
        self._yaw = middle + math.remainder(gripper.yaw - middle, math.tau)

    def room(self, place: np.ndarray) -> np.ndarray:
        """The least and the most that it may turn from now, if the gripper goes there."""
        return np.asarray(self._range + self._bearing(place) - self._yaw)

    def turn_to_goal(self, part_yaw: float, goal: Placed, after: float = 0.0) -> Turn:
        """The shortest that brings a held part to one of its equal poses, once the wrist has turned by `after`."""
        period = math.tau / self._cell.part.symmetry
        turns = math.remainder(goal.yaw - part_yaw, period) + period * np.arange(-2, 3)
        possible = turns.clip(*(self.room(goal.place) - after))
        best = (np.abs(possible) + _REGRASP_COST * np.abs(turns - possible)).argmin()
        return Turn(float(possible[best]), abs(float(turns[best] - possible[best])))

    def turn_to_grasp(self, part: Placed, goal: Placed | None, failed: list[float]) -> float:
        """To the grasp from which the least turning finishes the job. `failed` are yaws of the gripper to avoid."""
        least, most = self.room(part.place)
        yaws = (
            part.yaw + equal_grasps(self._cell)[:, 2]
            if self._cell.part.symmetry
            else self._yaw + np.arange(4) * math.pi / 4
        )
        nearest = (yaws - self._yaw + math.pi / 2) % math.pi - math.pi / 2  # the two fingers are alike

        def cost(turn: float) -> float:
            onward = self.turn_to_goal(part.yaw, goal, after=turn) if goal else Turn(0.0, 0.0)
            tries = sum(abs(math.remainder(self._yaw + turn - yaw, math.pi)) < math.pi / 8 for yaw in failed)
            beyond = max(0.0, least - turn, turn - most)
            regrasps = tries + (onward.shortfall > _NEGLIGIBLE) + onward.shortfall
            return abs(turn) + abs(onward.angle) + _REGRASP_COST * (regrasps + 100 * beyond)

        return min((nearest[:, None] + math.pi * np.arange(-2, 3)).ravel().tolist(), key=cost)

    def _bearing(self, place: np.ndarray) -> float:
        """With no jump anywhere within reach."""
        return self._ahead + math.remainder(self._arm.bearing(place) - self._ahead, math.tau)
