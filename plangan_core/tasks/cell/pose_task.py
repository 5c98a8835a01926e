"""Push the part of a cell to a pose. A goal is (x, y, z, yaw)."""

from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from plangan_core.cell.free_space import free_space
from plangan_core.runtime.cell_spec import HEADING, HIDDEN, PART, TOOL, TOOL_THEN, UNSEEN, cell_pusher
from plangan_core.runtime.pusher import Pusher
from plangan_core.tasks.cell.state import can_push
from plangan_core.tasks.cell.task import CellTask
from plangan_core.tasks.pose_task import PoseTask, Scene

if TYPE_CHECKING:
    import shapely
    from torch import Tensor


class PoseCellTask(CellTask, PoseTask):
    settings: ClassVar = {"method": "push_search", "env_steps": 2000, "evaluation_episodes": 5}

    @cached_property
    def pusher(self) -> Pusher:
        return cell_pusher(self.spec)

    @property
    def rooms(self) -> tuple["shapely.Geometry", "shapely.Geometry"]:
        space = free_space(self._practice_cell)
        return space.part, space.tool

    def scene(self, observation: "Tensor") -> Scene:
        import torch

        cos, sin = observation[..., HEADING].split(1, -1)
        yaw = torch.atan2(sin, cos + 1e-12)  # ONNX's divides the one by the other
        pose = torch.cat([observation[..., PART.start : PART.start + 2], yaw], -1)
        return Scene(pose, observation[..., TOOL_THEN], observation[..., UNSEEN], observation[..., HIDDEN:])

    def observation_of(self, pose: "Tensor", tool: "Tensor", before: "Tensor") -> "Tensor":
        import torch

        from plangan_core.planar import heading

        tool_z, part_z = (before[..., each.stop - 1 : each.stop] for each in (TOOL, PART))
        settled = [tool, torch.zeros_like(tool), before[..., UNSEEN.stop :]]
        return torch.cat([tool, tool_z, pose[..., :2], part_z, heading(pose), *settled], -1)

    def pose_of(self, goal: "Tensor") -> "Tensor":
        return goal[..., [0, 1, 3]]

    def goal_of(self, pose: "Tensor") -> "Tensor":
        import torch

        return torch.cat([pose[..., :2], torch.full_like(pose[..., 2:], self.cell.rest_height), pose[..., 2:]], -1)

    def action(self, observation: "Tensor", command: "Tensor") -> "Tensor":
        import torch

        return torch.cat([command / self.step_m, torch.zeros_like(command[..., :1])], -1).clamp(-1.0, 1.0)

    def command(self, observation: "Tensor", action: "Tensor") -> "Tensor":
        return action[..., :2] * self.step_m

    def usable(self, observation: "Tensor") -> "Tensor":
        return can_push(self.cell, observation) & (observation[..., HIDDEN] == 0)
