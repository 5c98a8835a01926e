"""Fetch Push seen from a frame whose x axis runs from the gripper to the cube.

One push then teaches pushes in every place and direction. Every step of every rollout builds a view, and
at this size each operator costs about the same, so linear work is folded into a few constant matrices.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from plangan_core.tasks.fetch.orientation import POWERS_TO_HEADING, POWERS_TO_ONE, fourth_powers
from plangan_core.tasks.representation import View, length

# The state: x and y of five vectors, then the cube's spin. The heading is at four times the cube's yaw.
GRIPPER, CUBE, GRIPPER_VELOCITY, CUBE_VELOCITY, HEADING = (slice(start, start + 2) for start in range(0, 10, 2))
STATE_DIM = 11
MIRROR = torch.tensor([1.0, -1.0] * 5 + [-1.0])  # about the x axis

# A frame is the direction of its x axis, and that direction's fourth powers. A frame @ each of these is the cosine
# and the sine of so many times its angle.
_TIMES = {
    0: torch.block_diag(torch.zeros(2, 0), POWERS_TO_ONE, torch.zeros(0, 1)),
    1: torch.cat([torch.eye(2), torch.zeros(5, 2)]),
    4: torch.cat([torch.zeros(2, 2), POWERS_TO_HEADING]),
}
_QUARTER_TURN = torch.tensor([[0.0, -1.0], [1.0, 0.0]])  # (x, y) @ this = (y, -x)


class _Turn:
    """Takes `values @ before` as plane vectors, turns each into a frame or out of it, and gives them `@ after`."""

    def __init__(self, before: Tensor, times: Sequence[int], after: Tensor, *, inward: bool) -> None:
        quarter = torch.block_diag(*[_QUARTER_TURN if inward else _QUARTER_TURN.T] * len(times))
        cosines, sines = (torch.cat([_TIMES[each][:, [part, part]] for each in times], 1) for part in (0, 1))
        self._terms, self._factors = torch.cat([before, before @ quarter], 1), torch.cat([cosines, sines], 1)
        self._sums = torch.cat([after, after])

    def __call__(self, values: Tensor, frame: Tensor) -> Tensor:
        return ((values @ self._terms) * (frame @ self._factors)) @ self._sums


_PLANE = torch.eye(2)
_VECTORS = torch.eye(STATE_DIM, STATE_DIM + 1)  # the spin counts as a vector that never turns
_TURNS_OF_STATE = (1, 1, 1, 1, 4, 0)
_CHANGE_SCALE = torch.tensor([0.02] * 2 + [0.01] * 2 + [0.02] * 4 + [0.8, 0.8, 0.3])  # typical of one step
_MOTION_SCALE = torch.tensor([0.02] * 4 + [1.4, 1.4, 0.3])

_MOTION_TO_LOCAL = _Turn(_VECTORS[:, 4:], _TURNS_OF_STATE[2:], torch.eye(8, 7) / _MOTION_SCALE, inward=True)
_CHANGE_TO_LOCAL = _Turn(_VECTORS, _TURNS_OF_STATE, _VECTORS.T / _CHANGE_SCALE, inward=True)
_CHANGE_TO_WORLD = _Turn(_VECTORS * _CHANGE_SCALE[:, None], _TURNS_OF_STATE, _VECTORS.T, inward=False)
_TO_LOCAL, _TO_WORLD = (_Turn(_PLANE, [1], _PLANE, inward=inward) for inward in (True, False))
_TO_LOCAL_TWICE = _Turn(_PLANE, [1], 2 * torch.cat([_PLANE, _PLANE], 1), inward=True)

_OFFSET, _MINUS_CUBE = _VECTORS[:, CUBE] - _VECTORS[:, GRIPPER], -_VECTORS[:, CUBE]
_NUDGE_M = torch.full((2,), 1e-6)  # so that there is a way from the gripper to the cube even if they are in one place
_FINGERS_HEADING = 0.3 * _TIMES[4]  # they are square too, and never turn
# Lengths are squashed at two scales. The near one resolves contact and arrival; the far one makes all
# great distances look alike, so that a gripper or a goal farther off than any in training is no surprise.
_GAP_GAINS = 1 / torch.tensor([[0.03, 0.08]])
_GAP_SHIFTS = -0.04 * _GAP_GAINS[0]
_TARGET_SCALES_M = torch.tensor([0.02, 0.02, 0.1, 0.1])


class PushView(View):
    def __init__(self, state: Tensor) -> None:
        offset = state @ _OFFSET + _NUDGE_M
        gap = length(offset)
        ahead = offset / gap
        self._state, self._frame = state, torch.cat([ahead, fourth_powers(ahead)], -1)
        parts = [
            torch.tanh(gap @ _GAP_GAINS + _GAP_SHIFTS) * 2,
            _MOTION_TO_LOCAL(state, self._frame),
            self._frame @ _FINGERS_HEADING,
        ]
        self.features = torch.cat(parts, -1)

    def target_features(self, target: Tensor) -> Tensor:
        offset = self._state @ _MINUS_CUBE + target
        return _TO_LOCAL_TWICE(offset, self._frame) / (length(offset) + _TARGET_SCALES_M)

    def change_to(self, next_state: Tensor) -> Tensor:
        return _CHANGE_TO_LOCAL(next_state - self._state, self._frame)

    def after(self, change: Tensor) -> Tensor:
        return _CHANGE_TO_WORLD(change, self._frame) + self._state

    def to_local(self, control: Tensor) -> Tensor:
        return _TO_LOCAL(control, self._frame)

    def to_world(self, control: Tensor) -> Tensor:
        return _TO_WORLD(control, self._frame)
