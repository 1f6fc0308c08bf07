"""Dates in their usual spellings."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from foldwise.core.arrays import Ints
from foldwise.core.notes import Note
from foldwise.tables.cells.column import Column, Doubt, extremes, whole
from foldwise.tables.cells.periods import parse_periods, period_like

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = (
    r"(?:[t ,]+(?P<hour>\d{1,2})[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?P<zone>z|utc|gmt|(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
_YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}"
_YEAR_LAST = r"\d{1,2}[-/.]\d{1,2}[-/.]\d{4}|\d{1,2}[-/]\d{1,2}[-/]\d\d|\d\d\.\d\d\.\d\d"
_NAMED = rf"\d{{1,2}}[-/. ]*{_MONTH}[-/, ]*(?:\d\d){{1,2}}|{_MONTH}[- ](?:\d{{1,2}},?[- ])?\d{{4}}"
_MONTHLY = r"(?:1[89]|20)\d\d-(?:0[1-9]|1[0-2])"
_DATE = rf"(?i)^(?P<day>{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}|{_MONTHLY}){_CLOCK}$"
_MONTH_AND_YEAR = r"^(0?[1-9]|1[0-2])[-/.]((?:1[89]|20)\d\d)$"
_SHORT_MONTH = rf"(?i)^({_MONTH})[-/ ']*(\d\d)$"  # Jan-13, as spreadsheets write months
_TIME_OF_DAY = r"(?i)^([01]?\d|2[0-4])[:.][0-5]\d[:.][0-5]\d$|^\d\d?:[0-5]\d(:[0-5]\d)?( ?[ap]m)?$"
_FIRST = {"dmy": "the day", "mdy": "the month", "ymd": "the year"}
_YEARS_AHEAD = 10  # how far past today a new row's two-digit year may lie
_ISO = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S", 20: "%Y-%m-%d %H:%M:%SZ", 26: "%Y-%m-%d %H:%M:%S%.f"}


@dataclass(frozen=True)
class Dates:
    values: pl.Series  # in UTC where the text gives a zone; null where it is no date
    doubt: Doubt | None = None
    notes: tuple[Note, ...] = ()
    order: str | None = None  # None if no cell needs one
    first_year: int | None = None  # of the hundred that two digits stand for; None if no cell has two
    zones: pl.Series | None = None  # whether each cell has one; null without a time of day


def date_like(text: pl.Series) -> pl.Series:
    return text.str.contains(_DATE)


def are_times_of_day(text: pl.Series) -> bool:
    """Whether the cells are clock times. Some of those, such as 10.11.12, look like dates."""
    if not text.count() or not text.str.contains(_TIME_OF_DAY).all():
        return False
    return not date_like(text).any() or parse_dates(text, None, None).values.count() < 0.9 * text.count()


def iso_dates(text: pl.Series) -> pl.Series | None:
    """The dates, if all are spelled in the one way that programs write them."""
    first = text.drop_nulls().first()
    if not isinstance(first, str) or len(first) not in _ISO or text.str.len_bytes().min() != len(first):
        return None
    spelling = _ISO[len(first)].replace(" ", "T" if "T" in first else " ")
    if text.drop_nulls().head(1).str.to_datetime(spelling, strict=False).has_nulls() or first[4] != "-":
        return None
    values = text.str.to_datetime(spelling, time_unit="us", strict=False)
    values = values.dt.replace_time_zone("UTC" if first.endswith("Z") else None)
    return values if values.null_count() == text.null_count() else None


def month_like(text: pl.Series) -> pl.Series:
    """Cells such as Jan-13, 04/2021 and 2021 Q2, which are labels unless a date is expected."""
    return text.str.contains(_SHORT_MONTH) | text.str.contains(_MONTH_AND_YEAR) | period_like(text)


def parse_months(text: pl.Series, first_year: int | None, rows: Ints) -> Dates:
    """Each period's first day. Jan-13 may also be a day in January, unless the cells show otherwise."""
    spelled = text.str.replace(_MONTH_AND_YEAR, "$2-$1-01").str.replace(_SHORT_MONTH, "01 $1 $2")
    months = parse_dates(spelled.set(~month_like(text).fill_null(False), None), "dmy", first_year)
    months = replace(months, values=months.values.fill_null(parse_periods(text)))
    short = text.str.contains(_SHORT_MONTH).fill_null(False)
    if first_year is not None or months.first_year is None:
        return months
    days = parse_dates(text.str.replace(_SHORT_MONTH, "$2 $1 2000"), "dmy", None).values
    if days.filter(short).has_nulls() or _better_ordered(months.values, days, rows):
        return months
    either = "a year, or a day that needs its year written too"
    return replace(months, doubt=Doubt(short.arg_true()[0], either, "first_year", (months.first_year,)))


def parse_dates(
    text: pl.Series,
    order: str | None,
    first_year: int | None,
    rows: Ints | None = None,
    *,
    year_last: bool = False,
) -> Dates:
    """Read text as dates. Where `order` or `first_year` is None, the cells settle it or raise a doubt.

    `rows` says which cell each row holds, and `year_last` that two-digit years are known to come last.
    """
    parts = text.str.to_lowercase().str.extract_groups(_DATE).struct.unnest()
    day = (
        parts["day"]
        .str.replace(r"([a-z]{3})[a-z]*", " $1 ")
        .str.replace_all(r"[-/., ]+", " ")
        .str.strip_chars()
        .str.replace(r"^(\d{4} \d\d)$", "$1 1")
        .str.replace(r"^([a-z]{3} \d{4})$", "1 $1")
    )
    short = day.str.contains(r"^\w{1,3} \w+ \d\d$").fill_null(False)

    def read(spelling: str) -> pl.Series:
        # %Y would take 24 for the year 24.
        full = day.str.to_date(spelling, strict=False)
        return day.str.to_date(spelling.replace("%Y", "%y"), strict=False).zip_with(short, full)

    numeric = day.str.contains(r"^\d{1,2} \d").fill_null(False)
    unsettled = numeric | day.str.contains(r"^\d\d [a-z]{3} \d\d$").fill_null(False)
    named = read("%d %b %Y")
    readings = {
        "dmy": read("%d %m %Y").fill_null(named),
        "mdy": read("%m %d %Y").fill_null(named),
        "ymd": read("%Y %m %d").fill_null(read("%Y %b %d")),
    }
    doubt = None
    notes = []
    if order is None and (numeric if year_last else unsettled).any():
        rows = np.arange(len(text)) if rows is None else rows
        among = (np.cumsum(unsettled.to_numpy()) - 1)[rows[unsettled.to_numpy()[rows]]]
        order, rivals = _find_order(
            {name: reading.filter(unsettled) for name, reading in readings.items()}, among
        )
        if rivals:
            differing = readings[order].ne_missing(readings[rivals[0]]) & unsettled
            either = " or ".join(_FIRST[rival] for rival in (order, *rivals))
            doubt = Doubt(differing.arg_true()[0], f"{either} first", "date_order", (order, *rivals))
        notes.append(Note("date-order", order=order))
    others = named.fill_null(readings["ymd"]).fill_null(read("%b %d %Y"))
    days = readings[order or "dmy"].zip_with(unsettled, others)
    short &= days.is_not_null()
    if short.any():
        years = days.dt.year().set(~short, None)
        if first_year is None:
            first_year, unsure = _find_first_year(years)
            doubt = doubt or unsure
            notes.append(Note("two-digit-years", first_year=first_year))
        centuries = (first_year + (years - first_year) % 100 - years).fill_null(0)
        days = days.dt.offset_by(centuries.cast(pl.String) + "y")
    return Dates(
        days.cast(pl.Datetime("us")) + parts.select(_time_of_day()).to_series(),
        doubt,
        tuple(notes),
        order if numeric.any() or order == "ymd" else None,
        first_year if short.any() else None,
        parts["zone"].is_not_null().set(parts["hour"].is_null(), None),
    )


def _find_order(readings: dict[str, pl.Series], rows: Ints) -> tuple[str, list[str]]:
    """The order that reads the most cells, and the others that can't be ruled out."""
    failures = {name: reading.null_count() for name, reading in readings.items()}
    usual, other = sorted(("dmy", "mdy"), key=failures.__getitem__)
    if not failures["ymd"] and failures[usual] > max(1, len(readings[usual]) / 10):
        return "ymd", []
    tied = failures[other] == failures[usual] and not readings[other].equals(readings[usual])
    rivals = [other] if tied else []
    if failures["ymd"] <= failures[usual] < len(readings[usual]) and (
        rivals or not _year_is_last(readings[usual], readings["ymd"], rows)
    ):
        rivals.append("ymd")
    return usual, [rival for rival in rivals if not readings[rival].equals(readings[usual])]


def _year_is_last(last: pl.Series, first: pl.Series, rows: Ints) -> bool:
    """Whether the cells rule out the year first, which most dates with a two-digit year allow.

    Order alone never shows that the year is first, since any dates that were sorted as text have that order.
    """
    own, other = (np.unique(reading.drop_nulls().to_physical().to_numpy()) for reading in (last, first))
    gaps = np.diff(other)
    if np.ptp(other) <= np.ptp(own) or gaps.max() <= 1.2 * gaps.min():  # a monthly or yearly series
        return False
    future = (first.dt.year() > date.today().year).any()
    return _better_ordered(last, first, rows) or (future and not _better_ordered(first, last, rows))


def _better_ordered(one: pl.Series, other: pl.Series, rows: Ints) -> bool:
    """Whether the rows run through time one way, perhaps site by site, and less so by the `other` reading."""

    def turns(dates: pl.Series) -> tuple[int, int]:
        steps = np.diff(dates.gather(rows).drop_nulls().to_physical().to_numpy())
        return min(int((steps < 0).sum()), int((steps > 0).sum())), int(np.count_nonzero(steps))

    (own, steps), (others, _) = turns(one), turns(other)
    return steps >= 4 and own <= steps / 5 and others > 1.25 * own


def _find_first_year(years: pl.Series) -> tuple[int, Doubt | None]:
    """The first of the hundred years that two digits stand for, and any doubt about it.

    Years are taken to be past ones. That is in doubt if it cuts a run of years in two.
    """
    today = date.today().year
    past = today - (today - years) % 100
    distinct = past.drop_nulls().unique().sort().to_numpy()
    gaps = np.diff(distinct)
    earliest = int(distinct[0])
    gap_over_century = earliest + 100 - distinct[-1]
    first_year = min(earliest, today + _YEARS_AHEAD - 99)
    if gap_over_century > 20 or gap_over_century > gaps.max():
        return first_year, None
    later = int(distinct[np.argmax(gaps) + 1])
    at = (past == earliest).arg_true()[0]
    either = f"the year {earliest} or {earliest + 100}"
    return first_year, Doubt(at, either, "first_year", tuple(dict.fromkeys((later - 100, earliest, later))))


def _time_of_day() -> pl.Expr:
    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False).fill_null(0)

    start_of_half = pl.col("half").replace_strict({"am": 0, "pm": 12}, default=None)
    hour = (start_of_half + part("hour") % 12).fill_null(part("hour"))
    offset = (part("hours") * 60 + part("minutes")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    seconds = (hour * 60 + part("minute") - offset) * 60 + part("second")
    real = (hour <= 24) & (part("minute") < 60) & (part("second") < 61)
    return pl.when(real).then((seconds * 1e6).round().cast(pl.Int64).cast(pl.Duration("us")))


def with_clock(column: Column, *, zoned: bool) -> Column:
    """The column of dates, marked with whether they had a zone and whether their time of day varies."""
    some = column.values[:1000]
    times = some[~np.isnat(some)].view(np.int64) % 86_400_000_000
    return replace(column, zoned=zoned, timed=bool((times != times[:1]).any()))


def from_serial(column: Column) -> Column:
    """A spreadsheet's day numbers as dates."""
    seconds = ((pl.Series(column.values, nan_to_null=True) - 25_569) * 86_400).round()
    dates = (seconds * 1e6).cast(pl.Int64).cast(pl.Datetime("us"))
    return replace(column, kind="date", values=dates.to_numpy(), date_numbers="serial")


def numbered_dates(column: Column, *, serial: bool) -> Column | None:
    """The dates that numbers like 20240131 stand for or, with `serial`, a spreadsheet's day numbers."""
    low, high = extremes(column.values)
    if serial and 20_000 <= low <= high <= 60_000:  # 1954 to 2064
        return from_serial(column)
    if 1700_00_00 <= low <= high <= 2200_00_00 and whole(column.values):
        digits = pl.Series(column.values, nan_to_null=True).cast(pl.Int64).cast(pl.String)
        dates = digits.str.to_datetime("%Y%m%d", time_unit="us", strict=False)
        if dates.null_count() == digits.null_count():
            return replace(column, kind="date", values=dates.to_numpy(), date_numbers="yyyymmdd")
    return None
