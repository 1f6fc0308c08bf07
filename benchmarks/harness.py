"""Timing and printing, shared by the benchmarks."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def best_time(work: Callable[[], T], *, budget: float = 3.0, most: int = 7) -> tuple[float, T]:
    """The least wall time of up to `most` runs within `budget` seconds, and the last run's result."""
    times: list[float] = []
    while not times or (len(times) < most and sum(times) < budget):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, a row as soon as it is measured."""
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def command_cost(command: str, python: str = sys.executable) -> tuple[float, float]:
    """The CPU seconds and peak megabytes of `foldwise COMMAND`."""
    process = subprocess.Popen([python, "-m", "foldwise", *command.split()], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"foldwise {command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
