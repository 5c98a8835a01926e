"""Straight moves between points on the table, priced in control steps."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from plangan_core.cmax import Edge
from plangan_core.repetition.memory import Memory
from plangan_core.repetition.suspicion import Suspicion
from plangan_core.runtime.spec import Box, Pushing

START, TARGET = 0, 1

_SPACING_M = 0.035
_RIM_M = 0.03  # of the workspace, left free so that a waypoint's overshoot stays where the arm can get behind it
_STEPS_PER_MOVE = 5.0
_STEPS_PER_METRE = 65.0
_BUMP_STEPS = 20.0  # backing off, and getting behind the object again
_GRAZE_STEPS_PER_METRE = 500.0
_DRAG_STEPS = 30.0
_LANDING_STEPS = 90.0  # for coming down on a wall, which a drag and its detour usually follow
_NO_ROOM = (0.4, 0.7)  # nearness behind the object at which a drag becomes possible, and sure
_ALIKE_M = 0.03  # moves whose ends differ by this much share most of their history
_DISTRUSTED_CROSSINGS = 0.15
_STARTS_PER_BLOCK = 8  # few enough to stay in the cache: all at once takes twice as long


def modelled_steps(length_m: np.ndarray | float) -> np.ndarray | float:
    """The optimistic model: an empty table, and the gripper already near its place."""
    return _STEPS_PER_MOVE + _STEPS_PER_METRE * length_m


class Lattice:
    """The object's place, its target and a grid of waypoints, each joined to every other. Tables are (from, to)."""

    def __init__(self, workspace: Box, pushing: Pushing, memory: Memory, start: np.ndarray, target: np.ndarray) -> None:
        self.points = np.concatenate([[start, target], _grid(workspace)])
        self.suspicion = Suspicion(memory, workspace, pushing.object_radius_m)
        starts, ends = np.broadcast_arrays(self.points[:, None], self.points[None])
        lengths = np.linalg.norm(ends - starts, axis=-1)
        self.modelled = np.asarray(modelled_steps(lengths))

        blocks = np.array_split(self.points[:, None], 1 + len(self.points) // _STARTS_PER_BLOCK)
        crossings, grazing = np.concatenate([self.suspicion.along(block, self.points) for block in blocks], 1)
        reach = pushing.object_radius_m + pushing.finger_radius_m
        headings = (ends - starts) / np.maximum(lengths, 1e-6)[..., None]
        self.no_room = np.interp(self.suspicion.nearness(starts - reach * headings), _NO_ROOM, (0, 1))
        landing = _LANDING_STEPS * self.suspicion.underfoot(starts - pushing.standoff_m * headings)
        wasted, failures, successes = self._history(memory)

        # What even a move that works will cost, beside what is suspected.
        self.careful = (
            self.modelled + _GRAZE_STEPS_PER_METRE * grazing + np.maximum(landing, _DRAG_STEPS * self.no_room)
        )
        # CMAX's set X: the moves that the model is thought to have wrong.
        self.distrusted = (crossings > _DISTRUSTED_CROSSINGS) | (failures > 0.5 + successes)
        # CMAX++'s learned price: the expected steps per success. It grows without limit while a move keeps failing.
        odds_against = crossings / (1 - np.minimum(crossings, 0.95))
        self.learned = self.careful + _BUMP_STEPS * odds_against + wasted / (1 + successes)

    def distrusted_edges(self) -> np.ndarray:
        """(edges, 2, 2): those between neighbours on the grid. The longer ones that cross them would hide them."""
        grid, edges = self.points[TARGET + 1 :], self.distrusted[TARGET + 1 :, TARGET + 1 :]
        near = np.linalg.norm(grid[:, None] - grid, axis=-1) < 1.6 * _SPACING_M
        return grid[np.argwhere(np.triu((edges | edges.T) & near, 1))]

    def _history(self, memory: Memory) -> list[np.ndarray]:
        """Wasted steps, failures and successes of the trials that were like each move."""
        trials = np.reshape(np.array(memory.trials, float), (-1, 6))
        like_start, like_end = (
            np.exp(-0.5 * np.sum((self.points[:, None] - ends) ** 2, -1) / _ALIKE_M**2)
            for ends in (trials[:, 0:2], trials[:, 2:4])
        )
        return [like_start * amount @ like_end.T for amount in (trials[:, 4], 1 - trials[:, 5], trials[:, 5])]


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


def _grid(workspace: Box) -> np.ndarray:
    low, high = np.add(workspace.low[:2], _RIM_M), np.subtract(workspace.high[:2], _RIM_M)
    axes = [np.linspace(a, b, round((b - a) / _SPACING_M) + 1) for a, b in zip(low, high, strict=True)]
    return np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)
