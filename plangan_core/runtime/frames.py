"""Vectors and rigid transforms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

LEVEL = np.array([1.0, 1.0, 0.0])  # flattens a vector onto the table


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / max(math.hypot(*vector), 1e-9)


@dataclass(frozen=True)
class Pose:
    """Where one frame lies in another. `outer @ inner` chains two."""

    position: np.ndarray  # (3,), metres
    rotation: np.ndarray  # (3, 3)

    @classmethod
    def from_quaternion(cls, position: Sequence[float], xyzw: Sequence[float]) -> "Pose":
        x, y, z, w = np.divide(xyzw, math.hypot(*xyzw)).tolist()
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        return cls(np.array(position, float), np.eye(3) + 2 * w * cross + 2 * cross @ cross)

    @classmethod
    def from_euler(cls, position: np.ndarray, angles: np.ndarray) -> "Pose":
        """The inverse of `euler`."""
        x, y, z = (
            cls.from_quaternion((0, 0, 0), [*(axis * math.sin(angle / 2)), math.cos(angle / 2)])
            for axis, angle in zip(np.eye(3), angles, strict=True)
        )
        return cls(position, (x @ y @ z).rotation)

    @classmethod
    def level(cls, position: Sequence[float], yaw: float = 0.0) -> "Pose":
        return cls.from_quaternion(position, (0, 0, math.sin(yaw / 2), math.cos(yaw / 2)))

    def __matmul__(self, inner: "Pose") -> "Pose":
        return Pose(self.position + self.rotation @ inner.position, self.rotation @ inner.rotation)

    def inverse(self) -> "Pose":
        return Pose(-self.rotation.T @ self.position, self.rotation.T)

    def quaternion(self) -> np.ndarray:
        """x, y, z, w: the leading eigenvector of Davenport's matrix, which needs no special cases."""
        rotation, trace = self.rotation, np.trace(self.rotation)
        skew = (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]]
        matrix = np.full((4, 4), trace)
        matrix[:3, :3], matrix[:3, 3], matrix[3, :3] = rotation + rotation.T - trace * np.eye(3), skew, skew
        return np.linalg.eigh(matrix)[1][:, -1]

    def euler(self) -> np.ndarray:
        """The angles of Rx Ry Rz, as Fetch observes them."""
        (xx, xy, xz), (_, yy, yz), (_, zy, zz) = self.rotation
        if (cos_y := math.hypot(xx, xy)) < 1e-6:  # x and z then turn about one axis
            return np.array([math.atan2(zy, yy), math.atan2(xz, cos_y), 0.0])
        return np.array([math.atan2(-yz, zz), math.atan2(xz, cos_y), math.atan2(-xy, xx)])
