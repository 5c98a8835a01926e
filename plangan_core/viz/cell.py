"""Draws a cell from above, with what its arm can reach, and its part close up."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from shapely import affinity
from shapely.plotting import patch_from_polygon

from plangan_core.atomic import replacing
from plangan_core.cell.description import Cell, Table
from plangan_core.cell.free_space import footprint, free_space, polygon
from plangan_core.cell.kinematics import link_radius
from plangan_core.cell.reach import find_reach

_PART, _TOOL, _REACH, _TARGETS, _OBSTACLE = "#e6801f", "#3373e6", "#cfe0fa", "#8fd6a0", "#6b7078"


def draw_cell(cell: Cell, path: Path) -> None:
    figure = Figure(figsize=(9.5, 5.2), layout="constrained")
    table, part = figure.subplots(1, 2, width_ratios=(1.6, 1))
    _draw_table(table, cell)
    _draw_part(part, cell)
    for axes in (table, part):
        axes.set(xlabel="x, m", ylabel="y, m")
        axes.set_aspect("equal", "datalim")
        axes.autoscale_view()
        axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=110)


def fill(axes: Axes, region: shapely.Geometry, **style: Any) -> None:
    if pieces := [each for each in shapely.get_parts(region) if each.area]:
        axes.add_patch(patch_from_polygon(shapely.multipolygons(pieces), **{"linewidth": 0, **style}))


def draw_obstacles(axes: Axes, cell: Cell) -> None:
    fill(axes, shapely.union_all([footprint(each) for each in cell.obstacles]), color=_OBSTACLE, label="known obstacle")


def _draw_table(axes: Axes, cell: Cell) -> None:
    assert cell.arm is not None
    arm, table = cell.arm, cell.table
    # On the table, or else on an endless one of its height.
    endless = Table(center=(0.0, 0.0, table.height), size=(3 * arm.length,) * 2)
    reach = cell.reach or find_reach(arm, cell.tool, endless, (cell.working_height, cell.travel_height), 0.0)
    fill(axes, footprint(table), color="#efe8d8")
    if reach:
        fill(axes, polygon(reach.pushing), color=_REACH, alpha=0.7, label="the tool's reach")
    if cell.reach:
        space = free_space(cell)
        fill(axes, space.part, color=_TARGETS, label="valid targets")
        if not space.roomy.is_empty:
            place = shapely.get_coordinates(shapely.maximum_inscribed_circle(space.roomy))[0]
            fill(axes, shapely.Polygon(cell.part.corners + place), color=_PART)
    draw_obstacles(axes, cell)
    fill(axes, footprint(table), fill=False, edgecolor="#8a7a55", linewidth=1.5, label="table")
    fill(
        axes,
        shapely.Point(arm.joints[0].anchor[:2]).buffer(2 * link_radius(arm)),
        color="#303338",
        label="the arm's base",
    )
    axes.set_title(f"{arm.name}, in its base frame, with the table at z = {table.height:g} m", fontsize=11)


def _draw_part(axes: Axes, cell: Cell) -> None:
    part, tool_m = cell.part, cell.tool.diameter / 2
    fill(axes, shapely.Polygon(part.outline), color=_PART, label="part")
    tool = shapely.Point(part.corners[:, 0].min() - 1.5 * tool_m, 0).buffer(tool_m)
    if (grasp := cell.grasp) and (fingers := cell.tool.fingers):
        inner, half_width = fingers.opening / 2, fingers.width / 2
        pads = [
            shapely.box(side * inner, -half_width, side * (inner + fingers.thickness), half_width) for side in (1, -1)
        ]
        tool = affinity.rotate(shapely.multipolygons(pads), grasp.yaw, (0, 0), use_radians=True)
        tool = affinity.translate(tool, *grasp.center)
    fill(axes, tool, color=_TOOL, label="tool")
    axes.plot(0, 0, "k+", markersize=12, label="the point that is tracked")
    if np.any(part.center_of_mass):
        axes.plot(*part.center_of_mass, "ko", markersize=5, label="centre of mass")
    axes.set_title(f"The part: {part.height:g} m tall, {part.mass:g} kg", fontsize=11)
