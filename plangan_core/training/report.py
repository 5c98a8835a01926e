"""Shows a run's history as CSV, for TensorBoard and as a picture."""

import csv
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from tensorboardX import SummaryWriter

from plangan_core.atomic import replacing, writing

Row = dict[str, float]


def write_reports(history: Sequence[Row], title: str, folder: Path) -> None:
    """Bring every report up to date with the newest row."""
    write_csv(history, folder / "metrics.csv")
    _draw_curve(history, title, folder / "learning_curve.png")
    step = int(history[-1]["updates"])
    # purge_step drops what a killed run logged after its last checkpoint.
    # Without the suffix, two event files of the same second would have one name.
    events = folder / "tensorboard"
    with writing(events), SummaryWriter(str(events), purge_step=step, filename_suffix=f".{step}") as writer:
        for name, value in history[-1].items():
            writer.add_scalar(name, value, step)


def write_csv(history: Sequence[Mapping[str, object]], path: Path) -> None:
    with replacing(path) as scratch, scratch.open("w", newline="") as file:
        writer = csv.DictWriter(file, dict.fromkeys(name for row in history for name in row).keys())
        writer.writeheader()
        writer.writerows(history)


def label_success_axes(axes: Axes, title: str) -> None:
    axes.set(title=title, xlabel="environment steps", ylabel="success", xlim=(0, None), ylim=(0, 1.03))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend()


def _draw_curve(history: Sequence[Row], title: str, path: Path) -> None:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    if scored := [row for row in history if "success_final" in row]:
        for name, style, label in (
            ("success_final", "o-", "at the last step"),
            ("success_any", "--", "at any step"),
            ("solved_at_start", ":", "doing nothing"),
        ):
            axes.plot([row["env_steps"] for row in scored], [row[name] for row in scored], style, label=label)
        label_success_axes(axes, title)
    else:  # with no environment there are only the losses to show
        for name in ("model_loss", "regulariser", "critic_loss"):
            if any(name in row for row in history):
                axes.plot([row["updates"] for row in history], [row.get(name, math.nan) for row in history], label=name)
        axes.set(title=title, xlabel="updates", ylim=(0, None))
        axes.legend()
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=130)
