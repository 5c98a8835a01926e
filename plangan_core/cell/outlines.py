"""A part's outline, from its corners or its mesh, and the checks that it can be pushed. Lengths are metres."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Polygon

from plangan_core.cell.description import Part, Point
from plangan_core.cell.symmetry import find_symmetry
from plangan_core.errors import InputError

MAX_MESH_BYTES = 100 * 10**6
MAX_TRIANGLES = 10**6
MAX_CORNERS = 1000
SIZES_M = (0.01, 0.5)  # of a part, in every direction

_DETAIL_M = 0.0002  # finer features are dropped
_GRID_M = _DETAIL_M / 2
_SOLE_M = 0.001  # of a mesh's bottom, on which it stands
_MAX_SLENDERNESS = 3.0  # height over width


class Solid(NamedTuple):
    """In the frame in which the user drew it."""

    outline: Polygon  # as seen from above, which is what an upright tool meets
    height: float
    support: Polygon  # the convex hull of what touches the table
    vertices: np.ndarray | None = None  # (vertices, 3), of a mesh


def prism(corners: Sequence[Point], height: float) -> Solid:
    outline = Polygon(corners if len(corners) >= 3 else ())
    if outline.convex_hull.area < 1e-10:
        raise InputError("its outline has no area: give at least three corners that are not in line")
    if not outline.is_valid:
        x, y = map(float, shapely.is_valid_reason(outline).rstrip("]").partition("[")[2].split())
        raise InputError(f"its outline crosses itself at ({x:.4g}, {y:.4g}): list the corners in order round the part")
    _require_size(np.array([*np.ptp(corners, axis=0), height]), "give it in metres")
    return Solid(outline, height, outline.convex_hull)


def cylinder(diameter: float, height: float) -> Solid:
    return prism(shapely.get_coordinates(shapely.Point(0, 0).buffer(diameter / 2, quad_segs=12)).tolist(), height)


def mesh(path: Path, scale: float) -> Solid:
    """It stands on its lowest face, with z up."""
    triangles = _read_triangles(path) * scale
    extents = np.ptp(triangles.reshape(-1, 3), axis=0)
    _require_size(extents, f"if {path.name} is in millimetres, set `scale: 0.001`")
    # On a grid, most triangles of a fine mesh vanish or coincide.
    flat = np.unique(np.rint(triangles[..., :2] / _GRID_M), axis=0) * _GRID_M
    shadows = shapely.polygons(flat)
    shadow = shapely.union_all(shadows[shapely.area(shadows) > 1e-12])
    # Grown and shrunk again, to close the cracks between faces that do not quite meet.
    pieces = shapely.get_parts(shadow.buffer(_DETAIL_M, join_style="mitre").buffer(-_DETAIL_M, join_style="mitre"))
    if len(pieces) != 1:
        raise InputError(f"seen from above, {path.name} is {len(pieces)} pieces: export one solid part")
    vertices = triangles.reshape(-1, 3)
    sole = vertices[vertices[:, 2] < vertices[:, 2].min() + _SOLE_M, :2]
    return Solid(Polygon(pieces[0].exterior), float(extents[2]), shapely.multipoints(sole).convex_hull, vertices)


def centred_part(solid: Solid, mass: float, friction: float, center_of_mass: Point | None) -> Part:
    """`center_of_mass` is in the solid's frame. None is the outline's centroid."""
    outline = shapely.orient_polygons(solid.outline.normalize().simplify(_DETAIL_M / 2))
    centroid, corners = shapely.get_coordinates(outline.centroid)[0], shapely.get_coordinates(outline)[:-1]
    if len(corners) > MAX_CORNERS:
        raise InputError(f"its outline has {len(corners):,} corners, and the limit is {MAX_CORNERS:,}")
    balance = centroid if center_of_mass is None else np.array(center_of_mass)
    vertices = None if solid.vertices is None else solid.vertices - np.append(centroid, 0)
    part = Part(
        outline=tuple(map(tuple, (corners - centroid).round(6).tolist())),
        height=round(solid.height, 6),
        mass=mass,
        friction=friction,
        center_of_mass=tuple((balance - centroid).round(6).tolist()),
        symmetry=find_symmetry(Polygon(corners - centroid), vertices),
    )
    _require_stable(solid, shapely.Point(balance), part)
    return part


def _read_triangles(path: Path) -> np.ndarray:
    """(triangles, 3, 3)."""
    import trimesh  # it takes half a second

    kind = path.suffix.lower().lstrip(".")
    if kind not in ("stl", "obj"):
        raise InputError(f"{path} must be an STL or an OBJ file")
    if not path.is_file():
        raise InputError(f"{path} does not exist: a relative path starts from the cell file's folder")
    if path.stat().st_size > MAX_MESH_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_MESH_BYTES // 10**6} MB: decimate it")
    try:
        loaded = trimesh.load_mesh(io.BytesIO(path.read_bytes()), kind, process=False, skip_materials=True)
    except Exception as error:  # its loaders' errors share no narrower base
        raise InputError(f"{path} cannot be read as {kind.upper()} ({error}): export it again") from error
    triangles = np.asarray(loaded.triangles)
    if not len(triangles) or not np.isfinite(triangles).all():
        raise InputError(f"{path} holds no triangles that can be read: export it again as {kind.upper()}")
    if len(triangles) > MAX_TRIANGLES:
        raise InputError(f"{path} has {len(triangles):,} triangles, and the limit is {MAX_TRIANGLES:,}: decimate it")
    return triangles


def _require_size(extents: np.ndarray, cure_if_large: str) -> None:
    least, most = SIZES_M
    size = " x ".join(f"{each:.4g}" for each in extents)
    if extents.max() > most * (1 + 1e-6):
        raise InputError(f"it measures {size} m, and the limit is {most:g} m: {cure_if_large}")
    if extents.min() < least * (1 - 1e-6):
        raise InputError(f"it measures {size} m, and must be at least {least:g} m every way")


def _require_stable(solid: Solid, balance: shapely.Point, part: Part) -> None:
    """A push at the tool's height, or a jolt, must not carry its weight over the edge of its support."""
    if not solid.support.contains(balance):
        raise InputError(
            f"it would tip over: its centre of mass, ({balance.x:.4g}, {balance.y:.4g}), is not above its base. "
            "Lay it on a flat side, or correct center_of_mass."
        )
    lever_m = solid.support.boundary.distance(balance)
    if solid.height > 2 * lever_m * _MAX_SLENDERNESS * (1 + 1e-6) or part.friction * part.pushed_at > lever_m:
        raise InputError(
            f"it would tip over: it is {solid.height:.3g} m tall, with its centre of mass only {lever_m:.3g} m from "
            "the edge of its base. Lay it on a wider side."
        )
