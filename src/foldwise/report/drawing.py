"""Where the page's plots are drawn: here, or in processes that load matplotlib during the fitting."""

import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import TYPE_CHECKING

from foldwise.report.page_figure import PageFigure

if TYPE_CHECKING:  # they load NumPy, and the processes should start before that
    from foldwise.results.evidence import Evidence
    from foldwise.results.result import Result

_MOST_PROCESSES = 3  # each takes about 70 MB
_processes: list[Popen[bytes]] = []


@contextmanager
def drawing_aside(jobs: int) -> Iterator[None]:
    """Start the processes, if `jobs` leaves a core to spare. They draw the plots that this process would."""
    # -P keeps the user's folder off the path of imports.
    command = [sys.executable, "-P", "-m", "foldwise.report.figures"]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # its idle threads would spin beside the fits
    try:
        with suppress(OSError):
            for _ in range(_process_count(jobs)):
                _processes.append(Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment))
        yield
    finally:
        _stop_processes()


def _process_count(jobs: int) -> int:
    if jobs in (0, 1):
        return 0
    from joblib import cpu_count, effective_n_jobs

    cores = min(int(effective_n_jobs(jobs)), int(cpu_count()))
    return min(cores - 1, _MOST_PROCESSES)


def page_figures(result: "Result", evidence: "Evidence") -> list[PageFigure]:
    """Every plot of the page, in order."""
    if _processes:
        try:
            return sorted(_drawn_aside(result, evidence))
        except (OSError, EOFError, pickle.UnpicklingError):  # whatever ended a process will show here
            _stop_processes()
    from foldwise.report.figures import draw_share

    return draw_share(result, evidence)


def _drawn_aside(result: "Result", evidence: "Evidence") -> Iterator[PageFigure]:
    for share, process in enumerate(_processes):
        assert process.stdin is not None
        pickle.dump((result, evidence, share, len(_processes)), process.stdin)
        process.stdin.flush()
    for process in _processes:
        assert process.stdout is not None
        yield from pickle.load(process.stdout)


def _stop_processes() -> None:
    while _processes:
        with suppress(OSError), _processes.pop() as process:
            process.kill()
