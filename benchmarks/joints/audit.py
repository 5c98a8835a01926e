"""Judges a stream of trajectories as the controller would play it."""

from itertools import pairwise

import numpy as np

from plangan_core.cell.description import Chain
from plangan_core.joints.trajectory import Trajectory

_SAMPLE_S = 0.005
_STOPPED = 0.002  # radians a second, of the fastest joint


def commanded(trajectories: list[Trajectory], count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Times, positions and velocities of the arm's joints, with each trajectory taking over when it was sent."""
    sent = np.array([each.times[1] for each in trajectories])
    times = np.arange(sent[0], sent[-1], _SAMPLE_S)
    latest = np.searchsorted(sent, times, "right") - 1
    states = np.array([trajectories[index].at(at) for index, at in zip(latest, times, strict=True)])
    return times, states[:, 0, :count], states[:, 1, :count]


def audit(
    trajectories: list[Trajectory], steps: list[tuple[float, bool]], chain: Chain, acceleration: float
) -> np.ndarray:
    """The largest shares of the position, speed and acceleration limits, the changes of step, and the stops at them."""
    times, positions, speeds = commanded(trajectories, len(chain.joints))
    low, high = np.array([joint.limits for joint in chain.joints]).T
    still = np.abs(speeds).max(1) < _STOPPED
    joins = [at for (_, moved), (at, moves) in pairwise(steps) if moved and moves]
    # A tool that turns back passes through rest, so only 20 ms of it is a stop.
    stops = sum(still[(at - 0.01 < times) & (times < at + 0.03)].sum() * _SAMPLE_S >= 0.02 for at in joins)
    shares = (
        np.abs(2 * (positions - low) / (high - low) - 1).max(),
        np.abs(speeds / [joint.max_speed for joint in chain.joints]).max(),
        np.abs(np.diff(speeds, axis=0)).max() / _SAMPLE_S / acceleration,
    )
    return np.array([*shares, len(joins), stops])
