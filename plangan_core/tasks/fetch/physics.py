"""Fetch's MuJoCo scene: building a world into it, and moving and sensing the arm between two control steps."""

from typing import Any

import mujoco
import numpy as np

from plangan_core.sim import contacts
from plangan_core.sim.world import World
from plangan_core.tasks.fetch import layout

# The gripper is welded softly to a target, and heads for it at this speed for each metre between them.
SPEED_PER_METRE = 25.3
RESPONSE = 0.91, 0.0045  # measured: the share of that speed which it reaches, and its lag in seconds
GRIPPER_BODY, GRIP_SITE = "robot0:gripper_link", "robot0:grip"

_HARD_FROM_M = 0.002
_TIP_RADIUS_M, _TIP_PROUD_M = 0.003, 0.001
_RUBBER_FRICTION = 2.0  # twice the table's


def scene_of(env: Any, world: World) -> Any:
    """The environment's own scene, with the world's parts."""
    scene = mujoco.MjSpec.from_file(env.fullpath)
    if world.walls or cube_mass(world) < layout.CELL.part.mass:
        # MuJoCo's contacts are as soft as the lighter body is light, so the fingers would sink into a light cube.
        # These are as soft as the stock ones at first touch, and as hard as MuJoCo allows a little deeper.
        for geom in scene.geoms:
            geom.solimp[1:3] = contacts.HARDEST, _HARD_FROM_M
        # Against hard contacts, only a fingertip with more friction than the table's can drag the cube by its top.
        for side in "rl":
            finger = scene.geom(f"robot0:{side}_gripper_finger_link")
            tip = scene.body(finger.name).add_geom(type=mujoco.mjtGeom.mjGEOM_CAPSULE, mass=0, margin=finger.margin)
            tip.pos = finger.size[0] - _TIP_RADIUS_M + _TIP_PROUD_M, finger.pos[1], 0
            tip.size[:2] = _TIP_RADIUS_M, finger.size[2] - 2 * _TIP_RADIUS_M
            tip.friction[0], tip.solimp = _RUBBER_FRICTION, finger.solimp
            # With a margin, MuJoCo can report two boxes as a whole box deep, which would fling the cube.
            # So the fingers grow by theirs.
            finger.size, finger.margin = finger.size + finger.margin, 0
    add_world(scene, world)
    return scene


def install(env: Any, scene: Any) -> None:
    """Swap the environment's scene for another, keeping the stock start pose."""
    model = scene.compile()
    model.eq_data[:] = env.model.eq_data  # the weld to the commanded pose, as the environment set it up
    env.model, env.data = model, mujoco.MjData(model)


def cube_mass(world: World) -> float:
    return world.cube_mass or layout.CELL.part.mass


def add_world(scene: Any, world: World) -> None:
    scene.geom("object0").mass = cube_mass(world)
    contacts.add_world(scene, world, layout.TABLE_HEIGHT)


def contact_force(model: Any, data: Any) -> np.ndarray:
    """(3,), newtons, world frame: what everything else exerts on the arm, as a sensor at its wrist would feel it."""
    # The gripper's bodies are numbered in a row. The wrist, just before them, can meet a tall wall too.
    bodies = range(model.body(GRIPPER_BODY).id - 2, model.body("robot0:l_gripper_finger_link").id + 1)
    return contacts.force_on(bodies, model, data)
