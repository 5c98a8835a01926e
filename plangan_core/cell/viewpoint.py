"""From where a cell is filmed."""

import math
from typing import Any

from plangan_core.cell.description import Cell


def cell_view(cell: Cell) -> dict[str, Any]:
    """Fields of MuJoCo's free camera, which take in the table and the arm's base."""
    x, y, z = cell.table.center
    distance_m = 1.5 * max(math.hypot(x, y) + 0.1, *cell.table.size)
    return {
        "lookat": (0.75 * x, 0.75 * y, z + 0.1 * distance_m),
        "distance": distance_m,
        "azimuth": 140,
        "elevation": -30,
    }
