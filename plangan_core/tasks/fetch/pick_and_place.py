"""Fetch Pick and Place: bring a cube to a point on the table or in the air."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from plangan_core.runtime.box import Box
from plangan_core.runtime.spec import TaskSpec
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.task import COMMON_SPEC, FetchTask

if TYPE_CHECKING:
    from plangan_core.tasks.representation import Representation

_Z = layout.CUBE_REST_HEIGHT


class FetchPickAndPlace(FetchTask):
    env_id = "FetchPickAndPlace-v4"
    name = "fetch_pick_and_place"
    spec = TaskSpec(name=name, workspace=Box((1.18, 0.58, _Z), (1.50, 0.92, _Z + 0.45)), **COMMON_SPEC)
    positions = tuple(np.r_[layout.GRIPPER, layout.CUBE, layout.FINGERS].tolist())
    settings: ClassVar = {
        "env_steps": 8_000,
        "updates_per_step": 0.6,
        "collection": {
            "envs": 4,
            "action_noise": 0.15,
            "random_episodes": 4,
            "chain_goals": True,
            "wander": (0.3, 0.3, 0.3, 1.5),
        },
        "hindsight": {"min_displacement": 0.3, "on_arrival": True, "rarity": 0.4, "mean_steps_ahead": 10, "recency": 2},
        "learner": {"regulariser": 0},
        "planning": {"horizon": 6, "lead_in_cost": 0.15, "outside_cost": 5, "stop_within": 0.6},
    }
    camera: Mapping[str, Any] = {"lookat": (1.33, 0.75, 0.6), "distance": 1.15, "azimuth": 125, "elevation": -18}

    def make_representation(self) -> "Representation":
        from plangan_core.tasks.fetch.pick_representation import PickRepresentation

        return PickRepresentation(self.spec)

    def sample_goal(self, rng: np.random.Generator) -> np.ndarray:
        """Half on the table, as the environment's own are."""
        goal = super().sample_goal(rng)
        return goal if rng.random() < 0.5 else np.append(goal[:2], _Z)
