"""The entry point of `plangan/Cell-v0`."""

import os

from plangan_core.cell.description import Cell
from plangan_core.cell.file import read_cell
from plangan_core.tasks.cell.env import CellEnv
from plangan_core.tasks.cell.pick_env import PickEnv


def make_cell_env(cell: Cell | str | os.PathLike, render_mode: str | None = None) -> CellEnv:
    described = cell if isinstance(cell, Cell) else read_cell(os.fspath(cell))
    return (PickEnv if described.grasp else CellEnv)(described, render_mode)
