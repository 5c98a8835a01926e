"""Finds where parallel fingers can take a part, from its outline. Metres and radians, in the part's frame."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from shapely import affinity

from plangan_core.cell.description import Cell, Fingers, Grasp, Part
from plangan_core.errors import InputError

SIDE_CLEARANCE_M = 0.004  # at least, between an open finger and the part
PLAY_M = 0.005  # by which the fingers may be off along the part's side, and still meet that side alone

_MOST_SLANT = math.tan(math.radians(25))  # of a side under a pad, and of the line between the two contacts
_LEAST_WIDTH_M = 0.006
_TOUCHING_M = 0.0004
_SPACING_M = 0.002
_LONGEST_SIDES = 24
_SLANT_COST_M, _POINT_COST_M = 0.1, 0.01  # as so much distance from the centroid
_ROOMY_M = 0.01  # of clearance, beyond which more is no better
_TIP_HEIGHT_M = 0.008  # above the table, and as much is left between the hand and the part
_BELOW_MIDDLE_M = 0.01
_CLOSED_M = 0.003  # less than the opening


def find_grasp(part: Part, fingers: Fingers) -> Grasp:
    """The best: near the centroid, across sides that are flat and parallel, with room for the open fingers."""
    outline = shapely.Polygon(part.outline).simplify(_TOUCHING_M / 4)
    if part.symmetry:
        tried = np.concatenate([_across(outline, yaw, fingers) for yaw in _likely_yaws(outline)])
    else:  # it is taken at any yaw, and so only across its middle
        tried = np.array([[0, 0, 0, 2 * part.radius, 0]])
    widths = tried[:, 3]
    fitting = tried[widths <= fingers.opening - 2 * SIDE_CLEARANCE_M + 1e-6]
    if not len(tried):
        raise InputError("it has no two sides that face each other, so parallel fingers cannot hold it")
    if not len(fitting):
        raise InputError(
            f"it is too wide to grasp: the narrowest hold is {widths.min():.3f} m across, and the fingers open to "
            f"{fingers.opening:g}. It needs a tool.opening of {widths.min() + 2 * SIDE_CLEARANCE_M + 0.0005:.3f}."
        )
    x, y, yaw, width, _ = fitting[fitting[:, 4].argmin()].round(5).tolist()
    usual_m = min(0.4 * part.height, max(part.height / 2 - _BELOW_MIDDLE_M, _TIP_HEIGHT_M))
    height = round(max(usual_m, part.height - fingers.length + _TIP_HEIGHT_M), 5)
    return Grasp(center=(x, y), yaw=yaw, width=width, height=height)


@lru_cache(maxsize=16)
def equal_grasps(cell: Cell) -> np.ndarray:
    """(grasps, 3): the x, y and yaw of the cell's grasp in each of the part's equal poses. A round part gives one."""
    assert cell.grasp is not None
    turns = np.linspace(0, math.tau, cell.part.symmetry or 1, endpoint=False)
    centres = complex(*cell.grasp.center) * np.exp(1j * turns)
    return np.stack([centres.real, centres.imag, cell.grasp.yaw + turns], 1)


def holds(cell: Cell, offset: Any, width_m: Any) -> Any:
    """Whether fingers so far apart have closed on the part, whose centre is `offset`, (..., 3), from their tips.

    It takes arrays or tensors.
    """
    grasp, fingers = cell.grasp, cell.tool.fingers
    assert grasp is not None
    assert fingers is not None
    beside = offset[..., 0] ** 2 + offset[..., 1] ** 2 < (cell.part.radius + fingers.width / 2) ** 2
    below_top = offset[..., 2] > -cell.part.height / 2
    return beside & below_top & (width_m > grasp.width / 2) & (width_m < fingers.opening - _CLOSED_M)


def _likely_yaws(outline: shapely.Polygon) -> np.ndarray:
    """Square to each of the longest sides, and every few degrees."""
    sides = np.diff(shapely.get_coordinates(outline), axis=0)
    longest = sides[np.argsort(-np.linalg.norm(sides, axis=1))[:_LONGEST_SIDES]]
    yaws = np.append(np.arctan2(longest[:, 0], -longest[:, 1]), np.radians(np.arange(0, 180, 10)))
    return np.unique((yaws % math.pi).round(4))


def _across(outline: shapely.Polygon, yaw: float, fingers: Fingers) -> np.ndarray:
    """(grasps, 5): the x, y, yaw, width and cost of those that would hold, with the fingers closing along `yaw`."""
    turned = affinity.rotate(outline, -yaw, (0, 0), use_radians=True)  # they now close along x
    _, least_y, _, most_y = turned.bounds
    y = _SPACING_M * np.arange(math.ceil(least_y / _SPACING_M), math.floor(most_y / _SPACING_M) + 1)

    def strips(half_width: float) -> np.ndarray:
        return np.asarray(shapely.intersection(turned, shapely.box(-1, y - half_width, 1, y + half_width)))

    between = strips(fingers.width / 2)
    (left, _, right, _), wider = shapely.bounds(between).T, shapely.bounds(strips(fingers.width / 2 + PLAY_M)).T
    touched = [shapely.box(x - _TOUCHING_M, -1, x + _TOUCHING_M, 1) for x in (left, right)]
    lows, highs = shapely.bounds(shapely.intersection(between, touched))[..., [1, 3]].transpose(2, 0, 1)
    width, middle = right - left, (left + right) / 2
    # A side that slants, or a shoulder beside the pad, shows in a wider strip. Contacts that are not opposite twist.
    slant = np.maximum(left - wider[0], wider[2] - right) / PLAY_M
    twist = (lows.max(0) - highs.min(0)).clip(min=0) / np.maximum(width, _LEAST_WIDTH_M)
    flatness = (highs - lows).mean(0) / fingers.width
    tightness_m = (_ROOMY_M - (fingers.opening - width) / 2).clip(min=0)
    off_pad_m = np.abs((lows + highs) / 2 - y).max(0)
    cost = np.hypot(middle, y) + _SLANT_COST_M * (slant + twist) - _POINT_COST_M * flatness + tightness_m + off_pad_m
    centre = (middle + 1j * y) * np.exp(1j * yaw)
    grasps = np.stack([centre.real, centre.imag, np.full_like(y, yaw), width, cost], 1)
    return np.asarray(grasps[(np.maximum(slant, twist) < _MOST_SLANT) & (width > _LEAST_WIDTH_M)])
