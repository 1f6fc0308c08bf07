"""Working with threads: limiting the libraries' pools, and waiting for a result."""

from concurrent.futures import Future, wait
from math import inf
from time import monotonic
from typing import TypeVar

from foldwise.models.estimators.thread_pools import thread_pools
from foldwise.models.estimators.warned import Shared

T = TypeVar("T")
WAIT_SECONDS = 0.1  # on Windows a wait ignores Ctrl-C until it ends, so each one is short


# The limit is global to the process, so it holds until the last thread that needs it has left.
one_blas_thread = Shared(lambda: thread_pools().limit(limits=1, user_api="blas"))


def is_done_by(future: Future[T], deadline: float) -> bool:
    """Wait for the future until `deadline`, on the clock of `time.monotonic`, and say if it is done."""
    while not future.done() and (left := deadline - monotonic()) > 0:
        wait([future], min(left, WAIT_SECONDS))
    return future.done()


def result_of(future: Future[T]) -> T:
    """Wait for the future's result, in a way that Ctrl-C can interrupt."""
    is_done_by(future, inf)
    return future.result()
