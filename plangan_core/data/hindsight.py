"""Draws training batches, with what an episode went on to achieve standing in for its goal."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor

from plangan_core.data.episodes import Episode, pack
from plangan_core.schema import Number, Schema
from plangan_core.tasks.representation import Representation


class HindsightSettings(Schema):
    mean_steps_ahead: Number | None = Field(
        default=12.0, gt=1, description="mean of the geometric distance to a hindsight goal; null draws it uniformly"
    )
    min_displacement: Number = Field(default=0.0, ge=0, description="in tolerances; a nearer goal is redrawn")
    on_arrival: bool = Field(default=False, description="take goals only at moments when the object moves")
    min_step: Number = Field(
        default=0.0, ge=0, description="tolerances that the object must move in a step toward a goal that is not near"
    )
    recency: Number = Field(
        default=4.0, ge=1, le=100, description="how strongly newer steps are favoured; 1 is not at all"
    )
    rarity: Number = Field(default=0.0, ge=0, le=2, description="how strongly seldom-visited goals are favoured")


class Segments(NamedTuple):
    """Runs of successive steps, in the learner's terms."""

    states: Tensor  # (..., steps + 1, state_dim)
    controls: Tensor  # (..., steps, control_dim)
    targets: Tensor  # (..., steps, target_dim)


class HindsightSampler:
    """A snapshot of the episodes so far. It draws with torch's global generator."""

    _STILL = 0.04  # tolerances per step
    _MAX_DRAWS = 8

    def __init__(
        self, episodes: Sequence[Episode], representation: Representation, settings: HindsightSettings
    ) -> None:
        self._representation, self._settings = representation, settings
        self._tolerance = representation.spec.tolerance_m
        arrays = {name: torch.from_numpy(array) for name, array in pack(episodes).items()}
        rows = arrays["lengths"] + 1
        index = torch.arange(int(rows.sum()))
        is_last = index == (rows.cumsum(0) - 1).repeat_interleave(rows)

        self._states = representation.state(arrays["observations"])
        self._achieved = representation.achieved(self._states)
        self._controls = torch.zeros(len(index), representation.control_dim)
        self._controls[~is_last] = representation.control(arrays["actions"])
        self._moving = (self._achieved - self._achieved.roll(1, 0)).norm(dim=-1) > self._STILL * self._tolerance

        # An unusable moment cuts its episode in two, so that no goal is reached by way of one.
        usable = representation.usable(arrays["observations"])
        is_end = is_last | ~usable | ~usable.roll(-1)
        self._steps_left = torch.where(is_end, index, len(index)).flip(0).cummin(0).values.flip(0) - index
        self._starts = index[self._steps_left > 0]
        moves = self._moving.cumsum(0)
        moves_ahead = moves[index + self._steps_left] > moves
        self._promising = index[moves_ahead] if settings.min_displacement or settings.on_arrival else self._starts

        _, cell, visits = (
            (self._achieved / (2 * self._tolerance)).floor().unique(dim=0, return_inverse=True, return_counts=True)
        )
        self._weights = (visits[cell] + 10.0) ** -settings.rarity * representation.merit(arrays["observations"])

    def all_transitions(self) -> tuple[Tensor, Tensor]:
        """Every state that has a successor, and that successor."""
        return self._states[self._starts], self._states[self._starts + 1]

    def transitions(self, *shape: int) -> Segments:
        """Single steps: uniformly or, with `rarity`, half by weight. Their targets are the next achieved goal."""
        starts = self._starts[torch.randint(len(self._starts), (math.prod(shape),))]
        if self._settings.rarity:
            half = len(starts) // 2
            starts[:half] = self._starts[torch.multinomial(self._weights[self._starts], half, replacement=True)]
            starts = starts[torch.randperm(len(starts))]
        return self._gather(starts, starts[:, None] + 1, shape)

    def segments(self, *shape: int, steps: int) -> Segments | None:
        """Runs of `steps` steps, each toward a goal achieved later. None if the data holds none."""
        if not len(self._promising):
            return None
        rows, found = math.prod(shape), torch.empty(0, 2, dtype=torch.long)
        for _ in range(self._MAX_DRAWS):
            found = torch.cat([found, self._draw_pairs(rows, steps)])
            if len(found) >= rows:
                break
        if not len(found):
            return None
        starts, goals = found[torch.multinomial(self._weights[found[:, 1]], rows, replacement=True)].unbind(1)
        # A goal that a segment passes moves along with it.
        goals = torch.maximum(goals[:, None], starts[:, None] + 1 + torch.arange(steps))
        return self._gather(starts, goals, shape)

    def _draw_pairs(self, attempts: int, steps: int) -> Tensor:
        """(at most `attempts`, 2): the rows of a start and of its goal."""
        settings = self._settings
        newness = torch.rand(attempts) ** (1 / settings.recency)
        starts = self._promising[(newness * len(self._promising)).long().clamp(max=len(self._promising) - 1)]
        steps_left = self._steps_left[starts]
        if settings.mean_steps_ahead is None:
            ahead = (torch.rand(attempts) * steps_left).long() + 1
        else:
            ahead = torch.empty(attempts).geometric_(1 / settings.mean_steps_ahead).long()
        goals = starts + torch.minimum(ahead, steps_left)
        displacement = (self._achieved[goals] - self._achieved[starts]).norm(dim=-1)
        keep = (steps_left >= steps) & (displacement >= settings.min_displacement * self._tolerance)
        if settings.on_arrival:
            keep &= self._moving[goals]
        if settings.min_step:  # or pressing on a wall would look like a way to whatever was reached afterwards
            step = (self._achieved[starts + 1] - self._achieved[starts]).norm(dim=-1)
            keep &= (step >= settings.min_step * self._tolerance) | (displacement < 3 * self._tolerance)
        return torch.stack([starts, goals], 1)[keep]

    def _gather(self, starts: Tensor, goals: Tensor, shape: tuple[int, ...]) -> Segments:
        window = starts[:, None] + torch.arange(goals.shape[1] + 1)
        parts = self._representation.augment(
            self._states[window], self._controls[window[:, :-1]], self._achieved[goals]
        )
        return Segments(*(part.unflatten(0, shape) for part in parts))
