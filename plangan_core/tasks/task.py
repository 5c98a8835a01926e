"""The seam between the learner and an environment."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from plangan_core.runtime.spec import Box, TaskSpec

if TYPE_CHECKING:
    import gymnasium

    from plangan_core.tasks.representation import Representation


class Task(ABC):
    """Describing a task imports neither its simulator nor torch; the methods do."""

    spec: TaskSpec
    stock_goals: Box  # where the stock environment draws its goals

    @abstractmethod
    def make_env(self) -> "gymnasium.Env":
        """The stock goal environment, with no time limit."""

    @abstractmethod
    def make_representation(self) -> "Representation":
        """The task's knowledge: its features, symmetries and limits."""
