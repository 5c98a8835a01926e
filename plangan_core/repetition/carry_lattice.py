"""The optimistic model of a carried part: a lattice in three dimensions, in which only the known obstacles stand."""

import math
from collections.abc import Iterable
from functools import cache
from itertools import product

import numpy as np

from plangan_core.cmax import Edge
from plangan_core.errors import InputError
from plangan_core.runtime.spec import TaskSpec

Place = tuple[int, int, int]  # of the part's centre, in tenths of a millimetre. It is a state, and an action's end.

SPACING_M = 0.05
WAYPOINT_TOLERANCE_M = 0.015  # a shorter move would be over before it began
_UNIT_M = 1e-4
_LIFTS_M = (0.0, *np.arange(0.02, 1.0, 0.04))  # of each layer. In the first the part slides on the table.
_USUAL_CEILING_M = 0.15
_SLIDING = 2.0  # times the price of carrying, which wears nothing
_STRAIGHTNESS = 0.2  # of the price, that goes by a move's length and not by its steps


def place_of(point: np.ndarray) -> Place:
    x, y, z = np.rint(point / _UNIT_M).astype(int).tolist()
    return x, y, z


def point_of(place: Place | np.ndarray) -> np.ndarray:
    return np.multiply(place, _UNIT_M)


class CarryLattice:
    """A `cmax.Model`, priced in control steps. A column of it stands on the target. Any place may be a start."""

    def __init__(self, task: TaskSpec, target: np.ndarray) -> None:
        assert task.arm is not None
        self._task, self.target = task, target
        part = task.cell and task.cell.part
        self.part_width_m = part.radius + part.inner_radius if part else 1.2 * task.length_scale_m
        self._step = task.arm.metres_per_action / task.arm.position_gain / _UNIT_M
        rest_height, top = task.workspace.low[2], task.workspace.high[2]
        # The place of a cell's arm, at the height of a part at rest.
        self.base = np.append(task.cell.arm.joints[0].anchor[:2], rest_height) if task.cell and task.cell.arm else None
        ceiling = top if task.cell else min(top, max(rest_height + _USUAL_CEILING_M, target[2]))
        self._heights = np.array([rest_height + lift for lift in _LIFTS_M if rest_height + lift <= ceiling])
        self._table = place_of(np.array([0, 0, rest_height + _LIFTS_M[1] / 4]))[2]
        # A part is set down from either of the lowest layers.
        layer = self._index(target)[2]
        self._goals = {self._place((0, 0, each)) for each in ((0, 1) if layer == 0 else (layer,))}
        self._cached_edges, self._is_valid = cache(self._edges), cache(self._accepts)

    def edges(self, state: Place) -> Iterable[Edge]:
        return self._cached_edges(state)

    def is_goal(self, state: Place) -> bool:
        return state in self._goals

    def heuristic(self, state: Place) -> float:
        return min(self._steps(state, goal) for goal in self._goals)

    def nearest(self, point: np.ndarray) -> Place:
        return self._place(self._index(point))

    def _edges(self, state: Place) -> Iterable[Edge]:
        x, y, layer = self._index(point_of(state))
        layers = range(max(0, layer - 1), min(layer + 2, len(self._heights)))
        ends = map(self._place, product(range(x - 1, x + 2), range(y - 1, y + 2), layers))
        return [
            Edge(end, end, self._steps(state, end) * (_SLIDING if max(state[2], end[2]) < self._table else 1.0))
            for end in ends
            if self._is_valid(end)
            and math.dist(state, end) > (0 if end in self._goals else WAYPOINT_TOLERANCE_M / _UNIT_M)
        ]

    def _steps(self, start: Place, end: Place) -> float:
        """The gripper rises and moves along at once."""
        level, rise = math.dist(start[:2], end[:2]), abs(end[2] - start[2])
        return ((1 - _STRAIGHTNESS) * max(level, rise) + _STRAIGHTNESS * math.hypot(level, rise)) / self._step

    def _index(self, point: np.ndarray) -> tuple[int, int, int]:
        x, y = np.rint((point - self.target)[:2] / SPACING_M).astype(int).tolist()
        return x, y, int(np.abs(self._heights - point[2]).argmin())

    def _place(self, index: tuple[int, ...]) -> Place:
        return place_of(np.append(self.target[:2] + SPACING_M * np.array(index[:2]), self._heights[index[2]]))

    def _accepts(self, place: Place) -> bool:
        """Whether a goal may lie there."""
        try:
            self._task.goals.resolve(point_of(place))
        except InputError:
            return place in self._goals  # which rounding may have moved
        return True
