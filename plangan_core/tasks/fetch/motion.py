"""The part of Fetch's observation that both representations keep, as constant matrices.

A *motion* is the gripper's and the cube's positions and velocities, and then the fingers' half-opening.
"""

import torch

from plangan_core.tasks.fetch import layout

GRIPPER, CUBE, GRIPPER_VELOCITY, CUBE_VELOCITY = (slice(start, start + 3) for start in (0, 3, 6, 9))
FINGERS = slice(12, 13)

_OBSERVATION, _MOTION = torch.eye(layout.OBSERVATION_DIM), torch.eye(FINGERS.stop)

# observation @ this = motion
FROM_OBSERVATION = torch.cat(
    [
        _OBSERVATION[:, layout.GRIPPER],
        _OBSERVATION[:, layout.CUBE],
        _OBSERVATION[:, layout.GRIPPER_VELOCITY],
        _OBSERVATION[:, layout.CUBE_RELATIVE_VELOCITY] + _OBSERVATION[:, layout.GRIPPER_VELOCITY],
        _OBSERVATION[:, layout.FINGERS].mean(1, keepdim=True),
    ],
    1,
)

# A change of motion @ this = the change of observation.
TO_OBSERVATION = torch.zeros(FROM_OBSERVATION.T.shape)
TO_OBSERVATION[:, layout.GRIPPER] = _MOTION[:, GRIPPER]
TO_OBSERVATION[:, layout.CUBE] = _MOTION[:, CUBE]
TO_OBSERVATION[:, layout.CUBE_FROM_GRIPPER] = _MOTION[:, CUBE] - _MOTION[:, GRIPPER]
TO_OBSERVATION[:, layout.FINGERS] = _MOTION[:, FINGERS]
TO_OBSERVATION[:, layout.CUBE_RELATIVE_VELOCITY] = _MOTION[:, CUBE_VELOCITY] - _MOTION[:, GRIPPER_VELOCITY]
TO_OBSERVATION[:, layout.GRIPPER_VELOCITY] = _MOTION[:, GRIPPER_VELOCITY]
