"""Where tasks are performed: here, on threads, in worker processes, or on a cluster."""

import tempfile
import threading
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from functools import partial
from math import inf, prod
from pathlib import Path
from pickle import PicklingError
from time import monotonic
from typing import Any

import joblib
from joblib.parallel import get_active_backend

from foldwise.core.errors import InputError
from foldwise.models.estimators import is_forest, is_lightgbm
from foldwise.models.estimators.thread_pools import SMALL_CELLS
from foldwise.models.estimators.warned import diverting_warnings
from foldwise.running.one_split import perform
from foldwise.running.shared_cores import as_finished, is_sharing_cores
from foldwise.running.tasks import SplitTask, Tasks
from foldwise.running.threads import is_done_by, one_blas_thread, result_of
from foldwise.running.work import Fits, RunSettings, Work

START_SECONDS = 3.0  # what worker processes must save to be worth starting
TRIAL_SECONDS = 0.25  # a first fit pays for imports, so a shorter trial says little
CELLS_PER_THREAD = 7_500  # with fewer, a forest spends too much of its time holding the GIL
CLUSTER_THREADS = 16  # assumed in sizing tasks, since a cluster may grow or shrink


def job_count(n_jobs: int | None) -> int:
    if n_jobs == 0:
        raise InputError("The number of jobs can't be 0; use 1, a larger number, or -1 for every core.")
    return int(joblib.effective_n_jobs(n_jobs))


@dataclass(frozen=True)
class Workers:
    """The means of performing tasks that the settings, or joblib's configuration, allow."""

    count: int
    cluster: Any = None  # a scheduler's address, or a Dask client
    on_threads: bool = False  # whether all work stays in this process

    @classmethod
    def of(cls, settings: RunSettings) -> "Workers":
        count = job_count(settings.n_jobs)
        backend, _ = get_active_backend()
        client = backend.client if type(backend).__name__ == "DaskDistributedBackend" else None
        cluster = settings.scheduler or client
        if cluster:
            return cls(CLUSTER_THREADS, cluster)
        if settings.on_threads and _is_default(backend):
            return cls(min(count, joblib.cpu_count()), on_threads=True)
        return cls(count)

    def growing(self, kind: type, n_cells: int) -> AbstractContextManager[Any]:
        """A context in which one forest's trees grow on threads, where that pays. They are the same trees."""
        threads = min(self.count, joblib.cpu_count(), n_cells // CELLS_PER_THREAD)
        if threads > 1 and is_forest(kind) and not is_sharing_cores():
            return joblib.parallel_config(backend="threading", n_jobs=threads)  # type: ignore[no-any-return]
        return nullcontext()

    def perform(self, tasks: Tasks, work: Work) -> Generator[Fits, None, None]:
        """Every task's fits, in any order."""
        if self.cluster is not None:
            from foldwise.running.cluster import on_cluster

            yield from on_cluster(tasks, work, self.cluster)
            return
        count = min(self.count, len(tasks))
        n_cells = prod(work.X.shape) if hasattr(work.X, "shape") else len(work.X)
        forests = all(is_forest(plan.final.kind) for plan in tasks.plans)
        backend, _ = get_active_backend()
        by_default = _is_default(backend)
        boosters = all(is_lightgbm(plan.final.kind) for plan in tasks.plans)
        releases_gil = self.on_threads or boosters or (forests and n_cells >= CELLS_PER_THREAD * count)
        threads = count > 1 and ((by_default and releases_gil) or getattr(backend, "uses_threads", False))
        with one_blas_thread if threads or n_cells < SMALL_CELLS else nullcontext():
            if count <= 1:
                for task in tasks:
                    yield from perform(task, work)
            elif threads:
                jobs = (partial(_listed, task, work, count) for task in tasks)
                with closing(as_finished(jobs, count, self.count)) as finished:
                    for _, fits in finished:
                        yield from fits
            elif not by_default:
                streams = backend.supports_return_generator
                pool = joblib.Parallel(count, return_as="generator_unordered" if streams else "list")
                for fits in pool(joblib.delayed(_listed)(task, work, count) for task in tasks):
                    yield from fits
            else:
                yield from _once_worthwhile(tasks, work, count)


def _is_default(backend: Any) -> bool:
    """Whether joblib's backend is its usual one. Any other is the user's own choice."""
    return type(backend).__name__ == "LokyBackend"


def _once_worthwhile(tasks: Tasks, work: Work, count: int) -> Iterator[Fits]:
    """Work here until the pace so far shows that processes would save more than they cost to start.

    The task in hand runs on a thread, so that even a first fit of an hour doesn't keep the workers waiting.
    """
    started = monotonic()
    total = len(tasks)
    waiting = iter(tasks)
    for begun, task in enumerate(waiting, start=1):
        in_hand = _in_background(task, work)
        saved_per_second = (total - begun) / begun * (1 - 1 / count)
        patience = max(START_SECONDS / saved_per_second, TRIAL_SECONDS) if saved_per_second else inf
        if monotonic() < started + patience and is_done_by(in_hand, started + patience):
            yield from in_hand.result()
            continue
        collected = False
        for fits in _in_processes(waiting, work, count):
            yield from fits
            if not collected and in_hand.done():
                collected = True
                yield from in_hand.result()
        if not collected:
            yield from result_of(in_hand)


def _in_background(task: SplitTask, work: Work) -> "Future[list[Fits]]":
    future: Future[list[Fits]] = Future()

    def run() -> None:
        try:
            future.set_result(list(perform(task, work)))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()  # an executor's thread would make Ctrl-C wait
    return future


def _in_processes(tasks: Iterable[SplitTask], work: Work, count: int) -> Iterator[list[Fits]]:
    """Perform the tasks in worker processes.

    They map one file of the table into memory, and joblib shares the cores among their thread pools.
    """
    with tempfile.TemporaryDirectory(prefix="foldwise-", ignore_cleanup_errors=True) as folder:
        path = Path(folder) / "table"
        try:
            joblib.dump(work, path)
        except OSError as error:
            raise InputError(
                f"Can't write the workers' copy of the table in {Path(folder).parent} ({error.strerror}); "
                "free some space, set TMPDIR to another folder, or use one job."
            ) from error
        try:
            pool = joblib.Parallel(count, return_as="generator_unordered")
            yield from pool(joblib.delayed(_in_worker)(task, path, count) for task in tasks)
        except PicklingError as error:
            raise InputError("The model can't be pickled for worker processes; use one job.") from error
        except BrokenExecutor as error:
            raise InputError(
                "A worker process died, most likely for lack of memory; run again with fewer jobs."
            ) from error


def _listed(task: SplitTask, work: Work, n_workers: int) -> list[Fits]:
    with diverting_warnings:
        return list(perform(task, work, threads=max(1, joblib.cpu_count() // n_workers)))


def _in_worker(task: SplitTask, path: Path, n_workers: int) -> list[Fits]:
    """Perform a task in a worker process.

    Workers outlive the run, so they keep no map of the file: it couldn't be deleted on Windows.
    """
    return _listed(task, joblib.load(path, mmap_mode="r"), n_workers)
