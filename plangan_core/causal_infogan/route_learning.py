"""From the tracks of a task's object to a routes file."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from plangan_core.causal_infogan.model import CausalInfoGan, Settings
from plangan_core.causal_infogan.planning import state_graph, state_numbers
from plangan_core.causal_infogan.routes import FORMAT_VERSION, METADATA_KEY, OUTPUTS
from plangan_core.causal_infogan.states import BinaryStates
from plangan_core.errors import InputError
from plangan_core.runtime.spec import TaskSpec
from plangan_core.training.export import export_graph, library_versions

_SPACING = 0.2  # length scales
_JUMP = 5.0  # times the usual step; such a step is a reset or a lost track, and shows no way
_LEAST_POINTS = 10


def learn_routes(tracks: Sequence[np.ndarray], task: TaskSpec, seed: int, updates: int, path: Path) -> None:
    trails = even_trails(tracks, task)
    settings = Settings(seed=seed, updates=updates, most_steps_apart=2)
    model = CausalInfoGan(trails, settings).fit(progress=True)
    metadata = {
        "format_version": FORMAT_VERSION,
        "task": asdict(task),
        "training": {"data_steps": sum(len(track) - 1 for track in tracks), "settings": asdict(settings)},
        "libraries": library_versions(),
    }
    graph = _RoutesGraph(model, np.concatenate(trails), task)
    export_graph(graph, {"position": (1, task.point_dim)}, OUTPUTS, {METADATA_KEY: json.dumps(metadata)}, path)


def even_trails(tracks: Sequence[np.ndarray], task: TaskSpec) -> list[np.ndarray]:
    """The tracks in steps of about one length. Mostly the object lies still, which would teach that it never moves."""
    spacing_m, workspace = _SPACING * task.length_scale_m, task.workspace
    stretches = [_moving(stretch, spacing_m) for track in tracks for stretch in _inside(track, task)]
    steps = [np.linalg.norm(np.diff(stretch, axis=0), axis=1) for stretch in stretches]
    if sum(map(len, steps)) < _LEAST_POINTS:
        raise InputError(f"the data shows no routes: the object hardly ever moves within {workspace} (metres)")
    jump_m = _JUMP * np.median(np.concatenate(steps))
    pieces = (
        piece
        for stretch, lengths in zip(stretches, steps, strict=True)
        for piece in np.split(stretch, np.flatnonzero(lengths > jump_m) + 1)
    )
    return [_subdivided(piece, spacing_m) for piece in pieces if len(piece) > 1]


def _inside(track: np.ndarray, task: TaskSpec) -> Iterator[np.ndarray]:
    """Its stretches in the workspace, or near enough to be brought there: a pushed cube's height is only noise."""
    clipped = np.clip(track, task.workspace.low, task.workspace.high)
    inside = np.linalg.norm(clipped - track, axis=1) < task.length_scale_m / 2
    edges = np.flatnonzero(np.diff(inside, prepend=False, append=False))
    return (clipped[first:end] for first, end in edges.reshape(-1, 2))


def _moving(track: np.ndarray, spacing_m: float) -> np.ndarray:
    kept = [track[0]]
    for point in track[1:]:
        if np.linalg.norm(point - kept[-1]) >= spacing_m:
            kept.append(point)
    return np.array(kept)


def _subdivided(track: np.ndarray, spacing_m: float) -> np.ndarray:
    steps = (np.linspace(a, b, round(np.linalg.norm(b - a) / spacing_m) + 1)[1:] for a, b in pairwise(track))
    return np.concatenate([track[:1], *steps])


def _travel_costs(waypoints: np.ndarray, points: np.ndarray, task: TaskSpec) -> np.ndarray:
    """(states, states): lengths in length scales, up to three times over where the object has seldom passed.

    T's own costs would favour a way that was taken once and never branched from, such as a scrape along a wall.
    """
    radius_m = 2 * _SPACING * task.length_scale_m  # a pass leaves four points within it
    passes = np.array([(np.linalg.norm(points - each, axis=1) < radius_m).sum() / 4 for each in waypoints]).clip(1)
    lengths = np.linalg.norm(waypoints[:, None] - waypoints, axis=-1) / task.length_scale_m
    return np.asarray((lengths + 0.01) * (1 + 1 / passes[:, None] + 1 / passes))


class _RoutesGraph(nn.Module):
    """Q runs in the file. T and the generator have few enough inputs that it holds all their answers."""

    def __init__(self, model: CausalInfoGan, points: np.ndarray, task: TaskSpec) -> None:
        super().__init__()
        assert isinstance(model.states, BinaryStates)
        self._model, self._states, graph = model, model.states, state_graph(model)
        _, distinct = np.unique(np.rint(2 * points / (_SPACING * task.length_scale_m)), axis=0, return_index=True)
        trail = torch.tensor(points[distinct]).float()
        # A waypoint is the logged position of its state that is nearest to what the generator drew.
        foreign = state_numbers(model.encode(trail)) != torch.arange(len(self._states.codes))[:, None]
        nearest = (torch.cdist(torch.tensor(graph.decoded), trail) + 1e3 * foreign).argmin(1)
        waypoints = trail[nearest].numpy()
        costs = (graph.costs > 0) * _travel_costs(waypoints, points, task)
        self._tables = torch.tensor(costs).float(), trail[nearest], trail

    def forward(self, position: Tensor) -> tuple[Tensor, ...]:
        tables = (table.clone() for table in self._tables)  # a trace's outputs must each come from an operator
        return self._states.posterior(self._model.encode(position)), *tables
