"""A quadrotor at a fixed height and cruising speed, its sensors, and a model-predictive pilot.

A state is x, y, the velocity along each, the heading, its rate and the map's number. An action, in [-1, 1], commands
the rate. The craft must bank to turn, so its velocity follows its heading late.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.plato.terrain import Terrain
from plangan_core.plato.loop import Robots
from plangan_core.plato.teacher import SamplingPlanner

STEP_S = 0.1
BEAMS, IMAGE_SHAPE = 15, (12, 32)
_SPEED, _RADIUS_M, _MAX_RATE = 3.0, 0.25, 3.0
_RATE_LAG_S, _BANK_LAG_S = 0.3, 0.3
_GUST = 0.15  # rad/s, on the rate at each step
_RANGE_M, _RANGE_NOISE_M = 5.0, 0.05

Sensor = Callable[[Terrain, np.ndarray, np.random.Generator], np.ndarray]


def fly(state: Sequence[np.ndarray], action: np.ndarray) -> list[np.ndarray]:
    x, y, vx, vy, heading, rate, map_number = state
    rate = rate + (action * _MAX_RATE - rate) * (STEP_S / _RATE_LAG_S)
    heading = heading + rate * STEP_S
    vx = vx + (_SPEED * np.cos(heading) - vx) * (STEP_S / _BANK_LAG_S)
    vy = vy + (_SPEED * np.sin(heading) - vy) * (STEP_S / _BANK_LAG_S)
    return [x + vx * STEP_S, y + vy * STEP_S, vx, vy, heading, rate, map_number]


def laser(terrain: Terrain, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ranges over the half circle ahead, and the gyroscope's rate."""
    ranges, _, _ = _cast(terrain, states, np.linspace(-np.pi / 2, np.pi / 2, BEAMS))
    return np.column_stack([(ranges + rng.normal(0, _RANGE_NOISE_M, ranges.shape)) / 1.5 - 1.5, states[:, 5] / 2])


def camera(terrain: Terrain, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A grey panorama, 150 degrees wide, of mottled walls 2 m high between sky and ground; and the gyroscope's rate."""
    rows, columns = IMAGE_SHAPE
    ranges, x, y = (part[:, None] for part in _cast(terrain, states, np.radians(np.linspace(-75, 75, columns))))
    elevations = np.radians(np.linspace(55, -55, rows))[:, None]
    wall_share = np.clip((np.arctan2(1, ranges) - np.abs(elevations)) / np.radians(110 / (rows - 1)) + 0.5, 0, 1)
    wall, behind = 0.25 + 0.15 * np.sin(3 * x) * np.sin(4 * y), np.where(elevations > 0, 0.9, 0.55)
    image = behind + wall_share * (wall - behind) + rng.normal(0, 0.02, wall_share.shape)
    return np.column_stack([2 * image.reshape(len(states), -1) - 1, states[:, 5] / 2])


def _cast(terrain: Terrain, states: np.ndarray, bearings: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each ray's range, and the x and y of its end. A ray can safely advance by the clearance where it is."""
    x, y, _, _, heading, _, map_number = states.T[..., None]
    cos, sin, ranges = np.cos(heading + bearings), np.sin(heading + bearings), np.zeros(1)
    for _ in range(16):
        ranges = np.clip(ranges + terrain.clearance(map_number, x + ranges * cos, y + ranges * sin), 0, _RANGE_M)
    return ranges, x + ranges * cos, y + ranges * sin


class Fleet(Robots):
    def __init__(self, terrain: Terrain, sensor: Sensor, size: int, rng: np.random.Generator) -> None:
        self._terrain, self._sensor, self._rng = terrain, sensor, rng
        self._states = np.array([self._start() for _ in range(size)])
        self.crashed: np.ndarray = np.zeros(size, bool)  # in the latest step

    def sense(self) -> tuple[np.ndarray, np.ndarray]:
        return self._states, self._sensor(self._terrain, self._states, self._rng)

    def step(self, actions: np.ndarray) -> int:
        self._states = states = np.stack(fly(list(self._states.T), actions[:, 0].clip(-1, 1)), 1)
        states[:, 5] += self._rng.normal(0, _GUST, len(states))
        self.crashed = self._terrain.clearance(states[:, 6], states[:, 0], states[:, 1]) < _RADIUS_M
        for index in np.flatnonzero(self.crashed):
            states[index] = self._start()
        return int(self.crashed.sum())

    def _start(self) -> list[float]:
        map_number = int(self._rng.integers(len(self._terrain.maps)))
        x, y, heading = self._rng.choice(self._terrain.maps[map_number].starts)
        return [x, y, _SPEED * np.cos(heading), _SPEED * np.sin(heading), heading, 0.0, float(map_number)]


class Pilot(SamplingPlanner):
    """It knows the map. A first action is held for a moment, and costs what the best two turns after it do."""

    _FIRST_ACTIONS = np.linspace(-1, 1, 11)
    _LATER_ACTIONS = np.array(list(itertools.product([-0.9, -0.4, 0, 0.4, 0.9], [-0.6, 0, 0.6])), np.float32).T
    _STEPS = (3, 4, 5)
    _MARGIN_M, _EFFORT, _CRASH = 1.0, 0.15, 20.0

    def __init__(self, terrain: Terrain) -> None:
        self._terrain = terrain

    def plan(self, states: np.ndarray) -> np.ndarray:
        costs = self.costs(states, self._FIRST_ACTIONS[None, :, None])
        return np.asarray(self._FIRST_ACTIONS[costs.argmin(1), None])

    def within_limits(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        return actions.clip(-1, 1)

    def costs(self, states: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        state, total = list(states.astype(np.float32).T[..., None, None]), np.zeros(1, np.float32)
        for action, steps in zip([candidates.astype(np.float32), *self._LATER_ACTIONS], self._STEPS, strict=True):
            for _ in range(steps):
                state = fly(state, action)  # (robots, candidates, continuations)
                clearance = self._terrain.clearance(state[6], state[0], state[1])
                near = np.maximum(self._MARGIN_M - clearance, 0)
                total = total + near**2 + self._EFFORT * action**2 + self._CRASH * (clearance < _RADIUS_M + 0.05)
        return np.asarray(total.min(-1))
