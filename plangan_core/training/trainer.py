"""What a run of any method is: its episodes, its networks, and the next piece of work."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch

from plangan_core.data.episodes import Episode
from plangan_core.evaluation import Scores
from plangan_core.tasks.task import Task
from plangan_core.training.export import Controller
from plangan_core.training.settings import RunSettings

_FIRST_EVALUATION_SEED = 2**32  # above any seed that `plangan evaluate` accepts
_STANDARD_ERRORS = 1.5


@dataclass
class Progress:
    env_steps: int = 0
    data_steps: int = 0  # given, not collected
    updates: int = 0
    updates_owed: float = 0.0
    planning: bool = False  # whether the random phase is over
    structure: dict[str, Any] | None = None  # that discovery found
    structure_episodes: int = 0  # from which it did
    surveyed_steps: int = 0  # when it last looked
    seconds: float = 0.0
    losses: dict[str, float] = field(default_factory=dict)  # means over the latest updates
    validation_steps: int = 0  # taken in evaluations, which choose the weights that are shipped
    best: dict[str, Any] | None = None  # the best evaluation's `success_final`, `updates` and structure
    shipped: dict[str, float] = field(default_factory=dict)  # the row of `history` whose weights were exported
    history: list[dict[str, float]] = field(default_factory=list)  # one row for each evaluation


class Work(NamedTuple):
    """For a progress bar."""

    done: int
    total: int
    unit: str


class Trainer(ABC):
    """All the state of a run. Between calls to `advance`, a checkpoint captures it exactly."""

    learner: Any  # a torch module with every network, and a dictionary of `optimisers`

    def __init__(self, task: Task, settings: RunSettings) -> None:
        torch.manual_seed(settings.seed)
        torch.set_num_threads(settings.threads)
        self.task, self.settings = task, settings
        self.rng = np.random.default_rng(settings.seed)
        self.episodes: list[Episode] = []
        self.progress = Progress()
        self.best_weights: dict[str, torch.Tensor] = {}  # those that go with `progress.best`

    def start_from(self, data: Sequence[Episode]) -> None:
        """Learn from these episodes first, in place of random ones."""
        self.episodes += data
        self.progress.data_steps = sum(map(len, data))
        self._begin_on_data(data)

    def restored(self) -> None:  # noqa: B027 - most methods have nothing to do
        """Work out whatever follows from the episodes and the progress, once a checkpoint has set them."""

    def return_to_best(self) -> dict[str, float] | None:
        """Take the weights of an earlier evaluation if it was clearly better than the last, and give its row.

        Training must not go on from there: the optimisers and the episodes are those of the end.
        """
        progress, best = self.progress, self.progress.best
        if best is None or not _clearly_below(progress.history[-1], best, self.settings.evaluation_episodes):
            return None
        self.learner.load_state_dict(self.best_weights, strict=False)
        progress.structure, progress.structure_episodes = best["structure"], best["structure_episodes"]
        self.restored()
        return next(row for row in progress.history if row["updates"] == best["updates"])

    @abstractmethod
    def close(self) -> None:
        """Close the environments."""

    @property
    def caught_up(self) -> bool:
        """Whether no updates are owed."""
        return self.progress.updates_owed < 1

    @property
    def finished(self) -> bool:
        return self.caught_up and self.progress.env_steps >= self.settings.env_steps

    def advance(self) -> None:
        """Do the next piece of work: updates if any are owed, or else a round of collection."""
        if self.caught_up:
            self._collect()
        else:
            self._learn()

    def evaluate(self) -> Scores:
        """Measure the controller on fixed episodes. Measuring does not change what is learned."""
        with torch.random.fork_rng(devices=[]):
            return self._score(
                range(_FIRST_EVALUATION_SEED, _FIRST_EVALUATION_SEED + self.settings.evaluation_episodes)
            )

    @property
    @abstractmethod
    def report_is_due(self) -> bool: ...

    @property
    @abstractmethod
    def work(self) -> Work: ...

    @abstractmethod
    def graph(self, device: torch.device | None = None) -> Controller:
        """The controller as it is now."""

    @abstractmethod
    def _begin_on_data(self, data: Sequence[Episode]) -> None: ...

    @abstractmethod
    def _collect(self) -> None: ...

    @abstractmethod
    def _learn(self) -> None: ...

    @abstractmethod
    def _score(self, seeds: range) -> Scores: ...


def _clearly_below(last: Mapping[str, Any], best: Mapping[str, Any], episodes: int) -> bool:
    """By more than chance would put it, or the luckiest evaluation would win over better weights."""
    lower, higher = last["success_final"], best["success_final"]
    mean = (lower + higher) / 2
    return bool(higher - lower > _STANDARD_ERRORS * math.sqrt(2 * mean * (1 - mean) / episodes))
