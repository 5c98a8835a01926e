"""Other parts than the cube that the Fetch models know."""

from typing import Any, NamedTuple

import mujoco
import numpy as np

from plangan_core.tasks.fetch import layout


class Solid(NamedTuple):
    size: tuple[float, ...]  # full lengths of a box, or a cylinder's diameter and height
    y: float = 0.0  # of its centre


PARTS = {
    "5 cm cube": [Solid((0.05, 0.05, 0.05))],
    "3 cm cube": [Solid((0.03, 0.03, 0.03))],
    "8 x 4 x 4 cm box": [Solid((0.08, 0.04, 0.04))],
    "7 cm can": [Solid((0.07, 0.07))],
    "10 cm T": [Solid((0.1, 0.025, 0.04), y=0.0214), Solid((0.025, 0.075, 0.04), y=-0.0286)],
}
CUBE = next(iter(PARTS))


def shape(scene: Any, part: str, mass_kg: float) -> None:
    """Give the scene's object this shape. Its contacts stay as hard as they were."""
    first, solids = scene.geom("object0"), PARTS[part]
    areas = [solid.size[0] * solid.size[1] for solid in solids]
    for index, solid in enumerate(solids):
        geom = scene.body("object0").add_geom() if index else first
        geom.type = mujoco.mjtGeom.mjGEOM_BOX if len(solid.size) == 3 else mujoco.mjtGeom.mjGEOM_CYLINDER
        geom.size, geom.pos = np.resize(solid.size, 3) / 2, (0, solid.y, 0)
        geom.mass, geom.solref, geom.solimp = mass_kg * areas[index] / sum(areas), first.solref, first.solimp
        geom.friction = first.friction


def resting_pose(part: str, place: np.ndarray, yaw: float) -> np.ndarray:
    """As a free joint's position."""
    height = layout.TABLE_HEIGHT + PARTS[part][0].size[-1] / 2
    return np.array([*place[:2], height, np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)])
