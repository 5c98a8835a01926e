"""ros2_control's `joint_trajectory_controller` at its defaults: what it accepts, and how that takes over."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from plangan_core.errors import InputError
from plangan_core.joints.trajectory import Trajectory

_AT_REST = float(np.finfo(np.float32).eps)


class TrajectoryController:
    """Times are seconds on the arm's clock."""

    def __init__(self, names: Sequence[str], positions: np.ndarray) -> None:
        self.names = tuple(names)
        self._active = Trajectory(self.names, np.zeros(1), positions[None], np.zeros((1, len(names))))
        self._waiting: deque[tuple[float, Trajectory]] = deque()

    def offer(self, now: float, trajectory: Trajectory, *, stamped: bool = True) -> None:
        """It takes over at `now`, even if the simulation has fallen behind that. A rejection is an InputError."""
        if sorted(trajectory.names) != sorted(self.names):
            raise InputError(f"its joints are not exactly the controller's: {', '.join(self.names)}")
        if not len(trajectory.times):
            raise InputError("it has no points")
        if np.abs(trajectory.velocities[-1]).max() > _AT_REST:
            raise InputError("its last point is not at rest")
        if stamped and trajectory.times[-1] < now:
            raise InputError("it ends in the past")
        if np.any(np.diff(trajectory.times) <= 0):
            raise InputError("its times do not strictly increase")
        order = [trajectory.names.index(name) for name in self.names]
        ordered = Trajectory(
            self.names, trajectory.times, trajectory.positions[:, order], trajectory.velocities[:, order]
        )
        self._waiting.append((now, ordered))

    def sample(self, now: float, positions: np.ndarray, velocities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What the joints are told. A first point that is not due yet is headed for from their measured state."""
        while self._waiting and self._waiting[0][0] <= now:
            self._active = new = self._waiting.popleft()[1]
            if new.times[0] > now:
                rows = np.vstack([positions, new.positions]), np.vstack([velocities, new.velocities])
                self._active = Trajectory(self.names, np.append(now, new.times), *rows)
        return self._active.at(now)
