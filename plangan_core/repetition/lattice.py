"""Straight moves between points on the table, priced in control steps."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import shapely

from plangan_core.cell.free_space import free_space, nearest_point
from plangan_core.cell.roadmap import roadmaps
from plangan_core.cmax import Edge
from plangan_core.repetition.cost_map import CostMap
from plangan_core.repetition.memory import Memory, Trial
from plangan_core.repetition.moves import modelled_steps
from plangan_core.runtime.spec import Pushing, TaskSpec

START, TARGET = 0, 1

_SPACING = 0.7  # length scales, as are the next two
_RIM = 0.6  # of a box, left free so that a waypoint's overshoot stays where the arm can get behind it
_ALIKE = 0.6  # moves whose ends differ by this much share most of their history
_COARSEST_M = 0.035  # of the spacing in a cell, unless that gives too many points
_ROUNDING_M = 0.001
_MOST_POINTS = 200  # on a large table the grid is coarser, as the work grows with the square of this
_OFF_LIMITS_STEPS = 1000.0  # for a line that leaves a cell's free space
_BUMP_STEPS = 20.0  # backing off, and getting behind the object again
_GRAZE_STEPS_PER_METRE = 500.0
_DRAG_STEPS = 30.0
_LANDING_STEPS = 90.0  # for coming down on a wall, which a drag and its detour usually follow
_NO_ROOM = (0.4, 0.7)  # nearness behind the object at which a drag becomes possible, and sure
_DISTRUSTED_CROSSINGS = 0.15
_STARTS_PER_BLOCK = 8  # few enough to stay in the cache: all at once takes twice as long


class Lattice:
    """The object's place, its target and a grid of waypoints, each joined to every other. Tables are (from, to)."""

    def __init__(self, task: TaskSpec, pushing: Pushing, memory: Memory, start: np.ndarray, target: np.ndarray) -> None:
        grid, self._spacing_m, clear_in_grid = _grid(task)
        self.points, self._alike_m = np.concatenate([[start, target], grid]), _ALIKE * task.length_scale_m
        self.cost_map = CostMap(memory, task.workspace, pushing)
        starts, ends = np.broadcast_arrays(self.points[:, None], self.points[None])
        lengths = np.linalg.norm(ends - starts, axis=-1)
        self.modelled = np.asarray(modelled_steps(task, lengths))

        blocks = np.array_split(self.points[:, None], 1 + len(self.points) // _STARTS_PER_BLOCK)
        crossings, grazing = np.concatenate([self.cost_map.along(block, self.points) for block in blocks], 1)
        reach = pushing.contact_m
        headings = (ends - starts) / np.maximum(lengths, 1e-6)[..., None]
        self.no_room = np.interp(self.cost_map.nearness(starts - reach * headings), _NO_ROOM, (0, 1))
        landing = _LANDING_STEPS * self.cost_map.underfoot(starts - pushing.standoff_m * headings)
        wasted, successes, discrepancies, as_modelled = self._history(memory)

        # What even a move that works will cost, beside what is suspected.
        self.careful = (
            self.modelled + _GRAZE_STEPS_PER_METRE * grazing + np.maximum(landing, _DRAG_STEPS * self.no_room)
        )
        if task.cell:
            clear = np.pad(clear_in_grid, (TARGET + 1, 0))
            ends_in_space = np.array([task.goals.nearest(np.append(each, 0))[:2] for each in (start, target)])
            from_ends = roadmaps(task.cell).tight.sees(ends_in_space[:, None], np.concatenate([ends_in_space, grid]))
            clear[: TARGET + 1], clear[:, : TARGET + 1] = from_ends, from_ends.T
            self.careful += _OFF_LIMITS_STEPS * ~clear
        # CMAX's set X: the moves that the model is thought to have wrong.
        self.distrusted = (crossings > _DISTRUSTED_CROSSINGS) | (discrepancies > 0.5 + as_modelled)
        # CMAX++'s learned price: the expected steps per success. It grows without limit while a move keeps failing.
        odds_against = crossings / (1 - np.minimum(crossings, 0.95))
        self.learned = self.careful + _BUMP_STEPS * odds_against + wasted / (1 + successes)

    def distrusted_edges(self) -> np.ndarray:
        """(edges, 2, 2): those between neighbours on the grid. The longer ones that cross them would hide them."""
        grid, edges = self.points[TARGET + 1 :], self.distrusted[TARGET + 1 :, TARGET + 1 :]
        near = np.linalg.norm(grid[:, None] - grid, axis=-1) < 1.6 * self._spacing_m
        return grid[np.argwhere(np.triu((edges | edges.T) & near, 1))]

    def _history(self, memory: Memory) -> list[np.ndarray]:
        """Wasted steps, successes, discrepancies and outcomes as modelled, of the trials that were like each move."""
        trials = np.reshape(np.array(memory.trials, float), (-1, len(Trial._fields)))
        like_start, like_end = (
            np.exp(-0.5 * np.sum((self.points[:, None] - ends) ** 2, -1) / self._alike_m**2)
            for ends in (trials[:, 0:2], trials[:, 2:4])
        )
        wasted, succeeded, as_modelled = trials[:, 4:].T
        return [like_start * amount @ like_end.T for amount in (wasted, succeeded, 1 - as_modelled, as_modelled)]


@dataclass(frozen=True)
class PricedLattice:
    """A lattice under one table of prices, as a model for `cmax.search`. States and actions are points' indices."""

    lattice: Lattice
    prices: np.ndarray

    def edges(self, state: int) -> Iterable[Edge]:
        return (Edge(to, to, price) for to, price in enumerate(self.prices[state].tolist()) if to != state)

    def is_goal(self, state: int) -> bool:
        return state == TARGET

    def heuristic(self, state: int) -> float:
        return float(self.lattice.modelled[state, TARGET])


@lru_cache(maxsize=4)
def _grid(task: TaskSpec) -> tuple[np.ndarray, float, np.ndarray]:
    """The waypoints, their spacing in metres, and (from, to) whether the line between two is clear of what is known."""
    rim_m, spacing_m = 0.0 if task.cell else _RIM * task.length_scale_m, _SPACING * task.length_scale_m
    low, high = np.add(task.workspace.low[:2], rim_m), np.subtract(task.workspace.high[:2], rim_m)
    if task.cell:
        roomy = free_space(task.cell).roomy.buffer(-_ROUNDING_M)
        spacing_m = max(min(spacing_m, _COARSEST_M), math.sqrt(roomy.area / _MOST_POINTS))
    axes = [np.linspace(a, b, round((b - a) / spacing_m) + 1) for a, b in zip(low, high, strict=True)]
    points = np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)
    if not task.cell:
        return points, spacing_m, np.ones((len(points),) * 2, bool)
    # Those just outside are drawn in, so that a narrow space has its waypoints too.
    near = points[shapely.dwithin(roomy, shapely.points(points), spacing_m / 2)]
    points = np.reshape([nearest_point(roomy, each) for each in near], (-1, 2))
    return points, spacing_m, roadmaps(task.cell).roomy.sees(points[:, None], points)
