"""World files: what the simulator has and the model was never told. Only the simulator reads them."""

import math
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Annotated

import numpy as np
import shapely
from pydantic import Field

from plangan_core.cell.description import Cell, Obstacle
from plangan_core.cell.free_space import footprint, free_space, largest_piece
from plangan_core.errors import InputError
from plangan_core.frames import Pose
from plangan_core.schema import Number, Schema, read_yaml, validate
from plangan_core.shipped import locate

SHIPPED_WORLDS = Path(__file__).parent / "worlds"
MAX_PARTS = 100

# What the shipped worlds are drawn for: the middle of their route, the radius that holds their part, and its mass.
_DRAWN_ABOUT, _DRAWN_RADIUS_M, _DRAWN_MASS_KG = np.array([1.34, 0.75]), 0.035, 2.0
# And with a gripper: the radius of its hand, that hand's top over the table, its force, and the way from the base.
_DRAWN_HAND_M, _DRAWN_STACK_M, _DRAWN_FORCE_N, _DRAWN_FROM_BASE_M = 0.052, 0.14, 40.0, 0.5
_LEAST_SCALE = 0.3
_SHORTEST_BELT_M = 0.01
_ON_BELT_M = 0.01  # from its height at rest, so that a part that is lifted stays behind
_PACE = 0.05  # of a cell's pushes, and so of its belts, beside Fetch's
_YAWS = (2.2, 0.0)  # that the targets of a shipped world are given in turn, where goals are poses

Point = tuple[Number, Number]  # x and y on the table, metres
PointOrPose = Annotated[tuple[Number, ...], Field(min_length=2, max_length=3)]  # and a yaw, radians
Length = Annotated[Number, Field(gt=0, le=2)]
Speed = Annotated[Number, Field(ge=-1, le=1)]  # metres a second


class _Rectangle(Schema):
    center: Point
    size: tuple[Length, ...]


class Wall(_Rectangle):
    size: tuple[Length, Length, Length]  # full lengths along x, y and z
    bottom: Number = Field(default=0.0, ge=0, le=2)  # above the table, as of a shelf


class Patch(_Rectangle):
    size: tuple[Length, Length]
    friction: Number | None = Field(default=None, ge=0, le=5)  # sliding friction under the part; None is its usual
    velocity: tuple[Speed, Speed] = (0.0, 0.0)  # of a conveyor belt, along x and y


class World(Schema):
    start: PointOrPose | None = None  # of the part; None draws it at random
    targets: tuple[PointOrPose, ...] | None = Field(default=None, max_length=MAX_PARTS)  # None is those of `empty`
    walls: tuple[Wall, ...] = Field(default=(), max_length=MAX_PARTS)
    patches: tuple[Patch, ...] = Field(default=(), max_length=MAX_PARTS)
    cube_mass: Number | None = Field(default=None, ge=0.01, le=100)  # kg, of any part; None is its own
    shoulder_torque: Number | None = Field(default=None, ge=0.1, le=1000)  # N m, of a cell's first level joint

    @property
    def is_for_carrying(self) -> bool:
        return bool(self.shoulder_torque or any(wall.bottom for wall in self.walls))

    def why_part_cannot_stand(self, cell: Cell, pose: np.ndarray | Sequence[float]) -> str | None:
        """At (x, y, yaw), or at (x, y) with a yaw of 0."""
        point, yaw = np.array(pose[:2]), yaw_of(pose) or 0.0
        where = f"the part at ({point[0]:g}, {point[1]:g})"
        half_size = np.abs(cell.part.corners @ Pose.level((0, 0, 0), yaw).rotation[:2, :2].T).max(0)
        if not cell.table.holds(point, half_size):
            return f"{where} is not wholly on the table, which spans {cell.table} (metres)"
        boxes: Sequence[Wall | Obstacle] = [*self.walls_below(cell.part.height), *cell.obstacles]
        for box in boxes:
            if covers(box, point, half_size):
                return f"{where} overlaps the wall at {list(box.center)}"
        return None

    def walls_below(self, height_m: float) -> list[Wall]:
        """Those that reach down to within this height of the table."""
        return [wall for wall in self.walls if wall.bottom < height_m]

    def friction_under(self, point: np.ndarray) -> float | None:
        """None if it is the usual."""
        patch = self._patch_under(point)
        return patch.friction if patch else None

    def carry(self, position: np.ndarray, cell: Cell, seconds: float) -> None:
        """Move a part's (x, y, z) in place with the belt that it lies on. Its own velocity is that over the belt."""
        patch = self._patch_under(position[:2])
        if patch and abs(position[2] - cell.rest_height) < _ON_BELT_M:
            position[:2] += np.multiply(patch.velocity, seconds)

    def _patch_under(self, point: np.ndarray) -> Patch | None:
        return next((patch for patch in reversed(self.patches) if covers(patch, point)), None)


def covers(box: _Rectangle | Obstacle, point: np.ndarray | Point, margin_m: float | np.ndarray = 0.0) -> bool:
    return bool(np.all(np.abs(np.subtract(point, box.center)) < np.divide(box.size[:2], 2) + margin_m))


def yaw_of(pose: np.ndarray | Sequence[float]) -> float | None:
    return float(pose[2]) if len(pose) > 2 else None


def shipped_worlds() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED_WORLDS.glob("*.yaml"))}


def load_world(name_or_file: str | Path, cell: Cell) -> World:
    """A user's file is in the cell's frame. A shipped world is fitted to a user's cell."""
    shipped = shipped_worlds()
    path = locate(name_or_file, shipped, "world")
    if not path.exists():
        raise InputError(f"'{name_or_file}' is neither a file nor a shipped world ({', '.join(shipped)})")
    world = validate(World, read_yaml(path, drop_empty=True), str(path))
    if path in shipped.values() and world.is_for_carrying and not cell.grasp:
        raise InputError(f"the world '{path.stem}' is for a cell with `skill: pick_and_place`")
    if world.shoulder_torque and not cell.arm:
        raise InputError(f"{path}: shoulder_torque: only the joints of a cell's arm can be limited")
    if cell.reach and path in shipped.values():
        world = _fitted(world, cell, path.stem)
    for key in ("walls", "patches"):
        for index, box in enumerate(getattr(world, key)):
            if not cell.table.holds(box.center):
                fault = f"center {list(box.center)} is off the table, which spans {cell.table} (metres)"
                raise InputError(f"{path}: {key}.{index}: {fault}")
    if world.start and yaw_of(world.start) and not cell.reach:
        raise InputError(f"{path}: start: only a cell's part can start turned, so give [x, y]")
    if world.start and (cause := world.why_part_cannot_stand(cell, world.start)):
        raise InputError(f"{path}: start: {cause}")
    return world


def world_targets(world: World, cell: Cell) -> list[np.ndarray]:
    """Each is (3,), with a z of 0."""
    return [np.array([x, y, 0.0]) for x, y, *_ in _stops(world, cell)]


def world_yaws(world: World, cell: Cell) -> list[float | None]:
    """Of each target. None is any."""
    return list(map(yaw_of, _stops(world, cell)))


def _stops(world: World, cell: Cell) -> Sequence[Sequence[float]]:
    return (load_world(shipped_worlds()["empty"], cell) if world.targets is None else world).targets or ()


def _fitted(world: World, cell: Cell, name: str) -> World:
    """Moved to the middle of the free space, and turned or shrunk until the part has a way there."""
    roomy = largest_piece(free_space(cell).roomy)
    centroid = roomy.centroid if roomy.contains(roomy.centroid) else shapely.point_on_surface(roomy)
    middle, radius_m = shapely.get_coordinates(centroid)[0], cell.part.radius
    usual_scale = cell.carried_radius / _DRAWN_HAND_M if cell.grasp else radius_m / _DRAWN_RADIUS_M
    for scale in np.linspace(max(1.0, usual_scale), _LEAST_SCALE, 20):
        for axes in ([0, 1], [1, 0]):
            fitted = _transformed(world, middle, scale, axes, cell.part.mass / _DRAWN_MASS_KG)
            walls = shapely.union_all(
                [footprint(Obstacle(center=each.center, size=each.size)) for each in fitted.walls if not each.bottom]
            )
            stops = shapely.multipoints([fitted.start, *(fitted.targets or ())])
            if cell.grasp:  # its way may lead over the walls
                fitted, rooms = _for_gripper(fitted, world, cell, middle), [roomy - walls.buffer(cell.carried_radius)]
            else:
                rooms = shapely.get_parts(roomy - walls.buffer(radius_m + cell.tool.diameter))
            if shapely.contains(rooms, stops).any():
                fitted = fitted.model_copy(update={"patches": tuple(_ending_in(roomy, p) for p in fitted.patches)})
                return _with_yaws(fitted) if cell.angle_tolerance else fitted
    raise InputError(f"the shipped world '{name}' does not fit within this cell's reach: write a world file for it")


def _ending_in(room: shapely.Polygon, patch: Patch) -> Patch:
    """A belt is shortened until it leaves the part where the tool can get behind it."""
    size = np.array(patch.size)
    while any(patch.velocity) and size.min() > _SHORTEST_BELT_M:
        if room.contains(shapely.box(*(patch.center - size / 2), *(patch.center + size / 2))):
            break
        size[np.abs(patch.velocity).argmax()] *= 0.95
    return patch.model_copy(update={"size": tuple(size.round(4).tolist())})


def _for_gripper(fitted: World, drawn: World, cell: Cell, middle: np.ndarray) -> World:
    """A shelf keeps its height over the hand, and a load its share of the grip and of the way from the arm's base."""
    assert cell.arm is not None
    assert cell.tool.fingers is not None
    rise_m = cell.part.height + cell.tool.length - _DRAWN_STACK_M
    walls = [wall.model_copy(update={"bottom": wall.bottom and wall.bottom + rise_m}) for wall in fitted.walls]
    changes: dict[str, object] = {"walls": tuple(walls)}
    if drawn.shoulder_torque and drawn.cube_mass:
        grip_share = cell.tool.fingers.force / _DRAWN_FORCE_N
        way_share = math.dist(middle, cell.arm.joints[0].anchor[:2]) / _DRAWN_FROM_BASE_M
        changes |= {
            "cube_mass": drawn.cube_mass * grip_share,
            "shoulder_torque": drawn.shoulder_torque * grip_share * way_share,
        }
    return fitted.model_copy(update=changes)


def _with_yaws(world: World) -> World:
    """So that the part must turn from each target to the next."""
    targets = tuple((*point, yaw) for point, yaw in zip(world.targets or (), cycle(_YAWS)))
    return world.model_copy(update={"targets": targets})


def _transformed(world: World, middle: np.ndarray, scale: float, axes: list[int], mass_share: float) -> World:
    def moved(point: Sequence[float]) -> list[float]:
        return list((middle + scale * np.subtract(point, _DRAWN_ABOUT)[axes]).round(4))

    def moved_box(box: _Rectangle) -> dict:
        size = [*(scale * np.array(box.size)[axes]).round(4), *box.size[2:]]
        return box.model_dump() | {"center": moved(box.center), "size": size}

    def moved_patch(patch: Patch) -> dict:
        return moved_box(patch) | {"velocity": list((_PACE * scale * np.array(patch.velocity)[axes]).round(4))}

    return World.model_validate(
        {
            "start": world.start and moved(world.start),
            "targets": [moved(each) for each in world.targets or ()],
            "walls": [moved_box(each) for each in world.walls],
            "patches": [moved_patch(each) for each in world.patches],
            "cube_mass": world.cube_mass and world.cube_mass * mass_share,
        }
    )
