"""Plots the learning curves of `plangan sweep` folders beside the figures that others have published."""

import argparse
from pathlib import Path

from matplotlib.figure import Figure

from plangan_core.training.comparison import draw_band, read_history
from plangan_core.training.report import label_success_axes

# Success at the last step on the -v1 tasks, recomputed from the logs in kaixindelele/RHER (RHER and DDPG+HER, the
# mean of 5 runs) and in DLR-RM/rl-trained-agents (TQC+HER, 1 run): thousands of steps -> success.
PUBLISHED: dict[str, dict[str, dict[float, float]]] = {
    "Fetch Push": {
        "RHER": {42.5: 0.9, 50: 0.98, 100: 0.96, 150: 0.98, 250: 0.96},
        "TQC+HER": {50: 0.04, 100: 0.61, 150: 0.67, 250: 0.88},
        "DDPG+HER": {50: 0.06, 100: 0.04, 150: 0.18, 250: 0.08, 1140: 0.9},
    },
    "Fetch Pick and Place": {
        "RHER": {50: 0.42, 100: 0.62, 137.5: 0.9, 150: 0.9, 250: 0.94},
        "TQC+HER": {50: 0.05, 100: 0.35, 150: 0.74, 250: 0.87},
        "DDPG+HER": {50: 0.04, 100: 0.04, 150: 0.12, 250: 0.08, 1430: 0.9},
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("push", "pick"):
        parser.add_argument(f"--{name}", nargs=2, type=Path, required=True, metavar=("WITH_KNOWLEDGE", "WITHOUT"))
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()

    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, title, folders in zip(figure.subplots(1, 2), PUBLISHED, (args.push, args.pick), strict=True):
        for label, folder in zip(("ours", "ours, no task knowledge"), folders, strict=True):
            draw_band(axes, label, [read_history(path.parent) for path in sorted(folder.rglob("metrics.csv"))])
        for method, points in PUBLISHED[title].items():
            axes.plot([1000 * steps for steps in points], list(points.values()), "s:", markersize=4, label=method)
        label_success_axes(axes, title)
        axes.set(xlim=(1500, 2e6), xscale="log")
        axes.get_legend().remove()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(args.out, dpi=110)


if __name__ == "__main__":
    main()
