"""Finds the turns after which a part looks the same. Points are in metres, about the centroid of its outline."""

import math

import numpy as np
import shapely
from scipy.spatial import KDTree
from shapely import affinity

MAX_SYMMETRY = 64

_ALIKE_M = 0.0003
_ROUND = 0.01  # of the radius, by which a circle that is drawn as a polygon may vary


def is_round(outline: shapely.Polygon) -> bool:
    radius_m = np.linalg.norm(shapely.get_coordinates(outline), axis=1).max()
    return bool(radius_m - outline.exterior.distance(shapely.Point(0, 0)) < max(_ALIKE_M, _ROUND * radius_m))


def find_symmetry(outline: shapely.Polygon, vertices: np.ndarray | None = None) -> int:
    """The number of equal poses in a full turn, or 0 for a round outline.

    A mesh's `vertices`, (vertices, 3), must match too: a box with a lug on top has one pose.
    """
    if is_round(outline):
        return 0

    def repeats(order: int) -> bool:
        angle = 2 * math.pi / order
        if outline.hausdorff_distance(affinity.rotate(outline, angle, (0, 0), use_radians=True)) > _ALIKE_M:
            return False
        if vertices is None:
            return True
        cos, sin = math.cos(angle), math.sin(angle)
        distances, _ = KDTree(vertices).query(vertices @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        return bool(distances.max() <= _ALIKE_M)

    # An outline cannot repeat more often than it has corners.
    orders = range(min(MAX_SYMMETRY, len(outline.exterior.coords) - 1), 1, -1)
    return next(filter(repeats, orders), 1)
