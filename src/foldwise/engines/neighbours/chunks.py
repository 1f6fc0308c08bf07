"""Giving brute force a few rows so that it breaks their ties as it would among all the held-out rows.

It multiplies matrices a chunk of rows at a time. How a row's products are rounded, and so which of two
equally distant neighbours wins, can depend on its position in its chunk and on how threads share the work.
"""

import os
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np
from joblib import cpu_count
from sklearn import get_config
from threadpoolctl import ThreadpoolController

from foldwise.core.arrays import Ints


def same_threads(n_held_out: int, n_train: int) -> AbstractContextManager[Any]:
    """Keep the training rows from being divided among threads, unless they would be for the whole split."""
    few = 4 * _chunk()
    if n_held_out > min(n_train, few):
        pools = _pools().select(user_api="openmp")
        threads = min((pool["num_threads"] for pool in pools.info()), default=1)
        if not os.environ.get("OMP_NUM_THREADS"):
            threads = min(threads, cpu_count(only_physical_cores=True))
        if n_held_out > min(n_train, few * threads):
            limited: AbstractContextManager[Any] = pools.limit(limits=1)
            return limited
    return nullcontext()


def same_positions(places: Ints, n_rows: int) -> tuple[Ints, Ints]:
    """The fewest chunks that keep each wanted row's position in its own, and where those rows are in them."""
    chunk = _chunk()
    whole = n_rows - n_rows % chunk
    in_whole = places < whole
    slots = places[in_whole] % chunk
    order = np.argsort(slots, kind="stable")
    turns = np.empty_like(slots)
    turns[order] = np.arange(len(slots)) - np.searchsorted(slots[order], slots[order])
    packed = chunk * (int(turns.max(initial=-1)) + 1)
    answers = places - whole + packed
    answers[in_whole] = turns * chunk + slots
    sent = np.zeros(packed if in_whole.all() else packed + n_rows - whole, dtype=np.intp)
    sent[answers] = places
    return sent, answers


def _chunk() -> int:
    return int(get_config()["pairwise_dist_chunk_size"])


@cache
def _pools() -> Any:
    return ThreadpoolController()
