"""The parts that are pushed to poses, as the contents of their cell files, and how each is measured."""

import math
from pathlib import Path
from typing import Any

from benchmarks.cells.cases import trained, write_cell
from plangan_core import Planner
from plangan_core.sim.hardware import NoiseModel

TOLERANCE = {"position": 0.005, "angle": round(math.radians(5), 4)}
NOISE = NoiseModel(noise_m=0.001, angle_noise=math.radians(0.5), latency_s=0.04)

_T = [[-6, 6], [6, 6], [6, 3], [1.5, 3], [1.5, -6], [-1.5, -6], [-1.5, 3], [-6, 3]]
_L = [[0, 0], [8, 0], [8, 3], [3, 3], [3, 12], [0, 12]]
_BOX = [[-6, -2], [6, -2], [6, 2], [-6, 2]]
PARTS: dict[str, dict[str, Any]] = {}
# In centimetres. An off-centre mass lies about 3.5 cm from the centroid.
for _name, _corners, _weight in (("T", _T, [3.2, 3.4]), ("L", _L, [1.8, 8]), ("box", _BOX, [3.5, 0.5])):
    PARTS[_name] = {"outline": [[x / 100, y / 100] for x, y in _corners], "height": 0.03}
    PARTS[f"off-centre {_name}"] = PARTS[_name] | {"center_of_mass": [each / 100 for each in _weight]}


def cell_of(part: str, **changes: Any) -> dict[str, Any]:
    return {"part": PARTS[part], "tolerance": TOLERANCE} | changes


def planner_in(folder: Path, name: str, values: dict[str, Any], seed: int, **changes: Any) -> tuple[Planner, float]:
    """The model of a cell, put in that cell with these changes, and the seconds that it took to train."""
    run, report = trained(folder, name, values, seed)
    return Planner.load(run, cell=write_cell(folder / f"{name} files", "changed", values | changes)), report["seconds"]
