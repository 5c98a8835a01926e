"""How a part's outline looks from each place round it: a table, so that its corners cost a plan nothing."""

import numpy as np
import shapely
import torch
from torch import Tensor
from torch.nn import functional

from plangan_core.cell.description import Cell

# The table's channels. Those after the normal are in its frame, and of about unit scale.
NORMAL = slice(0, 2)  # a unit vector in the part's frame, from the tool toward the nearest of the outline
GAP = slice(2, 3)  # from the tool's side to the outline, squashed
FEATURES = slice(2, 10)

_GRID = 112
_BOUNDARY_POINTS = 256
_GAP_STEPS = 2.0  # the gap that is squashed to a half
_PROBES = np.array([[0.0, 1.0], [0.0, -1.0], [0.7, 0.7], [0.7, -0.7]])  # in steps; they feel corners coming


class ShapeField:
    def __init__(self, cell: Cell, length_scale_m: float, step_m: float) -> None:
        self._scale_m, self._step_m = length_scale_m, step_m
        self._outline, self._tool_m = shapely.Polygon(cell.part.outline), cell.tool.diameter / 2
        squashed = np.stack(np.meshgrid(*[np.linspace(-1, 1, _GRID)] * 2), -1).reshape(-1, 2)
        # The whole plane is drawn into the unit disc, so the table is finest near the part.
        places = squashed * length_scale_m / np.sqrt(np.maximum(1 - (squashed**2).sum(1, keepdims=True), 0.003))
        channels = self._channels(places)
        self._table = torch.tensor(channels.T.reshape(1, -1, _GRID, _GRID)).float().contiguous()

    def at(self, places: Tensor) -> Tensor:
        """(..., 2), metres in the part's frame -> (..., channels)."""
        squashed = places / (places.square().sum(-1, keepdim=True) + self._scale_m**2).sqrt()
        samples = functional.grid_sample(self._table, squashed.reshape(1, 1, -1, 2), align_corners=True)
        return samples.flatten(0, 2).T.reshape(*places.shape[:-1], -1)

    def gap_m(self, channels: Tensor) -> Tensor:
        """(..., 1). It is 0 in contact."""
        squashed = channels[..., GAP].clamp(0.0, 0.95)
        return squashed / (1 - squashed) * (_GAP_STEPS * self._step_m)

    def _channels(self, places: np.ndarray) -> np.ndarray:
        gaps, normals = self._gaps(places), self._normals(places)
        tangents = normals @ [[0, 1], [-1, 0]]
        centre = -np.stack([(places * normals).sum(1), (places * tangents).sum(1)], 1)
        probes = [
            self._gaps(places + self._step_m * (ahead * normals + aside * tangents)) - gaps for ahead, aside in _PROBES
        ]
        return np.column_stack(
            [
                normals,
                gaps / (np.abs(gaps) + _GAP_STEPS * self._step_m),
                2 * np.tanh(gaps / (0.6 * self._step_m)) - 1,
                4 * centre / (np.linalg.norm(centre, axis=1, keepdims=True) + self._scale_m) - [1.8, 0],
                *(2 * each / self._step_m + ahead for each, (ahead, _) in zip(probes, _PROBES, strict=True)),
            ]
        )

    def _gaps(self, places: np.ndarray) -> np.ndarray:
        distances = shapely.distance(self._outline.exterior, shapely.points(places))
        return np.asarray(np.where(shapely.contains_xy(self._outline, places), -distances, distances) - self._tool_m)

    def _normals(self, places: np.ndarray) -> np.ndarray:
        """Blended over the nearest of the outline, so that they turn smoothly in an inner corner."""
        shares = np.arange(_BOUNDARY_POINTS) / _BOUNDARY_POINTS
        boundary = shapely.get_coordinates(
            shapely.line_interpolate_point(self._outline.exterior, shares, normalized=True)
        )
        offsets = boundary - places[:, None]  # (places, points, 2)
        distances = np.linalg.norm(offsets, axis=-1) + 1e-9
        nearest = distances.min(1, keepdims=True)
        weights = np.exp((nearest - distances) / (0.0005 + 0.08 * nearest))
        normals = np.einsum("pb,pbd->pd", weights / distances, offsets)
        inside = shapely.contains_xy(self._outline, places)[:, None]
        return np.asarray(
            np.where(inside, -normals, normals) / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12)
        )
