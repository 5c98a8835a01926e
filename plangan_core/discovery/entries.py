"""Sorts the entries of an observation by how they behave. No test here depends on an entry's order, sign or unit."""

import numpy as np

from plangan_core.tasks.structured.steps import Steps, explained, fit

_EXPLAINED = 0.3  # R² from which a relation counts
_EXACT = 0.9999


def drivenness(steps: Steps) -> np.ndarray:
    """For each entry, the share of its change that the controls explain, beyond what its own past does.

    The control before counts too, for an arm that lags.
    """
    controls, shares = np.hstack([steps.controls, steps.earlier(steps.controls)]), []
    for values, changes in zip(steps.observations.T, steps.changes.T, strict=True):
        past = np.column_stack([values, steps.earlier(changes)])
        without, with_controls = (fit(inputs, changes)[1] for inputs in (past, np.hstack([past, controls])))
        shares.append(1 - with_controls / without if without > 1e-12 * changes.var() > 0 else 0.0)
    return np.array(shares)


def persistent(steps: Steps) -> np.ndarray:
    """Whether each entry stays near its last value, as a position does."""
    return steps.changes.var(0) < 0.5 * steps.observations.var(0)


def uninformative(steps: Steps) -> np.ndarray:
    """Whether each entry is constant, or is noise: nothing foretells it, and it tells of nothing that has happened."""
    after, spread = steps.observations + steps.changes, steps.observations.std(0)
    foretold = explained(np.hstack([steps.observations, steps.controls]), after) > 0.1
    gaussian_or_flatter = ((after - after.mean(0)) ** 4).mean(0) <= 4.5 * after.var(0) ** 2  # a contact's flag is spiky
    return (spread <= 1e-7 * np.abs(steps.observations).max(0)) | (~foretold & gaussian_or_flatter)


def redundant(steps: Steps, places: list[int]) -> np.ndarray:
    """Whether each entry is a linear function of these others, as one place relative to another is."""
    repeats = explained(steps.observations[:, places], steps.observations) > _EXACT
    repeats[places] = False
    return repeats


def components(steps: Steps, effector_entries: tuple[int, ...]) -> np.ndarray:
    """For each entry, the axis whose last moves of the effector and the object explain it, or -1 if none's do."""
    moves = steps.earlier(np.stack([steps.changes[:, effector_entries], steps.moves], -1))
    shares = np.array([explained(moves[:, axis], steps.observations) for axis in range(len(effector_entries))])
    return np.where(shares.max(0) > _EXPLAINED, shares.argmax(0), -1)
