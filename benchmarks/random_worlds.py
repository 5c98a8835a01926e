"""Draws worlds whose direct route is blocked, and in which another route exists."""

import numpy as np

from plangan_core.sim.world import Wall, World, covers
from plangan_core.tasks.fetch.push import STOCK_GOALS

_CLEARANCE_M = 0.055  # of the cube's centre from every wall, along some route and at both targets
_CELL_M = 0.01
_LOW, _HIGH = np.array([1.16, 0.50]), np.array([1.49, 1.00])  # that route stays within these


def random_world(seed: int) -> World:
    """One to three walls, blocks or L shapes; a slippery patch one time in three; a cube of 0.5 to 8 kg."""
    rng = np.random.default_rng(seed)
    while True:
        start, far = (STOCK_GOALS.sample(rng)[:2].round(3) for _ in range(2))
        walls = [wall for _ in range(rng.integers(1, 4)) for wall in _obstacle(rng)]
        blocked = any(covers(wall, point) for wall in walls for point in np.linspace(start, far, 60))
        if blocked and np.linalg.norm(far - start) > 0.18 and _connected(start, far, walls):
            break
    patch = {"center": rng.uniform(_LOW, _HIGH).tolist(), "size": [0.12, 0.12], "friction": rng.uniform(0.02, 0.3)}
    patches, mass = [patch] if rng.random() < 1 / 3 else [], 0.5 * 16 ** rng.random()
    return World.model_validate(
        {"start": start, "targets": [far, start], "walls": walls, "patches": patches, "cube_mass": mass}
    )


def _obstacle(rng: np.random.Generator) -> list[Wall]:
    centre, height = rng.uniform((1.24, 0.6), (1.46, 0.9)), rng.uniform(0.05, 0.08)
    thickness, axis, kind = rng.uniform(0.015, 0.03), rng.integers(2), rng.choice(["wall", "wall", "block", "corner"])
    if kind == "block":
        parts = [(centre, rng.uniform(0.04, 0.1, 2))]
    elif kind == "wall":
        parts = [(centre, np.roll([rng.uniform(0.08, 0.26), thickness], axis))]
    else:
        arms = np.diag(rng.uniform(0.08, 0.15, 2) * rng.choice([-1, 1], 2))
        parts = [(centre + arm / 2, np.abs(arm) + thickness) for arm in arms]
    return [Wall.model_validate({"center": at.round(3), "size": np.round([*size, height], 3)}) for at, size in parts]


def _connected(start: np.ndarray, end: np.ndarray, walls: list[Wall]) -> bool:
    if any(covers(wall, point, _CLEARANCE_M) for wall in walls for point in (start, end)):
        return False
    axes = [np.arange(low, high + 1e-9, _CELL_M) for low, high in zip(_LOW, _HIGH, strict=True)]
    cells = np.stack(np.meshgrid(*axes), -1)
    free = np.all([(np.abs(cells - w.center) >= np.divide(w.size[:2], 2) + _CLEARANCE_M).any(-1) for w in walls], 0)
    reached, goal = (free & (np.linalg.norm(cells - point, axis=-1) < 3 * _CELL_M) for point in (start, end))
    while not (reached & goal).any():
        padded = np.pad(reached, 1)
        grown = free & (reached | padded[2:, 1:-1] | padded[:-2, 1:-1] | padded[1:-1, 2:] | padded[1:-1, :-2])
        if (grown == reached).all():
            return False
        reached = grown
    return True
