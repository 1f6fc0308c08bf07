"""Times that are a year and a part of it, such as 2021 Q2, 2021-W14, 202104 or 2021.25."""

import numpy as np
import polars as pl

from foldwise.core.arrays import Floats
from foldwise.tables.cells.column import PeriodLayout
from foldwise.tables.names import words

_YEAR = r"((?:1[89]|2[01])\d\d)"
_GAP = r"[-/.:_ ]?"
_QUARTER_FIRST = rf"(?i)^q([1-4]){_GAP}{_YEAR}$"
_WEEK_FIRST = rf"(?i)^w(?:k|eek)? ?(\d\d?)[-/. ]{_YEAR}$"
_QUARTER = rf"(?i)^{_YEAR}{_GAP}q([1-4])$"
_WEEK = rf"(?i)^{_YEAR}{_GAP}w(?:k|eek)? ?(\d\d?)(?:-([1-7]))?$"
_MONTH = rf"(?i)^{_YEAR}(?:{_GAP}m|[-/_])(\d\d?)$"
_NAMED_MONTH = rf"(?i)^{_YEAR}{_GAP}(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?$"
_DAY = np.timedelta64(86_400_000_000, "us")


def period_like(text: pl.Series) -> pl.Series:
    return text.str.contains("|".join((_QUARTER_FIRST, _WEEK_FIRST, _QUARTER, _WEEK, _MONTH, _NAMED_MONTH)))


def parse_periods(text: pl.Series) -> pl.Series:
    """Each period's first day; null for text that is none."""
    text = text.str.replace(_QUARTER_FIRST, "$2 q$1").str.replace(_WEEK_FIRST, "$2 w$1")

    def part(pattern: str, group: int) -> Floats:
        return text.str.extract(pattern, group).cast(pl.Float64).to_numpy()

    weekdays = np.nan_to_num(part(_WEEK, 3), nan=1).astype(np.int64) - 1
    named = text.str.extract(_NAMED_MONTH, 0).str.replace(_NAMED_MONTH, "$1 $2 1")
    return (
        named.str.to_datetime("%Y %b %d", time_unit="us", strict=False)
        .fill_null(pl.Series(_quarters(part(_QUARTER, 1), part(_QUARTER, 2))))
        .fill_null(pl.Series(_weeks(part(_WEEK, 1), part(_WEEK, 2)) + weekdays * _DAY))
        .fill_null(pl.Series(_months(part(_MONTH, 1), part(_MONTH, 2))))
    )


def find_period_layout(values: Floats, name: str) -> PeriodLayout | None:
    """The layout in which these numbers are periods, a few typing errors apart; None for plain numbers."""
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 2 or not 1800 <= np.median(distinct) < 2200_000:
        return None
    named = {word.removesuffix("s").removesuffix("ly") for word in words(name)}
    layouts: list[PeriodLayout] = ["yyyymm", "yyyyww", "yyyyddd", "yyyy.mm"]
    if named & {"week", "wk", "yearweek", "epiweek", "isoweek", "yyyyww"}:
        layouts = ["yyyyww"]
    if named & {"quarter", "qtr", "yearquarter"}:
        layouts = ["yyyyq", "yyyyqq", "yyyy.q"]
    for layout in layouts:
        if np.mean(np.isnat(from_periods(distinct, layout))) < 0.1:
            return layout
    # With about one time a year there is no season to find.
    if distinct[0] < 1800 or distinct[-1] >= 2200 or len(distinct) < 1.5 * len(np.unique(distinct // 1)):
        return None
    if any(np.ptp((distinct * 12 + shift) % 1) < 0.13 for shift in (0.1, 0.6)):
        return "decimal months"
    days = np.unique(from_periods(distinct, "decimal days"))
    return "decimal days" if len(days) > 0.9 * len(distinct) else "decimal years"


def from_periods(values: Floats, layout: PeriodLayout) -> np.ndarray:
    """The dates that the numbers stand for, with NaT for those that don't fit."""
    if layout == "decimal months":  # their starts or their middles
        year, month = np.divmod(np.floor(values * 12 + 0.1), 12)
        return _months(year, month + 1)
    if layout in ("decimal days", "decimal years"):
        year, fraction = np.divmod(values, 1)
        days = fraction * _length(year)
        return _after(year, np.floor(days + 0.25) if layout == "decimal days" else days)
    base = 10 ** len(layout.removeprefix("yyyy").lstrip("."))
    year, count = np.divmod((values * base).round(6) if "." in layout else values, base)
    count = np.where(count % 1 == 0, count, np.nan)
    if layout == "yyyyddd":
        return _after(year, np.where((count >= 1) & (count <= _length(year)), count - 1, np.nan))
    return {"m": _months, "w": _weeks, "q": _quarters}[layout[-1]](year, count)


def _months(year: Floats, month: Floats) -> np.ndarray:
    real = (year >= 1800) & (year < 2200) & (month >= 1) & (month <= 12)
    months = np.where(real, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    return np.where(real, months.astype("datetime64[us]"), np.datetime64("NaT", "us"))


def _quarters(year: Floats, quarter: Floats) -> np.ndarray:
    return _months(year, 3 * quarter - 2)


def _weeks(year: Floats, week: Floats) -> np.ndarray:
    """ISO weeks' Mondays. A 53rd week in a year of 52, as other calendars have, comes before the next."""

    def first_monday(year: Floats) -> Floats:
        """The first ISO week's Monday, in days after 1 January."""
        # The first week holds 4 January, and 1970 began on a Thursday.
        since_1970 = (_after(year, np.zeros(len(year))) - np.datetime64(0, "us")) / _DAY
        return np.asarray(3 - (since_1970 + 6) % 7)

    days = np.minimum(first_monday(year) + 7 * (week - 1), _length(year) + first_monday(year + 1) - 3)
    return _after(year, np.where((week >= 1) & (week <= 53), days, np.nan))


def _length(year: Floats) -> Floats:
    return np.asarray(365.0 + ((year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0))))


def _after(year: Floats, days: Floats) -> np.ndarray:
    """The moment that is `days` after 1 January of each year, to the second."""
    seconds = np.rint(np.nan_to_num(days) * 86_400).astype(np.int64).astype("timedelta64[s]")
    return np.asarray(_months(year, np.where(np.isnan(days), np.nan, 1)) + seconds)
