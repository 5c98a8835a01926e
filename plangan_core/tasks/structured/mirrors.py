"""The reversal of one axis about the middle of the workspace, as a `Symmetry`."""

import numpy as np
from torch import Tensor

from plangan_core.runtime.spec import TaskSpec
from plangan_core.tasks.knowledge import Symmetry
from plangan_core.tasks.structured.steering import Steering
from plangan_core.tasks.structured.steps import as_tensor
from plangan_core.tasks.structured.structure import Structure


def mirror(axis: int, structure: Structure, steering: Steering, spec: TaskSpec) -> Symmetry:
    """It flips the object's and the effector's places, the velocities along the axis, and the actions that drive it."""
    places, middle = [spec.achieved_entries[axis], steering.entries[axis]], spec.workspace.centre
    signs, centres = np.ones(spec.observation_dim), np.zeros(spec.observation_dim)
    signs[[*places, *(structure.vectors[axis] if structure.vectors else ())]] = -1
    centres[places] = middle[axis], steering.entry_values(middle)[axis]
    reflections = [
        (as_tensor(each_signs), as_tensor((1 - each_signs) * each_centres))
        for each_signs, each_centres in (
            (signs, centres),
            (np.where(steering.controls_along(axis), -1, 1), spec.actions.centre),
            (signs[spec.achieved_entries], middle),
        )
    ]

    def reflect(*parts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        observation, action, goal = (
            part * sign + shift for part, (sign, shift) in zip(parts, reflections, strict=True)
        )
        return observation, action, goal

    return reflect
