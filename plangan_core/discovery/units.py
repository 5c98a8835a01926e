"""Finds the units in which an entry is the effector's place: those that put it at the object at each contact."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from plangan_core.tasks.structured.steps import Steps

_STEP_SCALES = (0.02, 6.0)  # what an effector may move in a long step, in length scales
_USUAL_STEP = 0.7
_KEPT = 0.75  # of the contacts, in a fit
_NO_FIT = 1e6


class Match(NamedTuple):
    """An entry as the effector's place along one axis."""

    entry: int
    scale: float
    offset: float
    misfit: float  # at contacts, in length scales, and more for units that were fitted to them
    gap_share: float  # the gap to the object at contacts, against that at any time


def match_all(steps: Steps, entries: Sequence[int]) -> list[Match]:
    """An entry for each axis. Where contacts show no scale, as in height, it is taken to be as fast as the others."""
    first = [match(steps, axis, entry) for axis, entry in enumerate(entries)]
    speeds = [abs(each.scale) * _brisk(steps, each.entry) for axis, each in enumerate(first) if varies(steps, axis)]
    if not speeds:
        return first
    return [match(steps, axis, entry, float(np.mean(speeds))) for axis, entry in enumerate(entries)]


def varies(steps: Steps, axis: int) -> bool:
    """Whether the contacts are spread along an axis."""
    return bool(np.ptp(np.quantile(steps.places[steps.pushed, axis], [0.1, 0.9])) > steps.spec.length_scale_m)


def _brisk(steps: Steps, entry: int) -> float:
    """A long step, in the entry's own units."""
    return float(np.quantile(np.abs(steps.changes[:, entry]), 0.95)) or float(steps.changes[:, entry].std())


def match(steps: Steps, axis: int, entry: int, step_m: float | None = None) -> Match:
    """The units in which an entry best follows the object along an axis. Round ones win unless others fit better."""
    scale_m, values, moves = steps.spec.length_scale_m, steps.observations[:, entry], steps.moves[steps.pushed]
    at, place = (values + steps.changes[:, entry])[steps.pushed], (steps.places + steps.moves)[steps.pushed, axis]
    away = moves[:, axis] / np.linalg.norm(moves, axis=1)  # a pushed object lies this way from the effector
    penalty = 1.3 + 6 / len(set(steps.episodes[steps.pushed]))  # for each number fitted: few contacts fit anything
    brisk = _brisk(steps, entry)

    # (scale, offset, how many of the two were fitted)
    units = [(sign * 10.0**power, 0.0, 0) for sign, power in product((1, -1), (0, -3, -2, 2, 3))]
    proportional = _trimmed_fit(np.column_stack([at, away]), place)[0]
    if varies(steps, axis):
        slope, intercept, _ = _trimmed_fit(np.column_stack([at, np.ones_like(at), away]), place)
        units += [(proportional, 0.0, 1), (slope, intercept, 2)]
    else:
        even = (step_m or _USUAL_STEP * scale_m) / brisk
        above = np.copysign(even, values.mean() - at.mean())  # the effector comes from above
        units = [unit for unit in units if abs(unit[0]) == 1 or 0.5 < abs(unit[0]) / even < 2]
        alike = 0.7 < abs(proportional) / even < 1.4
        units += [(proportional if alike else np.copysign(even, proportional), 0.0, 1)]
        units += [(above, np.median(place - above * at), 2)]

    def misfit(scale: float, offset: float, fitted: int) -> float:
        if not _STEP_SCALES[0] < abs(scale) * brisk / scale_m < _STEP_SCALES[1]:
            return _NO_FIT
        gaps = place - scale * at - offset
        gaps = gaps - away * np.clip(gaps @ away / max(away @ away, 1.0), 0, 2 * scale_m)
        # No two bodies meet at their centres, so a closer fit than this floor is no better.
        return float(np.hypot(np.quantile(np.abs(gaps), _KEPT) / scale_m, 0.5) * penalty ** (fitted / 2))

    scale, offset, _ = best = min(units, key=lambda unit: misfit(*unit))
    at_contact = np.abs(place - scale * at - offset).mean()
    at_any_time = np.abs(place[:200, None] - scale * values[:: len(values) // 200 + 1] - offset).mean()
    return Match(int(entry), float(scale), float(offset), misfit(*best), at_contact / max(at_any_time, 1e-12))


def _trimmed_fit(inputs: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Least squares on the rows that fit best. An object also gains speed by tumbling, or against another link."""
    kept = np.ones(len(outputs), bool)
    for _ in range(4):
        slopes = np.linalg.lstsq(inputs[kept], outputs[kept], rcond=None)[0]
        errors = np.abs(outputs - inputs @ slopes)
        kept = errors <= np.quantile(errors, _KEPT)
    return np.asarray(slopes)
