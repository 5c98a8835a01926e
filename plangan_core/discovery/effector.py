"""Finds the entries that say where the effector is: those that are at the object whenever it is pushed."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from plangan_core.discovery import units
from plangan_core.discovery.entries import drivenness, persistent
from plangan_core.tasks.structured.steps import Steps, explained
from plangan_core.tasks.structured.structure import Effector

_DRIVEN = 0.15
_CONTACT_EPISODES = 6  # before contacts are believed
_COINCIDES = 0.6  # the most that the gap at a contact may be of the gap at other times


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
    matches = [[units.match(steps, axis, entry) for entry in candidates] for axis in axes]
    _, columns = linear_sum_assignment([[match.misfit * match.gap_share**0.5 for match in row] for row in matches])
    chosen = units.match_all(steps, candidates[columns].tolist())
    telling = [match for axis, match in enumerate(chosen) if units.varies(steps, axis)] or chosen
    return _effector(chosen) if np.mean([match.gap_share for match in telling]) < _COINCIDES else None


def refine_effector(steps: Steps, effector: Effector) -> Effector:
    """The same entries, with any units that were fitted now fitted to all the contacts."""
    fitted = effector.offsets or any(abs(scale) != 1 for scale in effector.scales)
    return _effector(units.match_all(steps, effector.entries)) if fitted and steps.pushed.any() else effector


def _effector(matches: list[units.Match]) -> Effector:
    entries, scales, offsets, *_ = zip(*matches, strict=True)
    return Effector(
        entries=entries, scales=() if set(scales) == {1} else scales, offsets=offsets if any(offsets) else ()
    )


def _candidates(steps: Steps) -> np.ndarray:
    is_object = explained(steps.moves, steps.changes) > 0.98  # its own place, or a copy of that
    return np.flatnonzero((drivenness(steps) > _DRIVEN) & persistent(steps) & ~is_object)
