"""Plots the learning curves of `benchmarks.goal_environments` beside the figures that others have published."""

import argparse
from pathlib import Path

from matplotlib.figure import Figure

from plangan_core.training.comparison import draw_band, read_history
from plangan_core.training.report import label_success_axes

# Success at the last step on the -v1 tasks, recomputed from the logs in kaixindelele/RHER (RHER and DDPG+HER, the
# mean of 5 runs) and in DLR-RM/rl-trained-agents (TQC+HER, 1 run): thousands of steps -> success.
PUBLISHED: dict[str, dict[str, dict[float, float]]] = {
    "FetchPush": {
        "RHER": {42.5: 0.9, 50: 0.98, 100: 0.96, 150: 0.98, 250: 0.96},
        "TQC+HER": {50: 0.04, 100: 0.61, 150: 0.67, 250: 0.88},
        "DDPG+HER": {50: 0.06, 100: 0.04, 150: 0.18, 250: 0.08, 1140: 0.9},
    },
    "FetchPickAndPlace": {
        "RHER": {50: 0.42, 100: 0.62, 137.5: 0.9, 150: 0.9, 250: 0.94},
        "TQC+HER": {50: 0.05, 100: 0.35, 150: 0.74, 250: 0.87},
        "DDPG+HER": {50: 0.04, 100: 0.04, 150: 0.12, 250: 0.08, 1430: 0.9},
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, required=True, help="that benchmark's --out")
    parser.add_argument("--raw", type=Path, required=True, help="a run on Push with no discovery")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()

    figure = Figure(figsize=(10, 4), layout="constrained")
    panels = figure.subplots(1, 2)
    for axes, title in zip(panels, PUBLISHED, strict=True):
        draw_band(axes, "ours, no task code", [read_history(run) for run in sorted(args.runs.glob(f"{title}-v4_*"))])
        for method, points in PUBLISHED[title].items():
            axes.plot([1000 * steps for steps in points], list(points.values()), "s:", markersize=4, label=method)
        label_success_axes(axes, title)
        axes.set(xlim=(2000, 2e6), xscale="log")
        axes.get_legend().remove()
    draw_band(panels[0], "ours, no discovery", [read_history(args.raw)])
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(args.out, dpi=110)


if __name__ == "__main__":
    main()
