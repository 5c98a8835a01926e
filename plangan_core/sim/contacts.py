"""Walls that are as hard as real ones, and the force that a body feels."""

from collections.abc import Container, Sequence
from typing import Any

import mujoco
import numpy as np

from plangan_core.cell.description import Obstacle
from plangan_core.sim.world import Wall, World

HARDEST = 0.9999  # MuJoCo's highest impedance

_WALL_RGBA = (0.75, 0.35, 0.2, 1.0)
_PATCH_RGBA = (0.55, 0.8, 1.0, 1.0)
_WALL_TIME_S = 0.01  # a contact's time constant. With a shorter one, MuJoCo flings a part that slides along the wall.


def add_walls(scene: Any, name: str, walls: Sequence[Wall | Obstacle], table_z: float) -> list[Any]:
    geoms = []
    for index, wall in enumerate(walls):
        geom = scene.worldbody.add_geom(name=f"{name}{index}", type=mujoco.mjtGeom.mjGEOM_BOX, rgba=_WALL_RGBA)
        geom.pos, geom.size = (*wall.center, table_z + wall.size[2] / 2), np.divide(wall.size, 2)
        geom.solref, geom.solimp[1], geom.solmix = (_WALL_TIME_S, 1), HARDEST, 1e6  # the wall's values prevail
        geoms.append(geom)
    return geoms


def add_world(scene: Any, world: World, table_z: float) -> list[Any]:
    """Its walls, whose geoms it gives, and its patches, which are to be seen and not touched."""
    walls = add_walls(scene, "wall", world.walls, table_z)
    for geom, wall in zip(walls, world.walls, strict=True):
        geom.pos[2] += wall.bottom
    for patch in world.patches:
        geom = scene.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, rgba=_PATCH_RGBA, contype=0, conaffinity=0)
        geom.pos, geom.size = (*patch.center, table_z), (*np.divide(patch.size, 2), 0.0005)
    return walls


def force_on(bodies: Container[int], model: Any, data: Any) -> np.ndarray:
    """(3,), newtons, world frame: what everything else exerts on these bodies."""
    force, local = np.zeros(3), np.zeros(6)
    for index, (first, second) in enumerate(model.geom_bodyid[data.contact.geom].tolist()):
        if sign := (second in bodies) - (first in bodies):
            mujoco.mj_contactForce(model, data, index, local)
            force += sign * local[:3] @ data.contact.frame[index].reshape(3, 3)
    return force
