"""Fetch's MuJoCo scene: building a world into it, and moving and sensing the arm between two control steps."""

from typing import Any

import mujoco
import numpy as np

from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.world import World

# The gripper is welded softly to a target, and heads for it at this speed for each metre between them.
SPEED_PER_METRE = 25.3
RESPONSE = 0.91, 0.0045  # measured: the share of that speed which it reaches, and its lag in seconds
GRIPPER_BODY, GRIP_SITE = "robot0:gripper_link", "robot0:grip"

_WALL_RGBA = (0.75, 0.35, 0.2, 1.0)
_PATCH_RGBA = (0.55, 0.8, 1.0, 1.0)
_STOCK_MASS_KG = 2.0
_HARDEST = 0.9999  # MuJoCo's highest impedance
_HARD_FROM_M = 0.002
_TIP_RADIUS_M, _TIP_PROUD_M = 0.003, 0.001
_RUBBER_FRICTION = 2.0  # twice the table's
_WALL_TIME_S = 0.01  # a contact's time constant. With a shorter one, MuJoCo flings a cube that slides along the wall.


def scene_of(env: Any, world: World) -> Any:
    """The environment's own scene, with the world's parts."""
    scene = mujoco.MjSpec.from_file(env.fullpath)
    if world.walls or world.cube_mass < _STOCK_MASS_KG:
        # MuJoCo's contacts are as soft as the lighter body is light, so the fingers would sink into a light cube.
        # These are as soft as the stock ones at first touch, and as hard as MuJoCo allows a little deeper.
        for geom in scene.geoms:
            geom.solimp[1:3] = _HARDEST, _HARD_FROM_M
        # Against hard contacts, only a fingertip with more friction than the table's can drag the cube by its top.
        for side in "rl":
            finger = scene.geom(f"robot0:{side}_gripper_finger_link")
            tip = scene.body(finger.name).add_geom(type=mujoco.mjtGeom.mjGEOM_CAPSULE, mass=0, margin=finger.margin)
            tip.pos = finger.size[0] - _TIP_RADIUS_M + _TIP_PROUD_M, finger.pos[1], 0
            tip.size[:2] = _TIP_RADIUS_M, finger.size[2] - 2 * _TIP_RADIUS_M
            tip.friction[0], tip.solimp = _RUBBER_FRICTION, finger.solimp
    add_world(scene, world)
    return scene


def install(env: Any, scene: Any) -> None:
    """Swap the environment's scene for another, keeping the stock start pose."""
    model = scene.compile()
    model.eq_data[:] = env.model.eq_data  # the weld to the commanded pose, as the environment set it up
    env.model, env.data = model, mujoco.MjData(model)


def add_world(scene: Any, world: World) -> None:
    cube = scene.geom("object0")
    cube.mass = world.cube_mass
    box = mujoco.mjtGeom.mjGEOM_BOX
    for index, wall in enumerate(world.walls):
        centre = (*wall.center, layout.TABLE_HEIGHT + wall.size[2] / 2)
        geom = scene.worldbody.add_geom(type=box, pos=centre, size=np.divide(wall.size, 2), rgba=_WALL_RGBA)
        geom.name = f"wall{index}"
        geom.solref, geom.solimp[1], geom.solmix = (_WALL_TIME_S, 1), _HARDEST, 1e6  # the wall's values prevail
    for patch in world.patches:  # to be seen, not touched
        centre, half_size = (*patch.center, layout.TABLE_HEIGHT), (*np.divide(patch.size, 2), 0.0005)
        scene.worldbody.add_geom(type=box, pos=centre, size=half_size, rgba=_PATCH_RGBA, contype=0, conaffinity=0)


def contact_force(model: Any, data: Any) -> np.ndarray:
    """(3,), newtons, world frame: what everything else exerts on the arm, as a sensor at its wrist would feel it."""
    # The gripper's bodies are numbered in a row. The wrist, just before them, can meet a tall wall too.
    first, last = model.body(GRIPPER_BODY).id - 2, model.body("robot0:l_gripper_finger_link").id
    force, local = np.zeros(3), np.zeros(6)
    for index, bodies in enumerate(model.geom_bodyid[data.contact.geom].tolist()):
        if sign := (first <= bodies[1] <= last) - (first <= bodies[0] <= last):
            mujoco.mj_contactForce(model, data, index, local)
            force += sign * local[:3] @ data.contact.frame[index].reshape(3, 3)
    return force
