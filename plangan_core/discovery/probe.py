"""Tests structures on real steps: a small model learns under each, and predicts episodes that it has not seen."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from plangan_core.gan.layers import EnsembleMlp
from plangan_core.networks import linear_decay
from plangan_core.tasks.structured.representation import Structured
from plangan_core.tasks.structured.steps import Steps

_FOLDS = 2
_HIDDEN = 48
_UPDATES = 250
_BATCH = 96
_MOST_STEPS = 4000


def held_out_errors(steps: Steps, representations: Sequence[Structured], entries: Sequence[int]) -> np.ndarray:
    """(representations, entries): the mean error in each entry's change. It leaves torch's generator as it was.

    Each representation learns with its symmetries, and is judged on real steps alone.
    """
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        rows = torch.randperm(len(steps))[:_MOST_STEPS].numpy()
        states = torch.tensor(np.stack([steps.observations, steps.observations + steps.changes], 1)[rows]).float()
        controls, folds = torch.tensor(steps.controls[rows, None]).float(), torch.tensor(steps.episodes[rows] % _FOLDS)

        def examples(representation: Structured, states: Tensor, controls: Tensor) -> tuple[Tensor, Tensor]:
            view = representation.view(states[:, 0])
            return torch.cat([view.features, controls[:, 0]], -1), view.change_to(states[:, 1])[:, list(entries)]

        lessons, tests = [], []
        for representation in representations:
            for fold in range(_FOLDS):
                taught = (folds != fold).nonzero()[:, 0]
                drawn = taught[torch.randint(len(taught), (_UPDATES * _BATCH // 3,))]
                mirrored = representation.augment(
                    states[drawn], controls[drawn], representation.achieved(states[drawn])
                )
                lessons.append(examples(representation, *mirrored[:2]))
                tests.append(examples(representation, states, controls))
        net = _learn(*map(torch.stack, zip(*lessons, strict=True)))
        inputs, changes = map(torch.stack, zip(*tests, strict=True))
        with torch.no_grad():
            errors = (net(inputs) - changes).abs().unflatten(0, (-1, _FOLDS))
    held_out = functional.one_hot(folds, _FOLDS).T[..., None]
    return np.asarray((errors * held_out).sum(1).mean(1))


def _learn(inputs: Tensor, changes: Tensor) -> EnsembleMlp:
    """Both are (members, rows, width). Members start alike, so that their differences are those of their data."""
    net = EnsembleMlp(len(inputs), inputs.shape[-1], _HIDDEN, changes.shape[-1])
    for weights in net.parameters():
        weights.data[:] = weights.data[0].clone()
    optimiser = torch.optim.Adam(net.parameters(), 1e-2, fused=True)
    schedule = linear_decay(optimiser, _UPDATES, decay_updates=_UPDATES / 2)
    for rows in torch.randint(inputs.shape[1], (_UPDATES, _BATCH)):
        optimiser.zero_grad()
        functional.smooth_l1_loss(net(inputs[:, rows]), changes[:, rows], beta=0.1).backward()
        optimiser.step()
        schedule.step()
    return net
