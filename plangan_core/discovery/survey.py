"""Puts the tests together into a `Structure`. Whatever the task declares stands in place of a test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from plangan_core.data.episodes import Episode
from plangan_core.discovery import entries
from plangan_core.discovery.effector import find_effector, guess_effector, has_object, refine_effector
from plangan_core.discovery.probe import held_out_errors
from plangan_core.runtime.spec import TaskSpec
from plangan_core.tasks.inspection import Resets
from plangan_core.tasks.knowledge import Knowledge
from plangan_core.tasks.structured.representation import Structured
from plangan_core.tasks.structured.steps import Steps
from plangan_core.tasks.structured.structure import Effector, Structure

_MOST_STEPS = 20_000
_SCOUTED_STEPS = 1000  # in later ones, a robot that has arrived lies as still as an object
_VARIES = 0.2  # length scales, of standard deviation
_DRIVEN = 0.3
_STRIDE_SCALES = 0.6  # how far a brisk stride should go
_LEAST_STRIDES = 30  # in an episode
_MOST_STRIDE = 8
_MIRROR_SLACK = 1.15  # on a model's error in any one entry
_GAIN = 0.85  # of the error, at which more inputs are worth the data that they need


def tabulate(spec: TaskSpec, episodes: Sequence[Episode]) -> Steps:
    """Of a long recording it takes episodes from all through. A first step is left out: a reset may be settling."""
    episodes = episodes[:: sum(map(len, episodes)) // _MOST_STEPS + 1]
    episodes = [Episode(each.observations[1:], each.actions[1:]) if len(each) > 2 else each for each in episodes]
    return Steps(
        spec,
        np.concatenate([episode.observations[:-1] for episode in episodes], dtype=float),
        (np.concatenate([episode.actions for episode in episodes]) - spec.actions.centre) / spec.actions.half_extent,
        np.concatenate([np.diff(episode.observations, axis=0) for episode in episodes], dtype=float),
        np.repeat(np.arange(len(episodes)), [len(episode) for episode in episodes]),
    )


@dataclass(frozen=True)
class Survey:
    resets: Resets
    knowledge: Knowledge
    declared: Mapping[str, Any]  # fields of `Structure`

    def scout(self, steps: Steps) -> tuple[Structure, bool]:
        """Enough structure to explore by, and whether it is settled. Until then its effector is a guess."""
        if "effector" in self.declared or not has_object(steps):
            effector, settled = self.declared.get("effector"), True
        else:
            found = find_effector(steps)
            effector, settled = found or guess_effector(steps), found is not None
        return self._structure(steps.spec, effector, stride=_stride(steps, effector)), settled

    def discover(self, steps: Steps, known: Structure) -> Structure:
        """The whole structure. The stride, the effector's entries and the vectors of `known` stay."""
        spec, effector = steps.spec, known.effector
        if effector is None and "effector" not in self.declared and has_object(steps.first(_SCOUTED_STEPS)):
            effector = find_effector(steps)  # there may have been too few contacts before
        places = spec.achieved_entries + list(effector.entries if effector else ())
        others = ~np.isin(np.arange(spec.observation_dim), places)
        useless = others & (entries.uninformative(steps) | entries.redundant(steps, places))
        if effector is None:
            return self._structure(spec, None, stride=known.stride, irrelevant=_indices(useless))

        if "effector" not in self.declared:
            effector = refine_effector(steps, effector)
        axis_of = np.where(others & ~useless, entries.components(steps, effector.entries), -1)
        for axis, vector in enumerate(known.vectors):
            axis_of[list(vector)] = axis
        doubtful = others & (axis_of < 0) & (entries.drivenness(steps) < _DRIVEN)
        vectors = [_indices(axis_of == axis) for axis in range(spec.goal_dim)]
        lean, full = (
            self._structure(spec, effector, stride=known.stride, vectors=vectors, irrelevant=_indices(left_out))
            for left_out in (useless | doubtful, useless)
        )
        return self._tested(steps, lean, full, places) if len(set(steps.episodes)) > 1 else lean

    def _structure(self, spec: TaskSpec, effector: Effector | None, **found: Any) -> Structure:
        if effector:
            _, starts, goals = self.resets
            starts_vary, goals_vary = (rows.std(0) > _VARIES * spec.length_scale_m for rows in (starts, goals))
            # A support has every goal on one side of it.
            below, above = (((goals - starts) * sign > spec.tolerance_m).any(0) for sign in (-1, 1))
            free = starts_vary | (below & above)
            found |= {"free_axes": _indices(free), "flat_axes": _indices(~(free | goals_vary | below | above))}
        return Structure(**{**found, **self.declared, "effector": effector, **({} if effector else {"mirrors": ()})})

    def _tested(self, steps: Steps, lean: Structure, full: Structure, places: list[int]) -> Structure:
        """`lean`, with the absolute places that help a model and the mirrors that do it no harm.

        It is `full` if the entries that only that has are worth more than any of those.
        """
        axes = lean.free_axes
        variants = [lean.model_copy(update={name: (axis,)}) for name in ("anchored_axes", "mirrors") for axis in axes]
        representations = [
            Structured(steps.spec, self.knowledge).adopt(each, steps) for each in (lean, full, *variants)
        ]
        # (structures, 2, goal_dim): the errors in the object's move, and in the effector's
        errors = held_out_errors(steps, representations, places).reshape(len(representations), 2, -1)
        plain, with_all, anchored, mirrored = errors[0], errors[1], *np.split(errors[2:], 2)
        if with_all.mean() < _GAIN * np.delete(errors, 1, 0).mean((1, 2)).min():
            return full

        helped = [
            axis
            for axis, each in zip(axes, anchored, strict=True)
            if each[:, axis].sum() < _GAIN * plain[:, axis].sum()
        ]
        helped = self.declared.get("anchored_axes", helped)
        # The second term is for an entry that is predicted almost exactly.
        harmless = (mirrored < _MIRROR_SLACK * plain + 0.1 * plain.mean()).all((1, 2))
        starts = self.resets.starts  # where the place matters, a mirror must also map the work onto itself
        centred = np.abs(starts.mean(0) - steps.spec.workspace.centre) < starts.std(0) / 2
        mirrors = [
            axis
            for axis, passed in zip(axes, harmless, strict=True)
            if passed and (centred[axis] or axis not in helped)
        ]
        return Structure(**dict(lean) | {"anchored_axes": helped, "mirrors": self.declared.get("mirrors", mirrors)})


def _stride(steps: Steps, effector: Effector | None) -> int:
    """Where a step goes only a small part of a length scale, a rollout of single steps would see nothing."""
    speeds = steps.speeds
    if effector:
        moves = steps.changes[:, effector.entries] * (effector.scales or 1)
        speeds = np.linalg.norm(moves, axis=1) / steps.spec.length_scale_m
    stride = round(_STRIDE_SCALES / max(float(np.quantile(speeds, 0.9)), 1e-6))
    return max(1, min(stride, _MOST_STRIDE, steps.spec.episode_steps // _LEAST_STRIDES))


def _indices(mask: np.ndarray) -> tuple[int, ...]:
    return tuple(np.flatnonzero(mask).tolist())
