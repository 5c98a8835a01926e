"""Feasible plans and refusals on the tunnel and the two door-key domains."""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from benchmarks.causal_infogan.baselines import BASELINES, Encoder, counted_graph
from benchmarks.causal_infogan.domains import DOMAINS
from benchmarks.harness import parse_with_seeds, print_table, run_all
from plangan_core.causal_infogan.graph import StateGraph
from plangan_core.causal_infogan.model import CausalInfoGan, Settings
from plangan_core.causal_infogan.planning import state_graph, state_numbers

QUERIES = 200  # of each kind
SHUFFLED = "Causal InfoGAN, shuffled pairs"
MODELS: dict[str, Callable[..., Settings]] = {
    "Causal InfoGAN": Settings,
    SHUFFLED: Settings,
    "Causal InfoGAN, not grounded": partial(Settings, grounded=False, state_width=5, bound_weight=1.0),
}

Planner = Callable[[np.ndarray, np.ndarray], np.ndarray | None]  # a start and a goal -> the waypoints between


class Job(NamedTuple):
    domain: str
    method: str
    seed: int


class Score(NamedTuple):
    feasible: float  # share of the reachable queries
    refused: float  # share of the unreachable ones
    seconds: float


def learn(method: str, walks: np.ndarray, seed: int) -> Planner:
    if method in BASELINES:
        warnings.filterwarnings("ignore", "Graph is not fully connected")  # as it should be, with and without the key
        encode = BASELINES[method](walks, seed)
        return partial(_search, counted_graph(walks, encode), encode)
    if method == SHUFFLED:
        walks = np.random.default_rng(seed).permutation(np.vstack(list(walks))).reshape(walks.shape)
    model = CausalInfoGan(list(walks), MODELS[method](seed=seed)).fit()
    return partial(
        _search, state_graph(model), lambda rows: state_numbers(model.encode(torch.tensor(rows).float())).numpy()
    )


def _search(graph: StateGraph, encode: Encoder, start: np.ndarray, goal: np.ndarray) -> np.ndarray | None:
    return graph.walkthrough(*encode(np.array([start, goal])).tolist())


def run(job: Job) -> Score:
    domain, rng, began = DOMAINS[job.domain], np.random.default_rng(job.seed), time.monotonic()
    plan = learn(job.method, domain.walks(rng), job.seed)
    seconds = time.monotonic() - began
    reachable, unreachable = domain.queries(rng, QUERIES)
    feasible = [
        (between := plan(start, goal)) is not None and domain.is_feasible(np.vstack([start, between, goal]))
        for start, goal in reachable
    ]
    return Score(float(np.mean(feasible)), float(np.mean([plan(*query) is None for query in unreachable])), seconds)


def main() -> None:
    methods = [*MODELS, *BASELINES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    args, seeds = parse_with_seeds(parser, 5)

    scores = run_all(
        run, [Job(domain, method, seed) for domain in DOMAINS for method in args.methods for seed in seeds]
    )

    def cell(domain: str, method: str) -> str:
        feasible, refused, _ = np.median([scores[Job(domain, method, seed)] for seed in seeds], 0)
        return f"{feasible:.0%} / {refused:.0%}"

    def longest(method: str) -> str:
        return f"{max(score.seconds for job, score in scores.items() if job.method == method):.0f}"

    print_table(
        ["feasible / refused", *DOMAINS, "seconds, at most"],
        [[method, *(cell(domain, method) for domain in DOMAINS), longest(method)] for method in args.methods],
    )
    for job, score in scores.items():
        if job.method == methods[0]:
            print(f"{job.domain}, seed {job.seed}: {score.feasible:.1%} / {score.refused:.1%}")


if __name__ == "__main__":
    main()
