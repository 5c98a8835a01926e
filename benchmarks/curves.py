"""Curves over several seeds."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike


def draw_mean(axes: Axes, x: ArrayLike, by_seed: np.ndarray, colour: str, **style: Any) -> None:
    """The mean of (seeds, points), in a band of one standard error."""
    mean, error = by_seed.mean(0), by_seed.std(0) / np.sqrt(len(by_seed))
    axes.plot(x, mean, color=colour, **style)
    axes.fill_between(x, mean - error, mean + error, color=colour, alpha=0.12, linewidth=0)
