"""Waiting for a thread. On Windows a wait ignores Ctrl-C until it ends, so each one is short."""

from concurrent.futures import Future, wait
from math import inf
from time import monotonic
from typing import TypeVar

T = TypeVar("T")
_SECONDS = 0.1


def is_done_by(future: Future[T], deadline: float) -> bool:
    """`deadline` is on the clock of `time.monotonic`."""
    while not future.done() and (left := deadline - monotonic()) > 0:
        wait([future], min(left, _SECONDS))
    return future.done()


def result_of(future: Future[T]) -> T:
    is_done_by(future, inf)
    return future.result()
