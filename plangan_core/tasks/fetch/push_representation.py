"""What the learner is told about Fetch Push: it happens in a plane that looks alike everywhere and every way."""

import torch
from torch import Tensor

from plangan_core.tasks.fetch import layout, motion, push_view
from plangan_core.tasks.fetch.layout import ARM, PUSHING
from plangan_core.tasks.fetch.orientation import cube_heading
from plangan_core.tasks.fetch.push_view import PushView
from plangan_core.tasks.representation import Representation, View, length

_GRIPPER_BOX = torch.tensor([[1.05, 0.39, PUSHING.push_height_m], [1.61, 1.11, PUSHING.travel_height_m]])
_CUBE_BOX = torch.tensor([layout.TABLE.low, layout.TABLE.high]) + torch.tensor([[1], [-1]]) * layout.CUBE_SIZE / 2
_CONTACT_RADIUS_M = 0.048
_BEHIND_M = 0.04
_PUSH_SPEED = 0.5  # of full scale; at full speed one step drives the cube 1.5 cm into a wall
_MAX_LIFT_M = 0.008  # a cube higher than this is tumbling
_RESTING_STEPS = 10  # nothing that is thrown keeps its height for so long
_LEVEL_RADIANS = 0.05

_LEVEL_MOTION = [index for index in range(motion.FINGERS.start) if index % 3 < 2]
_FROM_OBSERVATION = motion.FROM_OBSERVATION[:, _LEVEL_MOTION]
_TO_OBSERVATION = torch.eye(push_view.STATE_DIM, len(_LEVEL_MOTION)) @ motion.TO_OBSERVATION[_LEVEL_MOTION]


class PushRepresentation(Representation):
    state_dim = push_view.STATE_DIM
    control_dim = 2
    feature_dim = 11
    target_feature_dim = 4
    gripper_box = _GRIPPER_BOX

    def view(self, state: Tensor) -> View:
        return PushView(state)

    def state(self, observation: Tensor) -> Tensor:
        heading, spin = cube_heading(observation[..., layout.CUBE_EULER]), observation[..., layout.CUBE_SPIN][..., 2:]
        return torch.cat([observation @ _FROM_OBSERVATION, heading, spin], -1)

    def control(self, action: Tensor) -> Tensor:
        return action[..., :2]

    def target(self, goal: Tensor) -> Tensor:
        return goal[..., :2]

    def achieved(self, state: Tensor) -> Tensor:
        return state[..., push_view.CUBE]

    def goal(self, target: Tensor) -> Tensor:
        return torch.cat([target, torch.full_like(target[..., :1], layout.CUBE_REST_HEIGHT)], -1)

    def action(self, observation: Tensor, control: Tensor) -> Tensor:
        """Keep the gripper in its box and at pushing height, slow against the cube, and the cube on the table.

        A gripper that starts high comes down only beside the cube.
        """
        metres, pushing = ARM.metres_per_action, PUSHING
        position, height = observation[..., layout.GRIPPER].split([2, 1], -1)
        cube = observation[..., layout.CUBE][..., :2]
        from_cube = cube - position
        distance = length(from_cube).clamp(min=1e-6)
        push = from_cube / distance

        low, high = _CUBE_BOX
        room = (torch.relu(torch.where(push > 0, high - cube, cube - low)) / (push.abs() + 1e-6)).amin(-1, keepdim=True)
        allowed = (room / metres).clamp(max=_PUSH_SPEED) + torch.relu(distance - _CONTACT_RADIUS_M) / metres
        control = control / length(control).clamp(min=1)  # the same top speed in every direction
        control = control - push * torch.relu((control * push).sum(-1, keepdim=True) - allowed)
        low, high = _GRIPPER_BOX[:, :2]
        sideways = torch.minimum(torch.maximum(control, (low - position) / metres), (high - position) / metres)
        near = torch.minimum(distance, length(from_cube - sideways * metres)) < pushing.standoff_m
        over_cube = near & (height > pushing.touch_height_m - 0.01)
        upward = (torch.where(over_cube, pushing.touch_height_m + 0.01, pushing.push_height_m) - height) / metres
        return torch.cat([sideways, upward, torch.zeros_like(upward)], -1).clamp(-1, 1)

    def reach_distance(self, state: Tensor, target: Tensor) -> Tensor:
        """To just behind the cube. It guides rollouts that are too short to get there."""
        cube = state[..., push_view.CUBE]
        ahead = target - cube
        return length(cube - state[..., push_view.GRIPPER] - ahead * (_BEHIND_M / (length(ahead) + 1e-3)))

    def observation_after(self, observation: Tensor, state: Tensor, next_state: Tensor) -> Tensor:
        return (next_state - state) @ _TO_OBSERVATION + observation

    def usable(self, observation: Tensor) -> Tensor:
        """The part lies flat on a table at z = 0.4 m, and the gripper is less than 5.5 cm above that.

        `observation` is one episode's. Recorded data may have the gripper higher, where it cannot push.
        """
        flat = (observation[..., layout.CUBE][..., 2] - _rest_height(observation)).abs() < _MAX_LIFT_M
        return flat & (observation[..., layout.GRIPPER][..., 2] < PUSHING.touch_height_m - 0.015)

    def augment(self, states: Tensor, controls: Tensor, targets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        flip = torch.rand(len(states), 1, 1) < 0.5
        mirror = torch.where(flip, push_view.MIRROR, 1.0)
        return states * mirror, controls * mirror[..., :2], targets * mirror[..., :2]


def _rest_height(observations: Tensor) -> float:
    """Of the part's centre, in one episode: the cube's, unless it is seen to lie level at another height."""
    heights, tilts = observations[..., layout.CUBE][..., 2], observations[..., layout.CUBE_EULER][..., :2]
    level = (torch.sin(2 * tilts).abs() < 2 * _LEVEL_RADIANS).all(-1)  # on any face
    heights = heights[level & (heights > layout.TABLE_HEIGHT)]
    usual, margin = float(heights.median()), _MAX_LIFT_M / 2
    rests = ((heights - usual).abs() < margin).sum() >= _RESTING_STEPS
    return usual if rests and abs(usual - layout.CUBE_REST_HEIGHT) > margin else layout.CUBE_REST_HEIGHT
