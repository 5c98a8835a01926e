"""What the executor has seen happen, and the file that keeps it. Points are (x, y) in metres."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from plangan_core.atomic import replacing
from plangan_core.errors import StoredFileError
from plangan_core.repetition.retry_schedule import RetrySchedule
from plangan_core.versions import require_readable

FORMAT_VERSION = 2
CELL_M = 0.01

_FORMAT = "plangan_memory"
_MAX_BUMPS = 100
_MAX_TRIALS = 400
_MAX_FILE_BYTES = 10**7
_MAX_VALUE = 10**9
_DOUBT_RADIUS_CELLS = 8
_SAME_PLACE_M, _REPEATS = 0.015, 2


class ContactPoint(NamedTuple):
    """Where something was hit."""

    x: float
    y: float
    heading: float | None  # radians, from the object into the obstacle; None if the gripper hit it


class Trial(NamedTuple):
    """One move, and how it went."""

    start_x: float
    start_y: float
    end_x: float
    end_y: float
    wasted_steps: float  # all of a failed move's, or a slow success's excess
    succeeded: bool
    as_modelled: bool  # it succeeded, and was neither deflected nor slow


class Stop(NamedTuple):
    """Where a carried part was stopped, and the direction that it could not go on in: level, or straight up or down."""

    x: float
    y: float
    z: float
    toward_x: float
    toward_y: float
    toward_z: float


@dataclass
class Memory:
    """Facts only: prices are worked out from them, so one memory serves every target and strategy."""

    repetitions: int = 0
    bumps: list[ContactPoint] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    trail: set[tuple[int, int]] = field(default_factory=set)  # cells that the object's centre has been in
    stops: list[Stop] = field(default_factory=list)
    fresh_bumps: int = 0  # how many of the last bumps a retry still believes in
    retries: RetrySchedule = field(default_factory=RetrySchedule)
    cell: dict[str, Any] | None = field(default=None, compare=False)  # where it was learned; `MemoryFile` sets it

    def add_trail(self, points: np.ndarray) -> None:
        self.trail.update((x, y) for x, y in np.rint(points / CELL_M).astype(int).tolist())

    def add_bump(self, bump: ContactPoint) -> None:
        cell = round(bump.x / CELL_M), round(bump.y / CELL_M)
        if any(math.dist(cell, visited) <= 1 for visited in self.trail):  # the world has changed here
            self.trail = {visited for visited in self.trail if math.dist(cell, visited) > _DOUBT_RADIUS_CELLS}
        self.bumps = [*self.bumps, bump][-_MAX_BUMPS:]
        self.fresh_bumps = min(self.fresh_bumps + 1, len(self.bumps))

    def add_trial(self, trial: Trial) -> None:
        self.trials = [*self.trials, trial][-_MAX_TRIALS:]

    def add_stop(self, stop: Stop) -> None:
        self.stops = [*self.stops, stop][-_MAX_BUMPS:]

    def hopeful(self, bumps: int) -> "Memory":
        """What a retry believes: the trail, and only so many of the last bumps."""
        return Memory(bumps=self.bumps[len(self.bumps) - bumps :], trail=self.trail)

    def begin_retry_round(self) -> None:
        """Doubt every bump. Rounds meet a wall at much the same places, so those that later ones repeat are dropped."""
        self.fresh_bumps = 0
        self.bumps = [
            bump
            for index, bump in enumerate(self.bumps)
            if sum(math.dist(bump[:2], later[:2]) < _SAME_PLACE_M for later in self.bumps[index + 1 :]) < _REPEATS
        ]

    def clear_along(self, path: np.ndarray, within_m: float) -> None:
        """A retry has come through here, so drop the older bumps near it, and the moves there that went wrong."""
        way = shapely.multipoints(path)
        old = len(self.bumps) - self.fresh_bumps
        self.bumps[:old] = [bump for bump in self.bumps[:old] if way.distance(shapely.Point(bump[:2])) > within_m]
        self.trials = [
            trial
            for trial in self.trials
            if trial.as_modelled or way.distance(shapely.LineString([trial[0:2], trial[2:4]])) > within_m
        ]

    def forget(self) -> None:
        vars(self).update(vars(Memory(cell=self.cell)))

    def save(self, path: Path) -> None:
        content = {
            "format": _FORMAT,
            "format_version": FORMAT_VERSION,
            "cell": self.cell,
            "repetitions": self.repetitions,
            "bumps": self.bumps,
            "trials": self.trials,
            "trail": sorted(self.trail),
            "stops": self.stops,
            "fresh_bumps": self.fresh_bumps,
            "retries": asdict(self.retries),
        }
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(content, allow_nan=False))

    @classmethod
    def load(cls, path: Path) -> "Memory":
        """A file that does not exist yet is an empty memory."""
        if not path.exists():
            return cls()
        try:
            if path.stat().st_size > _MAX_FILE_BYTES:
                raise ValueError(f"it is larger than {_MAX_FILE_BYTES:,} bytes")
            content = json.loads(path.read_bytes())
            if content["format"] != _FORMAT:
                raise ValueError(f"its format is {content['format']!r}")
            require_readable(path, content["format_version"], FORMAT_VERSION)
            if content["format_version"] == 1:
                content = _from_version_1(content)
            too_many = (
                max(len(content["bumps"]), len(content["stops"])) > _MAX_BUMPS or len(content["trials"]) > _MAX_TRIALS
            )
            if too_many or content["repetitions"] < 0 or not 0 <= content["fresh_bumps"] <= len(content["bumps"]):
                raise ValueError("its counts are out of range")
            return cls(
                repetitions=int(_plausible(content["repetitions"])),
                bumps=[
                    ContactPoint(_plausible(x), _plausible(y), None if to is None else _plausible(to))
                    for x, y, to in content["bumps"]
                ],
                trials=[
                    Trial._make([*map(_plausible, numbers), bool(succeeded), bool(as_modelled)])
                    for *numbers, succeeded, as_modelled in content["trials"]
                ],
                trail={(int(_plausible(x)), int(_plausible(y))) for x, y in content["trail"]},
                stops=[Stop._make(map(_plausible, each)) for each in content["stops"]],
                fresh_bumps=int(content["fresh_bumps"]),
                retries=RetrySchedule(**{key: _plausible(value) for key, value in dict(content["retries"]).items()}),
                cell=None if content["cell"] is None else dict(content["cell"]),
            )
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            cause = f"{type(error).__name__}: {error}"[:100]
            raise StoredFileError(
                f"{path} is damaged, or is not an executor's memory ({cause}). Move it away to start afresh."
            ) from error


def _from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """It named no cell, never tried a move again, and took every success for one that went as modelled."""
    trials = [[*numbers, succeeded, succeeded] for *numbers, succeeded in content["trials"]]
    return content | {"cell": None, "trials": trials, "stops": [], "fresh_bumps": 0, "retries": {}}


def _plausible(value: Any) -> Any:
    if not -_MAX_VALUE < value < _MAX_VALUE:
        raise ValueError(f"it holds {value}")
    return value
