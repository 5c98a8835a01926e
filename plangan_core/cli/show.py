"""Check a cell, and draw it with what its arm can reach."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from plangan_core.arguments import add_picture_argument
from plangan_core.errors import InputError
from plangan_core.runtime.cell_spec import cell_spec
from plangan_core.runtime.planner import Planner


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cell", metavar="CELL", help="a cell file, or a model or run that was trained in one")
    add_picture_argument(parser, "where to draw it; default: NAME.preview.png in the current folder")


def run(args: argparse.Namespace) -> dict[str, Any]:
    """A table that is out of reach is drawn too, since the picture shows where it should go."""
    from plangan_core.cell.file import OutOfReachError, read_cell
    from plangan_core.viz.cell import draw_cell

    path = Path(args.cell).expanduser()
    picture = args.picture or Path(f"{path.resolve().stem}.preview.png")
    try:
        cell = Planner.load(args.cell).task.cell if path.is_dir() or path.suffix == ".onnx" else read_cell(args.cell)
    except OutOfReachError as error:
        draw_cell(error.cell, picture)
        return {"picture": str(picture), "error": str(error)}
    if cell is None or cell.arm is None:
        raise InputError(f"{path} was not trained in a cell")
    draw_cell(cell, picture)
    spec = cell_spec(cell)
    return {
        "picture": str(picture),
        "arm": cell.arm.name,
        "joints": len(cell.arm.joints),
        "part_size": np.append(np.ptp(cell.part.corners, axis=0), cell.part.height).round(4).tolist(),
        "symmetry": cell.part.symmetry,
        "workspace": str(spec.workspace),
        "example_target": spec.goals.sample(np.random.default_rng(0))[:2].round(3).tolist(),
    }
