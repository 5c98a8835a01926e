"""Runs a benchmark's jobs on every core, and prints its table."""

import multiprocessing
import os
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from tqdm import tqdm

Job = TypeVar("Job")
Answer = TypeVar("Answer")


def run_all(work: Callable[[Job], Answer], jobs: Sequence[Job]) -> dict[Job, Answer]:
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the workers, one to a core
    with multiprocessing.get_context("spawn").Pool() as pool:
        return dict(zip(jobs, list(tqdm(pool.imap(work, jobs), total=len(jobs), mininterval=10)), strict=True))


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, ready for the docs."""
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, cells)) + " |")
    print(flush=True)
