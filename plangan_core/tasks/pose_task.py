"""What the tasks share in which a round tool pushes a flat part to a pose."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple

from plangan_core.tasks.task import Task

if TYPE_CHECKING:
    import shapely
    from torch import Tensor

    from plangan_core.runtime.pusher import Pusher


class Scene(NamedTuple):
    """The part as it was last seen, from above."""

    pose: "Tensor"  # (..., 3): x and y of its centroid, and its yaw
    tool: "Tensor"  # (..., 2), at that same time
    unseen: "Tensor"  # (..., 2): the tool's motion since, with what is commanded and still to come
    hidden: "Tensor"  # (..., 1): 1 if all that is older than the step before


class PoseTask(Task, ABC):
    """The methods on tensors act on the last dimension, and all but `usable` end up inside the model file."""

    discovers = False

    @property
    @abstractmethod
    def pusher(self) -> "Pusher": ...

    @property
    @abstractmethod
    def rooms(self) -> tuple["shapely.Geometry", "shapely.Geometry"]:
        """Where the part's centroid may be in `make_env`'s environment, and where the tool may."""

    @abstractmethod
    def scene(self, observation: "Tensor") -> Scene: ...

    @abstractmethod
    def observation_of(self, pose: "Tensor", tool: "Tensor", before: "Tensor") -> "Tensor":
        """What a scene does not hold is as in the observation `before`."""

    @abstractmethod
    def pose_of(self, goal: "Tensor") -> "Tensor": ...

    @abstractmethod
    def goal_of(self, pose: "Tensor") -> "Tensor": ...

    @abstractmethod
    def action(self, observation: "Tensor", command: "Tensor") -> "Tensor":
        """The action that tells the tool to move by `command`, (..., 2), or as far as its limits allow."""

    @abstractmethod
    def command(self, observation: "Tensor", action: "Tensor") -> "Tensor":
        """The inverse of `action`."""

    def usable(self, observation: "Tensor") -> "Tensor":
        """(...,): whether the part moves as it does when it is pushed on a clear table."""
        return observation.new_ones(observation.shape[:-1]).bool()
