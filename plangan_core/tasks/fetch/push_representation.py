"""What the learner is told about Fetch Push: it happens in a plane that looks the same everywhere."""

import itertools

import torch
from torch import Tensor

from plangan_core.runtime.spec import Box, TaskSpec
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.representation import Representation

# The state: x and y of four vectors, then the cube's turn.
_GRIPPER, _CUBE, _GRIPPER_VELOCITY, _CUBE_VELOCITY = (slice(start, start + 2) for start in (0, 2, 4, 6))
_COS_YAW, _SIN_YAW, _SPIN = 8, 9, 10

_GRIPPER_BOX = Box((1.08, 0.42), (1.60, 1.08))
_PUSH_HEIGHT_M = 0.431  # fingertips low enough not to tip the cube, palm high enough to pass over an 8 cm wall
_OVER_CUBE_HEIGHT_M = 0.475  # fingertips just above the cube
_OVER_CUBE_RADIUS_M = 0.058  # within this, lowered fingers could land on the cube
_MAX_LIFT_M = 0.008  # a cube higher than this is tumbling


class PushRepresentation(Representation):
    state_dim = 11
    control_dim = 2
    feature_dim = 11
    target_feature_dim = 4

    _feature_map: Tensor
    _change_map: Tensor
    _symmetries: Tensor
    _gripper_box: Tensor

    def __init__(self, spec: TaskSpec) -> None:
        super().__init__(spec)
        constants = {
            "change_scale": torch.tensor([0.02] * 2 + [0.01] * 2 + [0.02] * 4 + [0.4, 0.4, 0.15]),
            "_feature_map": _feature_map(),
            "_change_map": _change_map(spec.observation_dim),
            "_symmetries": _symmetries(),
            "_gripper_box": torch.tensor([_GRIPPER_BOX.low, _GRIPPER_BOX.high]),
        }
        for name, constant in constants.items():
            self.register_buffer(name, constant, persistent=False)

    def state(self, observation: Tensor) -> Tensor:
        gripper_velocity = observation[..., layout.GRIPPER_VELOCITY][..., :2]
        parts = [
            observation[..., layout.GRIPPER][..., :2],
            observation[..., layout.CUBE][..., :2],
            gripper_velocity,
            observation[..., layout.CUBE_RELATIVE_VELOCITY][..., :2] + gripper_velocity,
            _folded_yaw(observation[..., layout.CUBE_EULER]),
            observation[..., layout.CUBE_SPIN][..., 2:],
        ]
        return torch.cat(parts, -1)

    def features(self, state: Tensor) -> Tensor:
        scaled = state @ self._feature_map
        # Through tanh, the last centimetres before contact fill the range.
        return torch.cat([scaled, torch.tanh(scaled[..., :2] * 2)], -1)

    def target_features(self, state: Tensor, target: Tensor) -> Tensor:
        offset = (target - state[..., _CUBE]) * 10
        return torch.cat([offset, torch.tanh(offset * 2)], -1)

    def control(self, action: Tensor) -> Tensor:
        return action[..., :2]

    def target(self, goal: Tensor) -> Tensor:
        return goal[..., :2]

    def achieved(self, state: Tensor) -> Tensor:
        return state[..., _CUBE]

    def goal(self, target: Tensor) -> Tensor:
        return torch.cat([target, torch.full_like(target[..., :1], layout.CUBE_REST_HEIGHT)], -1)

    def action(self, observation: Tensor, control: Tensor) -> Tensor:
        """Keep the gripper in its box, at pushing height. One that starts high comes down beside the cube."""
        metres = self.spec.arm.metres_per_action
        position, height = observation[..., layout.GRIPPER].split([2, 1], -1)
        low, high = self._gripper_box
        sideways = torch.minimum(torch.maximum(control, (low - position) / metres), (high - position) / metres)
        from_cube = observation[..., layout.CUBE][..., :2] - position
        near = torch.minimum(_length(from_cube), _length(from_cube - sideways * metres)) < _OVER_CUBE_RADIUS_M
        over_cube = near & (height > layout.TABLE_HEIGHT + layout.CUBE_SIZE + 0.01)
        upward = (torch.where(over_cube, _OVER_CUBE_HEIGHT_M, _PUSH_HEIGHT_M) - height) / metres
        return torch.cat([sideways, upward, torch.zeros_like(upward)], -1).clamp(-1, 1)

    def advance(self, observation: Tensor, change: Tensor) -> Tensor:
        return observation + change @ self._change_map

    def usable(self, observation: Tensor) -> Tensor:
        return (observation[..., layout.CUBE][..., 2] - layout.CUBE_REST_HEIGHT).abs() < _MAX_LIFT_M

    def augment(self, states: Tensor, controls: Tensor, targets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        symmetry = self._symmetries[torch.randint(len(self._symmetries), states.shape[:1])]
        planar = symmetry[:, :2, :2]
        return states @ symmetry, controls @ planar, targets @ planar


def _length(vector: Tensor) -> Tensor:
    return torch.linalg.vector_norm(vector, dim=-1, keepdim=True)


def _folded_yaw(euler: Tensor) -> Tensor:
    """Cosine and sine of four times the cube's yaw, whichever face is up.

    Seen from above, each level axis of the cube is a unit complex number whose fourth power is the
    answer, and the upright axis is zero.
    """
    cos_x, cos_y, cos_z = euler.cos().unbind(-1)
    sin_x, sin_y, sin_z = euler.sin().unbind(-1)
    # The first two rows of Rx Ry Rz, which is Gymnasium-Robotics' convention.
    x = torch.stack([cos_y * cos_z, -cos_y * sin_z, sin_y], -1)
    y = torch.stack([cos_x * sin_z + sin_x * sin_y * cos_z, cos_x * cos_z - sin_x * sin_y * sin_z, -sin_x * cos_y], -1)
    real, imaginary = x * x - y * y, 2 * x * y
    return torch.stack([(real * real - imaginary * imaginary).sum(-1) / 2, (real * imaginary).sum(-1)], -1)


def _feature_map() -> Tensor:
    """(state, 9): the cube from the gripper, both velocities and the cube's turn. No absolute position."""
    state = torch.eye(PushRepresentation.state_dim)
    columns = [
        (state[:, _CUBE] - state[:, _GRIPPER]) / 0.1,
        state[:, _GRIPPER_VELOCITY] / 0.02,
        state[:, _CUBE_VELOCITY] / 0.02,
        state[:, [_COS_YAW, _SIN_YAW]] * 0.5,
        state[:, [_SPIN]] / 0.3,
    ]
    return torch.cat(columns, -1)


def _change_map(observation_dim: int) -> Tensor:
    """(state, observation): how a change of position or velocity shows in the observation."""
    state = torch.eye(PushRepresentation.state_dim)
    mapping = torch.zeros(len(state), observation_dim)
    for entries, source in (
        (layout.GRIPPER, state[:, _GRIPPER]),
        (layout.CUBE, state[:, _CUBE]),
        (layout.CUBE_FROM_GRIPPER, state[:, _CUBE] - state[:, _GRIPPER]),
        (layout.GRIPPER_VELOCITY, state[:, _GRIPPER_VELOCITY]),
        (layout.CUBE_RELATIVE_VELOCITY, state[:, _CUBE_VELOCITY] - state[:, _GRIPPER_VELOCITY]),
    ):
        mapping[:, entries][:, :2] = source
    return mapping


def _symmetries() -> Tensor:
    """(8, state, state): the square's turns and mirrors. A mirror reverses yaw and spin."""
    matrices = []
    for axes, signs in itertools.product(([0, 1], [1, 0]), itertools.product((1.0, -1.0), repeat=2)):
        planar = torch.diag(torch.tensor(signs))[axes]
        handedness = float(torch.linalg.det(planar))
        matrices.append(torch.block_diag(*[planar] * 4, torch.diag(torch.tensor([1.0, handedness, handedness]))))
    return torch.stack(matrices)
