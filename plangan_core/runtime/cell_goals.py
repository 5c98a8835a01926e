"""The goals of a cell, which lie in its free space."""

from dataclasses import dataclass

import numpy as np
import shapely

from plangan_core.cell.description import Cell
from plangan_core.cell.free_space import CLEAR_M, clearing_lift, free_space, nearest_point
from plangan_core.errors import InputError
from plangan_core.runtime.goal_space import PointGoals, point_text

_ROUNDING_M = 0.001  # so that the rounded place in a message is accepted


@dataclass(frozen=True, kw_only=True)
class CellPointGoals(PointGoals):
    """Its workspace only bounds the free space, which the arm's reach and the known obstacles shape."""

    cell: Cell

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return np.append(free_space(self.cell).sample(rng), self.cell.rest_height)

    def nearest(self, target: np.ndarray) -> np.ndarray:
        return np.append(nearest_point(free_space(self.cell).part, target[:2]), super().nearest(target)[2])

    def resolve(self, target: np.ndarray) -> np.ndarray:
        resolved = super().resolve(target)
        nearest = self.nearest(resolved)
        if self.error(nearest, resolved) > _ROUNDING_M and not self._is_overhead(resolved):
            cell = self.cell
            radius_m = cell.carried_radius if cell.grasp else cell.part.radius
            cause = "the arm cannot lift the part" if cell.grasp else "the arm cannot reach all round the part"
            if shapely.dwithin(free_space(cell).obstacles, shapely.Point(resolved), radius_m + 0.01):
                cause = f"the part {'or the hand ' if cell.grasp else ''}might touch a known obstacle"
            raise InputError(
                f"at target {point_text(resolved[:2])} {cause}: "
                f"the nearest place is {point_text(nearest[:2].round(3))}, and `plangan show` draws them all"
            )
        return resolved

    def _is_overhead(self, target: np.ndarray) -> bool:
        """Within reach, and above every known obstacle that is near."""
        cell = self.cell
        if not (cell.grasp and shapely.intersects_xy(free_space(cell).overhead, *target[:2])):
            return False
        lift_m = clearing_lift(cell, target[None, :2], cell.carried_radius + CLEAR_M)
        return bool(lift_m and target[2] - cell.rest_height >= lift_m - _ROUNDING_M)
