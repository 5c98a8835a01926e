"""The canyon and the forest, as distances to the nearest obstacle. Both repeat without end. Metres."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

_CELL_M = 0.05
_SIZE_M = (40.0, 20.0)
_CANYON_WIDTH_M, _BEND_EVERY_M, _MOST_BEND, _MOST_HEADING = 1.5, 0.5, math.pi / 4, math.pi / 3
_TREE_RADIUS_M, _TREE_SPACING_M, _TREE_JITTER_M = 0.5, 2.5, 0.6


class Map(NamedTuple):
    clearance: np.ndarray  # (x cells, y cells), negative inside an obstacle
    starts: np.ndarray  # (poses, 3): x, y and heading, with room ahead


def canyon(rng: np.random.Generator) -> Map:
    """Its second half mirrors its first, so that its ends meet."""
    length, middle = _SIZE_M[0], _SIZE_M[1] / 2
    points, heading = [np.array([0.0, middle])], 0.0
    while points[-1][0] < length / 2:
        homeward = (middle - points[-1][1]) * 0.04
        bend = np.clip(rng.uniform(-_MOST_BEND, _MOST_BEND) + homeward, -_MOST_BEND, _MOST_BEND)
        room = min(points[-1][0], length / 2 - points[-1][0])  # it straightens toward the mirrors
        heading = float(np.clip(heading + bend, -min(_MOST_HEADING, room / 2), min(_MOST_HEADING, room / 2)))
        points.append(points[-1] + _BEND_EVERY_M * np.array([math.cos(heading), math.sin(heading)]))
    x = np.arange(0, length, 2 * _CELL_M)
    y = np.interp(np.minimum(x, length - x), *np.transpose(points))
    axis = np.stack([x, y], 1)
    headings = np.arctan2(np.roll(y, -20) - y, 40 * _CELL_M)
    return _with_room_ahead(_CANYON_WIDTH_M / 2 - _distances(axis, _CANYON_WIDTH_M), np.column_stack([axis, headings]))


def forest(rng: np.random.Generator) -> Map:
    grid = np.stack(np.meshgrid(*(np.arange(0, size, _TREE_SPACING_M) for size in _SIZE_M)), -1).reshape(-1, 2)
    trees = (grid + rng.uniform(-_TREE_JITTER_M, _TREE_JITTER_M, grid.shape)) % _SIZE_M
    clearance = _distances(trees, 2 * _TREE_SPACING_M) - _TREE_RADIUS_M
    return _with_room_ahead(clearance, rng.uniform(0, [*_SIZE_M, 2 * math.pi], (5000, 3)))


def _with_room_ahead(clearance: np.ndarray, poses: np.ndarray) -> Map:
    ahead = np.linspace(0, 2, 9)[:, None, None] * np.stack([np.cos(poses[:, 2]), np.sin(poses[:, 2])], -1)
    room = Terrain([Map(clearance, poses)]).clearance(0, *np.moveaxis(poses[:, :2] + ahead, -1, 0)).min(0)
    return Map(clearance, poses[room > 0.55])


WORLDS: dict[str, Callable[[np.random.Generator], Map]] = {"canyon": canyon, "forest": forest}


class Terrain:
    """Several maps, looked up at once."""

    def __init__(self, maps: Sequence[Map]) -> None:
        self.maps, self._clearances = maps, np.array([each.clearance for each in maps], np.float32)

    def clearance(self, map_number: np.ndarray | int, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        _, columns, rows = self._clearances.shape
        column, row = (np.rint(values / _CELL_M).astype(np.int32) for values in (x, y))
        return self._clearances.take((np.int32(map_number) * columns + column % columns) * rows + row % rows)


def _distances(points: np.ndarray, farthest_m: float) -> np.ndarray:
    cells = np.stack(np.meshgrid(*(np.arange(0, size, _CELL_M) for size in _SIZE_M), indexing="ij"), -1)
    distances, _ = KDTree(points, boxsize=_SIZE_M).query(cells, distance_upper_bound=farthest_m)
    return np.asarray(np.minimum(distances, farthest_m))
