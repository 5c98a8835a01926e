"""Four Rooms: steer a ball through doors to a point, and stop it there."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from plangan_core.runtime.box import Box
from plangan_core.runtime.spec import TaskSpec
from plangan_core.tasks.planar.task import PlanarTask

if TYPE_CHECKING:
    from torch import Tensor


def _mirror(observation: "Tensor", action: "Tensor", goal: "Tensor") -> tuple["Tensor", "Tensor", "Tensor"]:
    signs = observation.new_tensor([-1, 1, -1, 1])
    return observation * signs, action * signs[:2], goal * signs[:2]


def _half_turn(observation: "Tensor", action: "Tensor", goal: "Tensor") -> tuple["Tensor", "Tensor", "Tensor"]:
    return -observation, -action, -goal


def _swap_axes(observation: "Tensor", action: "Tensor", goal: "Tensor") -> tuple["Tensor", "Tensor", "Tensor"]:
    return observation[..., [1, 0, 3, 2]], action.flip(-1), goal.flip(-1)


class FourRooms(PlanarTask):
    env_id = "plangan/FourRooms-v0"
    name = "four_rooms"
    spec = TaskSpec(
        name=name,
        observation_dim=4,
        actions=Box((-1.0,) * 2, (1.0,) * 2),
        achieved_index=0,
        tolerance_m=0.1,
        length_scale_m=0.1,
        workspace=Box((-3.4, -3.4), (3.4, 3.4)),
        control_period_s=0.2,
        episode_steps=50,
    )
    discovers = False
    positions = (0, 1)
    symmetries = (_mirror, _half_turn, _swap_axes)
    settings: ClassVar = {
        "env_steps": 20_000,
        "updates_per_step": 0.7,
        "collection": {
            "envs": 8,
            "round_steps": 75,
            "chain_goals": True,
            "join_goals": True,
            "linger_steps": 2,
            "action_noise": 0.25,
            "wander": (0.4, 0.4),
        },
        "hindsight": {"mean_steps_ahead": 14, "min_step": 0.3, "recency": 1},
        "planning": {"horizon": 26, "discount": 0.85, "sharpness": 10, "distance_limit": 11},
    }
    camera: Mapping[str, Any] = {"lookat": (0, 0, 0), "distance": 11.5, "azimuth": 90, "elevation": -89}

    def features(self, observation: "Tensor") -> list["Tensor"]:
        """The place within its room, sharply near the walls and the door posts, and the last of the speed."""
        position, velocity = observation.split(2, -1)
        from_middle = (position.abs() - 2).abs()
        return [
            (position * 1.57).sin(),
            (from_middle * 4 - 5).tanh(),
            (from_middle * 4 - 1.6).tanh(),
            (velocity * 2).tanh(),
        ]

    def goal_features(self, observation: "Tensor", goal: "Tensor") -> list["Tensor"]:
        """Which of the two inner walls lie between here and the goal, and from which side."""
        crossings = (goal * 3).tanh() - (observation[..., :2] * 3).tanh()
        return [crossings, crossings.abs(), crossings * crossings.abs().flip(-1)]

    def sample_goal(self, rng: np.random.Generator) -> np.ndarray:
        return np.asarray(rng.choice([-2, 2], 2) + rng.uniform(-1.4, 1.4, 2))

    def hold(self, latched: np.ndarray, observation: np.ndarray) -> np.ndarray:
        return np.clip(5 * (latched[:2] - observation[:2]) - 2.4 * observation[2:], -1, 1)
