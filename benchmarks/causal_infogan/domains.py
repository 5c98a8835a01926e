"""A particle walks at random in a square with a wall across it. It shows x, y and, if there is a door, the key."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

WALL_Y, WALL_HALF_THICKNESS, DOOR_HALF_WIDTH = -0.2, 0.025, 0.25  # off centre, so that no symmetry finds the wall
KEY_PLACE, KEY_RADIUS = np.array([0.7, 0.7]), 0.25
LONGEST_HOP = 1.0  # along the true way from one waypoint to the next
_STEP_SD = 0.05
_GRID = 41


@dataclass(frozen=True)
class Domain:
    key_scale: float | None  # the third coordinate's value while the key is held; None for a wall with no door

    def walks(self, rng: np.random.Generator, count: int = 2000, steps: int = 50) -> np.ndarray:
        """(count, steps + 1, width), from anywhere, and half of them with the key."""
        places, keys = self._anywhere(rng, count)
        walks = [self._observe(places, keys)]
        for _ in range(steps):
            ends = places + rng.normal(0, _STEP_SD, places.shape)
            places = np.where(self._can_move(places, ends, keys)[:, None], ends, places)
            keys = keys | self._finds_key(places)
            walks.append(self._observe(places, keys))
        return np.stack(walks, 1)

    def queries(self, rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Reachable and unreachable starts and goals, each (count, 2, width). No single hop answers any."""
        starts, goals = (self._observe(*self._anywhere(rng, 20 * count)) for _ in range(2))
        pairs, distances = np.stack([starts, goals], 1), self.distance(starts, goals)
        return pairs[np.isfinite(distances) & (distances > LONGEST_HOP)][:count], pairs[np.isinf(distances)][:count]

    def is_feasible(self, plan: np.ndarray) -> bool:
        """`plan` is (waypoints, width), with the start and the goal."""
        return bool((self.distance(plan[:-1], plan[1:]) <= LONGEST_HOP).all())

    def distance(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Along the shortest true way, on a grid; infinite if there is none."""
        return np.asarray(self._distances[self._node(starts), self._node(ends)])

    @cached_property
    def _distances(self) -> np.ndarray:
        cells, spacing = np.array(list(product(range(_GRID), repeat=2))), 2 / (_GRID - 1)
        sources, targets, lengths = [], [], []
        for key, step in product((False, True), product((-1, 0, 1), repeat=2)):
            places, keys = cells * spacing - 1, np.full(len(cells), key)
            ends = (cells + step) * spacing - 1
            free = self._can_move(places, ends, keys)
            sources.append(self._node(self._observe(places, keys))[free])
            targets.append(self._node(self._observe(ends, keys | self._finds_key(ends)))[free])
            lengths.append(np.full(free.sum(), spacing * math.hypot(*step)))
        edges, first = np.unique([np.concatenate(sources), np.concatenate(targets)], axis=1, return_index=True)
        return np.asarray(dijkstra(coo_array((np.concatenate(lengths)[first], tuple(edges)), (2 * len(cells),) * 2)))

    def _node(self, observations: np.ndarray) -> np.ndarray:
        x, y = np.rint((observations[:, :2].clip(-1, 1) + 1) * (_GRID - 1) / 2).astype(int).T
        key = observations[:, 2] > self.key_scale / 2 if self.key_scale else 0
        return np.asarray((key * _GRID + x) * _GRID + y)

    def _can_move(self, starts: np.ndarray, ends: np.ndarray, keys: np.ndarray) -> np.ndarray:
        low, high = np.minimum(starts, ends), np.maximum(starts, ends)
        meets_wall = (low[:, 1] < WALL_Y + WALL_HALF_THICKNESS) & (high[:, 1] > WALL_Y - WALL_HALF_THICKNESS)
        by_door = keys & (low[:, 0] > -DOOR_HALF_WIDTH) & (high[:, 0] < DOOR_HALF_WIDTH) & bool(self.key_scale)
        return np.asarray((np.abs(ends) <= 1 + 1e-9).all(1) & (~meets_wall | by_door))

    def _finds_key(self, places: np.ndarray) -> np.ndarray:
        return np.asarray(np.linalg.norm(places - KEY_PLACE, axis=1) < KEY_RADIUS)

    def _anywhere(self, rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
        places = rng.uniform(-1, 1, (2 * count, 2))
        places = places[np.abs(places[:, 1] - WALL_Y) > WALL_HALF_THICKNESS][:count]
        return places, (rng.random(count) < 0.5) | self._finds_key(places)

    def _observe(self, places: np.ndarray, keys: np.ndarray) -> np.ndarray:
        return np.column_stack([places, keys * self.key_scale]) if self.key_scale else places


DOMAINS = {"tunnel": Domain(None), "door-key": Domain(1.0), "rescaled door-key": Domain(0.1)}
