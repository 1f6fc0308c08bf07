"""Performs tasks on a Dask cluster."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import nullcontext
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution, packages_distributions, version
from itertools import islice
from platform import python_version
from typing import Any

from foldwise.core.errors import InputError, to_install
from foldwise.models.estimators import library_of, parts
from foldwise.models.estimators.thread_pools import thread_pools
from foldwise.models.estimators.warned import diverting_warnings
from foldwise.running.one_split import perform
from foldwise.running.tasks import SplitTask
from foldwise.running.threads import one_blas_thread
from foldwise.running.work import Fits, Work

_NO_VERSION = "(not installed)"
CONNECT_SECONDS = 10
WORKER_SECONDS = 60
TASKS_PER_THREAD = 4  # sent ahead, so that no worker waits for its next


def on_cluster(tasks: Iterable[SplitTask], work: Work, cluster: Any) -> Iterator[Fits]:
    """Every task's fits. `cluster` is a scheduler's address, or a client, which is left open."""
    try:
        from distributed import KilledWorker, as_completed
    except ImportError:
        raise InputError(f"A scheduler needs the dask extra; {to_install('dask')}.") from None

    with _connect(cluster) if isinstance(cluster, str) else nullcontext(cluster) as client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            address = client.scheduler.address
            raise InputError(f"The scheduler has no workers; start one with: dask worker {address}") from None
        versions = _versions(work)
        _check_workers(client, versions)
        # As a task's result, not scattered data, the table outlives the loss of every worker that held it.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            sent = client.submit(_unpack, _Parcel(work), pure=False)
        waiting = iter(tasks)
        running = as_completed(loop=client.loop)
        ahead = TASKS_PER_THREAD * sum(client.nthreads().values())

        def send(count: int) -> None:
            for task in islice(waiting, count):
                running.add(client.submit(_on_worker, _Parcel(task), sent, _Parcel(versions), pure=False))

        try:
            send(max(ahead, 256))  # enough for workers that join later, too
            for future in running:
                yield from future.result()
                send(1)
        except KilledWorker as error:
            raise InputError(
                "One fit killed several workers in turn, most likely for lack of memory; give them more."
            ) from error
        except (OSError, CancelledError) as error:
            raise InputError("The connection to the scheduler was lost; restart it and run again.") from error
        finally:
            running.clear()  # Dask cancels the tasks that nobody holds a future for


def _versions(work: Work) -> dict[str, str]:
    """This machine's version of each installed package that the fits rest on."""
    libraries = {library_of(part) for part in parts(work.estimator)} - {"foldwise", "sklearn"}
    names = ["foldwise", "scikit-learn", "numpy", "scipy"]
    names += [name for library in sorted(libraries) for name in _packages_of(library)]
    return {name: _installed(name) for name in names}


@cache
def _packages_of(library: str) -> list[str]:
    try:
        return [distribution(library).name]
    except PackageNotFoundError:  # only then, since looking through them all is slow
        return list(packages_distributions().get(library, ()))


@cache
def _installed(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return _NO_VERSION


def _check_workers(client: Any, versions: Mapping[str, str]) -> None:
    """Refuse workers whose Python or packages differ from this machine's.

    They are asked by the standard library's functions alone, since another foldwise may not have ours.
    """
    for theirs in client.run(python_version).values():
        _check_same("Python", python_version().rpartition(".")[0], theirs.rpartition(".")[0])
    for package, ours in versions.items():
        for theirs in client.run(version, package, on_error="return").values():
            _check_same(package, ours, theirs if isinstance(theirs, str) else _NO_VERSION)


def _check_same(package: str, ours: str, theirs: str) -> None:
    if ours != theirs:
        raise InputError(
            f"A worker has {package} {theirs} and this machine has {ours}, so their fits could differ; "
            "install the same version on every machine, and restart the workers."
        )


def _connect(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Can't reach a Dask scheduler at {address!r}; check that, or start one with: dask scheduler"
        ) from error


class _Parcel:
    """A wrapper that Dask leaves whole. It would take a dataclass apart to look for tasks inside."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents


def _unpack(parcel: _Parcel) -> Any:
    return parcel.contents


def _on_worker(parcel: _Parcel, work: Work, versions: _Parcel) -> list[Fits]:
    for package, wanted in versions.contents.items():  # it may have joined since the run began
        _check_same(package, wanted, _installed(package))
    # Each of a worker's threads performs a task of its own. OpenMP keeps its limit per thread.
    with diverting_warnings, one_blas_thread, thread_pools().limit(limits=1, user_api="openmp"):
        return list(perform(parcel.contents, work, threads=1))
