"""Fetch Push: slide a cube to a point on the table with closed fingers."""

from typing import TYPE_CHECKING

from plangan_core.runtime.spec import Arm, Box, Pushing, TaskSpec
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
        workspace=Box((1.13, 0.47, _Z), (1.52, 1.03, _Z)),
        control_period_s=0.04,
        episode_steps=50,
        arm=Arm(position_index=layout.GRIPPER.start, metres_per_action=0.05),
        pushing=Pushing(
            object_radius_m=layout.CUBE_SIZE / 2,
            finger_radius_m=0.015,
            push_height_m=0.431,  # fingertips low enough not to tip the cube, palm high enough to clear an 8 cm wall
            touch_height_m=0.4695,
            travel_height_m=0.525,
        ),
    )
    stock_goals = Box((1.213, 0.599, _Z), (1.513, 0.899, _Z))

    def make_env(self) -> "gymnasium.Env":
        from plangan_core.tasks.fetch.environment import make_push_env

        return make_push_env()

    def make_representation(self) -> "Representation":
        from plangan_core.tasks.fetch.push_representation import PushRepresentation

        return PushRepresentation(self.spec)
