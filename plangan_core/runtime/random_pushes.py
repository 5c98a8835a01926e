"""Pushes at random all round a part, for training data. In a simulator and on an arm, it is the same motion."""

import cmath
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import shapely

from plangan_core.runtime.pusher import NODES, Pusher

_PUSH_STEPS = (4, 10)
_SPEEDS = (0.15, 1.25)  # push steps
_FIRST_ANGLE = 0.9  # radians from the normal, at most
_DRIFT = 0.2  # in each step, of the angle and of the speed's logarithm
_TRAVEL_COST, _HOMING, _CHANCE = 0.15, 4.0, 0.5  # beside a cost of 1 for each earlier visit
_TRAVEL_STEPS = 20  # after which a node is given up
_LOST_CLEARANCES = 1.6  # of gap, at which the tool has slid off the part
_HOME_SIZES = 2.0  # from home, beyond which the part is not pushed


class Layout(NamedTuple):
    """Places are x + iy."""

    tool: complex
    part: complex
    yaw: float


class RandomPushes:
    """It goes round to a side that it has seldom tried, and pushes there. The part stays near its home."""

    def __init__(self, pusher: Pusher, rng: np.random.Generator) -> None:
        self._pusher, self._rng = pusher, rng
        self._ring, self._touching = pusher.contour(pusher.clearance), pusher.contour(0.0)
        self._passing = shapely.Polygon(pusher.contour(pusher.clearance / 2))
        nodes = pusher.spread_round(pusher.clearance, NODES)
        self._places, self._nodes, self._normals = nodes, nodes @ [1, 1j], pusher.inward(nodes) @ [1, 1j]
        self._visits = np.zeros(NODES)

    def moves(self, look: Callable[[], Layout], home: complex, room: shapely.Geometry) -> Iterator[np.ndarray]:
        """Each is (2,), for one step. `look` gives the present, and `room` is where the tool may be."""
        while True:
            node = self._choose(look(), home, room)
            for motion in (self._travel(look, node), self._push(look, node, home)):
                for local_move in motion:
                    move = local_move * cmath.rect(1, look().yaw)
                    yield np.array([move.real, move.imag])

    def _choose(self, now: Layout, home: complex, room: shapely.Geometry) -> int:
        pusher, heading = self._pusher, cmath.rect(1, now.yaw)
        homeward = (home - now.part) / heading / (_HOME_SIZES * pusher.size)
        travel_steps = np.abs(_the_short_way(np.arange(NODES) - self._nearest(now))) * self._node_steps
        places = now.part + self._nodes * heading
        costs = (
            self._visits
            + _TRAVEL_COST * travel_steps
            - _HOMING * abs(homeward) * (homeward * self._normals.conj()).real
            - _CHANCE * self._rng.gumbel(size=NODES)
        )
        node = int(np.where(shapely.intersects_xy(room, places.real, places.imag), costs, np.inf).argmin())
        self._visits[node] += 1
        return node

    def _travel(self, look: Callable[[], Layout], node: int) -> Iterator[complex]:
        """Toward the farthest node in sight on the way round."""
        pusher = self._pusher
        for _ in range(_TRAVEL_STEPS):
            tool, nearest = _tool_in_part(now := look()), self._nearest(now)
            if abs(self._nodes[node] - tool) < pusher.clearance:
                return
            count = int(_the_short_way(node - nearest))
            way = (nearest + np.sign(count) * np.arange(abs(count) + 1)) % NODES
            lines = shapely.linestrings([[(tool.real, tool.imag), place] for place in self._places[way]])
            move = self._nodes[[nearest, *way[~shapely.intersects(self._passing, lines)]][-1]] - tool
            yield move * min(1.0, pusher.travel_step / max(abs(move), 1e-9))

    def _push(self, look: Callable[[], Layout], node: int, home: complex) -> Iterator[complex]:
        pusher, rng = self._pusher, self._rng
        direction = self._normals[node] * cmath.rect(1, rng.uniform(-_FIRST_ANGLE, _FIRST_ANGLE))
        speed = rng.uniform(*_SPEEDS)
        for step in range(rng.integers(*_PUSH_STEPS)):
            tool = _tool_in_part(now := look())
            gap, away = self._touching.distance(shapely.Point(tool.real, tool.imag)), now.part - home
            outward = (direction * cmath.rect(1, now.yaw) * away.conjugate()).real > 0
            if step and (
                gap > _LOST_CLEARANCES * pusher.clearance or (outward and abs(away) > _HOME_SIZES * pusher.size)
            ):
                return
            yield direction * min(speed * pusher.push_step + gap / 2, pusher.travel_step)
            direction *= cmath.rect(1, rng.normal(0, _DRIFT))
            speed = float(np.clip(speed * math.exp(rng.normal(0, _DRIFT)), *_SPEEDS))

    def _nearest(self, now: Layout) -> int:
        return int(np.abs(self._nodes - _tool_in_part(now)).argmin())

    @property
    def _node_steps(self) -> float:
        return float(self._ring.length / NODES / self._pusher.travel_step)


def _tool_in_part(now: Layout) -> complex:
    return (now.tool - now.part) * cmath.rect(1, -now.yaw)


def _the_short_way(nodes: np.ndarray | int) -> np.ndarray | int:
    return (nodes + NODES // 2) % NODES - NODES // 2
