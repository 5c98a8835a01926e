"""The part's shortest way round a cell's known obstacles, on a visibility graph. Points are (x, y) in metres."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import shapely
from scipy.sparse.csgraph import shortest_path

from plangan_core.cell.description import Cell
from plangan_core.cell.free_space import free_space, nearest_point
from plangan_core.vectors import unit

_LEEWAY_M = 0.004  # by which a line may cut a corner, so that the next turn comes into sight before this one is met
_BERTH, _LOOKAHEAD = 0.3, 1.5  # of the part's radius
_JOINING_M = 0.02
_TURN_M = 0.001  # the cost of a turn: of two that are in line, the farther is headed for


class Heading(NamedTuple):
    waypoint: np.ndarray  # to head for now
    remaining_m: float  # all the way to the target


class Roadmap:
    def __init__(self, region: shapely.Geometry, joins_within_m: float, lookahead_m: float) -> None:
        """An end that lies outside the region, by at most `joins_within_m`, joins it at the nearest point."""
        self._joins_within_m, self._lookahead_m = joins_within_m, lookahead_m
        self._region, self._passable = region, region.buffer(_LEEWAY_M, quad_segs=2)
        shapely.prepare(self._passable)
        self._turns = _reflex_corners(region)
        lengths = self._lengths(self._turns[:, None], self._turns)
        self._between = shortest_path(lengths + _TURN_M, directed=False) if len(self._turns) else lengths

    def sees(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """(..., 2), (..., 2) -> (...): whether the straight way is clear."""
        lines = shapely.linestrings(np.stack(np.broadcast_arrays(starts, ends + 1e-9), -2))
        return np.asarray(shapely.covers(self._passable, lines))

    def heading(self, position: np.ndarray, target: np.ndarray) -> Heading | None:
        """None if there is no way."""
        if not shapely.dwithin(self._region, shapely.points([position, target]), self._joins_within_m).all():
            return None
        start, end = nearest_point(self._region, position), nearest_point(self._region, target)
        if self.sees(start, end):
            waypoint, remaining_m = target, math.dist(position, target)
        else:
            onward = (self._between + self._lengths(self._turns, end)).min(1, initial=np.inf)
            totals = self._lengths(start, self._turns) + onward
            if not np.isfinite(totals).any():
                return None
            waypoint, remaining_m = self._turns[totals.argmin()], float(totals.min())
        if math.dist(start, position) > 0 and remaining_m > self._lookahead_m:  # pure pursuit, back onto the way
            waypoint = start + unit(waypoint - start) * self._lookahead_m
        return Heading(waypoint, remaining_m)

    def _lengths(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        return np.where(self.sees(starts, ends), np.linalg.norm(ends - starts, axis=-1), np.inf)


class Roadmaps(NamedTuple):
    """From the most preferred to the least."""

    wide: Roadmap  # the part may stray from these ways, and the tool still has room all round it
    roomy: Roadmap  # the tool has room
    tight: Roadmap  # the part fits


@lru_cache(maxsize=16)
def roadmaps(cell: Cell) -> Roadmaps:
    space, radius_m = free_space(cell), cell.part.radius
    berth_m, lookahead_m = _BERTH * radius_m, _LOOKAHEAD * (radius_m + cell.tool.diameter)
    joins_within_m = cell.tool.diameter + radius_m / 2 + _JOINING_M
    return Roadmaps(
        Roadmap(space.roomy.buffer(-berth_m, quad_segs=4), berth_m + joins_within_m, lookahead_m),
        Roadmap(space.roomy, joins_within_m, lookahead_m),
        Roadmap(space.part, math.inf, lookahead_m),
    )


@lru_cache(maxsize=16)
def overhead_roadmap(cell: Cell) -> Roadmap:
    """For a part that is carried, which passes over the obstacles and goes round only the arm's base."""
    return Roadmap(free_space(cell).overhead, math.inf, _LOOKAHEAD * cell.carried_radius)


def find_heading(cell: Cell, position: np.ndarray, target: np.ndarray) -> Heading | None:
    """None if there is no way."""
    wide, roomy, tight = roadmaps(cell)
    way = tight.heading(position, target)
    if way is None or way.remaining_m < 2 * (cell.part.radius + cell.tool.diameter):
        return way
    return wide.heading(position, target) or roomy.heading(position, target) or way


def _reflex_corners(region: shapely.Geometry) -> np.ndarray:
    """(corners, 2): those that point into the region, which are the only ones that a shortest way turns at."""
    found = [np.empty((0, 2))]
    for ring in shapely.get_rings(shapely.get_parts(shapely.orient_polygons(region.simplify(_LEEWAY_M / 4)))):
        corners = shapely.get_coordinates(ring)[:-1]
        (x_in, y_in), (x_out, y_out) = (corners - np.roll(corners, 1, 0)).T, (np.roll(corners, -1, 0) - corners).T
        found.append(corners[x_in * y_out < y_in * x_out])
    return np.concatenate(found)
