"""Learns the tool's lag and the one-step model from steps, and then the value from the model."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from plangan_core.data.episodes import Episode
from plangan_core.errors import InputError
from plangan_core.planar import between, heading, seen_from, turned_back, wrapped
from plangan_core.push_search.contacts import Contacts
from plangan_core.push_search.lag import ToolLag
from plangan_core.push_search.model import PushModels, stroke_of
from plangan_core.push_search.table import PushTable
from plangan_core.push_search.value import PoseValue
from plangan_core.schema import Count, Number, Schema
from plangan_core.tasks.pose_task import PoseTask

LEAST_PUSHES = 30  # steps in contact

_MOST_STEPS = 200_000  # of a recording; an even sample stands for the rest
_ROWS_AT_ONCE = 10_000
_LEAST_DEPTH, _MOST_DEPTH = 0.02, 2.0  # push steps


class PushModelSettings(Schema):
    members: Count = Field(default=3, ge=1, le=32, description="one-step models, whose mean is used")
    hidden: Count = Field(default=64, ge=4, le=1024, description="width of the two hidden layers")
    updates: Count = Field(default=1200, ge=1, le=10**6, description="of the one-step models")
    batch: Count = Field(default=128, ge=1, le=16384, description="steps in contact, for each member and update")
    lr: Number = Field(default=6e-3, gt=0, le=1, description="Adam's rate, until it falls to nothing")


class PushValueSettings(Schema):
    hidden: Count = Field(default=32, ge=4, le=1024, description="width of the two hidden layers")
    rounds: Count = Field(default=28, ge=2, le=10_000, description="of value iteration")
    goals: Count = Field(default=2048, ge=16, le=10**6, description="backed up in a round")
    pushes: Count = Field(default=512, ge=1, le=10_000, description="tried toward each of those goals")
    updates: Count = Field(default=150, ge=1, le=10**5, description="in a round")
    batch: Count = Field(default=256, ge=1, le=16384, description="goals for each update")
    lr: Number = Field(default=6e-3, gt=0, le=1, description="Adam's rate, until it falls to nothing")


class PushLearner(nn.Module):
    """Owns the networks and their optimisers."""

    def __init__(self, task: PoseTask, model: PushModelSettings, value: PushValueSettings) -> None:
        super().__init__()
        self._task, self._model_settings, self._value_settings = task, model, value
        self.contacts, self.lag = Contacts(task.pusher), ToolLag()
        self.models = PushModels(task.pusher, model.members, model.hidden)
        self.value = PoseValue(task.spec, task.pusher, value.hidden)
        self.optimisers = {
            "models": torch.optim.AdamW(self.models.parameters(), model.lr, weight_decay=0.01, fused=True),
            "value": torch.optim.Adam(self.value.parameters(), value.lr, fused=True),
        }

    def table(self) -> PushTable:
        return PushTable(self._task.pusher, self.contacts, self.models)

    def fit_lag(self, episodes: Sequence[Episode]) -> None:
        rows = []
        for episode in episodes:
            observations = torch.from_numpy(episode.observations)
            _, tool, unseen, _ = self._task.scene(observations)
            moves = (tool + unseen).diff(dim=0)
            commands = self._task.command(observations[:-1], torch.from_numpy(episode.actions))
            rows.append(torch.stack([commands[1:], moves[:-1], commands[:-1], moves[1:]]))
        if (steps := torch.cat(rows, 1)).numel():
            self.lag.fit(*steps)

    def examples(self, episodes: Sequence[Episode]) -> Tensor:
        """The steps in which the tool pushed the part, as the one-step models take them."""
        pairs = np.concatenate([np.stack([each.observations[:-1], each.observations[1:]], 1) for each in episodes])
        sample = torch.from_numpy(pairs[:: 1 + len(pairs) // _MOST_STEPS])
        examples = torch.cat([self._examples(block) for block in sample.split(_ROWS_AT_ONCE)])
        if len(examples) < LEAST_PUSHES:
            raise InputError(
                f"there is too little to learn from: the tool pushes the part in only {len(examples)} of "
                f"{len(pairs):,} steps, and {LEAST_PUSHES} are needed"
            )
        return examples

    def learn_models(self, examples: Tensor) -> float:
        settings = self._model_settings
        losses = []
        for update in range(settings.updates):
            batch = examples[torch.randint(len(examples), (settings.members, settings.batch))]
            losses.append(self._descend("models", self.models.loss, batch, settings.lr, update / settings.updates))
        return float(np.mean(losses[-100:]))

    def learn_value(self, table: PushTable, round_number: int) -> float:
        """One round of value iteration. They count from 0."""
        settings = self._value_settings
        examples = self.value.examples(table, settings.goals, settings.pushes, first=not round_number)
        losses = [
            self._descend(
                "value",
                self.value.loss,
                batch,
                settings.lr,
                (round_number + index / settings.updates) / settings.rounds,
            )
            for index, batch in enumerate(examples[torch.randint(len(examples), (settings.updates, settings.batch))])
        ]
        return float(np.mean(losses))

    def _examples(self, pairs: Tensor) -> Tensor:
        """(rows, 2, observation_dim), each a step."""
        poses, tools, *_ = self._task.scene(pairs[self._task.usable(pairs).all(1)])
        start, change = poses[:, 0], between(poses[:, 0], poses[:, 1])
        change[:, 2] = wrapped(change[:, 2])
        move = turned_back(tools[:, 1] - tools[:, 0], heading(start))
        stroke = stroke_of(self.contacts, seen_from(start, tools[:, 0]), move)
        depth = stroke.depth[:, 0] / self._task.pusher.push_step
        return self.models.examples(stroke, change)[(depth > _LEAST_DEPTH) & (depth < _MOST_DEPTH)]

    def _descend(
        self, name: str, loss_of: Callable[[Tensor], Tensor], batch: Tensor, rate: float, done: float
    ) -> float:
        """`done` is the share of the updates that are made. Over the second half, the rate falls to nothing."""
        optimiser = self.optimisers[name]
        optimiser.param_groups[0]["lr"] = rate * min(1.0, 2 * (1 - done))
        optimiser.zero_grad()
        (loss := loss_of(batch)).backward()
        optimiser.step()
        return loss.item()
