"""Pick up the part of a cell, and bring it to a point or a pose."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from plangan_core.cell.description import Cell, Reach, Table, rectangle
from plangan_core.cell.grasps import holds
from plangan_core.robot.state import State
from plangan_core.runtime.cell_spec import HEADING, PART, REST_HEIGHT, TILT, TOOL, TOOL_HEADING, TOPPLED, WIDTH
from plangan_core.tasks.cell.state import TIPPED_M
from plangan_core.tasks.cell.task import CellTask

if TYPE_CHECKING:
    from plangan_core.tasks.representation import Representation

_PRACTICE_SIDE_M = 0.24  # of the square in which goals lie in training
_RUN_OFF_M = 0.3


class PickCellTask(CellTask):
    positions = tuple(np.r_[TOOL, PART, HEADING, TOOL_HEADING, WIDTH].tolist())
    structure: ClassVar = {"effector": np.r_[TOOL].tolist()}
    practice_options: ClassVar = {"practice": True}
    settings: ClassVar = {
        "env_steps": 2400,
        "evaluate_every": 1200,
        "evaluation_episodes": 16,
        "initial_updates": 600,
        "updates_per_step": 0.5,
        "collection": {
            "envs": 16,
            "round_steps": 25,
            "random_episodes": 8,
            "action_noise": 0.1,
            "chain_goals": True,
            "linger_steps": 3,
            "reset_chance": 0.6,
            "wander": (0.1, 0.1, 0.1, 3.0, 0.1),
        },
        "hindsight": {"min_displacement": 0.1, "on_arrival": True, "mean_steps_ahead": 6, "recency": 2},
        "networks": {"hidden": 64},
        "learner": {"regulariser": 0, "model_steps": 2},
        "planning": {
            "horizon": 3,
            "proposals": 12,
            "copies": 1,
            "members": "shared",
            "discount": 0.96,
            "distance_cost": 0.6,
            "log_distance": True,
            "lead_in_cost": 1.0,
        },
        "critic": {"guidance": 2.0},
    }

    def state_of(self, observation: np.ndarray) -> State:
        cos, sin = observation[TOOL_HEADING]
        return super().state_of(observation)._replace(width_m=observation[WIDTH], tool_yaw=float(np.arctan2(sin, cos)))

    def is_unsafe(self, observation: np.ndarray) -> bool:
        """The part has tipped over, or is off the table and not held."""
        held = holds(self.cell, observation[PART] - observation[TOOL], observation[WIDTH])
        astray = abs(observation[PART][2] - observation[REST_HEIGHT]) > TIPPED_M
        return bool(observation[TILT] > TOPPLED or (astray and not held))

    def has_strayed(self, observation: np.ndarray) -> bool:
        return self.is_unsafe(observation) or not self._practice_workspace.contains(observation[PART], _RUN_OFF_M / 3)

    def sample_goal(self, rng: np.random.Generator) -> np.ndarray:
        return np.append(super().sample_goal(rng), rng.uniform(-np.pi, np.pi))[: self.spec.goal_dim]

    def make_representation(self) -> "Representation":
        from plangan_core.tasks.cell.pick_representation import GraspRepresentation

        return GraspRepresentation(self.spec)

    @cached_property
    def _practice_cell(self) -> Cell:
        assert self.cell.grasp is not None
        side_m = _PRACTICE_SIDE_M + 2 * self.cell.part.radius
        wide = (rectangle(side_m + _RUN_OFF_M, side_m + _RUN_OFF_M),)
        return replace(
            self.cell,
            table=Table(center=(0.0, 0.0, self.cell.table.height), size=(side_m + 2 * _RUN_OFF_M,) * 2),
            obstacles=(),
            arm=None,
            reach=Reach(
                posture=(),
                pushing=wide,
                travelling=(rectangle(*[_PRACTICE_SIDE_M + 2 * np.hypot(*self.cell.grasp.center)] * 2),),
            ),
        )
