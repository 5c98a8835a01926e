"""Trains every seed of every variant on Ray. The workers need no file system in common with the caller."""

import logging
import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tqdm import tqdm

from plangan_core.atomic import replacing
from plangan_core.cell.description import Cell
from plangan_core.errors import DeviceError, InputError, PlanganError
from plangan_core.ram import explain_lack_of_memory
from plangan_core.stopping import keeping_handlers
from plangan_core.tasks import get_task
from plangan_core.training.checkpoint import Checkpoint
from plangan_core.training.run import CHECKPOINT_FILE, MODEL_FILE, locked, require_same_run, require_unused, train
from plangan_core.training.settings import RunSettings

Files = dict[str, bytes]  # a run's folder: path within it -> content

SLICE_S = 120.0  # a worker hands its run back this often, so a lost worker or caller costs no more

# The environment of a Ray that keeps to this computer.
PRIVATE_RAY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this binds it to loopback: Ray runs any code it is sent
    "RAY_USAGE_STATS_ENABLED": "0",
    # Even so it would ask the clouds' metadata services where it is. A proxy with no host stops that.
    "http_proxy": "none://",
    "no_proxy": "localhost,127.0.0.1",
}


def run_sweep(
    task: str | Cell, runs: Mapping[Path, RunSettings], folder: Path, address: str | None, slice_s: float = SLICE_S
) -> None:
    """Bring each run, in its folder under `folder`, to its end. Finished runs are left as they are."""
    with locked(folder):
        waiting = {path: settings for path, settings in runs.items() if not _finished(task, settings, path)}
        if waiting:
            _train_on_ray(task, waiting, address, slice_s)


def _finished(task: str | Cell, settings: RunSettings, path: Path) -> bool:
    if not (path / CHECKPOINT_FILE).exists():
        require_unused(path)
        return False
    checkpoint = Checkpoint.read(path / CHECKPOINT_FILE)
    require_same_run(checkpoint, get_task(task), settings, path)
    return (path / MODEL_FILE).exists() and checkpoint.header["progress"]["env_steps"] >= settings.env_steps


def _train_on_ray(task: str | Cell, runs: Mapping[Path, RunSettings], address: str | None, slice_s: float) -> None:
    ray = _connect(address)

    def submit(path: Path) -> Any:
        remote = ray.remote(num_cpus=runs[path].threads, num_gpus=int(runs[path].device == "cuda"))(_train_slice)
        return remote.remote(task, runs[path], _read(path), slice_s, str(Path.cwd()))

    try:
        if any(run.device == "cuda" for run in runs.values()) and not ray.cluster_resources().get("GPU"):
            raise DeviceError("device is cuda, but Ray finds no GPU. Use --device cpu.")
        queue, failures = list(runs), []
        running: dict[Any, Path] = {}
        with tqdm(total=len(runs), unit="run") as bar:
            while queue or running:
                # Only as many as fit, so that a run is finished before another is begun.
                while queue and len(running) < max(1, ray.cluster_resources().get("CPU", 1) // runs[queue[0]].threads):
                    path = queue.pop(0)
                    running[submit(path)] = path
                (done,), _ = ray.wait(list(running))
                path = running.pop(done)
                try:
                    files = ray.get(done)
                except ray.exceptions.RayError as error:
                    failures.append(f"{path}: {getattr(error, 'cause', error)}")
                    continue
                _write(files, path)
                if MODEL_FILE in files:
                    bar.update()
                else:
                    queue.insert(0, path)
    finally:
        ray.shutdown()
    if failures:
        raise PlanganError(f"{len(failures)} of {len(runs)} runs failed, and the others are kept. First: {failures[0]}")


def _connect(address: str | None) -> Any:
    if address is None:
        os.environ.update(PRIVATE_RAY)
    import ray

    try:
        with keeping_handlers():  # Ray would take SIGTERM for itself
            ray.init(address or "local", include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"cannot reach a Ray cluster at {address}: {error}") from error
    return ray


def _train_slice(task: str | Cell, settings: RunSettings, files: Files, slice_s: float, module_folder: str) -> Files:
    sys.path.append(module_folder)  # for a user's own task, where the worker has that folder too
    with explain_lack_of_memory(), tempfile.TemporaryDirectory() as scratch:
        _write(files, Path(scratch))
        Path(scratch, MODEL_FILE).unlink(missing_ok=True)  # of a shorter run that is being extended
        train(get_task(task), settings, Path(scratch), resume=CHECKPOINT_FILE in files, pause_after_s=slice_s)
        return _read(Path(scratch))


def _read(folder: Path) -> Files:
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _write(files: Files, folder: Path) -> None:
    """The checkpoint goes first and the model last, so that a kill in between leaves a run that resumes."""
    (folder / MODEL_FILE).unlink(missing_ok=True)
    for name in sorted(files, key=lambda name: (name != CHECKPOINT_FILE, name == MODEL_FILE)):
        with replacing(folder / name) as scratch:
            scratch.write_bytes(files[name])
