"""Finds the entries that say where the effector is: those that are at the object whenever it is pushed."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from plangan_core.discovery.entries import drivenness, persistent
from plangan_core.tasks.structured.steps import Steps, explained
from plangan_core.tasks.structured.structure import Effector

_DRIVEN = 0.15
_CONTACT_EPISODES = 6  # before contacts are believed
_COINCIDES = 0.6  # the most that the gap at a contact may be of the gap at other times
_STEP_SCALES = (0.02, 6.0)  # what an effector may move in a long step, in length scales
_USUAL_STEP = 0.7
_KEPT = 0.75  # of the contacts, in a fit
_NO_FIT = 1e6


class _Match(NamedTuple):
    """An entry as the effector's place along one axis."""

    entry: int
    scale: float
    offset: float
    misfit: float  # at contacts, in length scales, and more for units that were fitted to them
    gap_share: float  # the gap to the object at contacts, against that at any time


def has_object(steps: Steps) -> bool:
    """Whether what must arrive often lies still, whatever the actions are. A robot's own body does not."""
    still = steps.speeds < max(0.03 * np.quantile(steps.speeds, 0.99), 0.002, steps.jitter)
    return bool(still.mean() > 0.3)


def guess_effector(steps: Steps) -> Effector | None:
    """Before any contact: the entries whose values lie nearest the object's, and in a row if there are such.

    It only shows where to look. A wrong guess costs steps, and `find_effector` makes no use of it.
    """
    candidates, axes = _candidates(steps), steps.spec.goal_dim
    if len(candidates) < axes:
        return None
    values, signs = steps.observations[:, candidates], np.array([1.0, -1.0])
    gaps = np.abs(steps.places[:, :, None, None] - values[:, None, :, None] * signs).mean(0)  # (axes, candidates, 2)
    _, nearest = linear_sum_assignment(gaps.min(-1))
    least = gaps.min(-1)[range(axes), nearest].sum()
    rows = [first for first in range(len(candidates) - axes + 1) if np.ptp(candidates[first : first + axes]) < axes]
    row_gaps = {first: gaps[range(axes), range(first, first + axes), 0].sum() for first in rows}
    if row_gaps and min(row_gaps.values()) < 3 * least:
        first = min(row_gaps, key=row_gaps.__getitem__)
        return Effector(entries=candidates[first : first + axes].tolist())
    scales = signs[gaps[range(axes), nearest].argmin(-1)]
    return Effector(entries=candidates[nearest].tolist(), scales=scales.tolist())


def find_effector(steps: Steps) -> Effector | None:
    """None until the contacts show one."""
    candidates, axes = _candidates(steps), range(steps.spec.goal_dim)
    if len(candidates) < len(axes) or len(set(steps.episodes[steps.pushed])) < _CONTACT_EPISODES:
        return None
    usual_step_m = _USUAL_STEP * steps.spec.length_scale_m
    matches = [[_match(steps, axis, entry, usual_step_m) for entry in candidates] for axis in axes]
    _, columns = linear_sum_assignment([[match.misfit * match.gap_share**0.5 for match in row] for row in matches])
    chosen = _in_units(steps, candidates[columns].tolist())
    telling = [match for axis, match in enumerate(chosen) if _varies(steps, axis)] or chosen
    return _effector(chosen) if np.mean([match.gap_share for match in telling]) < _COINCIDES else None


def refine_effector(steps: Steps, effector: Effector) -> Effector:
    """The same entries, with any units that were fitted now fitted to all the contacts."""
    fitted = effector.offsets or any(abs(scale) != 1 for scale in effector.scales)
    return _effector(_in_units(steps, effector.entries)) if fitted and steps.pushed.any() else effector


def _in_units(steps: Steps, entries: Sequence[int]) -> list[_Match]:
    """Where the contacts show no scale, as in height, the effector is taken to move as fast as on the other axes."""
    usual_step_m = _USUAL_STEP * steps.spec.length_scale_m
    first = [_match(steps, axis, entry, usual_step_m) for axis, entry in enumerate(entries)]
    speeds = [abs(each.scale) * _brisk(steps, each.entry) for axis, each in enumerate(first) if _varies(steps, axis)]
    return (
        [_match(steps, axis, entry, float(np.mean(speeds))) for axis, entry in enumerate(entries)] if speeds else first
    )


def _varies(steps: Steps, axis: int) -> bool:
    """Whether the contacts are spread along an axis."""
    return bool(np.ptp(np.quantile(steps.places[steps.pushed, axis], [0.1, 0.9])) > steps.spec.length_scale_m)


def _brisk(steps: Steps, entry: int) -> float:
    """A long step, in the entry's own units."""
    return float(np.quantile(np.abs(steps.changes[:, entry]), 0.95)) or float(steps.changes[:, entry].std())


def _effector(matches: list[_Match]) -> Effector:
    entries, scales, offsets, *_ = zip(*matches, strict=True)
    return Effector(
        entries=entries, scales=() if set(scales) == {1} else scales, offsets=offsets if any(offsets) else ()
    )


def _candidates(steps: Steps) -> np.ndarray:
    return np.flatnonzero(
        (drivenness(steps) > _DRIVEN) & persistent(steps) & (explained(steps.moves, steps.changes) < 0.98)
    )


def _match(steps: Steps, axis: int, entry: int, step_m: float) -> _Match:
    """The units in which an entry best follows the object along an axis. Round ones win unless others fit better."""
    scale_m, values, moves = steps.spec.length_scale_m, steps.observations[:, entry], steps.moves[steps.pushed]
    at, place = (values + steps.changes[:, entry])[steps.pushed], (steps.places + steps.moves)[steps.pushed, axis]
    away = moves[:, axis] / np.linalg.norm(moves, axis=1)  # a pushed object lies this way from the effector
    penalty = 1.3 + 6 / len(set(steps.episodes[steps.pushed]))  # for each number fitted: few contacts fit anything
    brisk = _brisk(steps, entry)

    # (scale, offset, how many of the two were fitted)
    units = [(sign * 10.0**power, 0.0, 0) for sign, power in product((1, -1), (0, -3, -2, 2, 3))]
    proportional = _trimmed_fit(np.column_stack([at, away]), place)[0]
    if _varies(steps, axis):
        slope, intercept, _ = _trimmed_fit(np.column_stack([at, np.ones_like(at), away]), place)
        units += [(proportional, 0.0, 1), (slope, intercept, 2)]
    else:
        even = step_m / brisk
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
    return _Match(int(entry), float(scale), float(offset), misfit(*best), at_contact / max(at_any_time, 1e-12))


def _trimmed_fit(inputs: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Least squares on the rows that fit best. An object also gains speed by tumbling, or against another link."""
    kept = np.ones(len(outputs), bool)
    for _ in range(4):
        slopes = np.linalg.lstsq(inputs[kept], outputs[kept], rcond=None)[0]
        errors = np.abs(outputs - inputs @ slopes)
        kept = errors <= np.quantile(errors, _KEPT)
    return np.asarray(slopes)
