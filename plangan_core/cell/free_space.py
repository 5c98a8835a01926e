"""Where on its table the part may be, and where the tool. Points are (x, y) in metres."""

import math
from functools import lru_cache

import numpy as np
import shapely
from shapely import Geometry, Polygon

from plangan_core.cell.description import Cell, Obstacle, Rings, Table

PASSING_M = 0.008  # between the tool and the part, as it goes round
CLEAR_M = 0.006  # from an obstacle
_OVER_M = 0.012  # one that is passed over
_OVERHANG_M = 0.04  # of the tool beyond the table, to push back a part that lies at its edge
_OVERSHOOT_M = 0.004
_SEGMENTS = 4  # in a quarter circle


class FreeSpace:
    """A part is taken for the circle that holds it, since a goal does not say how it is to be turned."""

    def __init__(self, cell: Cell) -> None:
        assert cell.reach is not None
        part_m, tool_m = cell.part.radius, cell.tool.diameter / 2
        table, reach = footprint(cell.table), polygon(cell.reach.pushing)
        self.obstacles = shapely.union_all([footprint(each) for each in cell.obstacles])
        # For the tool's tip: as it pushes, and as it passes over the part and the obstacles.
        over_table = table.buffer(tool_m + _OVERHANG_M, join_style="mitre")
        self.tool = (reach & over_table) - _grown(self.obstacles, tool_m + CLEAR_M)
        self.tool_above = polygon(cell.reach.travelling) & over_table
        if cell.grasp:
            # For the part's centre: wherever it can be carried, and where it can also be set down.
            self.overhead = _grown(polygon(cell.reach.travelling), -(math.hypot(*cell.grasp.center) + PASSING_M))
            on_table = table.buffer(-part_m) & self.overhead
            self.part = self.roomy = on_table - _grown(self.obstacles, cell.carried_radius + CLEAR_M)
        else:
            self._find_room_to_push(cell, table, reach)
        shapely.prepare([self.tool_above, self.tool, self.part, self.roomy])

    def _find_room_to_push(self, cell: Cell, table: Polygon, reach: Polygon) -> None:
        part_m, tool_m = cell.part.radius, cell.tool.diameter / 2
        # For the part's centre. It is wholly on the table, and the arm can reach all round it.
        within_reach = table.buffer(-part_m) & _grown(reach, -(part_m + tool_m + PASSING_M))
        self.part = within_reach - _grown(self.obstacles, part_m + CLEAR_M)
        # Here the tool can also pass between it and any obstacle.
        self.roomy = within_reach - _grown(self.obstacles, part_m + 2 * tool_m + PASSING_M + 2 * CLEAR_M)
        # A push may overshoot this far. The tool can still get at a side of the part, if not at every corner.
        overshoot_m = _OVERSHOOT_M + (part_m - cell.part.inner_radius) / 2
        self.tolerated = _grown(within_reach, overshoot_m) - _grown(self.obstacles, part_m + CLEAR_M / 2)

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        """A place for the part, drawn evenly from the largest roomy piece."""
        triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(largest_piece(self.roomy)))
        areas = shapely.area(triangles)
        corners = shapely.get_coordinates(rng.choice(triangles, p=areas / areas.sum()))[:3]
        return np.asarray(rng.dirichlet(np.ones(3)) @ corners)


@lru_cache(maxsize=16)
def free_space(cell: Cell) -> FreeSpace:
    return FreeSpace(cell)


def clearing_lift(cell: Cell, way: np.ndarray, radius_m: float) -> float:
    """How high above the table a disc must be to pass over the known obstacles along a way, (points, 2); or 0."""
    line = shapely.LineString([*way, way[-1]])
    near = [each for each in cell.obstacles if footprint(each).dwithin(line, radius_m)]
    return max((each.size[2] + _OVER_M for each in near), default=0.0)


def footprint(box: Table | Obstacle) -> Polygon:
    centre, half_size = np.array(box.center[:2]), np.array(box.size[:2]) / 2
    return shapely.box(*(centre - half_size), *(centre + half_size))


def polygon(rings: Rings) -> Polygon:
    return Polygon(rings[0], rings[1:]) if rings else Polygon()


def largest_piece(region: Geometry) -> Polygon:
    return max(shapely.get_parts(region), key=lambda piece: piece.area, default=Polygon())


def nearest_point(region: Geometry, point: np.ndarray) -> np.ndarray:
    """`point` itself, if it lies in the region."""
    if shapely.intersects_xy(region, *point):
        return point
    return np.asarray(shapely.get_coordinates(shapely.shortest_line(region, shapely.Point(point)))[0])


def _grown(region: Geometry, metres: float) -> Geometry:
    return region.buffer(metres, quad_segs=_SEGMENTS)
