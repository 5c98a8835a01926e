"""What the Fetch tasks share."""

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.spatial.transform import Rotation

from plangan_core.frames import Pose
from plangan_core.robot.state import State
from plangan_core.runtime.box import Box
from plangan_core.tasks.arm_task import ArmTask
from plangan_core.tasks.fetch import layout

if TYPE_CHECKING:
    from plangan_core.sim.simulator import Simulator

COMMON_SPEC: dict[str, Any] = {
    "observation_dim": layout.OBSERVATION_DIM,
    "actions": Box((-1.0,) * 4, (1.0,) * 4),
    "achieved_index": layout.CUBE.start,
    "tolerance_m": layout.CELL.tolerance,
    "length_scale_m": layout.CUBE_SIZE,
    "control_period_s": 0.04,
    "episode_steps": 50,
    "arm": layout.ARM,
}
_THROWN_M = 0.02  # above its resting height; a cube that only tips over rises half as far
_OBSERVED_SHARE_OF_SPEED = 0.7  # the simulated arm slows toward the end of each step, which is when it is observed
_EULER = "XYZ"


class FetchTask(ArmTask):
    cell, tool_limits, step_m = layout.CELL, layout.GRIPPER_LIMITS, layout.METRES_PER_STEP
    camera: Mapping[str, Any] = {"lookat": (1.33, 0.75, 0.44), "distance": 0.85, "azimuth": 125, "elevation": -35}

    def observe(self, state: State) -> np.ndarray:
        observation, gripper_move = np.zeros(layout.OBSERVATION_DIM), _OBSERVED_SHARE_OF_SPEED * state.tool_move
        observation[layout.GRIPPER], observation[layout.CUBE] = state.tool, state.part.position
        observation[layout.CUBE_FROM_GRIPPER] = state.part.position - state.tool
        observation[layout.FINGERS] = state.width_m / 2
        with warnings.catch_warnings():  # a cube on its side is in gimbal lock, and any of its angles will do
            warnings.simplefilter("ignore", UserWarning)
            observation[layout.CUBE_EULER] = Rotation.from_matrix(state.part.rotation).as_euler(_EULER)
        observation[layout.GRIPPER_VELOCITY] = gripper_move
        observation[layout.CUBE_RELATIVE_VELOCITY] = state.part_move - gripper_move
        return observation

    def state_of(self, observation: np.ndarray) -> State:
        rotation = Rotation.from_euler(_EULER, observation[layout.CUBE_EULER]).as_matrix()
        return State(observation[layout.GRIPPER], Pose(observation[layout.CUBE], rotation))

    def is_unsafe(self, observation: np.ndarray) -> bool:
        """The cube is off the table, or in the air and not between the fingers."""
        cube, gripper = observation[layout.CUBE], observation[layout.GRIPPER]
        held = self.spec.pushing is None and np.linalg.norm(cube - gripper) < layout.CUBE_SIZE
        return not held and not (layout.TABLE.contains(cube[:2]) and cube[2] < layout.CUBE_REST_HEIGHT + _THROWN_M)

    def make_simulator(self, world: str, seed: int | None) -> "Simulator":
        from plangan_core.sim.world import load_world
        from plangan_core.tasks.fetch.simulator import FetchSimulator

        return FetchSimulator(self, load_world(world, self.cell) if world else None, seed)
