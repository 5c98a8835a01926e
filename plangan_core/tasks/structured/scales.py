"""The affine maps that bring a state, and a change of state, to about unit scale for the networks."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from plangan_core.tasks.structured.steering import Steering
from plangan_core.tasks.structured.steps import Steps, as_tensor
from plangan_core.tasks.structured.structure import Structure

# In contact distances. The near one resolves the contact, and the far one the approach.
OFFSET_SCALES = (0.45, 2.2)

_DEAD_BAND = 0.1  # of the object's usual move


class InputScales(NamedTuple):
    """Features are `tanh(state @ map + shift)`. Saturating, they make all far places look alike."""

    map: Tensor  # (entries, entries + len(OFFSET_SCALES) * goal_dim)
    shift: Tensor


class ChangeScales(NamedTuple):
    """The next state is `state @ carried + change @ from_change`."""

    carried: Tensor
    from_change: Tensor
    to_change: Tensor
    dead_band: Tensor  # an untouched object stays put, or plans would steer by the models' drift


def input_scales(structure: Structure, steering: Steering | None, steps: Steps, basis: np.ndarray) -> InputScales:
    """Each entry of `state @ basis`, and then the offset from the effector to the object at each scale."""
    spec, values = steps.spec, steps.observations @ basis
    centres, spreads = values.mean(0), 2 * values.std(0)  # an infinite spread leaves an entry out
    offsets = torch.zeros(spec.observation_dim + 1, spec.goal_dim)
    if steering is None:
        spreads[spec.achieved_entries] = np.maximum(spreads[spec.achieved_entries], spec.workspace.half_extent)
    else:
        offsets, contact_m, rest = steering.offset_map / steering.contact_m, steering.contact_m, steering.rest.numpy()
        for axis, pair in enumerate(zip(spec.achieved_entries, steering.entries, strict=True)):
            places = list(pair)
            if axis in structure.anchored_axes:
                spreads[places] /= 1.5
            elif axis in structure.free_axes:
                spreads[places] = np.inf
            else:  # heights, which matter most just above the resting one
                centres[places] = rest[axis] + contact_m / 4, steering.entry_values(rest + contact_m / 2)[axis]
                spreads[places] = contact_m / 2, 1.2 * contact_m / abs(steering.scales[axis])
        centres[list(sum(structure.vectors, ()))] = 0
    spreads[list(structure.irrelevant)] = np.inf
    gains = 1 / np.where(spreads > 0, spreads, np.inf)
    own = as_tensor(np.vstack([basis * gains, -centres * gains]))
    affine = torch.cat([own, *(offsets / scale for scale in OFFSET_SCALES)], 1)
    return InputScales(affine[:-1], affine[-1])


def change_scales(structure: Structure, steering: Steering | None, steps: Steps, basis: np.ndarray) -> ChangeScales:
    """What persists is predicted as a change, and a velocity that does not is predicted outright."""
    values, changes, places = (
        steps.observations @ basis,
        structure.stride * steps.changes @ basis,
        steps.spec.achieved_entries,
    )
    after = values + changes
    outright = (changes.var(0) > 0.5 * values.var(0)) & (np.abs(after.mean(0)) < after.std(0))
    outright[[*places, *structure.irrelevant, *(steering.entries if steering else ())]] = False
    scales, dead_band = np.sqrt((np.where(outright, after, changes) ** 2).mean(0)), np.zeros(len(basis))
    if steering:  # most steps leave the object where it is, so they say little of how far it goes
        scales[places], dead_band[places] = steering.step_m, _DEAD_BAND
    scales[list(structure.irrelevant)] = 0
    inverse = np.linalg.inv(basis)
    parts = (
        basis * ~outright @ inverse,
        scales[:, None] * inverse,
        basis / np.where(scales > 0, scales, np.inf),
        dead_band,
    )
    return ChangeScales(*map(as_tensor, parts))
