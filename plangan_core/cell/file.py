"""Reads a cell file. Every refusal is one line, which names the key and the cure."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from plangan_core.cell import SHIPPED_CELLS, outlines
from plangan_core.cell.arm_models import SHIPPED_ARMS, read_chain
from plangan_core.cell.description import (
    MAX_ANGLE_TOLERANCE,
    Cell,
    Chain,
    Fingers,
    Obstacle,
    Part,
    Table,
    Tool,
    rectangle,
)
from plangan_core.cell.free_space import free_space
from plangan_core.cell.grasps import find_grasp
from plangan_core.cell.reach import find_reach, require_wrist
from plangan_core.errors import InputError
from plangan_core.schema import Count, Number, Schema, read_yaml, validate
from plangan_core.shipped import locate
from plangan_core.vectors import AXES

MAX_OBSTACLES = 30

Positive = Annotated[Number, Field(gt=0)]
Coordinate = Annotated[Number, Field(ge=-1e4, le=1e4)]


def _listing(*names: str) -> BeforeValidator:
    """Says what a list must hold, where pydantic would only count its items."""

    def check(values: Any) -> Any:
        if not isinstance(values, list | tuple) or len(values) != len(names):
            raise ValueError(f"must be [{', '.join(names)}], in metres with a decimal point")
        return values

    return BeforeValidator(check)


_Point = Annotated[tuple[Coordinate, Coordinate], _listing("x", "y")]
_Sides = Annotated[tuple[Positive, Positive, Positive], _listing("along x", "along y", "height")]

_ANGLE_TOLERANCES = (0.015, MAX_ANGLE_TOLERANCE)
_MAX_TABLE_M = 10.0
_TOOL_LENGTH_M, _HAND_LENGTH_M = 0.1, 0.06
_FLANGE_CLEARANCE_M = 0.02  # over the part and the obstacles
_REACH_MARGIN_M = 0.1  # beyond the table
_LEAST_ROOM_M = 0.02  # the side of a square as large as the places where the part may be
_FULL_SIZE_ARM_M = 1.0  # the length of one that suits the default table
_SMALL_TABLES = {"so101": Table(center=(0.22, 0.0, 0.0), size=(0.3, 0.6))}


class OutOfReachError(InputError):
    """It holds the cell, so that what is wrong can be drawn."""

    def __init__(self, message: str, cell: Cell) -> None:
        super().__init__(message)
        self.cell = cell


class _Part(Schema):
    box: _Sides | None = None
    cylinder: Annotated[tuple[Positive, Positive], _listing("diameter", "height")] | None = None
    outline: tuple[_Point, ...] | None = None
    height: Positive | None = None
    mesh: str | None = None
    scale: Positive | None = None
    mass: Number = Field(default=0.2, ge=0.005, le=20)
    friction: Number = Field(default=0.5, ge=0.1, le=1.5)
    center_of_mass: _Point | None = None
    symmetry: Count | None = Field(default=None, ge=1)

    @model_validator(mode="before")
    @classmethod
    def _is_a_mapping(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            raise ValueError("must give a shape, as in `part: {box: [0.08, 0.04, 0.03]}`")
        return values

    @model_validator(mode="after")
    def _has_one_shape(self) -> "_Part":
        if sum(shape is not None for shape in (self.box, self.cylinder, self.outline, self.mesh)) != 1:
            raise ValueError("give exactly one of box, cylinder, outline and mesh")
        if (self.outline is None) != (self.height is None):
            raise ValueError("an outline needs a height, and no other shape takes one")
        if self.scale and self.mesh is None:
            raise ValueError("only a mesh takes a scale")
        return self


class _Arm(Schema):
    model: str
    tool_frame: str = Field(default="tool0", min_length=1)
    tool_axis: str = "z"
    finger_axis: str = "y"

    @field_validator("tool_axis", "finger_axis")
    @classmethod
    def _is_an_axis(cls, name: str) -> str:
        if name not in AXES:
            raise ValueError(f"must be one of {', '.join(AXES)}")
        return name


class _Tool(Schema):
    diameter: Number = Field(default=0.02, ge=0.004, le=0.1)
    length: Number | None = Field(default=None, ge=0.03, le=0.5)


class _Gripper(Schema):
    opening: Number = Field(default=0.08, ge=0.02, le=0.3)
    finger_length: Number = Field(default=0.05, ge=0.015, le=0.2)
    finger_width: Number = Field(default=0.02, ge=0.004, le=0.06)
    finger_thickness: Number = Field(default=0.01, ge=0.002, le=0.05)
    force: Number = Field(default=40.0, ge=1, le=500)
    diameter: Number | None = Field(default=None, ge=0.02, le=0.4)
    length: Number | None = Field(default=None, ge=0.03, le=0.5)


class _Table(Schema):
    center: Annotated[tuple[Coordinate, Coordinate, Coordinate], _listing("x", "y", "z")] | None = None
    size: Annotated[tuple[Positive, Positive], _listing("along x", "along y")] | None = None


class _Tolerance(Schema):
    position: Number = Field(default=0.01, ge=0.002, le=0.1)
    angle: Number | None = None

    @field_validator("angle")
    @classmethod
    def _is_in_radians(cls, angle: float | None) -> float | None:
        least, most = _ANGLE_TOLERANCES
        if angle is not None and not least <= angle <= most:
            raise ValueError(f"must be from {least:g} to {most:g} radians (5 degrees is 0.087)")
        return angle


class _Obstacle(Schema):
    center: _Point
    size: _Sides


class _CellFile(Schema):
    skill: Literal["push", "pick_and_place"] = "push"
    arm: _Arm = _Arm(model="panda")
    part: _Part = Field(default=None, validate_default=True)  # type: ignore[assignment]
    table: _Table = _Table()
    tolerance: _Tolerance = _Tolerance()
    obstacles: tuple[_Obstacle, ...] = Field(default=(), max_length=MAX_OBSTACLES)

    @field_validator("arm", mode="before")
    @classmethod
    def _may_be_a_name(cls, arm: Any) -> Any:
        return {"model": arm} if isinstance(arm, str) else arm

    @field_validator("tolerance", mode="before")
    @classmethod
    def _may_be_a_number(cls, tolerance: Any) -> Any:
        return tolerance if isinstance(tolerance, dict) else {"position": tolerance}


class _PushCellFile(_CellFile):
    tool: _Tool = _Tool()


class _PickCellFile(_CellFile):
    tool: _Gripper = _Gripper()


def read_cell(file: str | Path) -> Cell:
    """A shipped cell by its name, or a file."""
    path = locate(file, SHIPPED_CELLS, "cell")
    content = read_yaml(path, drop_empty=True)
    picks = isinstance(content, dict) and content.get("skill") == "pick_and_place"
    given = validate(_PickCellFile, content, str(path)) if picks else validate(_PushCellFile, content, str(path))
    with _under(path, "part"):
        part = _part(given.part, path.parent)
    with _under(path, "arm"):
        arm = _arm(given.arm, path.parent, picks=picks)
    with _under(path, "table"):
        table = _table(given.table, arm)
    with _under(path, "obstacles"):
        obstacles = tuple(_obstacle(each, table) for each in given.obstacles)
    with _under(path, "tool"):
        tallest_m = max([part.height, *(each.size[2] for each in obstacles)])
        tool = _gripper(given.tool) if isinstance(given.tool, _Gripper) else _tool(given.tool, tallest_m)
    with _under(path, "part"):
        grasp = find_grasp(part, tool.fingers) if tool.fingers else None
    cell = Cell(
        part=part,
        tool=tool,
        table=table,
        tolerance=given.tolerance.position,
        angle_tolerance=given.tolerance.angle,
        obstacles=obstacles,
        arm=arm,
        grasp=grasp,
    )
    with _under(path, "table"):
        return _within_reach(cell, arm)


@contextmanager
def _under(path: Path, key: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (f"{path}: {key}: {error}",)
        raise


def _part(given: _Part, folder: Path) -> Part:
    if given.box:
        solid = outlines.prism(rectangle(*given.box[:2]), given.box[2])
    elif given.cylinder:
        solid = outlines.cylinder(*given.cylinder)
    elif given.outline is not None and given.height:
        solid = outlines.prism(given.outline, given.height)
    else:
        solid = outlines.mesh(folder / Path(given.mesh or "").expanduser(), given.scale or 1.0)
    part = outlines.centred_part(solid, given.mass, given.friction, given.center_of_mass)
    if given.symmetry is None:
        return part
    if not part.symmetry:
        raise InputError("symmetry: it is round, so no push can be relied on to turn it: leave this out")
    if part.symmetry % given.symmetry:
        raise InputError(f"symmetry: its shape has {part.symmetry} equal poses in a turn, and this must divide that")
    return replace(part, symmetry=given.symmetry)


def _arm(given: _Arm, folder: Path, *, picks: bool) -> Chain:
    path = SHIPPED_ARMS.get(given.model.lower()) or folder / Path(given.model).expanduser()
    if not path.suffix:
        raise InputError(
            f"'{given.model}' is neither a shipped arm ({', '.join(SHIPPED_ARMS)}) nor a URDF or MJCF file"
        )
    if not picks:
        return read_chain(path, given.tool_frame, AXES[given.tool_axis])
    if AXES[given.finger_axis] @ AXES[given.tool_axis]:
        raise InputError(f"the fingers cannot close along the tool: set finger_axis to another than {given.tool_axis}")
    chain = read_chain(path, given.tool_frame, AXES[given.tool_axis], AXES[given.finger_axis])
    require_wrist(chain)
    return chain


def _table(given: _Table, arm: Chain) -> Table:
    scale = 1.0 if arm.name in SHIPPED_ARMS else round(arm.length / _FULL_SIZE_ARM_M, 1)
    usual = _SMALL_TABLES.get(arm.name) or Table(center=(0.5 * scale, 0.0, 0.0), size=(0.6 * scale, 0.8 * scale))
    table = Table(center=given.center or usual.center, size=given.size or usual.size)
    if max(*table.size, *map(abs, table.center)) > _MAX_TABLE_M:
        raise InputError(f"it spans {table}, and the limit is {_MAX_TABLE_M:g} m: give it in metres")
    return table


def _obstacle(given: _Obstacle, table: Table) -> Obstacle:
    if not table.holds(given.center):
        raise InputError(f"the one at {list(given.center)} is off the table, which spans {table}: give it in metres")
    if given.size[2] > outlines.SIZES_M[1] - _FLANGE_CLEARANCE_M:
        raise InputError(f"the one at {list(given.center)} is {given.size[2]:g} m tall, which no tool can reach over")
    return Obstacle(center=given.center, size=given.size)


def _tool(given: _Tool, tallest_m: float) -> Tool:
    least_m = round(tallest_m + _FLANGE_CLEARANCE_M, 4)
    if given.length and given.length < least_m:
        raise InputError(f"the arm would hit what is {tallest_m:g} m tall: its length must be at least {least_m:g}")
    return Tool(diameter=given.diameter, length=given.length or max(_TOOL_LENGTH_M, least_m))


def _gripper(given: _Gripper) -> Tool:
    fingers = Fingers(
        opening=given.opening,
        length=given.finger_length,
        width=given.finger_width,
        thickness=given.finger_thickness,
        force=given.force,
    )
    least_m = round(math.hypot(fingers.opening + 2 * fingers.thickness, fingers.width), 4)
    if given.length and given.length <= fingers.length:
        raise InputError(f"its length is from the arm to the fingertips, so it must exceed {fingers.length:g}")
    length = given.length or round(fingers.length + _HAND_LENGTH_M, 4)
    return Tool(diameter=max(least_m, given.diameter or 0.0), length=length, fingers=fingers)


def _within_reach(cell: Cell, arm: Chain) -> Cell:
    table, part_m = cell.table, 2 * cell.part.radius
    if min(table.size) < part_m + _LEAST_ROOM_M:
        raise InputError(f"it is too small for a part that turns in a circle of {part_m:.3f} m: make it larger")
    reach = find_reach(arm, cell.tool, table, (cell.working_height, cell.travel_height), _REACH_MARGIN_M)
    if reach is None or not reach.pushing:
        raise OutOfReachError(
            f"at {table} and z {table.height:g}, it is beyond the reach of {arm.name} with its tool pointing down: "
            f"bring its center to about {0.4 * arm.length:.2f} m from the base"
            + ("" if arm.name in SHIPPED_ARMS else ", or correct the arm's tool_frame and tool_axis"),
            cell,
        )
    cell = replace(cell, reach=reach)
    if free_space(cell).roomy.area < _LEAST_ROOM_M**2:
        work = "lift" if cell.grasp else "go round"
        raise OutOfReachError(
            f"too little of it is within the reach of {arm.name}, and clear, for the tool to {work} a part of "
            f"{part_m:.3f} m: bring its center to about {0.4 * arm.length:.2f} m from the base, or use a smaller part",
            cell,
        )
    return cell
