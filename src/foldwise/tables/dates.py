"""Dates in their usual spellings."""

from dataclasses import dataclass, replace

import polars as pl

from foldwise.tables.column import Column, extremes, whole

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = (
    r"(?:[t ,]+(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
_YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}"
_YEAR_LAST = r"\d{1,2}[-/.]\d{1,2}[-/.]\d{4}|\d{1,2}[-/]\d{1,2}[-/]\d\d|\d\d\.\d\d\.\d\d"
_NAMED = rf"\d{{1,2}}[-/. ]*{_MONTH}[-/, ]*(?:\d\d){{1,2}}|{_MONTH}[- ](?:\d{{1,2}},?[- ])?\d{{4}}"
_MONTHLY = r"(?:1[89]|20)\d\d-(?:0[1-9]|1[0-2])"
_DATE = rf"(?i)^(?P<day>{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}|{_MONTHLY}){_CLOCK}$"
_ISO = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S", 20: "%Y-%m-%d %H:%M:%SZ", 26: "%Y-%m-%d %H:%M:%S%.f"}


@dataclass(frozen=True)
class Dates:
    values: pl.Series  # in UTC where the text gives a zone; null where it is no date
    doubtful: int | None = None  # the position of a date that reads two ways
    note: str | None = None
    order: str | None = None  # None if no cell needs one


def date_like(text: pl.Series) -> pl.Series:
    return text.str.contains(_DATE)


def iso_dates(text: pl.Series) -> pl.Series | None:
    """The dates, if all are spelled in the one way that programs write them."""
    first = text.drop_nulls().first()
    if not isinstance(first, str) or len(first) not in _ISO or text.str.len_bytes().min() != len(first):
        return None
    spelling = _ISO[len(first)].replace(" ", "T" if "T" in first else " ")
    if text.drop_nulls().head(1).str.to_datetime(spelling, strict=False).has_nulls() or first[4] != "-":
        return None
    values = text.str.to_datetime(spelling, time_unit="us", strict=False).dt.replace_time_zone(None)
    return values if values.null_count() == text.null_count() else None


def parse_dates(text: pl.Series, order: str | None) -> Dates:
    parts = text.str.to_lowercase().str.extract_groups(_DATE).struct.unnest()
    day = (
        parts["day"]
        .str.replace(r"([a-z]{3})[a-z]*", " $1 ")
        .str.replace_all(r"[-/., ]+", " ")
        .str.strip_chars()
        .str.replace(r"^(\d{4} \d\d)$", "$1 1")
        .str.replace(r"^([a-z]{3} \d{4})$", "1 $1")
    )
    short = day.str.contains(r"^\w{1,3} \w+ \d\d$")

    def read(spelling: str) -> pl.Series:
        # %Y would take 24 for the year 24.
        full = day.str.to_date(spelling, strict=False)
        return day.str.to_date(spelling.replace("%Y", "%y"), strict=False).zip_with(
            short.fill_null(False), full
        )

    numeric = day.str.contains(r"^\d{1,2} \d").fill_null(False)
    readings = {"dmy": read("%d %m %Y"), "mdy": read("%m %d %Y"), "ymd": read("%Y %m %d")}
    doubtful = note = None
    if order is None:
        failures = {each: int((readings[each].is_null() & numeric).sum()) for each in ("dmy", "mdy")}
        order = min(failures, key=failures.__getitem__)
        differing = (readings["dmy"].ne_missing(readings["mdy"]) & numeric).arg_true()
        if failures["dmy"] == failures["mdy"] and len(differing):
            doubtful = differing[0]
        elif numeric.any():
            note = f"Dates have the {'day' if order == 'dmy' else 'month'} first"
    others = readings["ymd"].fill_null(read("%d %b %Y")).fill_null(read("%b %d %Y"))
    days = readings[order].zip_with(numeric, others).cast(pl.Datetime("us"))
    return Dates(
        days + parts.select(_time_of_day()).to_series(), doubtful, note, order if numeric.any() else None
    )


def _time_of_day() -> pl.Expr:
    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False).fill_null(0)

    hour = (part("hour") % 12 + 12 * (pl.col("half") == "pm")).fill_null(part("hour"))
    offset = (part("hours") * 60 + part("minutes")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    seconds = (hour * 60 + part("minute") - offset) * 60 + part("second")
    real = (hour <= 24) & (part("minute") < 60) & (part("second") < 61)
    return pl.when(real).then((seconds * 1e6).round().cast(pl.Int64).cast(pl.Duration("us")))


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
