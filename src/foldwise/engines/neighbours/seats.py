"""Asking brute force about a few rows, so that it answers as it would among all the held-out rows.

It multiplies matrices a chunk of rows at a time. How a row's products are rounded, and so which of two
equally distant neighbours wins, can depend on the row's seat in its chunk and on how threads share the work.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cache, lru_cache
from typing import Any

import numpy as np
from joblib import cpu_count
from scipy.linalg.blas import dgemm
from sklearn import get_config
from threadpoolctl import ThreadpoolController

from foldwise.arrays import Bools, Ints

BENCH = 12  # rows in a small request
TRIALS = 24  # each one shows a different order of summing about half the time, for every product
WORTH_PROBING = 5_000  # training rows


def requests(
    places: Ints, n_held_out: int, n_train: int, n_columns: int
) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Which of `places` each request answers, the held-out rows to send, and where the answers will be."""
    chunk = _chunk()
    movable = np.zeros(len(places), dtype=bool)
    if n_train >= WORTH_PROBING and len(places) <= 6 * BENCH:
        size = np.where(places < n_held_out - n_held_out % chunk, chunk, n_held_out % chunk)
        for n_seats in np.unique(size).tolist():
            ordinary = _ordinary(n_seats, chunk, n_columns) & _ordinary(
                n_seats, n_train % chunk or chunk, n_columns
            )
            movable[size == n_seats] = ordinary[places[size == n_seats] % chunk]
    moved, kept = np.flatnonzero(movable), np.flatnonzero(~movable)
    for start in range(0, len(moved), BENCH):
        which = moved[start : start + BENCH]
        yield which, np.resize(places[which], BENCH), np.arange(len(which))
    if len(kept):
        yield kept, *_same_seats(places[kept], n_held_out, chunk)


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


def _same_seats(places: Ints, n_rows: int, chunk: int) -> tuple[Ints, Ints]:
    """The fewest chunks that give each wanted row its own seat, and where the wanted rows are in them."""
    whole = n_rows - n_rows % chunk
    in_whole = places < whole
    seats = places[in_whole] % chunk
    order = np.argsort(seats, kind="stable")
    turns = np.empty_like(seats)
    turns[order] = np.arange(len(seats)) - np.searchsorted(seats[order], seats[order])
    packed = chunk * (int(turns.max(initial=-1)) + 1)
    answers = places - whole + packed
    answers[in_whole] = turns * chunk + seats
    sent = np.zeros(packed if in_whole.all() else packed + n_rows - whole, dtype=np.intp)
    sent[answers] = places
    return sent, answers


@lru_cache(maxsize=64)
def _ordinary(n_seats: int, n_train: int, n_columns: int) -> Bools:
    """The seats of a chunk where this machine's BLAS rounds just as it does anywhere in a small request."""
    rng = np.random.default_rng(0)
    train = rng.random((n_train, n_columns)).T - 0.5
    ordinary = np.ones(n_seats, dtype=bool)
    with _pools().limit(limits=1, user_api="blas"):
        for row in rng.random((TRIALS, n_columns)) - 0.5:
            seated, benched = (
                dgemm(-2.0, train, np.tile(row, (n, 1)).T, trans_a=True) for n in (n_seats, BENCH)
            )
            ordinary &= (seated == benched[:, :1]).all(axis=0) & (benched == benched[:, :1]).all()
    return ordinary


def _chunk() -> int:
    return int(get_config()["pairwise_dist_chunk_size"])


@cache
def _pools() -> Any:
    return ThreadpoolController()
