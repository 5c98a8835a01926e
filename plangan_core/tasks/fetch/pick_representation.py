"""What the learner is told about Pick and Place: only the cube's place relative to the fingers matters."""

import torch
from torch import Tensor

from plangan_core.tasks.fetch import layout, motion, pick_limits
from plangan_core.tasks.fetch.layout import ARM
from plangan_core.tasks.fetch.orientation import cube_heading
from plangan_core.tasks.representation import Representation, View, length

# The state: a motion, then the cube's heading.
_HEADING = slice(13, 15)
_STATE = torch.eye(15)
_CHANGE_SCALE = torch.tensor([0.02] * 3 + [0.015] * 3 + [0.03] * 6 + [0.015, 0.8, 0.8])
# An untouched cube stays put. Without this the planner steers by the drift in the models' predictions.
_DEAD_BAND = 0.1 * _STATE[motion.CUBE].sum(0)

_OFFSET = _STATE[:, motion.CUBE] - _STATE[:, motion.GRIPPER]
# Each feature is tanh((state @ columns - centre) / scale). Saturating, they make all far places look alike.
_FEATURES = (
    (_OFFSET, 0.0, 0.02),
    (_OFFSET, 0.0, 0.1),
    (_STATE[:, motion.GRIPPER_VELOCITY], 0.0, 0.04),
    (_STATE[:, motion.CUBE_VELOCITY], 0.0, 0.04),
    (_STATE[:, motion.CUBE][:, 2:], layout.CUBE_REST_HEIGHT + 0.01, 0.02),
    (_STATE[:, motion.GRIPPER][:, 2:], layout.CUBE_REST_HEIGHT + 0.02, 0.05),
    (_STATE[:, motion.FINGERS], layout.CUBE_SIZE / 2, 0.03),
    (_STATE[:, motion.FINGERS], layout.CUBE_SIZE / 2, 0.008),
    (_STATE[:, _HEADING], 0.0, 3.0),
)
_FEATURE_MAP = torch.cat([columns / scale for columns, _, scale in _FEATURES], 1)
_FEATURE_SHIFT = torch.cat([torch.full(columns.shape[1:], -centre / scale) for columns, centre, scale in _FEATURES])
_TARGET_SCALES_M = torch.tensor([0.02] * 3 + [0.1] * 3)

_GRIPPER_BOX = torch.tensor([[1.1, 0.5, 0.42], [1.56, 1.0, 0.92]])
_MARGIN_M = 0.07
_HOLD_ON = torch.tensor([0.0, 0.0, 0.0, -1.0])
_CENTRED_M = 0.008


class PickRepresentation(Representation):
    state_dim = len(_STATE)
    control_dim = 4
    feature_dim = len(_FEATURE_SHIFT)
    target_feature_dim = len(_TARGET_SCALES_M)
    gripper_box = _GRIPPER_BOX

    def view(self, state: Tensor) -> View:
        return _PickView(state)

    def state(self, observation: Tensor) -> Tensor:
        return torch.cat([observation @ motion.FROM_OBSERVATION, cube_heading(observation[..., layout.CUBE_EULER])], -1)

    def achieved(self, state: Tensor) -> Tensor:
        return state[..., motion.CUBE]

    def action(self, observation: Tensor, control: Tensor) -> Tensor:
        """Keep the gripper in its box. Beyond a margin round the cube it may stay or come nearer, but not stray."""
        gripper = observation[..., layout.GRIPPER]
        from_cube = observation[..., layout.CUBE] - gripper
        move = control[..., :3] * ARM.metres_per_action
        move = move.clamp((from_cube - _MARGIN_M).clamp(max=0), (from_cube + _MARGIN_M).clamp(min=0))
        action = self.safeguarded(observation, torch.cat([move / ARM.metres_per_action, control[..., 3:]], -1))
        low, high = ((corner - gripper) / ARM.metres_per_action for corner in _GRIPPER_BOX)
        return torch.cat([action[..., :3].clamp(low, high), action[..., 3:]], -1).clamp(-1, 1)

    def safeguarded(self, observation: Tensor, action: Tensor) -> Tensor:
        return pick_limits.limited(observation @ motion.FROM_OBSERVATION, action)

    def permitted(self, state: Tensor, control: Tensor) -> Tensor:
        return pick_limits.limited(state, control)

    def harm(self, state: Tensor) -> Tensor:
        """Lifting the cube with a grip that is off its centre counts too, by half of that distance."""
        height = state[..., motion.CUBE][..., 2:] - layout.CUBE_REST_HEIGHT
        off_centre = torch.relu((state @ _OFFSET[:, ::2]).abs() - _CENTRED_M).sum(-1, keepdim=True)
        return torch.relu(-height) + torch.minimum(off_centre / 2, torch.relu(height))

    def reach_distance(self, state: Tensor, target: Tensor) -> Tensor:
        return length(state @ _OFFSET)

    def stopped(self, control: Tensor) -> Tensor:
        return _HOLD_ON.expand_as(control)

    def observation_after(self, observation: Tensor, state: Tensor, next_state: Tensor) -> Tensor:
        return (next_state - state)[..., : _HEADING.start] @ motion.TO_OBSERVATION + observation

    def usable(self, observation: Tensor) -> Tensor:
        """The part is above the top of a table at z = 0.4 m."""
        return observation[..., layout.CUBE][..., 2] > layout.TABLE_HEIGHT

    def merit(self, observation: Tensor) -> Tensor:
        """A cube that arrives between the fingers is a far better example than one that was shoved or thrown."""
        held = length(observation[..., layout.CUBE] - observation[..., layout.GRIPPER])[..., 0] < 0.6 * layout.CUBE_SIZE
        return torch.where(held, 1.0, 0.03)

    def augment(self, states: Tensor, controls: Tensor, targets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The fingers open along y, so the scene may be mirrored in x and in y, but not turned."""
        x, y = torch.randint(2, (2, len(states), 1, 1)) * 2.0 - 1
        one = torch.ones_like(x)
        signs = torch.cat([x, y, one], -1)
        state_signs = torch.cat([signs] * 4 + [one, one, x * y], -1)
        return states * state_signs, controls * torch.cat([signs, one], -1), targets * signs


class _PickView(View):
    def __init__(self, state: Tensor) -> None:
        self._state = state
        self.features = torch.tanh(state @ _FEATURE_MAP + _FEATURE_SHIFT) * 1.5

    def target_features(self, target: Tensor) -> Tensor:
        offset = target - self._state[..., motion.CUBE]
        return torch.cat([offset, offset], -1) / (length(offset) + _TARGET_SCALES_M) * 2

    def change_to(self, next_state: Tensor) -> Tensor:
        return (next_state - self._state) / _CHANGE_SCALE

    def after(self, change: Tensor) -> Tensor:
        return self._state + torch.where(change.abs() < _DEAD_BAND, 0.0, change) * _CHANGE_SCALE
