"""Finds where an arm can work on a table, by inverse kinematics on a grid."""

import math
from collections import deque
from functools import lru_cache
from itertools import pairwise, product

import numpy as np
import shapely

from plangan_core.cell.description import Chain, Point, Reach, Rings, Table, Tool
from plangan_core.cell.free_space import footprint, largest_piece, nearest_point
from plangan_core.cell.kinematics import Kinematics, link_radius
from plangan_core.errors import InputError
from plangan_core.vectors import unit

_NEAREST = 0.18  # of the arm's length, from its first joint: nearer, the tool might hit the arm itself
_WIDEST = math.radians(135)  # to either side: an arm cannot go on round its base for ever
_HOMES = (0.4, 0.3, 0.5, 0.6)  # of the arm's length: how far out to look for a first posture
_STARTS = 24
_GRID_LINES = 14  # along the arm's length
_BISECTIONS = 4
_ERROR_M = _DETAIL_M = 0.001
_PUSH_TILT, _TRAVEL_TILT = math.radians(1.5), math.radians(25)
_LEAST_SPEED_M_S = 0.15
_WRIST_MARGIN = 0.25  # radians

_Node = tuple[int, int]


@lru_cache(maxsize=16)
def find_reach(chain: Chain, tool: Tool, table: Table, heights: tuple[float, float], margin_m: float) -> Reach | None:
    """Within `margin_m` of the table, with the tip at the `heights` of a push and of travel. None if there is none."""
    base, length = np.array(chain.joints[0].anchor[:2]), chain.length
    bounds = footprint(table).buffer(margin_m)
    for share in _HOMES:
        home = nearest_point(footprint(table), base + share * length * _ahead(chain, table))
        if (posture := _best_posture(chain, tool, table, heights[0], home)) is not None:
            pushing, travelling = (
                _flood(_Probe(chain, tool, table, each, posture), home, length / _GRID_LINES, bounds)
                for each in (heights[:1], heights)
            )
            wrist = None
            if tool.fingers:
                posture, wrist = _with_wrist_centred(chain, tool, posture)
            joints = tuple(posture.round(6).tolist())
            return Reach(posture=joints, pushing=_rings(pushing), travelling=_rings(travelling), wrist=wrist)
    return None


def require_wrist(chain: Chain) -> None:
    """A gripper needs a last joint that turns it about its own axis, far enough to meet a part at any yaw."""
    last = chain.joints[-1]
    if last.prismatic or abs(np.dot(last.axis, chain.tool_axis)) < math.cos(_PUSH_TILT):
        raise InputError(f"its last joint, {last.name}, does not turn the tool about tool_axis, as a gripper's must")
    if last.limits and np.ptp(last.limits) < math.pi + 2 * _WRIST_MARGIN:
        least = math.degrees(math.pi + 2 * _WRIST_MARGIN)
        raise InputError(f"{last.name} must turn through {least:.0f} degrees, to meet a part at any yaw")


def _with_wrist_centred(chain: Chain, tool: Tool, posture: np.ndarray) -> tuple[np.ndarray, Point]:
    """That posture, and `Reach.wrist`. It spans less than a turn, so that the tool's pose tells where the wrist is."""
    low, high = chain.joints[-1].limits or (-math.tau, math.tau)
    posture = np.append(posture[:-1], (low + high) / 2)
    tip = Kinematics(chain, tool, posture).tip_pose
    middle = math.remainder(tip.yaw - chain.bearing(tip.position), math.tau)
    half_range = min((high - low) / 2, math.pi) - _WRIST_MARGIN
    return posture, (round(middle - half_range, 4), round(middle + half_range, 4))


def _ahead(chain: Chain, table: Table) -> np.ndarray:
    """A level unit vector toward the middle of the table, or along x if the arm stands there."""
    offset = np.subtract(table.center[:2], chain.joints[0].anchor[:2])
    return unit(offset) if math.hypot(*offset) > _NEAREST * chain.length else np.array([1.0, 0.0])


class _Probe:
    def __init__(self, chain: Chain, tool: Tool, table: Table, heights: tuple[float, ...], posture: np.ndarray) -> None:
        self.kinematics, self.posture = Kinematics(chain, tool, posture), posture
        self._chain, self._table, self._heights = chain, table, heights
        self._travel_tilt = _PUSH_TILT if tool.fingers else _TRAVEL_TILT

    def reach(self, point: np.ndarray, start: np.ndarray, iterations: int = 12) -> np.ndarray | None:
        """The joints that push at (x, y), as found from those of `start`. None if the arm cannot work there."""
        chain, kinematics = self._chain, self.kinematics
        if not (chain.joints[0].prismatic or self._in_sector(point)):
            return None
        kinematics.joints = start
        if not self._arrives(np.append(point, self._heights[0]), _PUSH_TILT, iterations):
            return None
        joints = kinematics.joints
        lowest = self._table.height + link_radius(chain)
        if any(z < lowest and self._table.holds((x, y)) for x, y, z in kinematics.anchors[2:]):
            return None
        if kinematics.tool_speed(kinematics.max_speeds, level=True) < _LEAST_SPEED_M_S:
            return None
        lifts = all(
            self._arrives(np.append(point, height), self._travel_tilt, iterations) for height in self._heights[1:]
        )
        return joints if lifts else None

    def _in_sector(self, point: np.ndarray) -> bool:
        base = self._chain.joints[0].anchor[:2]
        outward, ahead = point - base, _ahead(self._chain, self._table)
        return math.hypot(*outward) >= _NEAREST * self._chain.length and unit(outward) @ ahead > math.cos(_WIDEST)

    def _arrives(self, place: np.ndarray, max_tilt: float, iterations: int) -> bool:
        self.kinematics.solve(place, iterations)
        return math.dist(self.kinematics.tip, place) < _ERROR_M and self.kinematics.tilt < max_tilt


def _best_posture(chain: Chain, tool: Tool, table: Table, height: float, home: np.ndarray) -> np.ndarray | None:
    """From random starts: one that reaches far, with its elbow high and its joints far from their limits."""
    rng = np.random.default_rng(0)
    low, high = np.array([joint.limits or (-math.tau, math.tau) for joint in chain.joints]).T
    middle, half_range = (low + high) / 2, (high - low) / 2
    probe, scored = _Probe(chain, tool, table, (height,), middle), []
    for _ in range(_STARTS):
        start = middle + np.minimum(0.8 * half_range, math.pi) * rng.uniform(-1, 1, len(middle))
        if (joints := probe.reach(home, start, iterations=40)) is not None:
            probe.kinematics.joints = joints
            elbow = probe.kinematics.anchors[:, 2].mean() / chain.length
            nearness_to_limits = np.mean(((joints - middle) / half_range) ** 2)
            scored.append((10 * (elbow + _stretch(probe, home, joints, chain)) - nearness_to_limits, joints))
    return max(scored, key=lambda each: each[0])[1] if scored else None


def _stretch(probe: _Probe, home: np.ndarray, joints: np.ndarray | None, chain: Chain) -> float:
    """How much farther out than `home` these joints can go, in lengths of the arm."""
    step, steps = unit(home - chain.joints[0].anchor[:2]) * chain.length / _GRID_LINES, 0
    while joints is not None and steps < _GRID_LINES:
        steps += 1
        joints = probe.reach(home + steps * step, joints)
    return steps / _GRID_LINES


def _flood(probe: _Probe, home: np.ndarray, spacing_m: float, bounds: shapely.Polygon) -> shapely.Geometry:
    """Each node is tried from its neighbour's joints, so the arm can go everywhere without turning itself over."""

    def place(node: _Node) -> np.ndarray:
        return home + spacing_m * np.array(node)

    def neighbours(node: _Node) -> list[_Node]:
        return [(node[0] + x, node[1] + y) for x, y in ((1, 0), (0, 1), (-1, 0), (0, -1))]

    if probe.reach(home, probe.posture) is None:
        return shapely.Polygon()
    found: dict[_Node, np.ndarray | None] = {(0, 0): probe.posture}
    queue = deque([((0, 0), probe.posture)])
    while queue:
        node, joints = queue.popleft()
        for other in neighbours(node):
            if found.get(other) is None and bounds.distance(shapely.Point(place(other))) < 1.5 * spacing_m:
                found[other] = reached = probe.reach(place(other), joints)
                if reached is not None:
                    queue.append((other, reached))

    inside = {node: joints for node, joints in found.items() if joints is not None}
    edges = {
        (node, other): _last_point(probe, place(node), place(other), joints)
        for node, joints in inside.items()
        for other in neighbours(node)
        if other in found and other not in inside
    }
    squares = []  # marching squares
    for x, y in {(x - left, y - down) for x, y in inside for left, down in product((0, 1), repeat=2)}:
        ring = [(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1), (x, y)]
        sides = [side for first, second in pairwise(ring) for side in ((first, second), (second, first))]
        points = [place(node) for node in ring if node in inside] + [edges[side] for side in sides if side in edges]
        squares.append(shapely.multipoints(points).convex_hull)
    return shapely.union_all(squares) & bounds


def _last_point(probe: _Probe, inner: np.ndarray, outer: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """In reach, on the way from a point that is to one that is not."""
    for _ in range(_BISECTIONS):
        middle = (inner + outer) / 2
        if (reached := probe.reach(middle, joints)) is None:
            outer = middle
        else:
            inner, joints = middle, reached
    return inner


def _rings(region: shapely.Geometry) -> Rings:
    rings = shapely.get_rings(largest_piece(region).simplify(_DETAIL_M / 2))
    return tuple(tuple(map(tuple, shapely.get_coordinates(each).round(5).tolist())) for each in rings)
