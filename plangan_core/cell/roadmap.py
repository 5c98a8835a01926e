"""The part's shortest way round a cell's known obstacles, on a visibility graph. Points are (x, y) in metres."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import shapely
from scipy.sparse.csgraph import shortest_path

from plangan_core.cell.description import Cell
from plangan_core.cell.free_space import free_space, nearest_point

_LEEWAY_M = 0.004  # by which a line may cut a corner, so that the next turn comes into sight before this one is met
_TURN_M = 0.001  # the cost of a turn: of two that are in line, the farther is headed for


class Heading(NamedTuple):
    waypoint: np.ndarray  # the next turn, or the target
    remaining_m: float  # all the way to the target


class Roadmap:
    def __init__(self, region: shapely.Geometry) -> None:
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
        """None if there is no way. An end that lies outside the region joins it at the nearest point."""
        start, end = nearest_point(self._region, position), nearest_point(self._region, target)
        if self.sees(start, end):
            return Heading(target, float(np.linalg.norm(target - position)))
        onward = (self._between + self._lengths(self._turns, end)).min(1, initial=np.inf)
        totals = self._lengths(start, self._turns) + onward
        return Heading(self._turns[totals.argmin()], float(totals.min())) if np.isfinite(totals).any() else None

    def _lengths(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        return np.where(self.sees(starts, ends), np.linalg.norm(ends - starts, axis=-1), np.inf)


@lru_cache(maxsize=16)
def roadmaps(cell: Cell) -> tuple[Roadmap, Roadmap]:
    """Of the ways on which the tool has room all round the part, and of all on which the part fits."""
    space = free_space(cell)
    return Roadmap(space.roomy), Roadmap(space.part)


def find_heading(cell: Cell, position: np.ndarray, target: np.ndarray) -> Heading | None:
    """A roomy way is taken where there is one."""
    roomy, tight = roadmaps(cell)
    way = tight.heading(position, target)
    near = way is not None and way.remaining_m < 2 * cell.part.radius
    return way if way is None or near else roomy.heading(position, target) or way


def _reflex_corners(region: shapely.Geometry) -> np.ndarray:
    """(corners, 2): those that point into the region, which are the only ones that a shortest way turns at."""
    found = [np.empty((0, 2))]
    for ring in shapely.get_rings(shapely.get_parts(shapely.orient_polygons(region.simplify(_LEEWAY_M / 4)))):
        corners = shapely.get_coordinates(ring)[:-1]
        (x_in, y_in), (x_out, y_out) = (corners - np.roll(corners, 1, 0)).T, (np.roll(corners, -1, 0) - corners).T
        found.append(corners[x_in * y_out < y_in * x_out])
    return np.concatenate(found)
