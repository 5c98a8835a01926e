"""Turn gym-pusht's T into its target. The observation is its `state`, and an action is the place to go to."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from plangan_core.runtime.box import Box
from plangan_core.runtime.goal_space import Turning
from plangan_core.runtime.spec import TaskSpec
from plangan_core.tasks.pose_task import PoseTask, Scene

if TYPE_CHECKING:
    import gymnasium
    import shapely
    from torch import Tensor

    from plangan_core.runtime.pusher import Pusher

_TOOL, _POSE = slice(0, 2), slice(2, 5)  # of the observation. The pose is of the middle of the T's top edge.

_OUTLINE = ((-60, 0), (60, 0), (60, 30), (15, 30), (15, 120), (-15, 120), (-15, 30), (-60, 30))
_CENTROID_Y = (120 * 30 * 15 + 30 * 90 * 75) / (120 * 30 + 30 * 90)
_SIDE = 512.0
_WALL_MARGIN = 90.0  # from the centroid to the edge of the picture, beyond which the T cannot touch a wall


class PushT(PoseTask):
    name = "pusht"
    env_id = "gym_pusht/PushT-v0"
    settings: ClassVar = {"method": "push_search", "env_steps": 1000, "evaluation_episodes": 5}
    spec = TaskSpec(
        name=name,
        observation_dim=_POSE.stop,
        actions=Box((0.0, 0.0), (_SIDE, _SIDE)),
        achieved_index=_POSE.start,
        tolerance_m=2.0,  # with the angle's, about where the environment's own flag is raised
        length_scale_m=100.0,
        workspace=Box((0.0, 0.0), (_SIDE, _SIDE)),
        control_period_s=0.1,
        episode_steps=300,
        turning=Turning(tolerance_rad=math.radians(2.5), symmetry=1, yaw_index=_POSE.stop - 1, as_heading=False),
    )

    @cached_property
    def pusher(self) -> "Pusher":
        from plangan_core.runtime.pusher import Pusher

        outline = tuple((x, y - _CENTROID_Y) for x, y in _OUTLINE)
        return Pusher(outline=outline, tool_radius=15.0, travel_step=35.0, push_step=14.0, least_clearance=10.0)

    @property
    def rooms(self) -> tuple["shapely.Geometry", "shapely.Geometry"]:
        import shapely

        picture = shapely.box(0, 0, _SIDE, _SIDE)
        return picture.buffer(-_WALL_MARGIN), picture

    def make_env(self) -> "gymnasium.Env":
        from plangan_core.tasks.pusht.env import PushTGoals

        return PushTGoals(self.env_id)

    def scene(self, observation: "Tensor") -> Scene:
        tool = observation[..., _TOOL]
        return Scene(self.pose_of(observation[..., _POSE]), tool, *tool.new_zeros(*tool.shape[:-1], 3).split(2, -1))

    def observation_of(self, pose: "Tensor", tool: "Tensor", before: "Tensor") -> "Tensor":
        import torch

        return torch.cat([tool, self.goal_of(pose)], -1)

    def pose_of(self, goal: "Tensor") -> "Tensor":
        return _along_stem(goal, _CENTROID_Y)

    def goal_of(self, pose: "Tensor") -> "Tensor":
        return _along_stem(pose, -_CENTROID_Y)

    def action(self, observation: "Tensor", command: "Tensor") -> "Tensor":
        return (observation[..., _TOOL] + command).clamp(0.0, _SIDE)

    def command(self, observation: "Tensor", action: "Tensor") -> "Tensor":
        return action - observation[..., _TOOL]

    def usable(self, observation: "Tensor") -> "Tensor":
        """The T is clear of the walls."""
        centroid = self.scene(observation).pose[..., :2]
        return ((centroid - _SIDE / 2).abs() < _SIDE / 2 - _WALL_MARGIN).all(-1)


def _along_stem(pose: "Tensor", length: float) -> "Tensor":
    from plangan_core.planar import composed

    return composed(pose, pose.new_tensor([0.0, length, 0.0]))
