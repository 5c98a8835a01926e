"""Encode, search, decode: a trained model's plans."""

import numpy as np
import torch
from torch import Tensor

from plangan_core.causal_infogan.evidence import count_transitions
from plangan_core.causal_infogan.graph import StateGraph, edge_costs
from plangan_core.causal_infogan.model import CausalInfoGan
from plangan_core.causal_infogan.states import BinaryStates, ContinuousStates

_DRAWS = 64
_ROWS_AT_ONCE = 2**14


def state_numbers(encoded: Tensor) -> Tensor:
    """(rows, bits) -> (rows,): the likeliest binary states, as rows of `BinaryStates.codes`."""
    return (encoded > 0).long() @ 2 ** torch.arange(encoded.shape[-1])


def state_graph(model: CausalInfoGan) -> StateGraph:
    """Of a model with binary states. An edge needs T's belief and the logs' evidence."""
    states, data = model.states, model.data
    assert isinstance(states, BinaryStates)
    logged = torch.cat([state_numbers(model.encoder(rows)) for rows in data.observations.split(_ROWS_AT_ONCE)])
    seen = count_transitions([each.numpy() for each in logged.split(data.lengths)], len(states.codes)) > 0
    decoded = torch.stack([_typical(model, code) for code in states.codes])
    return StateGraph(edge_costs(states.log_transitions().exp().numpy() * seen), model.restore(decoded).numpy())


def interpolate(model: CausalInfoGan, start: np.ndarray, goal: np.ndarray, steps: int = 10) -> np.ndarray:
    """(steps + 1, ...): a straight line between two continuous states, decoded. It cannot tell that there is no way."""
    assert isinstance(model.states, ContinuousStates)
    first, last = model.states.posterior(model.encode(torch.tensor(np.array([start, goal])).float())).mean
    line = first.lerp(last, torch.linspace(0, 1, steps + 1)[:, None])
    pairs = model.generator(torch.stack([line[:-1], line[1:]]), noise_scale=0)
    return np.asarray(model.restore(torch.cat([pairs[0], pairs[1, -1:]])))


def _typical(model: CausalInfoGan, code: Tensor) -> Tensor:
    """The most central of the generator's draws for a state, among those that Q takes back to it if there are any."""
    draws = model.generator(code.expand(2, _DRAWS, -1))[0]
    recognised = (model.encoder(draws) * code > 0).all(-1)
    draws = draws[recognised] if recognised.any() else draws
    return draws[torch.cdist(draws, draws).sum(1).argmin()]
