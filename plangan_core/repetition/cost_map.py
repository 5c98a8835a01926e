"""Spreads each bump to the places that probably share its cause: the soft form of CMAX's ball.

A bump is explained by many imagined walls through it, of random angle and length. Those that cross ground
where the object has been are ruled out, and those that explain other bumps too gain weight.
"""

import numpy as np

from plangan_core.repetition.memory import CELL_M, ContactPoint, Memory
from plangan_core.runtime.box import Box
from plangan_core.runtime.spec import Pushing

_WALLS = 400  # imagined for each bump
_MEAN_REACH_M = {True: 0.06, False: 0.025}  # of a wall to either side, if the object hit it or the gripper did
_ANGLE_SD = 0.45  # radians
_PLACE_SD_M = 0.008
_ALONG_M = np.arange(-0.3, 0.305, CELL_M)
_SHARED_CAUSE_M = 0.015
_SHARED_CAUSE_ODDS = 8.0
_FALSE_ALARM_ODDS = 0.005
_CORE_SD_M = 0.008
_FINGER_SD_M = 0.014
_MARGIN_M = 0.1


class CostMap:
    """Three maps over the workspace, built from a memory."""

    def __init__(self, memory: Memory, workspace: Box, pushing: Pushing) -> None:
        margin_m = max(_MARGIN_M, 1.5 * pushing.standoff_m)
        self._origin = np.floor((np.array(workspace.low[:2]) - margin_m) / CELL_M)
        self._shape = tuple((np.ceil((np.array(workspace.high[:2]) + margin_m) / CELL_M) - self._origin).astype(int))
        free = self._swept(np.reshape(list(memory.trail), (-1, 2)) * CELL_M, 0.85 * pushing.inner_radius_m)
        self._free = free
        points = np.reshape([bump[:2] for bump in memory.bumps], (-1, 2))
        self._core, self._underfoot, self._fringe = np.zeros((3, *self._shape))
        for index, bump in enumerate(memory.bumps):
            walls = self._walls_behind(bump, np.delete(points, index, 0), free)
            # Several bumps on one wall do not make it several walls, hence the maximum.
            self._core = np.maximum(self._core, self._blurred(walls, _CORE_SD_M))
            self._underfoot = np.maximum(self._underfoot, self._blurred(walls, _FINGER_SD_M))
            self._fringe = np.maximum(self._fringe, self._blurred(walls, pushing.object_radius_m))

    def nearness(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) -> (...): 1 on a sure wall, 0.6 an object's radius from it, and 0 far away."""
        return np.asarray(self._fringe.take(self._cells(points[..., 0], points[..., 1])))

    def underfoot(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) -> (...): the chance that a gripper which comes down there lands on a wall."""
        return np.asarray(self._underfoot.take(self._cells(points[..., 0], points[..., 1])))

    def covered(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) -> (...): whether the object has stood there."""
        return np.asarray(self._free.take(self._cells(points[..., 0], points[..., 1])))

    def along(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For straight moves: the walls that each is expected to cross, and its integral of `nearness` in metres."""
        shares = np.linspace(0, 1, 40, endpoint=False, dtype=np.float32) + 1 / 80
        span = (ends - starts).astype(np.float32)
        cells = self._cells_on_lines(starts.astype(np.float32), span, shares)
        length = np.linalg.norm(span, axis=-1)
        crossings = self._core.take(cells).mean(-1) * length / (_CORE_SD_M * np.sqrt(2 * np.pi))
        return crossings, self._fringe.take(cells).mean(-1) * length

    def _walls_behind(self, bump: ContactPoint, others: np.ndarray, free: np.ndarray) -> np.ndarray:
        """For each cell, the chance that this bump's wall runs through it."""
        rng = np.random.default_rng(0)  # the same walls every time, so that routes change only with the facts
        anchors = np.array(bump[:2]) + rng.normal(0, _PLACE_SD_M, (_WALLS, 2))
        facing = rng.uniform(0, np.pi, _WALLS) if bump.heading is None else rng.normal(bump.heading, _ANGLE_SD, _WALLS)
        tangents = np.stack([-np.sin(facing), np.cos(facing)], -1)
        back, ahead = CELL_M + rng.exponential(_MEAN_REACH_M[bump.heading is not None], (2, _WALLS, 1))
        cells = self._cells_on_lines(anchors, tangents, _ALONG_M)
        solid = (-back <= _ALONG_M) & (ahead >= _ALONG_M)  # (walls, points)

        offsets, directions = others.T[:, None] - anchors.T[..., None], tangents.T[..., None]  # (2, walls, others)
        along = np.clip((offsets * directions).sum(0), -back, ahead)
        explained = np.linalg.norm(offsets - along * directions, axis=0) < _SHARED_CAUSE_M
        odds = ~(free.take(cells) & solid).any(1) * _SHARED_CAUSE_ODDS ** np.minimum(explained.sum(1), 4)
        probabilities = odds / (odds.sum() + _FALSE_ALARM_ODDS * _WALLS)

        return np.bincount(cells.ravel(), (probabilities[:, None] * solid).ravel(), free.size).reshape(self._shape)

    def _swept(self, centres: np.ndarray, radius_m: float) -> np.ndarray:
        visited = np.zeros(self._shape, bool)
        visited.put(self._cells(*centres.T), True)
        reach = int(radius_m / CELL_M)
        shifts = np.argwhere(np.ones((2 * reach + 1,) * 2)) - reach
        shifts = shifts[np.linalg.norm(shifts, axis=1) * CELL_M <= radius_m]
        return np.any([np.roll(visited, tuple(shift), (0, 1)) for shift in shifts], 0)

    def _blurred(self, walls: np.ndarray, sd_m: float) -> np.ndarray:
        """A Gaussian blur, scaled so that a long, sure wall peaks at 1."""
        x, y = (np.exp(-0.5 * (np.subtract.outer(*[np.arange(n)] * 2) * CELL_M / sd_m) ** 2) for n in self._shape)
        return np.asarray(x @ walls @ y * CELL_M / (sd_m * np.sqrt(2 * np.pi)))

    def _cells_on_lines(self, origins: np.ndarray, directions: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """(..., 2), (..., 2), (amounts,) -> (..., amounts). Axis by axis, as NumPy is slow over a last one of 2."""
        return self._cells(*(origins[..., axis, None] + amounts * directions[..., axis, None] for axis in (0, 1)))

    def _cells(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Flat indices into the maps."""
        row, column = (
            np.clip((values / CELL_M - (origin - 0.5)).astype(np.intp), 0, size - 1)
            for values, origin, size in zip((x, y), self._origin, self._shape, strict=True)
        )
        return np.asarray(row * self._shape[1] + column)
