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

FORMAT_VERSION = 1
METADATA_KEY = "plangan_routes"
ROUTES_FILE = "routes.onnx"
OUTPUTS = ("state", "costs", "decoded", "trail")

# In the task's tolerances, from the nearest logged position.
_JOINS_WITHIN = 1.0  # a start or a target
_STRAYS = 0.4  # any point of a route. On Fetch, no place so near to the cube's trail is inside a wall.

_STRAIGHT = 0.25  # tolerances from a line, within which a waypoint is skipped
_AT_AN_END = 0.8  # tolerances
_JOINING_COST = 3.0  # per tolerance, which is the most that an edge costs


class Routes:
    def __init__(self, session: Session, task: TaskSpec) -> None:
        self._session, self._task = session, task
        _, costs, decoded, self.trail = (session.outputs[name].astype(float) for name in OUTPUTS)
        # A state can span a gap where the object has never been.
        for start, end in np.argwhere(costs):
            costs[start, end] *= self._strays(decoded[start], decoded[end]) <= _STRAYS
        self.graph = StateGraph(costs, decoded)

    @classmethod
    def load(cls, file: str | Path, task: TaskSpec) -> "Routes":
        """`file` may also be the folder that holds it."""
        path = Path(file).expanduser()
        path = path / ROUTES_FILE if path.is_dir() else path
        if not path.is_file():
            raise StoredFileError(f"{path} does not exist. `plangan learn-routes` writes a routes file.")
        session = Session(path)
        try:
            metadata = json.loads(session.properties[METADATA_KEY])
            require_readable(path, metadata["format_version"], FORMAT_VERSION)
            if metadata["task"] != task.name:
                raise InputError(f"{path} holds routes for '{metadata['task']}', but the model is for '{task.name}'")
            return cls(session, task)
        except InputError:
            raise
        except (IndexError, KeyError, TypeError, ValueError) as error:
            raise StoredFileError(
                f"{path} is an ONNX file, but holds no routes. Use the {ROUTES_FILE} of `plangan learn-routes`."
            ) from error

    def walkthrough(self, start: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Every decoded state on the way, or a `NoRouteError` that says why there is none."""
        path = self.graph.path(self._states_near(start, "start"), self._states_near(target, "target"))
        if path is None:
            raise NoRouteError(f"the logs show no route from {_place(start)} to {_place(target)}")
        return self.graph.decoded[path]

    def plan(self, start: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The waypoints of the walkthrough at which it turns, but for those that are all but at either end."""
        decoded = self.walkthrough(start, target)
        between = (
            np.linalg.norm(decoded[:, None] - [start, target], axis=-1).min(1) > _AT_AN_END * self._task.tolerance_m
        )
        points, kept = np.vstack([start, decoded[between], target]), [0]
        while (here := kept[-1]) < len(points) - 1:
            kept.append(max(end for end in range(here + 1, len(points)) if self._is_straight(points[here : end + 1])))
        return points[kept[1:-1]]

    def _is_straight(self, points: np.ndarray) -> bool:
        line = np.linspace(points[0], points[-1], 100)
        return bool(np.linalg.norm(points[:, None] - line, axis=-1).min(1).max() <= _STRAIGHT * self._task.tolerance_m)

    def _states_near(self, position: np.ndarray, role: str) -> dict[int, float]:
        """Those of the logged positions round about, each with a cost that grows with its distance."""
        tolerance_m, decoded = self._task.tolerance_m, self.graph.decoded
        distances = np.linalg.norm(self.trail - position, axis=1)
        if distances.min() > _JOINS_WITHIN * tolerance_m:
            raise NoRouteError(
                f"the logs show no route: the {role}, {_place(position)}, is {distances.min():.2f} m from any of them"
            )
        near = [(self._encode(point), point) for point in self.trail[distances <= _JOINS_WITHIN * tolerance_m]]
        states = {state for state, point in near if self._strays(point, decoded[state]) <= _STRAYS}
        return {state: _JOINING_COST * math.dist(decoded[state], position) / tolerance_m for state in sorted(states)}

    def _encode(self, position: np.ndarray) -> int:
        self._session.inputs["position"][0] = position
        self._session.run()
        return int(self._session.outputs["state"].argmax())

    def _strays(self, start: np.ndarray, end: np.ndarray) -> float:
        """How far the straight way gets from the trail, in tolerances."""
        tolerance_m = self._task.tolerance_m
        line = np.linspace(start, end, 2 + int(8 * np.linalg.norm(end - start) / tolerance_m))
        low, high = line.min(0) - tolerance_m, line.max(0) + tolerance_m
        near = self.trail[((self.trail > low) & (self.trail < high)).all(1)]
        return float(np.linalg.norm(line[:, None] - near, axis=-1).min(1, initial=tolerance_m).max() / tolerance_m)


def _place(position: np.ndarray) -> str:
    return f"({position[0]:.2f}, {position[1]:.2f})"
