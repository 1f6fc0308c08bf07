"""The step of a series, such as a month, and how it is found from the times."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil, isclose
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats, Ints

_HOUR, _DAY, _WEEK, _YEAR = 3_600, 86_400, 604_800, 31_556_952  # in seconds
_MONDAY = 4 * _DAY  # the first after 1970 began
_ONE_DAY = np.timedelta64(1, "D")
_LEAST_SUCCESSIVE = 0.35  # the share of rows that must follow their series' last row by one step
_MOST_HARMONICS = 6
_MOST_SET_DAYS = 6  # of the month, such as the 10th, the 20th and the four that a month can end on
_PARTS_OF_A_YEAR = (2, 4, 12, 52, 365)  # that decimal years may come in
_MONTH_NAMES = {12: "year", 6: "half-year", 3: "quarter", 1: "month"}
_SECOND_NAMES = {_WEEK: "week", _DAY: "day", _HOUR: "hour", 60: "minute", 1: "second"}


@dataclass(frozen=True)
class Step:
    """Consecutive periods of one length. Each has a whole number, its index.

    A step that starts afresh each year or month, as a satellite's 16-day composites do, is a fraction of one.
    """

    unit: Literal["year", "month", "second", "number"]  # of the next three fields; times may be plain numbers
    size: float
    start: float = 0.0  # of the period with index 0
    usual: float = 0.0  # how far into its period a row usually lies
    days: int = 31  # that every year or month counts as having, if that is the unit

    def index(self, time: NDArray[Any]) -> Ints:
        """The period that each time lies in."""
        return np.floor((self.position(time) - self.start) / self.size + 1e-9).astype(np.intp)

    def time(self, index: Ints) -> NDArray[Any]:
        """The usual time of a row in each period."""
        position = self.start + index * self.size + self.usual
        if self.unit == "number":
            return np.round(position, 6 - min(0, int(np.log10(self.size))))
        if self.unit == "second":
            return np.round(position).astype(np.int64).astype("M8[s]").astype("M8[us]")
        whole = np.floor(position + 1e-9)
        period = whole.astype(np.int64).astype(self._calendar_type)
        day, second = np.divmod(np.round((position - whole) * self.days * _DAY).astype(np.int64), _DAY)
        last = _last_day(period)
        date = np.where(day == self.days - 1, last, np.minimum(period + day * _ONE_DAY, last))
        return np.asarray((date + second.astype("m8[s]")).astype("M8[us]"))

    def label(self, index: int) -> str:
        """One period's usual time, as text."""
        time = self.time(np.array([index]))[0]
        if self.unit == "number":
            return f"{time:.12g}"
        return str(np.datetime_as_string(time, unit="auto")).replace("T", " ")

    @property
    def name(self) -> str:
        """The step in words, as in "month" or "16-day step"."""
        if self.unit == "number":
            months = round(12 * self.size, 6)
            if not 1000 <= self.start <= 3000:  # they are no years
                return "step"
            if self.size in range(2, 11):
                return f"{self.size:g}-year step"
            return _MONTH_NAMES[int(months)] if months in _MONTH_NAMES else "step"
        if self.unit != "second" and self.size < 1:
            return f"{self.size * self.days:.0f}-day step"
        if self.unit == "month":
            count, noun = (self.size / 12, "year") if self.size % 12 == 0 else (self.size, "month")
            return _MONTH_NAMES.get(int(self.size), f"{count:g}-{noun} step")
        length = next((length for length in _SECOND_NAMES if self.size % length == 0), 1)
        noun = _SECOND_NAMES[length]
        return noun if self.size == length else f"{self.size / length:g}-{noun} step"

    @property
    def cycles(self) -> tuple[tuple[float, int], ...]:
        """The length in steps of each likely cycle, the main one first, with its number of harmonics."""
        lengths = [((1 if self.unit == "year" else 12) / self.size, _MOST_HARMONICS)]
        if self.unit == "number":
            parts = [part for part in _PARTS_OF_A_YEAR if isclose(part * self.size, 1)]
            lengths = [(float(part), _MOST_HARMONICS) for part in parts]
        elif self.unit == "second" and self.size < _DAY:
            lengths = [(_DAY / self.size, _MOST_HARMONICS), (_WEEK / self.size, 3)]
        elif self.unit == "second":
            lengths = [(_YEAR / self.size, _MOST_HARMONICS), (_WEEK / self.size, 3)]
        return tuple((length, min(most, int(length // 2))) for length, most in lengths if length >= 2)

    def season(self, index: Ints) -> Ints:
        """Which part of the main cycle each period is in: its month or hour, or for days its half-month."""
        if not self.cycles:
            return np.zeros(len(index), dtype=np.intp)
        length = self.cycles[0][0]
        parts = round(length) if length < 60 else 24
        return np.asarray((index + 0.5) % length / length * parts, dtype=np.intp)

    def position(self, time: NDArray[Any]) -> Floats:
        """The times in the step's unit."""
        if self.unit == "number":
            return time
        if self.unit == "second":
            return np.asarray((time - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
        period, date = time.astype(self._calendar_type), time.astype("M8[D]")
        # The ends of all months count alike, so that a series of them is forecast for month ends.
        day = np.where(date == _last_day(period), self.days - 1, (date - period) / _ONE_DAY)
        return np.asarray(period.astype(np.float64) + (day + (time - date) / _ONE_DAY) / self.days)

    @property
    def _calendar_type(self) -> str:
        return "M8[Y]" if self.unit == "year" else "M8[M]"


def find_step(time: NDArray[Any], series: Ints) -> Step | None:
    """The step by which most rows follow the last of their series; None if too few do by any step.

    A series may still have several rows in one period, which `repeated_rows` finds.
    """
    order = np.lexsort((time, series))
    time, series = time[order], series[order]
    is_pair = (series[1:] == series[:-1]) & (time[1:] != time[:-1])
    if not is_pair.any():
        return None
    best, most = None, _LEAST_SUCCESSIVE
    for step in _possible_steps(time, is_pair):
        apart = np.diff(step.index(time))[is_pair]
        if (merit := np.mean(apart == 1) - np.mean(apart == 0)) > most:
            best, most = step, merit
    if best is None:
        return None
    within = best.position(time) - best.start - best.index(time) * best.size
    return replace(best, usual=float(np.quantile(within, 0.5, method="lower")))


def repeated_rows(index: Ints, series: Ints) -> Ints:
    """Pairs of rows that are in the same period of the same series."""
    order = np.lexsort((index, series))
    is_repeat = (np.diff(index[order]) == 0) & (np.diff(series[order]) == 0)
    return np.column_stack([order[:-1][is_repeat], order[1:][is_repeat]])


def _possible_steps(time: NDArray[Any], is_pair: NDArray[np.bool_]) -> Iterator[Step]:
    """The calendar's steps first, since the first of equally good steps is taken."""
    if time.dtype.kind == "M":
        steps = [Step("month", size) for size in (12, 6, 3, 1, 2, 4)]
        steps += [Step("second", size, _MONDAY) for size in (_WEEK, 2 * _WEEK, _DAY, _HOUR)]
        gap = _commonest(np.diff(time)[is_pair] / np.timedelta64(1, "s"))
        if gap > 1.5 * _YEAR:
            steps.append(Step("month", 12 * round(gap / _YEAR)))
        elif gap >= 1:
            steps.append(Step("second", round(gap)))
        steps = [*_restarting_steps(time, round(gap / _DAY)), *steps]
        seconds = {"year": _YEAR, "month": _YEAR / 12, "second": 1}
        typical = np.median(np.diff(time)[is_pair] / np.timedelta64(1, "s"))
        steps = [step for step in steps if 1 / 6 < step.size * seconds[step.unit] / typical < 3]
        yield from steps
    else:
        gap = _commonest(np.diff(time)[is_pair])
        steps = [Step("number", 1 / part) for part in (1, *_PARTS_OF_A_YEAR) if 0.3 < part * gap < 3]
        steps.append(Step("number", gap))
    # Visits may fall on both sides of the calendar's boundaries, as a winter's do.
    for step in steps:
        position = step.position(time)
        turns = np.exp(2j * np.pi * (position - position.min()) / step.size).mean()
        middle = position.min() + np.angle(turns) / (2 * np.pi) * step.size
        yield replace(step, start=float(middle - step.size / 2))


def _restarting_steps(time: NDArray[Any], gap: int) -> list[Step]:
    """The steps of dates that fall on the same few days of each month, or every `gap` days of each year."""
    steps, date = [], np.unique(time.astype("M8[D]"))
    if len(np.unique(date - date.astype("M8[M]"))) <= _MOST_SET_DAYS:
        steps += [Step("month", 1 / parts, days=30) for parts in (2, 3)]
    year = date.astype("M8[Y]")
    if 1 < gap < 365 / 4 and year[0] < year[-1] and np.ptp((date - year) // _ONE_DAY % gap) == 0:
        parts = ceil(365 / gap)
        steps.append(Step("year", 1 / parts, days=parts * gap))
    return steps


def _last_day(period: NDArray[Any]) -> NDArray[Any]:
    """The last day of each month or year."""
    following = (period.astype(np.int64) + 1).astype(period.dtype)
    return np.asarray(following.astype("M8[D]") - _ONE_DAY)


def _commonest(gaps: Floats) -> float:
    values, counts = np.unique(np.round(gaps / np.median(gaps), 6), return_counts=True)
    return float(f"{values[counts.argmax()] * np.median(gaps):.6g}")
