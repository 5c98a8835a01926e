"""A map of where the part and the tool may not go. It is an input of the pose graph, so one model serves any cell."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import shapely

from plangan_core.cell.description import Cell
from plangan_core.cell.free_space import free_space

GRID = 128
_MARGIN = 1.2  # of the tool's room, that the map spans


class KeepOut(NamedTuple):
    """With nothing but zeros, every place is free."""

    part_map: np.ndarray  # (1, 1, GRID, GRID), by y and x: how far outside its room the part's centre is there
    tool_map: np.ndarray  # likewise
    extent: np.ndarray  # (2, 2): the map's centre, and the inverses of its half sides


def keep_out_map(part_room: shapely.Geometry, tool_room: shapely.Geometry) -> KeepOut:
    low, high = np.reshape(tool_room.bounds, (2, 2))
    centre, half_sides = (low + high) / 2, _MARGIN * (high - low) / 2
    places = centre + half_sides * np.stack(np.meshgrid(*[np.linspace(-1, 1, GRID)] * 2), -1)
    points = shapely.points(places)
    # Signed, so that an edge is exact between the grid's points.
    depths = [
        shapely.distance(room.boundary, points) * np.where(shapely.contains(room, points), -1, 1)
        for room in (part_room, tool_room)
    ]
    return KeepOut(*(np.array(each, np.float32) for each in ([[depths[0]]], [[depths[1]]], [centre, 1 / half_sides])))


@lru_cache(maxsize=16)
def cell_keep_out(cell: Cell) -> KeepOut:
    space = free_space(cell)
    return keep_out_map(space.part, space.tool)
