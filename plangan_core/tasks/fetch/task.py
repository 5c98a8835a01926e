"""What the Fetch tasks share."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from plangan_core.runtime.spec import Arm, Box
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.task import Task

if TYPE_CHECKING:
    from plangan_core.tasks.simulator import Simulator

ARM = Arm(position_index=layout.GRIPPER.start, metres_per_action=0.05)

COMMON_SPEC: dict[str, Any] = {
    "observation_dim": layout.OBSERVATION_DIM,
    "actions": Box((-1.0,) * 4, (1.0,) * 4),
    "achieved_index": layout.CUBE.start,
    "tolerance_m": 0.05,
    "control_period_s": 0.04,
    "episode_steps": 50,
    "arm": ARM,
}
_THROWN_M = 0.02  # above its resting height; a cube that only tips over rises half as far


class FetchTask(Task):
    camera: ClassVar = {"lookat": (1.33, 0.75, 0.44), "distance": 0.85, "azimuth": 125, "elevation": -35}

    def is_unsafe(self, observation: np.ndarray) -> bool:
        """The cube is off the table, or in the air and not between the fingers."""
        cube, gripper = observation[layout.CUBE], observation[layout.GRIPPER]
        held = self.spec.pushing is None and np.linalg.norm(cube - gripper) < layout.CUBE_SIZE
        return not held and not (layout.TABLE.contains(cube[:2]) and cube[2] < layout.CUBE_REST_HEIGHT + _THROWN_M)

    def make_simulator(self, world: str, seed: int | None) -> "Simulator":
        from plangan_core.tasks.fetch.simulator import FetchSimulator
        from plangan_core.tasks.fetch.world import load_world

        return FetchSimulator(self, load_world(world) if world else None, seed)
