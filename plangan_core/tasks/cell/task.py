"""Push the part of a cell to a point."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from plangan_core.cell.description import Cell, Reach, Table, rectangle
from plangan_core.cell.viewpoint import cell_view
from plangan_core.robot.state import State
from plangan_core.runtime.box import Box
from plangan_core.runtime.cell_spec import HEADING, PART, TOOL, cell_spec, tool_limits
from plangan_core.runtime.spec import TaskSpec
from plangan_core.tasks.arm_task import ArmTask
from plangan_core.tasks.cell import state as states

if TYPE_CHECKING:
    import gymnasium

    from plangan_core.sim.cell_simulator import CellSimulator
    from plangan_core.sim.hardware import NoiseModel
    from plangan_core.tasks.representation import Representation

_PRACTICE_SCALES = 4.5  # the side of the square in which goals lie in training, in length scales
_RUN_OFF_SCALES = 3.0  # from there to the table's edge


class CellTask(ArmTask):
    env_id = "plangan/Cell-v0"
    positions = tuple(np.r_[TOOL, PART, HEADING].tolist())
    structure: ClassVar = {  # for a run with `discovery`, in place of the representation that knows the outline
        "effector": np.r_[TOOL].tolist(),
        "free_axes": (0, 1),
        "anchored_axes": (),
        "flat_axes": (2,),
    }
    settings: ClassVar = {
        "env_steps": 6000,
        "evaluation_episodes": 20,
        "collection": {"envs": 8, "round_steps": 50, "random_episodes": 3, "action_noise": 0.3, "chain_goals": True},
        "hindsight": {"min_displacement": 0.04, "on_arrival": True},
        "networks": {"hidden": 64},
        "planning": {
            "proposals": 12,
            "copies": 2,
            "horizon": 8,
            "members": "shared",
            "lead_in_cost": 0.05,
            "detour_cost": 0.1,
            "stop_within": 0.5,
        },
    }

    def __init__(self, cell: Cell, trained: TaskSpec | None = None) -> None:
        self.cell, self.spec, self.tool_limits = cell, cell_spec(cell, trained), tool_limits(cell)
        assert self.spec.arm is not None
        self.step_m = self.spec.arm.metres_per_action
        self.camera = cell_view(cell)

    @property
    def name(self) -> str:
        return self.spec.name

    def observe(self, state: State) -> np.ndarray:
        return states.observe(state, self.spec)

    def state_of(self, observation: np.ndarray) -> State:
        return states.state_of(observation)

    def is_unsafe(self, observation: np.ndarray) -> bool:
        """The part has tipped over, or fallen."""
        return bool(abs(observation[PART][2] - self.cell.rest_height) > states.TIPPED_M)

    def has_strayed(self, observation: np.ndarray) -> bool:
        return not self._practice_workspace.contains(observation[PART], self.spec.length_scale_m)

    def sample_goal(self, rng: np.random.Generator) -> np.ndarray:
        return self._practice_workspace.sample(rng)

    def make_env(self) -> "gymnasium.Env":
        """A clear table of its own, since the skill is told nothing of the cell's."""
        from plangan_core.tasks.cell.making import make_cell_env

        return make_cell_env(self._practice_cell)

    def make_representation(self) -> "Representation":
        from plangan_core.tasks.cell.representation import CellRepresentation

        return CellRepresentation(self.spec)

    def make_simulator(self, world: str, seed: int | None, noise: "NoiseModel | None" = None) -> "CellSimulator":
        from plangan_core.sim.cell_simulator import CellSimulator
        from plangan_core.sim.hardware import NoiseModel
        from plangan_core.sim.world import World, load_world

        return CellSimulator(self, load_world(world, self.cell) if world else World(), noise or NoiseModel(), seed)

    @cached_property
    def _practice_cell(self) -> Cell:
        scale_m, height = self.spec.length_scale_m, self.cell.table.height
        side_m = (_PRACTICE_SCALES + 2) * scale_m + 0.016
        return replace(
            self.cell,
            table=Table(center=(0.0, 0.0, height), size=(side_m + 2 * _RUN_OFF_SCALES * scale_m,) * 2),
            obstacles=(),
            arm=None,
            reach=Reach(posture=(), pushing=(rectangle(side_m, side_m),), travelling=()),
        )

    @cached_property
    def _practice_workspace(self) -> Box:
        return cell_spec(self._practice_cell).workspace
