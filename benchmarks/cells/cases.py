"""The cells that are measured, as the contents of their files."""

import json
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from plangan_core.cell.file import read_cell
from plangan_core.errors import InputError

ARMS = ("panda", "ur5e", "so101")
T = [
    [-0.05, 0.05],
    [0.05, 0.05],
    [0.05, 0.025],
    [0.0125, 0.025],
    [0.0125, -0.05],
    [-0.0125, -0.05],
    [-0.0125, 0.025],
    [-0.05, 0.025],
]
PARTS: dict[str, dict[str, Any]] = {
    "3 cm cube": {"box": [0.03, 0.03, 0.03]},
    "8 x 4 x 4 cm box": {"box": [0.08, 0.04, 0.04]},
    "7 cm can": {"cylinder": [0.07, 0.1]},
    "10 cm T": {"outline": T, "height": 0.03},
    "9 cm mesh": {"mesh": "link.stl", "scale": 0.001},
}


def write_cell(folder: Path, name: str, values: dict[str, Any]) -> Path:
    """With the mesh beside it: a chain link in millimetres, of two unequal bosses and a web."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "link.stl").exists():
        solids = [
            trimesh.creation.cylinder(22, 30).apply_translation((0, 0, 15)),
            trimesh.creation.cylinder(13, 20).apply_translation((55, 0, 10)),
            trimesh.creation.box((55, 14, 12)).apply_translation((27.5, 0, 6)),
        ]
        trimesh.util.concatenate(solids).export(folder / "link.stl")
    (path := folder / f"{name}.yaml").write_text(json.dumps(values))
    return path


def trained(folder: Path, name: str, values: dict[str, Any], seed: int) -> tuple[Path, dict[str, Any]]:
    """The run of a cell, and what `plangan train` printed."""
    return folder / name, train_once(write_cell(folder / f"{name} files", "cell", values), folder / name, seed)


def train_once(task: str | Path, run: Path, seed: int, *options: object) -> dict[str, Any]:
    """What `plangan train` printed. A run that is there already is used again."""
    if not (report := run / "report.json").exists():
        command = [sys.executable, "-m", "plangan_core.cli", "train", task, "--out", run, f"--seed={seed}", *options]
        report.write_bytes(subprocess.run([*map(str, command), "--json"], check=True, capture_output=True).stdout)
    return dict(json.loads(report.read_text()))


def random_cell(seed: int, folder: Path, draw: Callable[[np.random.Generator], dict[str, Any]]) -> dict[str, Any]:
    """One that is refused, such as a sliver that would tip over, is drawn again."""
    rng = np.random.default_rng(seed)
    while True:
        with suppress(InputError):
            read_cell(write_cell(folder, "cell", values := draw(rng)))
            return values


def draw_cell(rng: np.random.Generator) -> dict[str, Any]:
    """An outline of 3 to 20 cm with 3 to 12 corners, often concave, and with its weight off centre, on any table."""
    arm = str(rng.choice(ARMS))
    small = arm == "so101"
    size_m, corners = rng.uniform(0.03, 0.09 if small else 0.2), rng.integers(3, 13)
    angles = 2 * np.pi * (np.arange(corners) + rng.uniform(-0.2, 0.2, corners)) / corners
    radii = size_m / 2 * rng.uniform(0.5, 1, corners)
    outline = radii[:, None] * np.stack([np.cos(angles), np.sin(angles) * rng.uniform(0.6, 1)], 1)
    part = {
        "outline": outline.round(4).tolist(),
        "height": round(rng.uniform(0.012, max(0.015, 0.4 * size_m)), 3),
        "mass": round(rng.uniform(0.03, 0.25 if small else 1.0), 2),
        "friction": round(rng.uniform(0.25, 0.8), 2),
        "center_of_mass": (0.2 * rng.random() * outline[0]).round(4).tolist(),
    }
    scale, bearing = 0.42 if small else 1.0, rng.uniform(-0.6, 0.6)
    centre = scale * np.array([np.cos(bearing), np.sin(bearing), 0]) * rng.uniform(0.45, 0.55)
    centre[2] = scale * rng.uniform(-0.05, 0.15)
    table = {"center": centre.round(3).tolist(), "size": (scale * rng.uniform(0.45, 1.0, 2)).round(2).tolist()}
    return {"arm": arm, "part": part, "table": table, "tool": {"diameter": round(rng.uniform(0.01, 0.025), 3)}}
