"""The limits that keep a gripper from knocking the cube over or dropping it. They read nothing but positions."""

import torch
from torch import Tensor

from plangan_core.tasks.fetch import layout, motion
from plangan_core.tasks.fetch.layout import ARM

# From the gripper to the cube, along x, y and z. The fingers open along y.
_BETWEEN_FINGERS_M = torch.tensor([0.018, 0.035, 0.022])
_IN_HAND_M = 0.045  # along each
_SLIPPING_M = 0.026  # along x. At 0.039 the cube falls out.
_IN_LINE_M = 0.014  # along y: open fingers pass either side of the cube, however it is turned

_GRIPPING_M = 0.04  # the fingers' half-opening, at most
_LIFTED_M = 0.008  # above where the cube rests
_CLEAR_M = 0.055  # above the cube's centre, where the fingertips pass over it
_FUNNEL_SLOPE = 6.0


def limited(state: Tensor, action: Tensor) -> Tensor:
    """An action within the limits. `state` starts with a motion."""
    gripper, cube, opening = (state[..., part] for part in (motion.GRIPPER, motion.CUBE, motion.FINGERS))
    offset, height = cube - gripper, cube[..., 2:] - layout.CUBE_REST_HEIGHT
    apart = offset.abs()
    between = (apart - _BETWEEN_FINGERS_M).amax(-1, keepdim=True) < 0
    held = (apart.amax(-1, keepdim=True) < _IN_HAND_M) & (opening < _GRIPPING_M) & (height > _LIFTED_M)
    level, rise, fingers = action.split([2, 1, 1], -1)

    # Out of line, a finger would land on the cube or sweep it away, so the gripper comes down through a funnel.
    floor = offset[..., 2:] + (_FUNNEL_SLOPE * (apart[..., 1:2] - _IN_LINE_M)).clamp(max=_CLEAR_M)
    # A carried cube creeps toward the fingers' edge. It is set down in time, to be gripped again.
    carrying = torch.where(apart[..., :1] > _SLIPPING_M, height / -ARM.metres_per_action, rise)
    rise = torch.where(held, carrying, rise.maximum(floor / ARM.metres_per_action))

    # Fingers that close on the cube's edge shoot it out, or lose it later.
    fingers = torch.where(held, -1.0, torch.where(between, fingers, 1.0))
    return torch.cat([level, rise, fingers], -1).clamp(-1, 1)
