"""A 7-joint arm carries an object over an obstacle to a higher table. The object is heavier than modelled.

A state is the gripper's x, y, z, roll, pitch and yaw, and the arm's one redundant joint, in ten cells each.
"""

import math
from functools import cache, partial

import numpy as np
import torch

from benchmarks.cmax.baselines import State
from benchmarks.cmax.experiment import Setup, jobs, make_learner, report, travel
from benchmarks.cmax.network import ResidualNetwork
from benchmarks.harness import run_all
from plangan_core.cmax import Balls, Edge, Rehearsal, exponential

CELLS, DIMENSIONS = 10, 7
ANGLES = (3, 4, 5)  # these wrap round
UP = 4  # the action that raises z, by two cells; each other moves one
REPETITIONS, MAX_STEPS, INSTANCES = 20, 500, 10


def is_valid(state: State) -> bool:
    x, y, z = state[:3]
    in_high_table, in_obstacle = x <= 2 and z < 4, x in (4, 5) and 2 <= y <= 7 and z < 5
    return all(0 <= cell < CELLS for cell in state) and not in_high_table and not in_obstacle


def _moved(state: State, axis: int, cells: int) -> State:
    value = (state[axis] + cells) % CELLS if axis in ANGLES else state[axis] + cells
    end = (*state[:axis], value, *state[axis + 1 :])
    return end if is_valid(end) else state


def distance(a: State, b: State) -> int:
    """Manhattan, over as many dimensions as the shorter has."""
    gaps = [abs(p - q) for p, q in zip(a, b, strict=False)]
    return sum(min(gap, CELLS - gap) if axis in ANGLES else gap for axis, gap in enumerate(gaps))


class HeavyArm:
    """One instance: its kinematic model, and in `step` what really happens."""

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)
        start_x, start_y, goal_y, redundant, self._strongest = rng.integers((7, 3, 3, 2, 2), (10, 7, 7, 8, 8)).tolist()
        self.start: State = (start_x, start_y, 0, 0, 0, 0, redundant)
        self._goal: State = (2, goal_y, 4, 0, 0, 0)  # with any redundant joint
        self.edges = cache(self._edges)

    def is_goal(self, state: State) -> bool:
        return state[:6] == self._goal

    def heuristic(self, state: State) -> float:
        return distance(state, self._goal)

    def step(self, state: State, action: int) -> State:
        """A lift falls short under a torque that grows with reach, height and an awkward elbow."""
        if action != UP:
            return tuple(self.edges(state)[action].successor)
        load = 0.12 * state[0] + 0.04 * state[2] + 0.1 * abs(state[6] - self._strongest)
        return _moved(state, 2, 2 if load < 0.6 else 1 if load < 1.2 else 0)

    def features(self, state: State) -> np.ndarray:
        position, angles = np.array(state[:3]), np.array(state[3:6]) * 2 * math.pi / CELLS
        offsets = [position - landmark for landmark in (self._goal[:3], (4, 2, 5), (5, 7, 5))]
        return np.concatenate([*np.divide(offsets, 3), np.sin(angles), np.cos(angles), [state[6] / 3 - 1.5]])

    def pair_features(self, pair: tuple[State, int]) -> np.ndarray:
        return np.concatenate([self.features(pair[0]), np.eye(2 * DIMENSIONS)[pair[1]]])

    def _edges(self, state: State) -> list[Edge]:
        cells = [2 if action == UP else (-1) ** action for action in range(2 * DIMENSIONS)]
        return [Edge(action, _moved(state, action // 2, each), 1) for action, each in enumerate(cells)]


def run(job: tuple[str, int]) -> list[int]:
    """The steps of each finished repetition."""
    method, seed = job
    torch.manual_seed(seed)
    arm = HeavyArm(seed)
    options = {
        "expansions": 5,
        "penalty": 100,
        "schedule": exponential(beta=4, rate=0.5),
        "discrepancies": Balls(distance, radius=3),
        "make_values": partial(ResidualNetwork, arm.features),
        "make_q": partial(ResidualNetwork, arm.pair_features),
        "rehearsal": Rehearsal(rounds=3, states=4, transitions=32, seed=seed),
    }
    setup = Setup(
        agent_options=options, pair_features=arm.pair_features, is_valid=is_valid, radius=3, q_batch=32, q_rounds=5
    )
    learner, repetitions = make_learner(method, arm, setup, seed), list[int]()
    while len(repetitions) < REPETITIONS and (arrival := travel(learner, arm, arm.step, arm.start, MAX_STEPS)):
        repetitions.append(arrival[1])
    return repetitions


if __name__ == "__main__":
    report(run_all(run, jobs(INSTANCES)), (1, 5, 10, 15, 20), "repetition")
