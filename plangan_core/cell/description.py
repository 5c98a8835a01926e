"""A cell as plain, checked values, which travel inside a model file. Metres and radians, in the arm's base frame."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

MAX_ANGLE_TOLERANCE = 0.8  # radians: under 1, so that a whole number of degrees is never taken for radians

Point = tuple[float, float]
Vector = tuple[float, float, float]
Rings = tuple[tuple[Point, ...], ...]  # a polygon's boundary, and then its holes


@dataclass(frozen=True, kw_only=True)
class Part:
    """An upright prism. Its frame is at the centroid of its outline, half way up."""

    outline: tuple[Point, ...]  # anticlockwise
    height: float
    mass: float  # kg. Only the simulator reads this and the next two.
    friction: float
    center_of_mass: Point = (0.0, 0.0)
    symmetry: int = 1  # the number of equal poses in a full turn; 0 if it is round

    @cached_property
    def corners(self) -> np.ndarray:
        """(corners, 2)."""
        return np.array(self.outline)

    @cached_property
    def radius(self) -> float:
        """Of the circle that holds it however it is turned."""
        return float(np.linalg.norm(self.corners, axis=1).max())

    @property
    def pushed_at(self) -> float:
        """The height of the tool's tip above the table: low, so as not to tip it."""
        return min(0.01, 0.4 * self.height)

    @cached_property
    def inner_radius(self) -> float:
        """From its centre to the nearest side of its convex hull."""
        angles = np.radians(np.arange(360))
        return float((self.corners @ [np.cos(angles), np.sin(angles)]).max(0).min())


@dataclass(frozen=True, kw_only=True)
class Tool:
    """A rod that points down. Its place is that of its tip."""

    diameter: float
    length: float


@dataclass(frozen=True, kw_only=True)
class Table:
    center: Vector  # of its top
    size: Point

    @property
    def height(self) -> float:
        return self.center[2]

    def holds(self, point: np.ndarray | Point, margin: float | np.ndarray = 0.0) -> bool:
        """Whether (x, y) is at least `margin` from its edges."""
        return bool(np.all(np.abs(np.subtract(point, self.center[:2])) <= np.divide(self.size, 2) - margin + 1e-9))

    def __str__(self) -> str:
        (x, y, _), (depth, width) = self.center, self.size
        return f"x {x - depth / 2:g} to {x + depth / 2:g}, y {y - width / 2:g} to {y + width / 2:g}"


@dataclass(frozen=True, kw_only=True)
class Obstacle:
    """A box that stands on the table."""

    center: Point
    size: Vector


@dataclass(frozen=True, kw_only=True)
class Joint:
    """As it lies when every joint is at zero."""

    name: str
    prismatic: bool
    anchor: Vector
    axis: Vector
    limits: Point | None
    max_speed: float  # per second
    max_effort: float  # newton metres, or newtons


@dataclass(frozen=True, kw_only=True)
class Chain:
    """An arm's joints from its base to its flange, where the tool is mounted."""

    name: str
    joints: tuple[Joint, ...]
    flange: Vector
    tool_axis: Vector

    @property
    def length(self) -> float:
        """From the first joint to the flange, were every link in line."""
        points = [*(joint.anchor for joint in self.joints), self.flange]
        return sum(map(math.dist, points, points[1:]))


@dataclass(frozen=True, kw_only=True)
class Reach:
    """Where an arm can hold the tool upright over the table."""

    posture: tuple[float, ...]  # of the joints, from which all of it is reached
    pushing: Rings  # at the height of a push
    travelling: Rings  # at the height of travel too, where the tool may lean. It may be empty.


@dataclass(frozen=True, kw_only=True)
class Cell:
    part: Part
    tool: Tool
    table: Table
    tolerance: float
    angle_tolerance: float | None = None  # None if a goal is a point
    obstacles: tuple[Obstacle, ...] = ()
    arm: Chain | None = None  # None, as is the reach, where a task brings an arm of its own
    reach: Reach | None = None

    @property
    def skill_name(self) -> str:
        """The same for every cell in which one model, or one recording, is of use."""
        shape = np.array([*self.part.corners.ravel(), self.part.height, self.tool.diameter])
        kind = "pose_" if self.angle_tolerance else "cell_"
        return kind + hashlib.sha256(np.rint(shape * 1e4).astype("<i8").tobytes()).hexdigest()[:8]

    @property
    def rest_height(self) -> float:
        """Of the part's centre."""
        return self.table.height + self.part.height / 2

    @property
    def push_height(self) -> float:
        """Of the tool's tip."""
        return self.table.height + self.part.pushed_at

    @property
    def travel_height(self) -> float:
        """Of the tool's tip, as it passes over the part, the obstacles, and walls of a like height."""
        return self.table.height + 0.04 + max(0.05, self.part.height, *(each.size[2] for each in self.obstacles))

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Cell":
        """The inverse of `dataclasses.asdict`, also by way of JSON."""
        values = _with_tuples(values)
        arm, reach = values["arm"], values["reach"]
        return cls(
            part=Part(**values["part"]),
            tool=Tool(**values["tool"]),
            table=Table(**values["table"]),
            tolerance=values["tolerance"],
            angle_tolerance=values.get("angle_tolerance"),
            obstacles=tuple(Obstacle(**each) for each in values["obstacles"]),
            arm=arm and Chain(**{**arm, "joints": tuple(Joint(**each) for each in arm["joints"])}),
            reach=reach and Reach(**reach),
        )


def rectangle(depth: float, width: float) -> tuple[Point, ...]:
    """An outline about the origin."""
    return tuple((x * depth / 2, y * width / 2) for x, y in ((1, 1), (-1, 1), (-1, -1), (1, -1)))


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(each) for key, each in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list | tuple) else value
