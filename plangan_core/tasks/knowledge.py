"""What a task may tell the general representation."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

# Maps batches of (observation, action, goal) to an equally likely batch, and leaves its arguments as they are.
Symmetry = Callable[["Tensor", "Tensor", "Tensor"], tuple["Tensor", "Tensor", "Tensor"]]


class Knowledge:
    """This one tells nothing."""

    symmetries: Sequence[Symmetry] = ()

    def features(self, observation: "Tensor") -> list["Tensor"]:
        """More inputs for the networks, each (..., width), of any scale. They are exported with the model."""
        return []

    def goal_features(self, observation: "Tensor", goal: "Tensor") -> list["Tensor"]:
        """More inputs for the generators, of about unit scale."""
        return []

    def merit(self, observation: "Tensor") -> "Tensor":
        """(...,): how good an example of reaching a goal it is to arrive like this. It must be positive."""
        return observation.new_ones(observation.shape[:-1])
