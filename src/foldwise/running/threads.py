"""Settings that are global to the process, held safely while several threads need them."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController


class Shared:
    """A context that the first thread to arrive enters, and the last to leave exits."""

    def __init__(self, context: Callable[[], AbstractContextManager[Any]]) -> None:
        self._context, self._lock, self._inside, self._held = context, Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._held.enter_context(self._context())
            self._inside += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._held.close()


@cache
def thread_pools() -> Any:
    """Looking for the libraries takes milliseconds, so it is done once."""
    return ThreadpoolController()


one_blas_thread = Shared(lambda: thread_pools().limit(limits=1, user_api="blas"))
