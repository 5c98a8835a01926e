"""Refuses recorded data that does not fit a task, naming the episode and the step."""

from collections.abc import Iterable, Sequence

import numpy as np

from plangan_core.data.episodes import Episode
from plangan_core.errors import InputError
from plangan_core.runtime.spec import TaskSpec

MAX_STEPS = 5_000_000


def checked_episode(
    observations: Sequence[np.ndarray], actions: Sequence[np.ndarray], spec: TaskSpec, name: str, first_step: int = 0
) -> Episode:
    """`name` says which episode of which source this is. An action has the step of the observation it answers."""
    if len(observations) != len(actions) + 1:
        raise InputError(
            f"{name} has {len(actions)} actions, which needs one more observation, not {len(observations)}"
        )
    _check_rows("observation", observations, spec.observation_dim, spec, name, first_step)
    _check_rows("action", actions, spec.action_dim, spec, name, first_step)
    # An environment clips an action before it applies it.
    applied = np.clip(actions, spec.actions.low, spec.actions.high)
    return Episode(np.array(observations, np.float32), applied.astype(np.float32))


def checked_track(positions: np.ndarray, spec: TaskSpec, name: str, first_step: int = 0) -> np.ndarray:
    """(steps, point_dim): where the object was, with nothing of how it got there."""
    _check_rows("position", positions, spec.point_dim, spec, name, first_step)
    return np.array(positions, float)


def _check_rows(kind: str, rows: Iterable[np.ndarray], width: int, spec: TaskSpec, name: str, first_step: int) -> None:
    for step, row in enumerate(rows, first_step):
        if np.shape(row) != (width,):
            raise InputError(f"{name}, step {step}: the {kind} has {np.size(row)} values, but {spec.name} has {width}")
        if not (finite := np.abs(row) < np.finfo(np.float32).max).all():
            raise InputError(f"{name}, step {step}: {kind} value {finite.argmin()} is {row[finite.argmin()]}")


def require_within_limit(steps: int, source: object) -> None:
    if steps > MAX_STEPS:
        raise InputError(f"{source} holds {steps:,} steps, and the limit is {MAX_STEPS:,}")
