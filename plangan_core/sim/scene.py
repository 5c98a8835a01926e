"""Builds a cell in MuJoCo: the table, the part, the obstacles and the tool."""

import math
from typing import Any

import mujoco
import numpy as np
import shapely

from plangan_core.cell.description import Cell, Chain, Part, Tool
from plangan_core.cell.kinematics import link_radius, new_scene
from plangan_core.frames import Pose
from plangan_core.sim.contacts import HARDEST, add_walls, add_world
from plangan_core.sim.hand import add_hand
from plangan_core.sim.world import World

PART = "part"  # the name of its body and of its joint
TIMESTEP_S = 0.0025

_GEOM = mujoco.mjtGeom
_CONTACT_TIME_S = 0.01
# Times the part's inertia against tipping. It still tips at the same load, but one that is pinched is not flung.
_STEADYING = 10.0
_TABLE_THICKNESS_M, _FLOOR_BELOW_M = 0.04, 0.4
_SIDE_FRICTION = 0.4  # of the tool and the walls, against the part
_PAD_FRICTION = 2.0  # of the rubber under the tool, which can drag the part by its top
_PAD_PROUD_M = 0.001
_FEET, _FOOT_RADIUS_M, _FOOT_PROUD_M = 5, 0.002, 0.0005
_DETAIL = 0.003  # of the part's radius
# Where two geoms touch, the friction is that of the higher priority.
_PART_PRIORITY, _WALL_PRIORITY, _TOOL_PRIORITY = 1, 2, 3


def cell_scene(cell: Cell, world: World) -> Any:
    """With no arm and no tool yet."""
    scene, table = new_scene(), cell.table
    scene.option.timestep, scene.option.impratio = TIMESTEP_S, 10
    scene.option.integrator, scene.option.cone = mujoco.mjtIntegrator.mjINT_IMPLICITFAST, mujoco.mjtCone.mjCONE_ELLIPTIC
    # MuJoCo's contacts are as soft as the lighter body is light, so the tool would sink into a light part.
    scene.default.geom.solref, scene.default.geom.solimp[:3] = (_CONTACT_TIME_S, 1), (0.95, HARDEST, 0.002)
    scene.default.geom.friction[0] = _SIDE_FRICTION
    scene.visual.headlight.ambient, scene.visual.headlight.diffuse = (0.35,) * 3, (0.4,) * 3
    scene.worldbody.add_light(pos=np.add(table.center, (0.5, -0.5, 2)), dir=(-0.25, 0.25, -1), diffuse=(0.35,) * 3)

    floor = scene.worldbody.add_geom(type=_GEOM.mjGEOM_PLANE, size=(0, 0, 1), rgba=(0.6, 0.62, 0.65, 1))
    floor.pos = 0, 0, min(0.0, table.height) - _FLOOR_BELOW_M
    top = scene.worldbody.add_geom(name="table", type=_GEOM.mjGEOM_BOX, rgba=(0.85, 0.8, 0.7, 1))
    top.pos = np.subtract(table.center, (0, 0, _TABLE_THICKNESS_M / 2))
    top.size = np.array([*table.size, _TABLE_THICKNESS_M]) / 2
    obstacles = add_walls(scene, "obstacle", cell.obstacles, table.height)
    for geom in obstacles:
        geom.rgba = 0.45, 0.47, 0.5, 1
    for geom in obstacles + add_world(scene, world, table.height):
        geom.priority = _WALL_PRIORITY
    _add_part(scene, cell.part, world.cube_mass or cell.part.mass)
    return scene


def add_tool(scene: Any, tip: Any, tool: Tool) -> None:
    """To a body that lies at the tool's tip, with its z axis down the tool."""
    if tool.fingers:
        add_hand(scene, tip, tool, _TOOL_PRIORITY)
        return
    radius = tool.diameter / 2
    rod = tip.add_geom(name="rod", type=_GEOM.mjGEOM_CYLINDER, size=(radius, 0, 0), rgba=(0.2, 0.45, 0.9, 1))
    rod.fromto = 0, 0, -tool.length, 0, 0, -_PAD_PROUD_M
    pad = tip.add_geom(name="pad", size=(radius / 2, 0, 0), pos=(0, 0, -radius / 2), rgba=(0.1, 0.1, 0.1, 1))
    pad.friction[0] = _PAD_FRICTION
    rod.priority = pad.priority = _TOOL_PRIORITY


def add_pedestal(scene: Any, arm: Chain) -> None:
    """To be seen, not touched."""
    pedestal = scene.worldbody.add_geom(type=_GEOM.mjGEOM_CYLINDER, contype=0, conaffinity=0, rgba=(0.3, 0.32, 0.35, 1))
    pedestal.size[0], pedestal.fromto = 2 * link_radius(arm), (0, 0, -1, 0, 0, 0.001)


def part_pose(data: Any) -> Pose:
    body = data.body(PART)
    return Pose(body.xpos.copy(), body.xmat.reshape(3, 3).copy())


def place_part(data: Any, cell: Cell, position: np.ndarray, yaw: float) -> None:
    data.joint(PART).qpos[:] = *position[:2], cell.rest_height, math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)


def set_part_friction(model: Any, friction: float) -> None:
    """Against the table."""
    model.geom_friction[model.geom_bodyid == model.body(PART).id, 0] = friction


def convex_pieces(outline: shapely.Polygon) -> list[shapely.Polygon]:
    """MuJoCo collides only convex shapes. These are triangles, joined wherever the result is still convex."""
    pieces: list[shapely.Polygon] = []
    waiting = list(shapely.get_parts(shapely.constrained_delaunay_triangles(outline)))
    while waiting:
        piece = waiting.pop()
        for other in waiting:
            hull = shapely.multipolygons([piece, other]).convex_hull
            if hull.area - piece.area - other.area < 1e-6 * outline.area:
                waiting.remove(other)
                waiting.append(hull)
                break
        else:
            pieces.append(piece)
    return pieces


def _add_part(scene: Any, part: Part, mass: float) -> None:
    """It stands on a few feet. Whole faces give contacts that come and go, and many more of them."""
    body = scene.worldbody.add_body(name=PART, explicitinertial=True, mass=mass, ipos=(*part.center_of_mass, 0))
    body.add_freejoint(name=PART)
    about_z = mass * _gyration_m2(part.corners)
    body.inertia = *[_STEADYING * (about_z / 2 + mass * part.height**2 / 12)] * 2, about_z
    outline = shapely.Polygon(part.outline).simplify(_DETAIL * part.radius)
    top, bottom, geoms = part.height / 2, _FOOT_PROUD_M - part.height / 2, []
    for index, piece in enumerate(convex_pieces(outline)):
        corners = shapely.get_coordinates(piece)[:-1].tolist()
        scene.add_mesh(name=f"piece{index}", uservert=np.ravel([[x, y, z] for x, y in corners for z in (bottom, top)]))
        geoms.append(body.add_geom(type=_GEOM.mjGEOM_MESH, meshname=f"piece{index}", rgba=(0.9, 0.5, 0.15, 1)))
    for x, y in _feet(outline):
        geoms.append(body.add_geom(size=(_FOOT_RADIUS_M, 0, 0), pos=(x, y, _FOOT_RADIUS_M - top), rgba=(0, 0, 0, 0)))
    for geom in geoms:
        geom.priority, geom.friction[0] = _PART_PRIORITY, part.friction


def _feet(outline: shapely.Polygon) -> np.ndarray:
    """(feet, 2): the corners of a simpler convex hull, just inside the true one."""
    corners = shapely.get_coordinates(outline.convex_hull.buffer(-_FOOT_RADIUS_M, join_style="mitre"))[:-1]
    while len(corners) > _FEET:  # drop the corner that adds the least area
        before, after = np.roll(corners, 1, 0) - corners, np.roll(corners, -1, 0) - corners
        corners = np.delete(corners, np.abs(_cross(before, after)).argmin(), 0)
    return np.asarray(corners)


def _gyration_m2(corners: np.ndarray) -> float:
    """The mean squared distance of a polygon's area from the origin."""
    following = np.roll(corners, -1, 0)
    areas = _cross(corners, following)
    return float(areas @ (corners**2 + corners * following + following**2).sum(1) / (6 * areas.sum()))


def _cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0])
