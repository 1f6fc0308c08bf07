"""Rows in order of time, periods that never divide a date, and durations."""

import re
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError

Duration: TypeAlias = str | float | timedelta | np.timedelta64

_SECONDS = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1),
    **dict.fromkeys(("min", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
    **dict.fromkeys(("w", "week", "weeks"), 604_800),
}
_MONTHS = {**dict.fromkeys(("mo", "month", "months"), 1), **dict.fromkeys(("y", "yr", "year", "years"), 12)}
_LONGEST_YEARS = 50_000  # a gap and a window together stay within datetime64[us]


def amount(name: str, duration: Duration) -> tuple[float, str]:
    """A duration as a number of "seconds", of calendar "months", or "plain" (in the time column's units)."""
    given: object = duration
    if isinstance(given, np.timedelta64):
        calendar = {"Y": "y", "M": "mo"}.get(np.datetime_data(given.dtype)[0])
        given = f"{given.astype(int)}{calendar}" if calendar else given.astype("m8[us]").item()
    size, kind = np.nan, "plain"
    if isinstance(given, timedelta):
        size, kind = given.total_seconds(), "seconds"
    elif isinstance(given, Real) and not isinstance(given, bool):
        size = float(given)
    elif isinstance(given, str) and (match := re.fullmatch(r"(\d*\.?\d+) ?([a-z]*)", given.strip().lower())):
        number, unit = float(match[1]), match[2]
        if unit in _SECONDS:
            size, kind = number * _SECONDS[unit], "seconds"
        elif unit in _MONTHS and (number * _MONTHS[unit]).is_integer():
            size, kind = number * _MONTHS[unit], "months"
        elif not unit:
            size = number
    if not 0 <= size < {"plain": np.inf, "months": 12, "seconds": 31_557_600}[kind] * _LONGEST_YEARS:
        raise InputError(
            f"{name} can't be {duration!r}; give a length of time such as 90min, 12h, 30d, 2w, 6mo or 1y, "
            "or a plain number if the times are plain numbers."
        )
    return size, kind


def plain_duration(name: str, duration: Duration) -> str | float:
    """A duration as a JSON value that is equal for equal lengths of time, such as "30d" for "720h"."""
    size, kind = amount(name, duration)
    if kind == "plain":
        return int(size) if size.is_integer() else size
    lengths, units = (_SECONDS, ("d", "h", "min", "s")) if kind == "seconds" else (_MONTHS, ("y", "mo"))
    for unit in units:
        if (size / lengths[unit]).is_integer():
            return f"{size / lengths[unit]:.0f}{unit}"
    return f"{size:f}s"


def stated_gap(gap: Duration) -> str | float | None:
    """A splitter's gap as a Question holds it."""
    return plain_duration("gap", gap) if amount("gap", gap)[0] else None


def cut(edges: Ints, sizes: Ints) -> Ints:
    """Divide runs of rows (run i is edges[i]:edges[i + 1]) into parts of about the given sizes.

    Returns the first run of each part, and then the number of runs. Every part gets at least one run.
    """
    k, n_runs = len(sizes), len(edges) - 1
    firsts = np.zeros(k + 1, dtype=np.intp)
    firsts[k] = n_runs
    to_fill = np.cumsum(sizes[::-1])[::-1]
    for part in range(1, k):
        # Aim at a share of what is left, so that one crowded run doesn't leave too little for later parts.
        done = edges[firsts[part - 1]]
        aim = done + (edges[-1] - done) * sizes[part - 1] / to_fill[part - 1]
        above = int(edges.searchsorted(int(np.ceil(aim))))
        nearest = above - (aim - edges[above - 1] < edges[above] - aim)
        firsts[part] = min(max(nearest, firsts[part - 1] + 1), n_runs - (k - part))
    return firsts


def even_sizes(n: int, k: int) -> Ints:
    return n // k + (np.arange(k) < n % k)


@dataclass(frozen=True, eq=False)
class Timeline:
    """The distinct times in order. A "date" is a position among them."""

    times: NDArray[Any]
    date: Ints  # per row
    edges: Ints  # how many rows come before each date, and then the number of rows

    @classmethod
    def of(cls, data: Data) -> "Timeline":
        if data.time is None:
            raise InputError("Splitting by time needs a time column; name it with time= or --time.")
        if missing := int(np.count_nonzero(~np.isfinite(data.time))):
            raise InputError(f"The time is missing in {missing:,} of the rows; fill it in or drop them.")
        step = data.question.step  # its rows count as one date, however their own dates wander
        time = data.time if step is None else step.time(step.index(data.time))
        times, date, counts = np.unique(time, return_inverse=True, return_counts=True)
        return cls(times, date, np.concatenate([[0], np.cumsum(counts)]))

    @property
    def n_dates(self) -> int:
        return len(self.times)

    def blocks(self, k: int) -> Ints:
        """Per row, which of k consecutive periods of about equally many rows it lies in."""
        firsts = cut(self.edges, even_sizes(len(self.date), k))
        return np.repeat(np.arange(k), np.diff(firsts))[self.date]

    def dates_before(self, date: int, *steps: tuple[str, Duration, int], inclusive: bool = False) -> int:
        """How many dates precede the moment reached from `date` by steps of (name, duration, direction).

        With `inclusive`, a date at that very moment counts too.
        """
        moment = self.times[date]
        for name, duration, direction in steps:
            moment = self._shift(moment, name, duration, direction)
        if self.times.dtype.kind != "M":
            # Times such as 0.1, 0.2, 0.3 are a whole number of steps apart only to rounding.
            slack = 4 * np.spacing(float(np.abs(self.times[[0, -1]]).max()))
            moment += slack if inclusive else -slack
        return int(self.times.searchsorted(moment, side="right" if inclusive else "left"))

    def label(self, date: int) -> str:
        time = self.times[date]
        if self.times.dtype.kind != "M":
            return f"{time:.12g}"
        return str(np.datetime_as_string(time, unit="auto")).replace("T", " ")

    def span(self, first: int, stop: int) -> str:
        return self.label(first) if stop - first == 1 else f"{self.label(first)} to {self.label(stop - 1)}"

    def _shift(self, moment: Any, name: str, duration: Duration, direction: int) -> Any:
        size, kind = amount(name, duration)
        if size == 0:
            return moment
        if self.times.dtype.kind != "M":
            if kind != "plain":
                raise InputError(
                    f"{name} is {duration}, but the times are plain numbers "
                    f"({self.span(0, self.n_dates)}); give a plain number in the same units."
                )
            return moment + direction * size
        if kind == "plain":
            raise InputError(f"{name} is {duration}, but the times are dates; add a unit, as in {size:g}d.")
        if kind == "seconds":
            return moment + np.timedelta64(direction * round(size * 1e6), "us")
        day, month = moment.astype("M8[D]"), moment.astype("M8[M]")
        reached = month + np.timedelta64(direction * int(size), "M")
        last_day = (reached + np.timedelta64(1, "M")).astype("M8[D]") - np.timedelta64(1, "D")
        # Monthly data is often dated by the month's last day, and 30 June is then a month after 31 May.
        return (last_day if self._month_ends else min(reached + (day - month), last_day)) + (moment - day)

    @cached_property
    def _month_ends(self) -> bool:
        next_days = self.times.astype("M8[D]") + np.timedelta64(1, "D")
        return bool((next_days == next_days.astype("M8[M]")).all())
