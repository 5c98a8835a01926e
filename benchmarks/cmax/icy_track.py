"""A car laps a ring track on a lattice of (x, y, heading). Ice, which its model lacks, makes it fall short."""

import argparse
import heapq
import math
from collections import defaultdict
from functools import cache

import numpy as np
import torch

from benchmarks.cmax.baselines import State
from benchmarks.cmax.experiment import METHODS, Setup, jobs, make_learner, report, travel
from benchmarks.harness import run_all
from plangan_core.cmax import Edge, Rehearsal, stepped

SIZE, HEADINGS = 60, 16
RADIUS, HALF_WIDTH, VERGE = 22, 3.5, 2.5  # cells; walls stand beyond the verge
OFF_TRACK_COST = 100
CHECKPOINTS = ((30 + RADIUS, 30), (30 - RADIUS, 30))
LAPS, MAX_STEPS_PER_LAP, INSTANCES = 200, 10_000, 10

# (cells ahead, headings turned): a car cannot turn on the spot.
PRIMITIVES = tuple((cells, turn) for cells in (4, 2, -1, -2) for turn in (0, 1, -1))
ON_ICE = {4: 2, -2: -1}  # the cells that a long primitive covers there


def _from_centre_line(x: int, y: int) -> float:
    return abs(math.hypot(x - SIZE / 2, y - SIZE / 2) - RADIUS)


def is_valid(state: State) -> bool:
    return _from_centre_line(*state[:2]) <= HALF_WIDTH + VERGE and 0 <= state[2] < HEADINGS


def _sweep(state: State, cells: int, heading: float) -> list[tuple[int, int]]:
    angle, sign = heading * 2 * math.pi / HEADINGS, 1 if cells > 0 else -1
    steps = range(sign, cells + sign, sign)
    return [(state[0] + round(step * math.cos(angle)), state[1] + round(step * math.sin(angle))) for step in steps]


@cache
def modelled_edges(state: State) -> tuple[Edge, ...]:
    edges = []
    for action, (cells, turn) in enumerate(PRIMITIVES):
        swept = _sweep(state, cells, state[2] + turn / 2)
        end = (*swept[-1], (state[2] + turn) % HEADINGS)
        cost = sum(1 if _from_centre_line(*cell) <= HALF_WIDTH else OFF_TRACK_COST for cell in swept)
        edges.append(Edge(action, end if is_valid(end) else state, cost))
    return tuple(edges)


class Leg:
    """The model, with one checkpoint as its goal. Its heuristic is the exact cost on a track with no ice."""

    def __init__(self, checkpoint: tuple[int, int]) -> None:
        self._checkpoint = checkpoint
        self.edges = modelled_edges
        states = [state for state in np.ndindex(SIZE, SIZE, HEADINGS) if is_valid(state)]
        before = defaultdict(list)
        for state in states:
            for edge in modelled_edges(state):
                before[edge.successor].append((edge.cost, state))
        self._costs: dict[State, float] = {}
        frontier = [(0.0, state) for state in states if self.is_goal(state)]
        while frontier:
            cost, state = heapq.heappop(frontier)
            if state not in self._costs:
                self._costs[state] = cost
                for step_cost, earlier in before[state]:
                    heapq.heappush(frontier, (cost + step_cost, earlier))

    def is_goal(self, state: State) -> bool:
        return abs(state[0] - self._checkpoint[0]) + abs(state[1] - self._checkpoint[1]) <= 2

    def heuristic(self, state: State) -> float:
        return self._costs[state]


class IcyTrack:
    """Five patches, of which two span the road, one on each half of the ring."""

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)
        x, y = np.indices((SIZE, SIZE)) - SIZE / 2
        along, across = np.arctan2(y, x) * RADIUS, np.hypot(x, y) - RADIUS
        self._ice = np.zeros((SIZE, SIZE), bool)
        for patch in range(5):
            centre = (-1) ** patch * rng.uniform(0.15, 0.85) * math.pi * RADIUS
            length = rng.uniform(4, 8) if patch < 2 else rng.uniform(3, 5)
            low, high = (-math.inf, math.inf) if patch < 2 else np.sort(rng.uniform(-HALF_WIDTH, HALF_WIDTH, 2))
            self._ice |= (np.abs(along - centre) < length / 2) & (across >= low - 0.5) & (across <= high + 0.5)

    def step(self, state: State, action: int) -> State:
        """On ice the wheels spin, so a long primitive ends as the short one does, and a short one goes nowhere.

        The model can thus do all that the car can, at no more cost, which is the paper's optimism. The car still
        steers: if it could not, it would be trapped for good whenever it faced a wall across the ice.
        """
        if self._ice[state[:2]]:
            cells, turn = PRIMITIVES[action]
            if cells not in ON_ICE:
                return state
            action = PRIMITIVES.index((ON_ICE[cells], turn))
        return tuple(modelled_edges(state)[action].successor)


def _pair_features(pair: tuple[State, int]) -> np.ndarray:
    (x, y, heading), action = pair
    angle = heading * 2 * math.pi / HEADINGS
    return np.array([x / 10 - 3, y / 10 - 3, math.cos(angle), math.sin(angle), *np.eye(len(PRIMITIVES))[action]])


@cache
def _legs() -> list[Leg]:
    return [Leg(checkpoint) for checkpoint in CHECKPOINTS[::-1]]


def run(job: tuple[str, int]) -> list[list[float]]:
    """For each finished lap, the costs of its steps."""
    method, seed = job
    torch.manual_seed(seed)
    options = {
        "expansions": 20,
        "penalty": 1e6,
        "schedule": stepped(beta=100, repetitions=LAPS, every=5),
        "rehearsal": Rehearsal(rounds=1, transitions=10, seed=seed),
    }
    setup = Setup(
        agent_options=options, pair_features=_pair_features, is_valid=is_valid, radius=2, q_batch=8, q_rounds=1
    )
    learners = [(make_learner(method, leg, setup, seed), leg) for leg in _legs()]
    track, laps = IcyTrack(seed), list[list[float]]()

    def drive(state: State, action: int) -> State:
        laps[-1].append(modelled_edges(state)[action].cost)
        return track.step(state, action)

    state: State = (*CHECKPOINTS[0], HEADINGS // 4)
    for _ in range(LAPS):
        laps.append([])
        for learner, leg in learners:
            if (arrival := travel(learner, leg, drive, state, MAX_STEPS_PER_LAP - len(laps[-1]))) is None:
                return laps[:-1]
            state = arrival[0]
    return laps


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    methods = parser.parse_args().methods
    runs = run_all(run, [job for job in jobs(INSTANCES) if job[0] in methods])
    for unit, measure in (("steps in lap", len), ("cost of lap", sum)):
        report({job: [measure(lap) for lap in laps] for job, laps in runs.items()}, (1, 10, 20, 50, 100, 200), unit)
