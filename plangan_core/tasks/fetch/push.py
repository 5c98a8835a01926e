"""Fetch Push: slide a cube to a point on the table with closed fingers."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from plangan_core.runtime.box import Box
from plangan_core.runtime.spec import TaskSpec
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.task import COMMON_SPEC, FetchTask

if TYPE_CHECKING:
    from plangan_core.tasks.representation import Representation

_Z = layout.CUBE_REST_HEIGHT

STOCK_GOALS = Box((1.213, 0.599, _Z), (1.513, 0.899, _Z))


class FetchPush(FetchTask):
    env_id = "FetchPush-v4"
    name = "fetch_push"
    spec = TaskSpec(name=name, workspace=Box((1.13, 0.47, _Z), (1.52, 1.03, _Z)), pushing=layout.PUSHING, **COMMON_SPEC)
    positions = tuple(np.r_[layout.GRIPPER, layout.CUBE].tolist())
    settings: ClassVar = {
        "env_steps": 4_000,
        "evaluate_every": 1_000,
        "evaluation_episodes": 20,
        "collection": {"round_steps": 100, "random_episodes": 3, "action_noise": 0.3, "chain_goals": True},
        "hindsight": {"min_displacement": 0.3, "on_arrival": True},
        "networks": {"hidden": 64},
        "planning": {
            "proposals": 12,
            "copies": 2,
            "horizon": 3,
            "members": "shared",
            "lead_in_cost": 0.15,
            "detour_cost": 0.5,
            "outside_cost": 10,
            "stop_within": 0.6,
        },
    }

    def make_representation(self) -> "Representation":
        from plangan_core.tasks.fetch.push_representation import PushRepresentation

        return PushRepresentation(self.spec)
