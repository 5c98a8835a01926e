"""Draws the manual's picture of a cell's frames."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

_ARROW_M = 0.07


def draw_frame(axes: Axes, origin: tuple[float, float], arrows: dict[str, tuple[float, float]]) -> None:
    for name, way in arrows.items():
        end, colour = np.add(origin, np.multiply(way, _ARROW_M)), {"x": "#d62728", "z": "#1f4fd6"}[name]
        axes.annotate("", tuple(end), origin, arrowprops={"arrowstyle": "-|>", "color": colour, "shrinkA": 0})
        axes.text(end[0] + 0.006, end[1] + 0.006, name, color=colour)
    axes.plot(*origin, "ko", markersize=4, zorder=5)


def main() -> None:
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 0, 0.22, 0.42, 0.42], [0, 0.2, 0.36, 0.3, 0.19], color="#c9ccd2", linewidth=12, zorder=0)
    axes.add_patch(Rectangle((0.25, -0.025), 0.56, 0.025, color="#e0d3b4"))
    axes.add_patch(Rectangle((0.412, 0.012), 0.016, 0.168, color="#a9c4f5"))
    axes.add_patch(Rectangle((0.58, 0), 0.11, 0.05, color="#f2b880"))
    draw_frame(axes, (0, 0), {"x": (1, 0), "z": (0, 1)})
    draw_frame(axes, (0.42, 0.18), {"z": (0, -1)})
    draw_frame(axes, (0.635, 0.025), {"x": (1, 0), "z": (0, 1)})
    axes.plot([0.42, 0.53], [0.012, 0], "ko", markersize=4)
    for text, place, at in (
        ("the base frame (frame):\nthe cell file and targets", (0, 0), (-0.04, -0.085)),
        ("tool_frame, with its\ntool_axis pointing down", (0.42, 0.18), (0.48, 0.26)),
        ("the tip, tool.length\nfrom tool_frame", (0.42, 0.012), (0.2, 0.08)),
        ("table.center, on the top", (0.53, 0), (0.42, -0.07)),
        ("the part: its centroid,\nat half its height", (0.635, 0.025), (0.68, 0.13)),
    ):
        axes.annotate(text, place, at, arrowprops={"arrowstyle": "-", "color": "gray"})
    axes.set(xlim=(-0.06, 0.86), ylim=(-0.1, 0.39), aspect="equal")
    axes.set_axis_off()
    figure.savefig("docs/images/frames.png", dpi=90)


if __name__ == "__main__":
    main()
