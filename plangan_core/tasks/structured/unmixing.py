"""Turns an object's velocity relative to the effector into its own.

Otherwise each error in the effector's predicted velocity would set a resting object moving, or speed up a sliding one.
"""

import numpy as np

from plangan_core.tasks.structured.steps import Steps, explained
from plangan_core.tasks.structured.structure import Structure

_STILL = 1e-3  # length scales per step
_LEAST_STEPS = 20


def unmixing(structure: Structure, steps: Steps) -> np.ndarray:
    """A matrix to multiply observations by. A relative velocity repeats the effector's while the object rests."""
    basis = np.eye(steps.spec.observation_dim)
    if not structure.effector:
        return basis
    for effector_entry, entries in zip(structure.effector.entries, structure.vectors, strict=False):
        if len(entries) < 2:
            continue
        velocities = steps.observations[:, entries]
        own = explained(steps.earlier(steps.changes[:, [effector_entry]]), velocities).argmax()
        resting = (steps.earlier(steps.speeds) < _STILL) & (np.abs(velocities[:, own]) > 0.3 * velocities[:, own].std())
        if resting.sum() < _LEAST_STEPS:
            continue
        low, ratios, high = np.quantile(velocities[resting] / velocities[resting][:, [own]], [0.25, 0.5, 0.75], axis=0)
        for index in np.flatnonzero(high - low < 0.05 * np.abs(ratios)):
            if index != own:
                basis[entries[own], entries[index]] = -ratios[index]
    return basis
