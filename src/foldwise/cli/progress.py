"""Progress on stderr, once work has gone on long enough to wonder about."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from shutil import get_terminal_size

from foldwise.core.printable import plain

_QUIET_SECONDS = 1.0
_TERMINAL_SECONDS = 0.1
_LOG_SECONDS = 10.0
_BAR = 20


class ProgressDisplay:
    """One line that is redrawn in a terminal, or a line now and then in a log."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._next = time.monotonic() + (_QUIET_SECONDS if self._terminal else _LOG_SECONDS)
        self._stage, self._began, self._first = "", 0.0, 0
        self._drawn = 0  # characters; older Windows consoles have no code that clears a line

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if stage != self._stage or done < self._first:
            # Fits restored from the study arrive in the first call, and say nothing about the pace.
            self._stage, self._began, self._first = stage, now, done
        if now < self._next or not total:
            return
        self._next = now + (_TERMINAL_SECONDS if self._terminal else _LOG_SECONDS)
        line = f"{plain(stage)}: {done:,} of {total:,}"
        if self._first < done < total:
            line += f", about {_duration((now - self._began) * (total - done) / (done - self._first))} left"
        if self._terminal:
            line = f"[{'#' * (_BAR * done // total):-<{_BAR}}] {line}"[: get_terminal_size().columns - 1]
            line, self._drawn = line.ljust(self._drawn), len(line)
        print(f"\r{line}" if self._terminal else f"{line}\n", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._drawn:
            print(f"\r{' ' * self._drawn}\r", end="", file=sys.stderr, flush=True)


@contextmanager
def progress_display() -> Iterator[ProgressDisplay]:
    display = ProgressDisplay()
    try:
        yield display
    finally:
        display.clear()


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
