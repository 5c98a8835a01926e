"""Reads a benchmark's seeds, runs its jobs on every core, and prints its table."""

import argparse
import multiprocessing
import os
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from tqdm import tqdm

Job = TypeVar("Job")
Answer = TypeVar("Answer")


def parse_with_seeds(parser: argparse.ArgumentParser, count: int) -> tuple[argparse.Namespace, range]:
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=count)
    args = parser.parse_args()
    return args, range(args.first_seed, args.first_seed + args.seeds)


def run_all(work: Callable[[Job], Answer], jobs: Sequence[Job]) -> dict[Job, Answer]:
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the workers, one to a core
    with multiprocessing.get_context("spawn").Pool() as pool:
        return dict(zip(jobs, list(tqdm(pool.imap(work, jobs), total=len(jobs), mininterval=10)), strict=True))


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, ready for the docs."""
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, cells)) + " |")
    print(flush=True)
