"""Loads a user's own episodes: a rosbag2 recording, or a Minari dataset."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from minari import EpisodeData, MinariDataset
from minari.storage import get_dataset_path

from plangan_core.data.bag_files import is_bag
from plangan_core.data.checking import checked_episode, checked_track, require_within_limit
from plangan_core.data.episodes import Episode
from plangan_core.data.rosbag import read_rosbag, read_rosbag_tracks
from plangan_core.errors import InputError
from plangan_core.runtime.spec import TaskSpec
from plangan_core.tasks.task import Task, physics_of

T = TypeVar("T")


def load_episodes(source: str, task: Task) -> list[Episode]:
    """`source` is a bag's folder or file, a Minari dataset's folder, or the id of one on this computer."""
    return _load(source, task, read_rosbag, _minari_episode)


def load_tracks(source: str, task: Task) -> list[np.ndarray]:
    """The object's positions alone, each (steps, goal_dim), from the same sources. They need hold no actions."""
    return _load(source, task, read_rosbag_tracks, _minari_track)


def _load(
    source: str,
    task: Task,
    from_rosbag: Callable[[Path, TaskSpec], list[T]],
    from_minari: Callable[[EpisodeData, TaskSpec, str], T],
) -> list[T]:
    path = Path(source).expanduser()
    folder = path if path.exists() else get_dataset_path() / source
    if is_bag(path):
        episodes = from_rosbag(path, task.spec)
    elif found := [each for each in (folder / "data", folder) if (each / "metadata.json").exists()]:
        episodes = _read_minari(found[0], task, from_minari)
    else:
        raise InputError(f"'{source}' is neither a rosbag2 recording nor a Minari dataset on this computer")
    if not episodes:
        raise InputError(f"{source} holds no two successive steps")
    return episodes


def _read_minari(folder: Path, task: Task, convert: Callable[[EpisodeData, TaskSpec, str], T]) -> list[T]:
    try:
        dataset = MinariDataset(folder)
        require_within_limit(dataset.total_steps, folder)
        if dataset.env_spec and physics_of(dataset.env_spec.id) != physics_of(task.env_id):
            raise InputError(f"{folder} was recorded in {dataset.env_spec.id}, but {task.name} is {task.env_id}")
        return [convert(each, task.spec, f"{folder}, episode {each.id}") for each in dataset if len(each)]
    except InputError:
        raise
    except ImportError as error:  # Minari's message names the package that the format needs, and how to install it
        raise InputError(f"{folder} is in a format that needs another package: {error}") from error
    except (KeyError, OSError, ValueError) as error:
        raise InputError(f"{folder} cannot be read as a Minari dataset: {error!r}") from error


def _minari_episode(episode: EpisodeData, spec: TaskSpec, name: str) -> Episode:
    rows: Any = spec.vector(episode.observations) if isinstance(episode.observations, dict) else episode.observations
    return checked_episode(rows, episode.actions, spec, name)


def _minari_track(episode: EpisodeData, spec: TaskSpec, name: str) -> np.ndarray:
    """Its observations are a goal environment's, or the task's vectors, or only the positions."""
    rows = episode.observations
    if isinstance(rows, dict):
        rows = rows["achieved_goal" if "achieved_goal" in rows else "observation"]
    return checked_track(spec.goals.achieved(rows) if rows.shape[-1] == spec.observation_dim else rows, spec, name)
