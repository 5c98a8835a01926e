"""Loads a user's own episodes: a rosbag2 recording, or a Minari dataset."""

from pathlib import Path

from minari import MinariDataset
from minari.storage import get_dataset_path

from plangan_core.data.checking import checked_episode, require_within_limit
from plangan_core.data.episodes import Episode
from plangan_core.data.rosbag import read_rosbag
from plangan_core.errors import InputError
from plangan_core.tasks.task import Task


def load_episodes(source: str, task: Task) -> list[Episode]:
    """`source` is a bag's folder or file, a Minari dataset's folder, or the id of one on this computer."""
    path = Path(source).expanduser()
    folder = path if path.exists() else get_dataset_path() / source
    if (path / "metadata.yaml").exists() or (path.is_file() and path.suffix in (".mcap", ".db3")):
        episodes = read_rosbag(path, task.spec)
    elif found := [each for each in (folder / "data", folder) if (each / "metadata.json").exists()]:
        episodes = _read_minari(found[0], task)
    else:
        raise InputError(f"'{source}' is neither a rosbag2 recording nor a Minari dataset on this computer")
    if not episodes:
        raise InputError(f"{source} holds no two successive steps")
    return episodes


def _read_minari(folder: Path, task: Task) -> list[Episode]:
    try:
        dataset = MinariDataset(folder)
        require_within_limit(dataset.total_steps, folder)
        if dataset.env_spec and dataset.env_spec.id.replace("Dense", "") != task.env_id.rpartition(":")[2]:
            raise InputError(f"{folder} was recorded in {dataset.env_spec.id}, but {task.name} is {task.env_id}")
        episodes = []
        for each in dataset.iterate_episodes():
            observations = (
                each.observations["observation"] if isinstance(each.observations, dict) else each.observations
            )
            if len(each.actions):
                episodes.append(checked_episode(observations, each.actions, task.spec, f"{folder}, episode {each.id}"))
    except InputError:
        raise
    except (KeyError, OSError, ValueError) as error:
        raise InputError(f"{folder} cannot be read as a Minari dataset: {error!r}") from error
    return episodes
