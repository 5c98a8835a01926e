"""Reacher: bring the tip of a three-link arm to a point, and keep it there."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from plangan_core.runtime.box import Box
from plangan_core.runtime.spec import TaskSpec
from plangan_core.tasks.planar.task import PlanarTask

if TYPE_CHECKING:
    from torch import Tensor

_COS, _SIN, _RATES, _TIP = slice(0, 3), slice(3, 6), slice(6, 9), slice(9, 11)
_GOAL_RADIUS_M = 0.2


def _mirror(observation: "Tensor", action: "Tensor", goal: "Tensor") -> tuple["Tensor", "Tensor", "Tensor"]:
    signs = observation.new_tensor([1] * 3 + [-1] * 6 + [1, -1])
    return observation * signs, -action, goal * signs[_TIP]


def _rotate(observation: "Tensor", action: "Tensor", goal: "Tensor") -> tuple["Tensor", "Tensor", "Tensor"]:
    angle = observation.new_empty(len(observation), 1, 1).uniform_(0, 2 * math.pi)

    def turned(source: "Tensor", xs: list[int], ys: list[int]) -> "Tensor":
        result, x, y = source.clone(), source[..., xs], source[..., ys]
        result[..., xs], result[..., ys] = x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos()
        return result

    return turned(observation, [0, 1, 2, 9], [3, 4, 5, 10]), action, turned(goal, [0], [1])


class Reacher(PlanarTask):
    env_id = "plangan/Reacher-v0"
    name = "reacher"
    spec = TaskSpec(
        name=name,
        observation_dim=11,
        actions=Box((-1.0,) * 3, (1.0,) * 3),
        achieved_index=_TIP.start,
        tolerance_m=0.02,
        length_scale_m=0.02,
        workspace=Box((-_GOAL_RADIUS_M,) * 2, (_GOAL_RADIUS_M,) * 2),
        control_period_s=0.02,
        episode_steps=50,
    )
    positions = tuple(np.r_[_COS, _SIN, _TIP].tolist())
    symmetries = (_mirror, _rotate)
    settings: ClassVar = {"env_steps": 10_000, "collection": {"linger_steps": 10}}
    camera: Mapping[str, Any] = {"lookat": (0, 0, 0), "distance": 0.85, "azimuth": 90, "elevation": -89}

    def features(self, observation: "Tensor") -> list["Tensor"]:
        """The links' velocities, the last of the joints' rates, and how near each is to its limit."""
        cos, sin, rates = observation[..., _COS], observation[..., _SIN], observation[..., _RATES]
        turning = rates.cumsum(-1)
        bend_cos = cos[..., 1:] * cos[..., :2] + sin[..., 1:] * sin[..., :2]
        bend_sin = sin[..., 1:] * cos[..., :2] - cos[..., 1:] * sin[..., :2]
        folded = (0.3 * bend_sin / (1.01 + bend_cos.clamp(min=-1))).tanh()
        return [sin * turning, cos * turning, (rates / 3).tanh(), bend_cos, bend_sin, folded]

    def goal_features(self, observation: "Tensor", goal: "Tensor") -> list["Tensor"]:
        """How the goal lies across and along each link."""
        offset = goal - observation[..., _TIP]
        x, y = (2 * offset / (offset.norm(dim=-1, keepdim=True) + 0.04)).split(1, -1)
        cos, sin = observation[..., _COS], observation[..., _SIN]
        return [cos * y - sin * x, cos * x + sin * y]

    def merit(self, observation: "Tensor") -> "Tensor":
        """Arrive slowly and unfolded. Otherwise the elbow goes on turning under a still tip, until it hits a limit."""
        cos, sin = observation[..., _COS], observation[..., _SIN]
        most_folded = (cos[..., 1:] * cos[..., :2] + sin[..., 1:] * sin[..., :2]).amin(-1)
        return (-observation[..., _RATES].norm(dim=-1) / 4).exp() * (most_folded + 1).clamp(0.002, 0.2) + 1e-9

    def sample_goal(self, rng: np.random.Generator) -> np.ndarray:
        angle = rng.uniform(0, 2 * math.pi)
        return _GOAL_RADIUS_M * math.sqrt(rng.random()) * np.array([math.cos(angle), math.sin(angle)])

    def hold(self, latched: np.ndarray, observation: np.ndarray) -> np.ndarray:
        wanted, actual = (vector[_COS] + 1j * vector[_SIN] for vector in (latched, observation))
        joint_errors = np.angle(np.exp(1j * np.diff(np.angle(wanted / actual), prepend=0)))
        return np.clip(5 * joint_errors - 0.27 * observation[_RATES], -1, 1)
