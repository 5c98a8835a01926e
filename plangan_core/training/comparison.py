"""Sums up several seeds of several variants in one table and one plot."""

import csv
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from plangan_core.atomic import replacing
from plangan_core.training.report import Row, label_success_axes, write_csv

Curves = Sequence[Sequence[Row]]  # one history for each seed

_MARK = 0.9
_RESAMPLES = 2000


def read_history(run: Path) -> list[Row]:
    with (run / "metrics.csv").open(newline="") as file:
        return [{name: float(value) for name, value in row.items() if value} for row in csv.DictReader(file)]


def summarise(variant: str, curves: Curves) -> dict[str, Any]:
    """Steps to 90% count to the first evaluation that shows it. The median is None if most seeds never got there."""
    steps = [next((row["env_steps"] for row in curve if row["success_final"] >= _MARK), math.inf) for curve in curves]
    return {
        "variant": variant,
        "seeds": len(curves),
        "seeds_at_90": sum(map(math.isfinite, steps)),
        "steps_to_90_median": int(median(steps)) if math.isfinite(median(steps)) else None,
        "steps_to_90_most": int(max(steps)) if math.isfinite(max(steps)) else None,
        "success_final_mean": round(float(np.mean([curve[-1]["success_final"] for curve in curves])), 3),
        "seconds_most": round(max(curve[-1]["seconds"] for curve in curves)),
    }


def draw_band(axes: Axes, label: str, curves: Curves) -> None:
    """The mean over seeds, and its 95% bootstrap interval, from where every seed has been evaluated."""
    steps = np.unique([row["env_steps"] for curve in curves for row in curve])
    steps = steps[steps >= max(curve[0]["env_steps"] for curve in curves)]
    columns = [[[row[name] for row in curve] for name in ("env_steps", "success_final")] for curve in curves]
    success = np.array([np.interp(steps, x, y) for x, y in columns])
    means = np.random.default_rng(0).choice(success, (_RESAMPLES, len(curves))).mean(1)
    (line,) = axes.plot(steps, success.mean(0), ".-", label=label)
    axes.fill_between(steps, *np.percentile(means, [2.5, 97.5], axis=0), color=line.get_color(), alpha=0.2, linewidth=0)


def write_comparison(variants: Mapping[str, Curves], title: str, folder: Path) -> list[dict[str, Any]]:
    table = [summarise(variant, curves) for variant, curves in variants.items()]
    write_csv(table, folder / "table.csv")
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for variant, curves in variants.items():
        draw_band(axes, variant, curves)
    label_success_axes(axes, f"{title}: success at the last step, mean and 95% interval")
    with replacing(folder / "curves.png") as scratch:
        figure.savefig(scratch, dpi=130)
    return table
