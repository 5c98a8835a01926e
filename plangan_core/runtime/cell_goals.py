"""The goals of a cell, which lie in its free space."""

from dataclasses import dataclass

import numpy as np
import shapely

from plangan_core.cell.description import Cell
from plangan_core.cell.free_space import free_space, nearest_point
from plangan_core.errors import InputError
from plangan_core.runtime.goal_space import PointGoals, point_text


@dataclass(frozen=True, kw_only=True)
class CellPointGoals(PointGoals):
    """Its workspace only bounds the free space, which the arm's reach and the known obstacles shape."""

    cell: Cell

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return np.append(free_space(self.cell).sample(rng), self.cell.rest_height)

    def nearest(self, target: np.ndarray) -> np.ndarray:
        return np.append(nearest_point(free_space(self.cell).part, target[:2]), self.cell.rest_height)

    def resolve(self, target: np.ndarray) -> np.ndarray:
        resolved = super().resolve(target)
        nearest = self.nearest(resolved)
        if self.error(nearest, resolved) > 0.001:  # so that the rounded place in the message is accepted
            by_obstacle = shapely.dwithin(
                free_space(self.cell).obstacles, shapely.Point(resolved), self.cell.part.radius + 0.01
            )
            cause = "the arm cannot reach all round the part"
            if by_obstacle:
                cause = "the part might touch a known obstacle"
            raise InputError(
                f"at target {point_text(resolved[:2])} {cause}: "
                f"the nearest place is {point_text(nearest[:2].round(3))}, and `plangan show` draws them all"
            )
        return resolved
