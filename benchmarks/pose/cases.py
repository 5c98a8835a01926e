"""The parts that are pushed to poses, as the contents of their cell files, and how each is measured."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from scipy.spatial.distance import pdist

from benchmarks.cells.cases import ARMS, T, trained, write_cell
from plangan_core import Planner
from plangan_core.sim.hardware import NoiseModel

TOLERANCE = {"position": 0.005, "angle": round(math.radians(5), 4)}
NOISE = NoiseModel(noise_m=0.001, angle_noise=math.radians(0.5), latency_s=0.04)

_L = [[0, 0], [0.07, 0], [0.07, 0.025], [0.025, 0.025], [0.025, 0.1], [0, 0.1]]
_BOX = [[-0.06, -0.02], [0.06, -0.02], [0.06, 0.02], [-0.06, 0.02]]
PARTS: dict[str, dict[str, Any]] = {}
# An off-centre mass lies about 3 cm from the centroid.
for _name, _corners, _weight in (("T", T, [0.026, 0.03]), ("L", _L, [0.015, 0.068]), ("box", _BOX, [0.032, 0.005])):
    PARTS[_name] = {"outline": _corners, "height": 0.03}
    PARTS[f"off-centre {_name}"] = PARTS[_name] | {"center_of_mass": _weight}


def cell_of(part: str, **changes: Any) -> dict[str, Any]:
    return {"part": PARTS[part], "tolerance": TOLERANCE} | changes


def planner_in(folder: Path, name: str, values: dict[str, Any], seed: int, **changes: Any) -> tuple[Planner, float]:
    """The model of a cell, put in that cell with these changes, and the seconds that it took to train."""
    run, report = trained(folder, name, values, seed)
    return Planner.load(run, cell=write_cell(folder / f"{name} files", "changed", values | changes)), report["seconds"]


def draw_cell(rng: np.random.Generator) -> dict[str, Any]:
    """An outline of 3 to 25 cm with its weight off centre, and any tool, on any arm that has room for it."""
    size_m, corners = rng.uniform(0.03, 0.25), shapely.get_coordinates(_draw_outline(rng).exterior)[:-1]
    corners *= size_m / pdist(corners).max()
    centroid, small = shapely.get_coordinates(shapely.Polygon(corners).centroid)[0], size_m < 0.12
    part = {
        "outline": corners.round(4).tolist(),
        "height": round(rng.uniform(0.012, 0.012 + 0.15 * size_m), 3),
        "mass": round(rng.uniform(0.03, 0.25 if small else 1.0), 2),
        "friction": round(rng.uniform(0.25, 0.8), 2),
        "center_of_mass": (centroid + 0.3 * rng.random() * (corners[0] - centroid)).round(4).tolist(),
    }
    tool = {"diameter": round(rng.uniform(0.01, 0.025), 3)}
    return {"arm": str(rng.choice(ARMS if small else ARMS[:2])), "part": part, "tool": tool, "tolerance": TOLERANCE}


def _draw_outline(rng: np.random.Generator) -> shapely.Polygon:
    """A third each are convex, are stars, and are tiles joined edge to edge, with deep inner corners."""
    kind, count = rng.integers(3), rng.integers(4, 11)
    if kind == 2:
        tiles = [np.zeros(2)]
        for _ in range(count):
            tiles.append(tiles[rng.integers(len(tiles))] + rng.permutation([0, rng.choice([-1, 1])]))
        joined = shapely.union_all([shapely.box(*each, *(each + 1)) for each in tiles])
        return shapely.Polygon(joined.exterior).simplify(0)
    angles = 2 * np.pi * (np.arange(count) + rng.uniform(-0.3, 0.3, count)) / count
    star = rng.uniform(0.35, 1, (count, 1)) * np.stack([np.cos(angles), np.sin(angles) * rng.uniform(0.5, 1)], 1)
    return shapely.Polygon(star) if kind else shapely.Polygon(star).convex_hull
