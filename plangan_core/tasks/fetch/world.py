"""World files: what the simulator has and the model was never told. Only the simulator reads them."""

from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, model_validator

from plangan_core.errors import InputError
from plangan_core.schema import Number, Schema, read_yaml, validate
from plangan_core.shipped import locate
from plangan_core.tasks.fetch import layout

SHIPPED_WORLDS = Path(__file__).parent / "worlds"
MAX_PARTS = 100

Point = tuple[Number, Number]  # x and y on the table, metres
Length = Annotated[Number, Field(gt=0, le=2)]


class _Rectangle(Schema):
    center: Point
    size: tuple[Length, ...]

    def covers(self, point: np.ndarray | Point, margin_m: float | np.ndarray = 0.0) -> bool:
        return bool(np.all(np.abs(np.subtract(point, self.center)) < np.divide(self.size[:2], 2) + margin_m))

    @model_validator(mode="after")
    def _on_table(self) -> "_Rectangle":
        if not layout.TABLE.contains(np.array(self.center)):
            raise ValueError(f"center {list(self.center)} is off the table, which spans {layout.TABLE} (metres)")
        return self


class Wall(_Rectangle):
    size: tuple[Length, Length, Length]  # full lengths along x, y and z


class Patch(_Rectangle):
    size: tuple[Length, Length]
    friction: Number = Field(ge=0, le=5)  # sliding friction under the cube; the table's is 1


class World(Schema):
    start: Point | None = None  # of the cube; None draws it as the stock task does
    targets: tuple[Point, ...] = Field(default=((1.46, 0.75), (1.22, 0.75)), max_length=MAX_PARTS)
    walls: tuple[Wall, ...] = Field(default=(), max_length=MAX_PARTS)
    patches: tuple[Patch, ...] = Field(default=(), max_length=MAX_PARTS)
    cube_mass: Number = Field(default=2.0, ge=0.01, le=100)  # kg

    def why_cube_cannot_stand(self, point: np.ndarray | Point) -> str | None:
        where = f"a cube at ({point[0]:g}, {point[1]:g})"
        if not layout.TABLE.contains(np.array(point), margin=-layout.CUBE_SIZE / 2):
            return f"{where} is not wholly on the table, which spans {layout.TABLE} (metres)"
        for wall in self.walls:
            if wall.covers(point, layout.CUBE_SIZE / 2):
                return f"{where} overlaps the wall at {list(wall.center)}"
        return None

    @model_validator(mode="after")
    def _start_is_free(self) -> "World":
        if self.start and (fault := self.why_cube_cannot_stand(self.start)):
            raise ValueError(f"start: {fault}")
        return self


def shipped_worlds() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED_WORLDS.glob("*.yaml"))}


def load_world(name_or_file: str | Path) -> World:
    shipped = shipped_worlds()
    path = locate(name_or_file, shipped, "world")
    if not path.exists():
        raise InputError(f"'{name_or_file}' is neither a file nor a shipped world ({', '.join(shipped)})")
    # A key whose entries are all commented out reads as null, and means the same as no key.
    values = {key: value for key, value in read_yaml(path).items() if value is not None}
    return validate(World, values, str(path))
