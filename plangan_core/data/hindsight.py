"""Draws training batches, with what an episode went on to achieve standing in for its goal."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from plangan_core.data.episodes import Episode
from plangan_core.schema import Number, Schema
from plangan_core.tasks.representation import Representation


class HindsightSettings(Schema):
    mean_steps_ahead: Number | None = Field(
        default=12.0, gt=1, description="mean of the geometric distance to a hindsight goal; null draws it uniformly"
    )
    min_displacement: Number = Field(default=0.0, ge=0, description="in length scales; a nearer goal is redrawn")
    on_arrival: bool = Field(default=False, description="take goals only at moments when the object moves")
    min_step: Number = Field(
        default=0.0,
        ge=0,
        description="length scales that the object must move in a step toward a goal that is not near",
    )
    recency: Number = Field(
        default=4.0, ge=1, le=100, description="how strongly newer collected steps are favoured; 1 is not at all"
    )
    rarity: Number = Field(default=0.0, ge=0, le=2, description="how strongly seldom-visited goals are favoured")


class Segments(NamedTuple):
    """Runs of successive steps, in the learner's terms."""

    states: Tensor  # (..., steps + 1, state_dim)
    controls: Tensor  # (..., steps, control_dim)
    targets: Tensor  # (..., steps, target_dim)


class _Moments(NamedTuple):
    """One row for each observation."""

    states: Tensor
    controls: Tensor  # taken from here
    moving: Tensor  # the object came here from elsewhere
    steps_left: Tensor  # usable ones, in this episode
    promising: Tensor  # worth a try as the start of a segment
    cells: Tensor  # numbers for the places where the object is
    merits: Tensor


class HindsightSampler:
    """Holds the episodes so far, in the learner's terms. It draws with torch's global generator."""

    _STILL = 0.04  # length scales per step
    _MAX_DRAWS = 8

    def __init__(self, representation: Representation, settings: HindsightSettings) -> None:
        self._representation, self._settings = representation, settings
        self._scale_m = representation.spec.length_scale_m
        self._cell_numbers: dict[tuple[float, ...], int] = {}
        self._undated = 0  # how many of the promising moments, from the first on, are of no known age
        self._moments: _Moments | None = None
        self.episodes = 0
        self.failures: list[Tensor] = []  # the states at which episodes failed

    def extend(self, episodes: Sequence[Episode], *, undated: bool = False) -> None:
        """Each is converted once and by itself, so its values do not depend on when it was added.

        The order of `undated` episodes means nothing, so `recency` favours none over another. They must come first.
        """
        self.episodes += len(episodes)
        ends = (torch.tensor(episode.observations[-1]).float() for episode in episodes if episode.failed)
        self.failures += map(self._representation.state, ends)
        parts = [self._convert(each) for episode in episodes for each in episode.strided(self._representation.stride)]
        if not parts:
            return
        self._moments = _Moments(*map(torch.cat, zip(*filter(None, [self._moments, *parts]), strict=True)))
        self._states, self._controls, self._moving, self._steps_left, promising, cells, merits = self._moments
        self._achieved = self._representation.achieved(self._states)
        self._starts, self._promising = self._steps_left.nonzero()[:, 0], promising.nonzero()[:, 0]
        self._weights = ((cells.bincount() + 10.0) ** -self._settings.rarity)[cells] * merits
        if undated:
            self._undated = len(self._promising)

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

    def endings(self, *shape: int) -> Segments:
        """Single steps, uniformly. Their targets are the last that their episodes achieved."""
        starts = self._starts[torch.randint(len(self._starts), (math.prod(shape),))]
        return self._gather(starts, (starts + self._steps_left[starts])[:, None], shape)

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

    def _convert(self, episode: Episode) -> _Moments:
        representation, settings = self._representation, self._settings
        observations, actions = (torch.tensor(array).float() for array in (episode.observations, episode.actions))
        states, index = representation.state(observations), torch.arange(len(observations))
        achieved = representation.achieved(states)
        moving = achieved.diff(dim=0, prepend=achieved[:1]).norm(dim=-1) > self._STILL * self._scale_m

        # An unusable moment cuts its episode in two, so that no goal is reached by way of one.
        usable = representation.usable(observations)
        steps_left = torch.where(usable & usable.roll(-1), len(episode), index).flip(0).cummin(0).values.flip(0) - index
        moves = moving.cumsum(0)
        must_move = settings.min_displacement or settings.on_arrival
        promising = moves[index + steps_left] > moves if must_move else steps_left > 0

        places = map(tuple, (achieved / (2 * self._scale_m)).floor().tolist())
        cells = torch.tensor([self._cell_numbers.setdefault(place, len(self._cell_numbers)) for place in places])
        controls = functional.pad(representation.control(actions), (0, 0, 0, 1))
        return _Moments(states, controls, moving, steps_left, promising, cells, representation.merit(observations))

    def _draw_pairs(self, attempts: int, steps: int) -> Tensor:
        """(at most `attempts`, 2): the rows of a start and of its goal."""
        settings = self._settings
        newness = torch.rand(attempts) ** (1 / settings.recency)
        ranks = (newness * len(self._promising)).long().clamp(max=len(self._promising) - 1)
        if self._undated:
            ranks = torch.where(ranks < self._undated, torch.randint(self._undated, (attempts,)), ranks)
        starts = self._promising[ranks]
        steps_left = self._steps_left[starts]
        if settings.mean_steps_ahead is None:
            ahead = (torch.rand(attempts) * steps_left).long() + 1
        else:
            ahead = torch.empty(attempts).geometric_(1 / settings.mean_steps_ahead).long()
        goals = starts + torch.minimum(ahead, steps_left)
        displacement = (self._achieved[goals] - self._achieved[starts]).norm(dim=-1)
        keep = (steps_left >= steps) & (displacement >= settings.min_displacement * self._scale_m)
        if settings.on_arrival:
            keep &= self._moving[goals]
        if settings.min_step:  # or pressing on a wall would look like a way to whatever was reached afterwards
            step = (self._achieved[starts + 1] - self._achieved[starts]).norm(dim=-1)
            keep &= (step >= settings.min_step * self._scale_m) | (displacement < 3 * self._scale_m)
        return torch.stack([starts, goals], 1)[keep]

    def _gather(self, starts: Tensor, goals: Tensor, shape: tuple[int, ...]) -> Segments:
        window = starts[:, None] + torch.arange(goals.shape[1] + 1)
        parts = self._representation.augment(
            self._states[window], self._controls[window[:, :-1]], self._achieved[goals]
        )
        return Segments(*(part.unflatten(0, shape) for part in parts))
