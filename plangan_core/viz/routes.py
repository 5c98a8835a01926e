"""Draws routes from above: each repetition's, on the world that the executor never saw, or one planned from logs."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch, Polygon, Rectangle
from matplotlib.transforms import Affine2D

from plangan_core.atomic import replacing
from plangan_core.cell.description import Cell
from plangan_core.cell.free_space import footprint
from plangan_core.repetition.executor import Repetition
from plangan_core.sim.world import World
from plangan_core.viz.cell import draw_obstacles

MAX_PANELS = 40
_COLUMNS = 10


def draw_routes(repetitions: list[Repetition], cell: Cell, world: World, path: Path) -> None:
    """One panel for each repetition or, if there are too many, for the first and the last ones."""
    panels: Mapping[int, Repetition] = {
        number: repetition
        for number, repetition in enumerate(repetitions, 1)
        if number <= MAX_PANELS // 2 or number > len(repetitions) - MAX_PANELS // 2
    }
    columns, rows = min(len(panels), _COLUMNS), math.ceil(len(panels) / _COLUMNS)
    figure = Figure(figsize=(max(1.5 * columns, 4.5), 2.3 * rows + 0.3), layout="constrained")
    for index, (number, repetition) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, index)
        _draw_world(axes, cell, world)
        _draw_route(axes, repetition, cell)
        axes.set_title(f"{number}: {repetition.steps} steps{'' if repetition.finished else ', failed'}", fontsize=10)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False, fontsize=9)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=110)


def draw_walkthrough(trail: np.ndarray, decoded: np.ndarray, route: np.ndarray, path: Path) -> None:
    """Each is (points, goal_dim). `route` is the start, the waypoints and the target."""
    figure = Figure(figsize=(4.8, 4.8), layout="constrained")
    axes = figure.add_subplot(xlabel="x, m", ylabel="y, m")
    axes.set_aspect("equal", "datalim")
    axes.plot(*trail.T[:2], ".", color="#c8c8c8", markersize=4, label="logged")
    axes.plot(*decoded.T[:2], "s", color="#e08a20", markersize=5, label="decoded state")
    axes.plot(*route.T[:2], "o-", color="#1f4e8c", markerfacecolor="white", markersize=6, label="waypoints")
    for name, point in (("start", route[0]), ("target", route[-1])):
        axes.annotate(name, (point[0], point[1]), (0, 8), textcoords="offset points", ha="center")
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=90)


def _draw_world(axes: Axes, cell: Cell, world: World) -> None:
    for parts, colour in ((world.patches, "#bfe0ff"), (world.walls, "#8a4a2c")):
        for part in parts:
            (x, y), (width, depth) = part.center, part.size[:2]
            axes.add_patch(Rectangle((x - width / 2, y - depth / 2), width, depth, color=colour, linewidth=0))
    draw_obstacles(axes, cell)
    left, near, right, far = footprint(cell.table).bounds
    axes.set(xlim=(left, right), ylim=(near, far), xticks=[], yticks=[], aspect="equal", facecolor="#f6f6f6")


def _draw_route(axes: Axes, repetition: Repetition, cell: Cell) -> None:
    path = np.concatenate([np.empty((0, 3))] + [result.path for _, result in repetition.moves])
    waypoints = np.reshape([move.target for move, _ in repetition.moves if move.pass_through], (-1, 3))
    bumps = np.reshape([result.contact.point for _, result in repetition.moves if result.contact], (-1, 3))
    target = repetition.target[0], repetition.target[1]
    shape: Patch = Circle(target, cell.tolerance)
    if repetition.yaw is not None:
        shape = Polygon(Affine2D().rotate(repetition.yaw).translate(*target).transform(cell.part.corners))
    shape.set(color="#a8dfb5", linewidth=0, label="target")
    axes.add_patch(shape)
    axes.plot(*path.T[:2], color="#1f4e8c", linewidth=1.5, label="part")
    axes.plot(*waypoints.T[:2], "o", color="#1f4e8c", markerfacecolor="white", markersize=4, label="waypoint")
    axes.plot(*bumps.T[:2], "x", color="#e02020", markersize=6, markeredgewidth=1.5, label="blocked")
