"""A routes file: waypoints for a task's object, with numpy and ONNX Runtime alone. Positions are (..., goal_dim)."""

import json
import math
from pathlib import Path

import numpy as np

from plangan_core.causal_infogan.graph import StateGraph
from plangan_core.cmax import NoRouteError
from plangan_core.errors import InputError, StoredFileError
from plangan_core.runtime.session import Session
from plangan_core.runtime.spec import TaskSpec
from plangan_core.versions import require_readable

FORMAT_VERSION = 2
METADATA_KEY = "plangan_routes"
ROUTES_FILE = "routes.onnx"
OUTPUTS = ("state", "costs", "decoded", "trail")

# In the task's length scales.
_JOINS_WITHIN = 1.2  # a start or a target, from the trail of logged positions, which thinning may leave a fifth short
_STRAYS = 0.35  # a hop between two states, from the trail. A wall keeps the cube's centre farther from its middle.
_STRAIGHT = 0.25  # a shortcut, from the trail and from the waypoints that it skips
_AT_AN_END = 0.8  # a waypoint so near to the start or the target is no turn

_JOINING_COST = 3.0  # per length scale, which is the most that an edge costs


class Routes:
    def __init__(self, session: Session, task: TaskSpec) -> None:
        self._session, self.task = session, task
        _, costs, decoded, self.trail = (session.outputs[name].astype(float) for name in OUTPUTS)
        for start, end in np.argwhere(costs):  # a state can span a gap where the object has never been
            costs[start, end] *= self._keeps_to_trail(decoded[start], decoded[end], _STRAYS)
        self.graph = StateGraph(costs, decoded)

    @classmethod
    def load(cls, file: str | Path, task: TaskSpec | None = None) -> "Routes":
        """`file` may also be the folder that holds it. Routes for another task than a given one are refused."""
        path = Path(file).expanduser()
        path = path / ROUTES_FILE if path.is_dir() else path
        if not path.is_file():
            raise StoredFileError(f"{path} does not exist. `plangan learn-routes` writes a routes file.")
        session = Session(path)
        try:
            metadata = json.loads(session.properties[METADATA_KEY])
            require_readable(path, metadata["format_version"], FORMAT_VERSION)
            own = TaskSpec.from_dict(metadata["task"], metadata["format_version"])
            if task and own.name != task.name:
                raise InputError(f"{path} holds routes for '{own.name}', but the model is for '{task.name}'")
            return cls(session, own)
        except InputError:
            raise
        except (IndexError, KeyError, TypeError, ValueError) as error:
            raise StoredFileError(
                f"{path} is an ONNX file, but holds no routes. Use the {ROUTES_FILE} of `plangan learn-routes`."
            ) from error

    def walkthrough(self, start: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Where the way joins the trail, each decoded state, and where it leaves; or else a `NoRouteError`."""
        (first, starts), (last, goals) = self._join(start, "start"), self._join(target, "target")
        if (path := self.graph.path(starts, goals)) is None:
            raise NoRouteError(f"the logs show no route from {_place(start)} to {_place(target)}")
        return np.vstack([first, self.graph.decoded[path], last])

    def plan(self, start: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The waypoints of the walkthrough that cannot be skipped."""
        points, kept = np.vstack([start, self.walkthrough(start, target), target]), [0]
        at_an_end = np.linalg.norm(points[:, None] - [start, target], axis=-1).min(1) < self._metres(_AT_AN_END)

        def is_shortcut(first: int, last: int) -> bool:
            turns = points[first:last][~at_an_end[first:last]]
            offsets = np.linalg.norm(turns[:, None] - np.linspace(points[first], points[last], 100), axis=-1).min(1)
            straight = bool((offsets <= self._metres(_STRAIGHT)).all())
            return straight and self._keeps_to_trail(points[first], points[last], _STRAIGHT)

        while (here := kept[-1]) < len(points) - 1:
            kept.append(next((end for end in range(len(points) - 1, here + 1, -1) if is_shortcut(here, end)), here + 1))
        return points[kept[1:-1]]

    def _join(self, position: np.ndarray, role: str) -> tuple[np.ndarray, dict[int, float]]:
        """The nearest logged position, and the states round about that can be reached from it, with their costs."""
        distances, decoded = np.linalg.norm(self.trail - position, axis=1), self.graph.decoded
        if distances.min() > self._metres(_JOINS_WITHIN):
            raise NoRouteError(
                f"the logs show no route: the {role}, {_place(position)}, is {distances.min():.2f} m from any of them"
            )
        nearest = self.trail[distances.argmin()]
        around = self.trail[np.linalg.norm(self.trail - nearest, axis=1) <= self._metres(_JOINS_WITHIN)]
        return nearest, {
            state: _JOINING_COST * math.dist(decoded[state], position) / self.task.length_scale_m
            for state in sorted(set(map(self._encode, around)))
            if self._keeps_to_trail(nearest, decoded[state], _STRAYS)
        }

    def _encode(self, position: np.ndarray) -> int:
        self._session.inputs["position"][0] = position
        self._session.run()
        return int(self._session.outputs["state"].argmax())

    def _keeps_to_trail(self, start: np.ndarray, end: np.ndarray, within: float) -> bool:
        """Whether the straight way does. From an end that is off the trail, it must head for it."""
        reach_m = self._metres(_JOINS_WITHIN)
        line = np.linspace(start, end, 2 + int(math.dist(start, end) / self._metres(0.1)))
        near = self.trail[((self.trail >= line.min(0) - reach_m) & (self.trail <= line.max(0) + reach_m)).all(1)]
        gaps = np.linalg.norm(line[:, None] - near, axis=-1).min(1, initial=np.inf)
        along = np.linalg.norm(line - start, axis=1)
        leeway = np.maximum(gaps[0] - along / 2, gaps[-1] - along[::-1] / 2)
        return bool((gaps <= np.maximum(self._metres(within), leeway)).all())

    def _metres(self, scales: float) -> float:
        return scales * self.task.length_scale_m


def _place(position: np.ndarray) -> str:
    return f"({position[0]:.2f}, {position[1]:.2f})"
