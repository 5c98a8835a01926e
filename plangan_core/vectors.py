"""Small sums on vectors."""

import math

import numpy as np

LEVEL = np.array([1.0, 1.0, 0.0])  # flattens a vector onto the table
UP = np.array([0.0, 0.0, 1.0])
AXES = {
    sign + name: way * axis for name, axis in zip("xyz", np.eye(3), strict=True) for sign, way in (("", 1), ("-", -1))
}


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / max(math.hypot(*vector), 1e-9)
