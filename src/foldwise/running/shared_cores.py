"""Jobs on threads. A job may have jobs of its own, and all of them share one number of cores."""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Event, Lock, Semaphore, Thread
from typing import Any, TypeVar

from sklearn import config_context, get_config

from foldwise.models.estimators.warned import Shared, diverting_warnings
from foldwise.running.threads import WAIT_SECONDS, one_blas_thread

T = TypeVar("T")
_SWITCH_SECONDS = 1e-4  # LightGBM asks for the GIL at every tree, and would wait Python's 5 ms each time


class _AbandonedError(BaseException):
    """Ends a job whose result is no longer wanted. An `Exception` would count as a failed fit."""


@dataclass(frozen=True)
class _Sharing:
    count: int
    cores: Semaphore
    abandoned: tuple[Event, ...]  # of this job's caller, and of those above it


_sharing: ContextVar[_Sharing | None] = ContextVar("sharing", default=None)


def is_sharing_cores() -> bool:
    """Whether this thread is running a job of `as_finished`."""
    return _sharing.get() is not None


def side_by_side(jobs: Sequence[Callable[[], T]], cores: int) -> list[T]:
    """Each job's result, in order. With one core they run here, one after the other."""
    if cores == 1 or len(jobs) <= 1:
        return [job() for job in jobs]
    with closing(as_finished(jobs, min(cores, len(jobs)), cores)) as finished:
        results = dict(finished)
    return [results[position] for position in range(len(jobs))]


def on_shared_cores(jobs: Sequence[Callable[[], T]]) -> list[T]:
    """Each job's result, in order: side by side if this thread shares cores, or else one after the other."""
    sharing = _sharing.get()
    return side_by_side(jobs, sharing.count if sharing else 1)


def as_finished(
    jobs: Iterable[Callable[[], T]], threads: int, cores: int
) -> Generator[tuple[int, T], None, None]:
    """Each job's position and result. After an error or Ctrl-C, no further job starts, at any depth."""
    outer = _sharing.get()
    abandoned = Event()
    above = outer or _Sharing(cores, Semaphore(cores), ())
    sharing = _Sharing(above.count, above.cores, (*above.abandoned, abandoned))
    waiting = enumerate(jobs)
    taking = Lock()
    config = get_config()
    finished: SimpleQueue[tuple[int, T] | BaseException | None] = SimpleQueue()

    def work() -> None:
        _sharing.set(sharing)
        try:
            with sharing.cores, config_context(**config):
                while True:
                    if any(event.is_set() for event in sharing.abandoned):
                        raise _AbandonedError
                    with taking:
                        position, job = next(waiting, (0, None))
                    if job is None:
                        break
                    finished.put((position, job()))
            finished.put(None)
        except BaseException as error:
            abandoned.set()
            finished.put(error)

    with _lending_core(outer), one_blas_thread, diverting_warnings, _quick_switching:
        try:
            for _ in range(threads):
                # As daemons, so that Ctrl-C doesn't wait for a long fit.
                Thread(target=copy_context().run, args=(work,), daemon=True).start()
            yield from _results(finished, threads)
        finally:
            abandoned.set()


def _results(finished: "SimpleQueue[Any]", threads: int) -> Iterator[Any]:
    """What the threads hand in, until each has ended. A job's own error comes before any that it caused."""
    was_abandoned = False
    while threads:
        try:
            result = finished.get(timeout=WAIT_SECONDS)
        except Empty:
            continue
        if isinstance(result, tuple):
            yield result
        elif result is None or isinstance(result, _AbandonedError):
            was_abandoned |= result is not None
            threads -= 1
        else:
            raise result
    if was_abandoned:
        raise _AbandonedError


@contextmanager
def _lending_core(sharing: _Sharing | None) -> Iterator[None]:
    """While a job only waits for its own jobs, let one of them have its core."""
    if sharing is None:
        yield
        return
    sharing.cores.release()
    try:
        yield
    finally:
        sharing.cores.acquire()


@contextmanager
def _switching_quickly() -> Iterator[None]:
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


_quick_switching = Shared(_switching_quickly)
