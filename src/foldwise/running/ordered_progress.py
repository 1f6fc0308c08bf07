"""The progress of jobs that run side by side, told as if they ran one after the other."""

from functools import partial
from threading import Lock

from foldwise.running.work import Progress


class OrderedProgress:
    """Passes on the reports of the first unfinished job, and holds back the others' until their turn."""

    def __init__(self, progress: Progress | None, jobs: int) -> None:
        self._progress = progress
        self._held: list[list[tuple[str, int, int]]] = [[] for _ in range(jobs)]
        self._is_finished = [False] * jobs
        self._lock = Lock()

    def of(self, job: int) -> Progress | None:
        """The function that this job reports to."""
        return None if self._progress is None else partial(self._report, job)

    def finish(self, job: int) -> None:
        with self._lock:
            self._is_finished[job] = True
            self._pass_on()

    def _report(self, job: int, name: str, done: int, total: int) -> None:
        with self._lock:
            self._held[job].append((name, done, total))
            self._pass_on()

    def _pass_on(self) -> None:
        for held, is_finished in zip(self._held, self._is_finished, strict=True):
            while held and self._progress is not None:
                self._progress(*held.pop(0))
            if not is_finished:
                return
