"""What the pose skill is told: a part's outline, a round tool, and how far that goes in a step."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from plangan_core.cell.description import Point

NODES = 64  # on the ring round the part, at which a push may begin

_CLEARANCE_SPACINGS = 0.65  # with less, the line between two nodes would cut a corner of the part
_SEGMENTS = 16  # in a quarter circle


@dataclass(frozen=True, kw_only=True)
class Pusher:
    """Lengths are in the task's unit, and places are in the part's frame."""

    outline: tuple[Point, ...]  # about its centroid
    tool_radius: float
    travel_step: float
    push_step: float
    least_clearance: float  # between the tool and the part, as it goes round

    @cached_property
    def size(self) -> float:
        """From the centroid to the farthest place at which the tool touches the part."""
        return float(np.linalg.norm(self.outline, axis=1).max()) + self.tool_radius

    @cached_property
    def clearance(self) -> float:
        spacing = self.contour(self.least_clearance).length / NODES
        return max(self.least_clearance, _CLEARANCE_SPACINGS * spacing)

    def contour(self, gap: float) -> shapely.LinearRing:
        """Anticlockwise: the places of the tool's centre at which its side is so far from the part."""
        grown = shapely.Polygon(self.outline).buffer(self.tool_radius + gap, quad_segs=_SEGMENTS)
        return shapely.orient_polygons(grown).exterior

    def spread_round(self, gap: float, count: int) -> np.ndarray:
        """(count, 2), evenly along a contour."""
        points = shapely.line_interpolate_point(self.contour(gap), np.arange(count) / count, normalized=True)
        return np.asarray(shapely.get_coordinates(points))

    def inward(self, places: np.ndarray) -> np.ndarray:
        """(places, 2): unit vectors toward the nearest of the outline."""
        lines = shapely.shortest_line(shapely.points(places), shapely.LinearRing(self.outline))
        offsets = shapely.get_coordinates(lines)[1::2] - places
        return np.asarray(offsets / (np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-12))
