"""What the learner is told about Fetch Push: it happens in a plane that looks alike everywhere and every way."""

import math

import torch
from torch import Tensor

from plangan_core.runtime.spec import Box, TaskSpec
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.representation import Representation, View

# The state: x and y of four vectors, then the cube's turn.
_GRIPPER, _CUBE, _GRIPPER_VELOCITY, _CUBE_VELOCITY = (slice(start, start + 2) for start in (0, 2, 4, 6))
_YAW, _SPIN = 8, 9
_VECTORS = 8
_QUARTER_TURN = math.pi / 2

_GRIPPER_BOX = Box((1.04, 0.38), (1.61, 1.12))
_TABLE_MARGIN_M = 0.025  # the cube is never pushed nearer the edge
_CONTACT_RADIUS_M = 0.048
_PUSH_SPEED = 0.5  # of full scale; at full speed one step drives the cube 1.5 cm into a wall
_MAX_LIFT_M = 0.008  # a cube higher than this is tumbling


class PushRepresentation(Representation):
    state_dim = 10
    control_dim = 2
    feature_dim = 11
    target_feature_dim = 4

    def __init__(self, spec: TaskSpec) -> None:
        super().__init__(spec)
        self.maps = _Maps(spec.observation_dim)

    def view(self, state: Tensor) -> View:
        return _PushView(self.maps, state)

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

    def control(self, action: Tensor) -> Tensor:
        return action[..., :2]

    def target(self, goal: Tensor) -> Tensor:
        return goal[..., :2]

    def achieved(self, state: Tensor) -> Tensor:
        return state[..., _CUBE]

    def goal(self, target: Tensor) -> Tensor:
        return torch.cat([target, torch.full_like(target[..., :1], layout.CUBE_REST_HEIGHT)], -1)

    def action(self, observation: Tensor, control: Tensor) -> Tensor:
        """Keep the gripper in its box and at pushing height, slow against the cube, and the cube on the table.

        A gripper that starts high comes down only beside the cube.
        """
        metres, pushing = self.spec.arm.metres_per_action, self.spec.pushing
        position, height = observation[..., layout.GRIPPER].split([2, 1], -1)
        cube = observation[..., layout.CUBE][..., :2]
        from_cube = cube - position
        distance = _length(from_cube).clamp(min=1e-6)
        push = from_cube / distance

        low, high = self.maps.cube_box
        room = (torch.relu(torch.where(push > 0, high - cube, cube - low)) / (push.abs() + 1e-6)).amin(-1, keepdim=True)
        allowed = (room / metres).clamp(max=_PUSH_SPEED) + torch.relu(distance - _CONTACT_RADIUS_M) / metres
        control = control / _length(control).clamp(min=1)  # the same top speed in every direction
        control = control - push * torch.relu((control * push).sum(-1, keepdim=True) - allowed)
        low, high = self.maps.gripper_box
        sideways = torch.minimum(torch.maximum(control, (low - position) / metres), (high - position) / metres)
        near = torch.minimum(distance, _length(from_cube - sideways * metres)) < pushing.standoff_m
        over_cube = near & (height > pushing.touch_height_m - 0.01)
        upward = (torch.where(over_cube, pushing.touch_height_m + 0.01, pushing.push_height_m) - height) / metres
        return torch.cat([sideways, upward, torch.zeros_like(upward)], -1).clamp(-1, 1)

    def observation_after(self, observation: Tensor, state: Tensor, next_state: Tensor) -> Tensor:
        return observation + (next_state - state) @ self.maps.state_to_observation

    def usable(self, observation: Tensor) -> Tensor:
        return (observation[..., layout.CUBE][..., 2] - layout.CUBE_REST_HEIGHT).abs() < _MAX_LIFT_M

    def augment(self, states: Tensor, controls: Tensor, targets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        flip = torch.rand(len(states), 1, 1) < 0.5
        mirror = torch.where(flip, self.maps.mirror, 1.0)
        return states * mirror, controls * mirror[..., :2], targets * mirror[..., :2]


class _PushView(View):
    """A frame whose x axis runs from the gripper to the cube, so that one push teaches pushes in all directions."""

    def __init__(self, maps: "_Maps", state: Tensor) -> None:
        self._maps, self._state = maps, state
        offset = state @ maps.offset
        length = _length(offset).clamp(min=1e-6)
        self._cos, self._sin = (offset / length).split(1, -1)
        # The cube and the closed fingers are square, so their headings matter only up to a quarter turn.
        bearing = torch.atan(self._sin / (self._cos + 1e-9))
        headings = torch.sin(state @ maps.headings + maps.heading_phases - 4 * bearing) * maps.heading_weights
        # Through tanh, the last centimetres before contact fill the range.
        gap = torch.tanh((length - 0.04) * 25)
        velocities = self._turn(state @ maps.velocities, state @ maps.velocities_turned)
        self.features = torch.cat([length * 10, gap, velocities, headings, state @ maps.spin], -1)

    def target_features(self, target: Tensor) -> Tensor:
        offset = self.to_local((target - self._state[..., _CUBE]) * 10)
        return torch.cat([offset, torch.tanh(offset * 2)], -1)

    def change_to(self, next_state: Tensor) -> Tensor:
        change = next_state - self._state
        change[..., _YAW] = (change[..., _YAW] + _QUARTER_TURN / 2) % _QUARTER_TURN - _QUARTER_TURN / 2
        maps = self._maps
        return (self._turn(change * maps.is_vector, change @ maps.turn) + change * (1 - maps.is_vector)) / maps.scale

    def after(self, change: Tensor) -> Tensor:
        maps = self._maps
        return self._state + self._turn(change * maps.vector_scale, change @ maps.turn_back) + change * maps.angle_scale

    def to_local(self, control: Tensor) -> Tensor:
        return self._turn(control, control @ self._maps.turn[:2, :2])

    def to_world(self, control: Tensor) -> Tensor:
        return self._turn(control, control @ self._maps.turn[:2, :2].T)

    def _turn(self, vectors: Tensor, turned_a_quarter: Tensor) -> Tensor:
        return vectors * self._cos + turned_a_quarter * self._sin


class _Maps:
    """Constant matrices, which `state @` turns into one operator of the graph each."""

    def __init__(self, observation_dim: int) -> None:
        state = torch.eye(PushRepresentation.state_dim)
        quarter = torch.tensor([[0.0, -1.0], [1.0, 0.0]])  # (x, y) @ quarter = (y, -x)
        self.turn = torch.block_diag(*[quarter] * 4, torch.zeros(2, 2))
        self.is_vector = (torch.arange(len(state)) < _VECTORS).float()
        self.mirror = torch.tensor([1.0, -1.0] * 4 + [-1.0, -1.0])
        self.scale = torch.tensor([0.02] * 2 + [0.01] * 2 + [0.02] * 4 + [0.2, 0.3])  # of a step's change
        self.vector_scale, self.angle_scale = self.scale * self.is_vector, self.scale * (1 - self.is_vector)
        self.turn_back = self.turn.T * self.scale

        self.offset = state[:, _CUBE] - state[:, _GRIPPER]
        self.velocities = torch.cat([state[:, _GRIPPER_VELOCITY], state[:, _CUBE_VELOCITY]], 1) / 0.02
        self.velocities_turned = self.turn @ self.velocities
        self.spin = state[:, [_SPIN]] / 0.3
        self.headings = state[:, [_YAW]] * torch.tensor([4.0, 4.0, 0.0, 0.0])  # the cube's, then the fingers'
        self.heading_phases = torch.tensor([0, _QUARTER_TURN] * 2)
        self.heading_weights = torch.tensor([0.7, 0.7, 0.3, 0.3])

        self.gripper_box = torch.tensor([_GRIPPER_BOX.low, _GRIPPER_BOX.high])
        self.cube_box = torch.tensor([layout.TABLE.low, layout.TABLE.high]) + torch.tensor([[1], [-1]]) * _TABLE_MARGIN_M
        self.state_to_observation = torch.zeros(len(state), observation_dim)
        for entries, source in (
            (layout.GRIPPER, state[:, _GRIPPER]),
            (layout.CUBE, state[:, _CUBE]),
            (layout.CUBE_FROM_GRIPPER, self.offset),
            (layout.GRIPPER_VELOCITY, state[:, _GRIPPER_VELOCITY]),
            (layout.CUBE_RELATIVE_VELOCITY, state[:, _CUBE_VELOCITY] - state[:, _GRIPPER_VELOCITY]),
        ):
            self.state_to_observation[:, entries][:, :2] = source


def _length(vector: Tensor) -> Tensor:
    return torch.linalg.vector_norm(vector, dim=-1, keepdim=True)


def _folded_yaw(euler: Tensor) -> Tensor:
    """The cube's yaw up to a quarter turn, whichever face is up.

    Seen from above, the cube's level axes are unit complex numbers with one fourth power, and its upright axis is 0.
    """
    cos_x, cos_y, cos_z = euler.cos().unbind(-1)
    sin_x, sin_y, sin_z = euler.sin().unbind(-1)
    # The first two rows of Rx Ry Rz, which is Gymnasium-Robotics' convention.
    x = torch.stack([cos_y * cos_z, -cos_y * sin_z, sin_y], -1)
    y = torch.stack([cos_x * sin_z + sin_x * sin_y * cos_z, cos_x * cos_z - sin_x * sin_y * sin_z, -sin_x * cos_y], -1)
    real, imaginary = x * x - y * y, 2 * x * y
    cos, sin = (real * real - imaginary * imaginary).sum(-1, keepdim=True), 2 * (real * imaginary).sum(-1, keepdim=True)
    return torch.atan2(sin, cos) / 4
