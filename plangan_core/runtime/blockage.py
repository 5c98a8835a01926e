"""Notices, within a step or two, that something the model does not know is in the way.

The arm is strong enough to drive the object through a thin wall, so this cannot wait for a budget to run out.
"""

import numpy as np

from plangan_core.runtime.goal import Contact
from plangan_core.runtime.spec import TaskSpec

LEVEL = np.array([1.0, 1.0, 0.0])  # flattens a vector onto the table

_DECAY = 0.6  # of a running shortfall, per step
# On a free table, with objects of 0.2 to 10 kg, neither shortfall passes 8 mm.
_BLOCKED_M = 0.011
_FORCE_M = 0.001  # an object that lags with no force on the gripper has only slid or tumbled


class BlockageGuard:
    def __init__(self, task: TaskSpec) -> None:
        self._task = task
        self._gripper_shortfall = self._object_shortfall = np.zeros(3)

    def check(self, predicted: np.ndarray, actual: np.ndarray) -> Contact | None:
        """Compare one step's observation with the model's prediction of it."""
        task, pushing = self._task, self._task.pushing
        gripper, pushed = task.arm.position(actual), task.achieved(actual)
        self._gripper_shortfall = _DECAY * self._gripper_shortfall + task.arm.position(predicted - actual) * LEVEL
        self._object_shortfall = _DECAY * self._object_shortfall + task.achieved(predicted - actual) * LEVEL
        if gripper[2] > pushing.touch_height_m - 0.005:
            self._object_shortfall = np.zeros(3)  # the model expects a push, but the fingers are passing over

        gripper_lag = np.linalg.norm(self._gripper_shortfall)
        push = unit((pushed - gripper) * LEVEL)
        if self._object_shortfall @ push > max(_BLOCKED_M, gripper_lag) and self._gripper_shortfall @ push > _FORCE_M:
            return Contact(pushed + unit(self._object_shortfall) * pushing.object_radius_m, by_object=True)
        if gripper_lag > _BLOCKED_M:
            return Contact(gripper + unit(self._gripper_shortfall) * pushing.finger_radius_m, by_object=False)
        return None


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / max(float(np.linalg.norm(vector)), 1e-9)
