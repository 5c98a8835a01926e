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
_GAP_M = 0.003
_WALL_M = 0.02  # the thickness that is expected of one
_OVER_TARGET_M = 0.02
_SAMPLE_M = 0.01
_STEEP, _STEEP_IN_A_DESCENT = 0.8, 0.55  # of a unit vector's z. On a slope, a part has mostly met a wall.
_RECOVERY_STEPS = 8.0


def stop_of(move: Goal, result: Result) -> Stop | None:
    """Of a move that failed. None if it was not the carried part that was stopped."""
    position, heights = result.position, result.path[:, 2]
    resisted = move.target - position
    by_gripper = result.contact is not None and not result.contact.by_object
    fell = min(heights.max(), move.target[2]) - position[2] > _FELL_M
    if fell or (by_gripper and heights.max() - position[2] > _FELL_M / 2):  # it was knocked down, from its highest
        position = result.path[np.flatnonzero(heights > heights.max() - _SAMPLE_M)[-1]]
        resisted = (move.target - result.path[0]) * LEVEL
    elif by_gripper:
        return None
    elif result.contact and (result.contact.point != position).any():
        resisted = result.contact.point - position
    elif math.dist(position, result.path[0]) < _SAMPLE_M and not result.contact:
        return None
    direction = unit(resisted)
    steep = _STEEP_IN_A_DESCENT if move.target[2] < position[2] - _FELL_M / 2 else _STEEP
    direction = UP * np.sign(direction[2]) if abs(direction[2]) > steep else unit(direction * LEVEL)
    return Stop._make([*position.tolist(), *direction.tolist()]) if direction.any() else None


class Plates:
    """The `cmax.Discrepancies` of a lattice, and what is expected of them."""

    def __init__(self, lattice: CarryLattice, stops: Sequence[Stop]) -> None:
        self._lattice, self.stops = lattice, list(stops)
        self._depth_m = lattice.part_width_m + _WALL_M  # of the places that a wall keeps the part's centre out of
        self._distrusted = cache(self._find_distrusted)

    def __contains__(self, pair: tuple[Place, Place]) -> bool:
        return bool(self.stops) and pair[1] in self._distrusted(pair[0])

    def observe(self, state: Place, action: Place, predicted: Place, actual: Place) -> None:
        if actual != predicted:
            direction = unit(point_of(predicted) - point_of(actual))
            self.stops.append(Stop._make([*point_of(actual).tolist(), *direction.tolist()]))
            self._distrusted.cache_clear()

    def recall(self, state: Place, edge: Edge) -> tuple[float, Place]:
        """A move gets nowhere, and costs a recovery for each plate that it meets. So none is tried for ever."""
        return edge.cost + _RECOVERY_STEPS * self._distrusted(state)[edge.action], state

    def block(self, start: np.ndarray, end: np.ndarray) -> bool:
        points = np.linspace(start, end, 2 + int(math.dist(start, end) / _SAMPLE_M))
        return bool(self.holding(points[1:]).any())

    def holding(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) -> (..., stops): whether each point is within each stop's plate.

        A level plate goes on up or down for ever: the arm comes from above, and what it lands on stands on the table.
        A part that never left the table is too heavy at that distance from the arm's base, and at any greater one.
        Over the target only a ceiling is believed, since the part is to stand there.
        """
        places, directions = np.split(np.reshape(np.array(self.stops, float), (-1, 6)), 2, 1)
        offsets = points[..., None, :] - places
        beyond = (offsets * directions).sum(-1)
        across = offsets - beyond[..., None] * directions
        within = (np.hypot(across[..., 0], across[..., 1]) < _RADIUS_M) & (beyond > _GAP_M)
        if (base := self._lattice.base) is not None:
            nearest_m = np.linalg.norm(places[:, :2] - base[:2], axis=1) - _RADIUS_M / 2
            too_heavy = (directions[:, 2] > 0) & (places[:, 2] < base[2] + _SAMPLE_M)
            as_far = np.linalg.norm(points[..., None, :2] - base[:2], axis=-1) > nearest_m
            within |= too_heavy & as_far & (beyond > _GAP_M)
        upright = (beyond < self._depth_m) & (across[..., 2] > -_BELOW_M) & (across[..., 2] < _ABOVE_M)
        over_target = np.linalg.norm((points - self._lattice.target)[..., None, :2], axis=-1) < _OVER_TARGET_M
        rising = directions[:, 2]
        return np.asarray(within & (upright | (rising != 0)) & (~over_target | (rising > 0)))

    def _find_distrusted(self, state: Place) -> dict[Place, int]:
        """The plates that each edge enters, by its end. From within a plate, that is to go toward its middle."""
        ends = [edge.successor for edge in self._lattice.edges(state)]
        start, points, stops = point_of(state), point_of(np.reshape(ends, (-1, 3))), np.array(self.stops)
        entering = self.holding(np.linspace(start, points, 6)[1:]).any(0)  # (edges, stops)
        past_middle = ((start - stops[:, :3]) * stops[:, 3:]).sum(1) > np.where(stops[:, 5], np.inf, self._depth_m / 2)
        inward = (points - start) @ stops[:, 3:].T * np.where(past_middle, -1, 1) > _SAMPLE_M
        counts = (entering & (inward | ~self.holding(start))).sum(1).tolist()
        return {end: count for end, count in zip(ends, counts, strict=True) if count}
