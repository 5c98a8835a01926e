"""Fetch Push seen from a frame whose x axis runs from the gripper to the cube.

One push then teaches pushes in every place and direction. Every step of every rollout builds a view, and
at this size each operator costs about the same, so linear work is folded into a few constant matrices.
"""

import math

import torch
from torch import Tensor

from plangan_core.tasks.representation import View, length

# The state: x and y of four vectors, then the cube's turn.
GRIPPER, CUBE, GRIPPER_VELOCITY, CUBE_VELOCITY = (slice(start, start + 2) for start in (0, 2, 4, 6))
YAW, SPIN = 8, 9
STATE_DIM = 10
MIRROR = torch.tensor([1.0, -1.0] * 4 + [-1.0, -1.0])  # about the x axis

_QUARTER_TURN = math.pi / 2
_STATE = torch.eye(STATE_DIM)
_IS_VECTOR = (torch.arange(STATE_DIM) < YAW).float()
_TURN_2D = torch.tensor([[0.0, -1.0], [1.0, 0.0]])  # (x, y) @ this = (y, -x)
_TURN = torch.block_diag(*[_TURN_2D] * 4, torch.zeros(2, 2))
_CHANGE_SCALE = torch.tensor([0.02] * 2 + [0.01] * 2 + [0.02] * 4 + [0.2, 0.3])  # typical of one step

_VELOCITIES = torch.cat([_STATE[:, GRIPPER_VELOCITY], _STATE[:, CUBE_VELOCITY]], 1) / 0.02
_PARTS_OF_STATE = (
    _STATE[:, CUBE] - _STATE[:, GRIPPER],
    _VELOCITIES,
    _TURN @ _VELOCITIES,
    _STATE[:, [YAW]] * torch.tensor([4.0, 4.0, 0.0, 0.0]),  # the cube's heading twice, then the fingers' twice
    _STATE[:, [SPIN]] / 0.3,
    _STATE[:, CUBE],
)
_PARTS_OF_CHANGE = (torch.diag(_IS_VECTOR), _TURN.T, torch.diag(1 - _IS_VECTOR))
_SPLIT_STATE = torch.cat(_PARTS_OF_STATE, 1)
_SPLIT_CHANGE = torch.cat([part * _CHANGE_SCALE for part in _PARTS_OF_CHANGE], 1)

_HEADING_PHASES = torch.tensor([0.0, _QUARTER_TURN] * 2)
_HEADING_WEIGHTS = torch.tensor([0.7, 0.7, 0.3, 0.3])
# Lengths are squashed at two scales. The near one resolves contact and arrival; the far one makes all
# great distances look alike, so that a gripper or a goal farther off than any in training is no surprise.
_GAP_CENTRES_M, _GAP_SCALES_M = torch.tensor([0.04, 0.04]), torch.tensor([0.03, 0.08])
_TARGET_SCALES_M = torch.tensor([0.02, 0.02, 0.1, 0.1])


class PushView(View):
    def __init__(self, state: Tensor) -> None:
        self._state = state
        widths = [part.shape[1] for part in _PARTS_OF_STATE]
        offset, velocities, velocities_turned, headings, spin, self._cube = (state @ _SPLIT_STATE).split(widths, -1)
        gap = length(offset).clamp(min=1e-6)
        self._cos, self._sin = (offset / gap).split(1, -1)
        # The cube and the closed fingers are square, so a heading matters only up to a quarter turn.
        bearing = torch.atan(self._sin / (self._cos + 1e-9))
        parts = [
            torch.tanh((gap - _GAP_CENTRES_M) / _GAP_SCALES_M) * 2,
            self._turn(velocities, velocities_turned),
            torch.sin(headings + _HEADING_PHASES - 4 * bearing) * _HEADING_WEIGHTS,
            spin,
        ]
        self.features = torch.cat(parts, -1)

    def target_features(self, target: Tensor) -> Tensor:
        offset = self.to_local(target - self._cube)
        return torch.cat([offset, offset], -1) / (length(offset) + _TARGET_SCALES_M) * 2

    def change_to(self, next_state: Tensor) -> Tensor:
        change = next_state - self._state
        change[..., YAW] = (change[..., YAW] + _QUARTER_TURN / 2) % _QUARTER_TURN - _QUARTER_TURN / 2
        return (self._turn(change * _IS_VECTOR, change @ _TURN) + change * (1 - _IS_VECTOR)) / _CHANGE_SCALE

    def after(self, change: Tensor) -> Tensor:
        vectors, vectors_turned_back, angles = (change @ _SPLIT_CHANGE).split(STATE_DIM, -1)
        return self._state + self._turn(vectors, vectors_turned_back) + angles

    def to_local(self, control: Tensor) -> Tensor:
        return self._turn(control, control @ _TURN_2D)

    def to_world(self, control: Tensor) -> Tensor:
        return self._turn(control, control @ _TURN_2D.T)

    def _turn(self, vectors: Tensor, turned_a_quarter: Tensor) -> Tensor:
        return vectors * self._cos + turned_a_quarter * self._sin
