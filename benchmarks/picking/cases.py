"""The cells with a gripper that are measured, as the contents of their files."""

from typing import Any

import numpy as np

from benchmarks.cells.cases import T

ARMS = ("panda", "ur5e")
PARTS: dict[str, dict[str, Any]] = {
    "3 cm cube": {"box": [0.03, 0.03, 0.03]},
    "8 x 4 x 3 cm box": {"box": [0.08, 0.04, 0.03]},
    "6.6 cm can": {"cylinder": [0.066, 0.1]},
    "10 cm T": {"outline": T, "height": 0.03},
}


def cell_of(part: dict[str, Any], arm: str = ARMS[0]) -> dict[str, Any]:
    return {"skill": "pick_and_place", "arm": arm, "part": part, "tolerance": {"position": 0.005, "angle": 0.087}}


def draw_cell(rng: np.random.Generator) -> dict[str, Any]:
    """A box, a can, an L or any outline of up to 16 cm, with its weight off centre, on either arm and any table."""
    kind, (length, width) = (
        rng.choice(["box", "can", "L", "outline", "outline"]),
        rng.uniform((0.03, 0.015), (0.16, 0.07)),
    )
    height, corners = round(rng.uniform(0.012, min(0.08, 2 * width)), 3), rng.integers(3, 11)
    angles = 2 * np.pi * (np.arange(corners) + rng.uniform(-0.2, 0.2, corners)) / corners
    radii = rng.uniform(0.6, 1, (corners, 1)) * (length / 2, 0.6 * width)
    leg = min(width, length) / 2
    outlines = {
        "L": np.array([[0, 0], [length, 0], [length, leg], [leg, leg], [leg, 2 * width], [0, 2 * width]]),
        "outline": radii * np.stack([np.cos(angles), np.sin(angles)], 1),
    }
    part: dict[str, Any] = {"mass": round(rng.uniform(0.02, 1.0), 2), "friction": round(rng.uniform(0.25, 0.8), 2)}
    if kind in outlines:
        part |= {"outline": outlines[kind].round(4).tolist(), "height": height}
    elif kind == "box":
        part["box"] = [round(length, 3), round(width, 3), height]
    else:
        part["cylinder"] = [round(width, 3), height]
    if kind != "L":
        part["center_of_mass"] = (
            (rng.uniform(-0.1, 0.1, 2) * (width if kind == "can" else length, width)).round(4).tolist()
        )
    bearing = rng.uniform(-0.6, 0.6)
    centre = [*rng.uniform(0.45, 0.55) * np.array([np.cos(bearing), np.sin(bearing)]), rng.uniform(-0.05, 0.15)]
    table = {"center": np.round(centre, 3).tolist(), "size": rng.uniform(0.45, 1.0, 2).round(2).tolist()}
    return cell_of(part, str(rng.choice(ARMS))) | {"table": table}
