"""Spreads each stop of a carried part to the moves that probably share its cause: CMAX's ball, flattened to a plate.

A plate stands across the direction that was resisted, just beyond the place of the stop.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from plangan_core.cmax import Edge
from plangan_core.repetition.carry_lattice import CarryLattice, Place, point_of
from plangan_core.repetition.memory import Stop
from plangan_core.runtime.goal import Goal, Result
from plangan_core.vectors import LEVEL, UP, unit

_RADIUS_M = 0.06  # level
_BELOW_M = 0.026  # of an upright plate: a little over half the way between two layers
_ABOVE_M = 0.065  # and more than that way, since a part that only just clears a wall is often knocked from the fingers
_FELL_M = 0.025
_GAP_M = 0.002
_DEPTH_M = 0.05  # since whatever stops the part keeps its centre out of about its own width
_SAMPLE_M = 0.01
_STEEP = 0.7  # of a unit vector's z
_RECOVERY_STEPS = 8.0


def stop_of(move: Goal, result: Result) -> Stop | None:
    """Of a move that failed. None if it was not the carried part that was stopped."""
    position, heights = result.position, result.path[:, 2]
    resisted = move.target - position
    if min(heights.max(), move.target[2]) - position[2] > _FELL_M:  # it was knocked down, from where it was highest
        position = result.path[np.flatnonzero(heights > heights.max() - _SAMPLE_M)[-1]]
        resisted = (move.target - result.path[0]) * LEVEL
    elif result.contact and not result.contact.by_object:
        return None
    elif result.contact and (result.contact.point != position).any():
        resisted = result.contact.point - position
    elif math.dist(position, result.path[0]) < _SAMPLE_M and not result.contact:
        return None
    direction = unit(resisted)
    direction = UP * np.sign(direction[2]) if abs(direction[2]) > _STEEP else unit(direction * LEVEL)
    return Stop._make([*position.tolist(), *direction.tolist()]) if direction.any() else None


def met(stops: Sequence[Stop], points: np.ndarray) -> np.ndarray:
    """(..., 3) -> (..., stops): whether each point is within each stop's plate.

    A level plate goes on up or down for ever: the arm comes from above, and what it lands on stands on the table.
    """
    places, directions = np.split(np.reshape(np.array(stops, float), (-1, 6)), 2, 1)
    offsets = points[..., None, :] - places
    beyond = (offsets * directions).sum(-1)
    across = offsets - beyond[..., None] * directions
    within = np.hypot(across[..., 0], across[..., 1]) < _RADIUS_M
    within &= (across[..., 2] > -_BELOW_M) & (across[..., 2] < _ABOVE_M)
    return np.asarray(within & (beyond > _GAP_M) & ((beyond < _DEPTH_M) | (directions[:, 2] != 0)))


def line(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """(samples, 3), without its start."""
    return np.linspace(start, end, 2 + int(math.dist(start, end) / _SAMPLE_M))[1:]


class Plates:
    """The `cmax.Discrepancies` of a lattice, and what is expected of them."""

    def __init__(self, lattice: CarryLattice, stops: Sequence[Stop]) -> None:
        self._lattice, self.stops = lattice, list(stops)
        self._first_met = cache(self._find_first_met)

    def __contains__(self, pair: tuple[Place, Place]) -> bool:
        return bool(self.stops) and pair[1] in self._first_met(pair[0])

    def observe(self, state: Place, action: Place, predicted: Place, actual: Place) -> None:
        if actual != predicted:
            direction = unit(point_of(predicted) - point_of(actual))
            self.stops.append(Stop._make([*point_of(actual).tolist(), *direction.tolist()]))
            self._first_met.cache_clear()

    def recall(self, state: Place, edge: Edge) -> tuple[float, Place]:
        """The move gets as far as the plate. Under a level one, the part still goes along."""
        stop, end = self._first_met(state)[edge.action], point_of(edge.successor)
        if stop.toward_z <= 0:
            return edge.cost + _RECOVERY_STEPS, state
        return edge.cost + _RECOVERY_STEPS, self._lattice.nearest(np.append(end[:2], min(end[2], stop.z)))

    def block(self, start: np.ndarray, end: np.ndarray) -> bool:
        return bool(met(self.stops, line(start, end)).any())

    def _find_first_met(self, state: Place) -> dict[Place, Stop]:
        """For each edge that enters a plate, or goes deeper into one."""
        ends = [edge.successor for edge in self._lattice.edges(state)]
        start, points = point_of(state), point_of(np.reshape(ends, (-1, 3)))
        inside = met(self.stops, np.linspace(start, points, 6)[1:]).any(0)  # (edges, stops)
        leaving = met(self.stops, start) & ((points - start) @ np.array(self.stops)[:, 3:].T < -_GAP_M)
        return {end: self.stops[row.argmax()] for end, row in zip(ends, inside & ~leaving, strict=True) if row.any()}
