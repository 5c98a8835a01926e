"""Notices, within a step or two, that something the model does not know is in the way.

The arm is strong enough to drive the object through a thin wall, so this cannot wait for a budget to run out.
"""

import numpy as np

from plangan_core.runtime.goal import Contact
from plangan_core.runtime.spec import Arm, Pushing, TaskSpec

LEVEL = np.array([1.0, 1.0, 0.0])  # flattens a vector onto the table

_DECAY = 0.6  # of a running shortfall, per step
# On a free table, with objects of 0.3 to 10 kg and on ice, neither lag passes 9 mm.
_BLOCKED_M = 0.010
_UNCERTAINTIES = 4.0
_FORCE_M = 0.001  # the shortfall by which a push shows on the gripper
_TOUCHING_M = 0.004


class BlockageGuard:
    def __init__(self, task: TaskSpec, arm: Arm, pushing: Pushing) -> None:
        self._task, self._arm, self._pushing = task, arm, pushing
        self._gripper_shortfall: np.ndarray = np.zeros(3)
        self._object_shortfall: np.ndarray = np.zeros(3)

    def rest(self) -> None:
        """A step of holding has gone by."""
        self._gripper_shortfall, self._object_shortfall = (
            _DECAY * self._gripper_shortfall,
            _DECAY * self._object_shortfall,
        )

    def check(self, predicted: np.ndarray, actual: np.ndarray, uncertainty_m: float) -> Contact | None:
        """Compare one step's observation with the model's prediction of it."""
        task, arm, pushing = self._task, self._arm, self._pushing
        gripper, pushed = arm.position(actual), task.achieved(actual)
        self._gripper_shortfall = _DECAY * self._gripper_shortfall + arm.position(predicted - actual) * LEVEL
        self._object_shortfall = _DECAY * self._object_shortfall + task.achieved(predicted - actual) * LEVEL
        passing_over = gripper[2] > pushing.touch_height_m - 0.005  # where the model, which is flat, expects a push
        if passing_over:
            self._object_shortfall = np.zeros(3)
            if np.linalg.norm((pushed - gripper) * LEVEL) < pushing.standoff_m:
                self._gripper_shortfall = np.zeros(3)

        gripper_lag = np.linalg.norm(self._gripper_shortfall)
        push = unit((pushed - gripper) * LEVEL)
        gap = np.linalg.norm((pushed - gripper) * LEVEL) - pushing.object_radius_m - pushing.finger_radius_m
        # An object that lags with no force on it has only slid or tumbled.
        pressed = not passing_over and (gap < _TOUCHING_M + uncertainty_m or self._gripper_shortfall @ push > _FORCE_M)
        # A light object gives way softly, and the fingers sink into it before it lags by much.
        object_lag = self._object_shortfall @ push + 2 * max(0.0, -gap)
        blocked_m = _BLOCKED_M + _UNCERTAINTIES * uncertainty_m
        if pressed and object_lag > max(blocked_m, gripper_lag):
            return Contact(pushed + unit(self._object_shortfall) * pushing.object_radius_m, by_object=True)
        if gripper_lag > blocked_m:
            return Contact(gripper + unit(self._gripper_shortfall) * pushing.finger_radius_m, by_object=False)
        return None


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / max(float(np.linalg.norm(vector)), 1e-9)
