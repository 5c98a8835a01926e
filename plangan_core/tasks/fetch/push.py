"""Fetch Push: slide a cube to a point on the table with closed fingers."""

from typing import TYPE_CHECKING

from plangan_core.runtime.spec import Arm, Box, TaskSpec
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.task import Task

if TYPE_CHECKING:
    import gymnasium

    from plangan_core.tasks.representation import Representation

_Z = layout.CUBE_REST_HEIGHT


class FetchPush(Task):
    spec = TaskSpec(
        name="fetch_push",
        observation_dim=25,
        action_dim=4,
        achieved_index=layout.CUBE.start,
        tolerance_m=0.05,
        workspace=Box((1.15, 0.50, _Z), (1.52, 1.00, _Z)),
        control_period_s=0.04,
        episode_steps=50,
        arm=Arm(position_index=layout.GRIPPER.start, metres_per_action=0.05),
    )
    stock_goals = Box((1.213, 0.599, _Z), (1.513, 0.899, _Z))

    def make_env(self) -> "gymnasium.Env":
        from plangan_core.tasks.fetch.environment import make_push_env

        return make_push_env()

    def make_representation(self) -> "Representation":
        from plangan_core.tasks.fetch.push_representation import PushRepresentation

        return PushRepresentation(self.spec)
