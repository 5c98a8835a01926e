"""A cell as plain, checked values, which travel inside a model file. Metres and radians, in the arm's base frame."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

MAX_ANGLE_TOLERANCE = 0.8  # radians: under 1, so that a whole number of degrees is never taken for radians
_USUAL_LIFT_M = 0.15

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
class Fingers:
    """Two parallel ones. A gripper's yaw is that of the line along which they close."""

    opening: float
    length: float  # below the hand
    width: float  # of a pad
    thickness: float
    force: float  # newtons from each. Only the simulator reads this.


@dataclass(frozen=True, kw_only=True)
class Tool:
    """A rod, or a hand with fingers, that points down. Its place is that of its tip, between the fingers' ends."""

    diameter: float
    length: float
    fingers: Fingers | None = None


@dataclass(frozen=True, kw_only=True)
class Grasp:
    """Where the fingers take the part, in the part's frame."""

    center: Point
    yaw: float
    width: float
    height: float  # of the fingertips above the part's underside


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
    finger_axis: Vector | None = None  # along which a gripper closes

    @property
    def length(self) -> float:
        """From the first joint to the flange, were every link in line."""
        points = [*(joint.anchor for joint in self.joints), self.flange]
        return sum(map(math.dist, points, points[1:]))

    def bearing(self, place: np.ndarray) -> float:
        """The yaw through which the arm swings to a place. One that slides there does not swing."""
        first = self.joints[0]
        return 0.0 if first.prismatic else math.atan2(place[1] - first.anchor[1], place[0] - first.anchor[0])


@dataclass(frozen=True, kw_only=True)
class Reach:
    """Where an arm can hold the tool upright over the table."""

    posture: tuple[float, ...]  # of the joints, from which all of it is reached
    pushing: Rings  # at the height of a push or a grasp
    travelling: Rings  # at the height of travel too, where a rod may lean. It may be empty.
    wrist: Point | None = None  # the least and the most by which a gripper's yaw may exceed its bearing from the base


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
    grasp: Grasp | None = None  # if the tool has fingers

    @property
    def skill_name(self) -> str:
        """The same for every cell in which one model, or one recording, is of use."""
        shape = np.array([*self.part.corners.ravel(), self.part.height, self.tool.diameter])
        kind = "pose_" if self.angle_tolerance else "cell_"
        if fingers := self.tool.fingers:
            kind, shape = f"pick_{kind}", np.append(shape[:-1], [fingers.opening, fingers.length, fingers.width])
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
    def working_height(self) -> float:
        """Of the tool's tip, as it pushes or grasps."""
        return self.table.height + self.grasp.height if self.grasp else self.push_height

    @property
    def highest_lift(self) -> float:
        """Of a carried part above the table: over the obstacles and its own height, and less for a short arm."""
        usual = _USUAL_LIFT_M * min(1.0, self.arm.length if self.arm else 1.0)
        return round(max([usual, self.part.height + 0.02, *(each.size[2] + 0.02 for each in self.obstacles)]), 4)

    @property
    def carried_radius(self) -> float:
        """Of the circle about the part's centre that holds both the part and the hand."""
        assert self.grasp is not None
        return max(self.part.radius, math.hypot(*self.grasp.center) + self.tool.diameter / 2)

    @property
    def travel_height(self) -> float:
        """Of the tool's tip, as it passes over the part, the obstacles, and walls of a like height."""
        if self.grasp:
            return self.working_height + self.highest_lift
        return self.table.height + 0.04 + max(0.05, self.part.height, *(each.size[2] for each in self.obstacles))

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Cell":
        """The inverse of `dataclasses.asdict`, also by way of JSON."""
        values = _with_tuples(values)
        arm, reach, grasp, fingers = values["arm"], values["reach"], values.get("grasp"), values["tool"].get("fingers")
        return cls(
            part=Part(**values["part"]),
            tool=Tool(**{**values["tool"], "fingers": fingers and Fingers(**fingers)}),
            table=Table(**values["table"]),
            tolerance=values["tolerance"],
            angle_tolerance=values.get("angle_tolerance"),
            obstacles=tuple(Obstacle(**each) for each in values["obstacles"]),
            arm=arm and Chain(**{**arm, "joints": tuple(Joint(**each) for each in arm["joints"])}),
            reach=reach and Reach(**reach),
            grasp=grasp and Grasp(**grasp),
        )


def rectangle(depth: float, width: float) -> tuple[Point, ...]:
    """An outline about the origin."""
    return tuple((x * depth / 2, y * width / 2) for x, y in ((1, 1), (-1, 1), (-1, -1), (1, -1)))


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(each) for key, each in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list | tuple) else value
