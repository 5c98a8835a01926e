"""Depth-limited tree search over any deterministic model, one batched call for each level."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from torch import Tensor

# States, (nodes, ...), and actions, (nodes, branches, ...), to values, (nodes, branches).
QFunction = Callable[[Tensor, Tensor], Tensor]


class Successors(NamedTuple):
    states: Tensor  # (nodes * branches, ...), or each distinct one once if there are `rows`
    rewards: Tensor  # (nodes, branches)
    continues: Tensor  # (nodes, branches): 0 where the episode ends, and else 1
    rows: Tensor | None = None  # (nodes, branches), into `states`: a small world's tree then stops growing

    def by_branch(self, values: Tensor) -> Tensor:
        """From a row for each of `states` to (nodes, branches, ...)."""
        return values.unflatten(0, self.rewards.shape) if self.rows is None else values[self.rows]


class Model(Protocol):
    def branches(self, states: Tensor, level: int) -> Tensor:
        """(nodes, branches, ...): the actions worth trying. The root's level is 0."""

    def step(self, states: Tensor, actions: Tensor) -> Successors: ...


def search(model: Model, q: QFunction, states: Tensor, depth: int, discount: float) -> tuple[Tensor, Tensor]:
    """The actions at each of `states`, and their values with the best `depth` steps taken in the model.

    On a true model, an error in `q` reaches these values shrunk by `discount ** depth`. Depth 0 is `q` itself.
    """
    first_actions = actions = model.branches(states, 0)
    levels = []
    for level in range(1, depth + 1):
        levels.append(model.step(states, actions))
        states = levels[-1].states
        actions = model.branches(states, level)
    values = q(states, actions)
    for successors in reversed(levels):
        values = successors.rewards + discount * successors.continues * successors.by_branch(values.amax(-1))
    return first_actions, values
