"""Rigid transforms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from plangan_core.errors import InputError

_FAR_M = 200.0


@dataclass(frozen=True)
class Pose:
    """Where one frame lies in another. `outer @ inner` chains two."""

    position: np.ndarray  # (3,), metres
    rotation: np.ndarray  # (3, 3)

    @classmethod
    def from_quaternion(cls, position: Sequence[float], xyzw: Sequence[float]) -> "Pose":
        return cls(np.array(position, float), Rotation.from_quat(xyzw).as_matrix())

    @classmethod
    def checked(cls, position: Sequence[float], xyzw: Sequence[float]) -> "Pose":
        """From values that came from outside."""
        if not (math.hypot(*position) < _FAR_M and 0.5 < math.hypot(*xyzw) < 2):
            raise InputError(
                f"position {tuple(position)} and quaternion {tuple(xyzw)} are no pose: "
                "they must be finite, in metres, and unit"
            )
        return cls.from_quaternion(position, xyzw)

    @classmethod
    def level(cls, position: Sequence[float], yaw: float = 0.0) -> "Pose":
        return cls(np.array(position, float), Rotation.from_rotvec([0, 0, yaw]).as_matrix())

    def __matmul__(self, inner: "Pose") -> "Pose":
        return Pose(self.position + self.rotation @ inner.position, self.rotation @ inner.rotation)

    @property
    def yaw(self) -> float:
        """Of its x axis, seen from above."""
        return math.atan2(self.rotation[1, 0], self.rotation[0, 0])

    def inverse(self) -> "Pose":
        return Pose(-self.rotation.T @ self.position, self.rotation.T)

    def quaternion(self) -> np.ndarray:
        """x, y, z, w."""
        return np.asarray(Rotation.from_matrix(self.rotation).as_quat())
