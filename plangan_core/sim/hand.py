"""A parallel gripper in MuJoCo. Its fingers move together at a set speed, and squeeze with a set force."""

from typing import Any

import mujoco
import numpy as np

from plangan_core.cell.description import Tool

FINGERS = ("left_finger", "right_finger")  # the names of their bodies and their joints
FINGER_SPEED_M_S = 0.1  # of each

_DRIVE = "fingers"
_SATURATES_AT_M = 0.002
_ARMATURE_KG_N = 0.05  # for each newton of force, as of a geared drive
_PAD_FRICTION = (1.0, 0.005)  # of sliding; and of twisting, in metres
_COUPLING_S = 0.005


def add_hand(scene: Any, tip: Any, tool: Tool, priority: int) -> None:
    """To a body that lies between the fingertips, with its z axis down the tool. They close along its x axis."""
    fingers = tool.fingers
    assert fingers is not None
    hand = tip.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, rgba=(0.2, 0.45, 0.9, 1), priority=priority)
    half_depth = 0.2 * tool.diameter
    hand.size = np.sqrt(tool.diameter**2 / 4 - half_depth**2), half_depth, (tool.length - fingers.length) / 2
    hand.pos = 0, 0, -(tool.length + fingers.length) / 2
    for name, side in zip(FINGERS, (1, -1), strict=True):
        finger = tip.add_body(name=name, pos=(side * fingers.thickness / 2, 0, -fingers.length / 2), gravcomp=1)
        slide = {
            "axis": (side, 0, 0),
            "armature": _ARMATURE_KG_N * fingers.force,
            "damping": fingers.force / FINGER_SPEED_M_S,
        }
        finger.add_joint(name=name, type=mujoco.mjtJoint.mjJNT_SLIDE, **slide)

        pad = finger.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, rgba=(0.15, 0.15, 0.17, 1), priority=priority, condim=4)
        pad.size, pad.friction[:2] = np.array([fingers.thickness, fingers.width, fingers.length]) / 2, _PAD_FRICTION
    scene.option.noslip_iterations = 2  # MuJoCo's soft friction would let a part creep out of a long hold
    scene.add_exclude(bodyname1=FINGERS[0], bodyname2=FINGERS[1])
    coupling = scene.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=FINGERS[0], name2=FINGERS[1])
    coupling.data[:2], coupling.solref = (0, 1), (_COUPLING_S, 1)
    width = scene.add_tendon(name=_DRIVE)
    for name in FINGERS:
        width.wrap_joint(name, 1.0)
    drive = scene.add_actuator(name=_DRIVE, target=_DRIVE, trntype=mujoco.mjtTrn.mjTRN_TENDON)
    drive.set_to_position(kp=fingers.force / _SATURATES_AT_M)
    drive.forcerange, drive.ctrlrange = (-fingers.force, fingers.force), (0, fingers.opening)


def grip(data: Any, width_m: float) -> None:
    data.actuator(_DRIVE).ctrl[0] = width_m


def set_width(data: Any, width_m: float) -> None:
    for name in FINGERS:
        data.joint(name).qpos[0] = width_m / 2


def width_m(data: Any) -> float:
    return float(sum(data.joint(name).qpos[0] for name in FINGERS))
