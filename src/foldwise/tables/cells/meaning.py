"""Whether a column holds numbers, dates, flags or labels: inferred from its cells, or known from training."""

from dataclasses import replace
from typing import cast, get_args

import numpy as np
import polars as pl

from foldwise.core.notes import Note
from foldwise.tables.cells.column import Column, ColumnFormat, Kind, PeriodLayout, describe_cell, label_text
from foldwise.tables.cells.dates import (
    Dates,
    are_times_of_day,
    date_like,
    iso_dates,
    month_like,
    parse_dates,
    parse_months,
    with_clock,
)
from foldwise.tables.cells.digit_dates import LAYOUTS, find_layout, lack_a_part, with_marks
from foldwise.tables.cells.distinct import Cells, DistinctCells
from foldwise.tables.cells.heading_units import contradicted
from foldwise.tables.cells.labels import GENOTYPE
from foldwise.tables.cells.missing import NUMBER_GAPS, gap_words
from foldwise.tables.cells.numbers import (
    lettered,
    measured,
    parse_numbers,
    plainly_fractional,
    plainly_whole,
    usual_unit,
)
from foldwise.tables.cells.periods import find_period_layout, from_periods
from foldwise.tables.names import names_an_identifier, words
from foldwise.tables.options import option

_CODE = r"^(0\d{2,}|\d{16,})$"  # 007, or more digits than a float holds
_SET_NAMES = ("test", "train", "training", "validation")  # beside fold numbers
_SAMPLE_ROWS = 1000


def infer(cells: Cells, expect: Kind | None, whole: Column | None = None) -> Column:
    """What these cells hold, judged by them alone. `whole` is the whole column, if they are part of it."""
    if whole is not None and cells.positions is not None and whole.kind != "text" and not whole.problem:
        # No cell contradicts the whole column's format, so if some of these cells settle on it, all do.
        step = max(1, len(cells.positions) // _SAMPLE_ROWS)
        sample = replace(
            cells, positions=cells.positions[::step], row_numbers=cells.row_numbers[::step], tidied={}
        )
        inferred = infer(sample, expect)
        if not inferred.problem and (inferred.format, inferred.notes) == (whole.format, whole.notes):
            return whole.take(cells.positions)
    if column := _typed(cells) or (None if expect == "text" else _plain(cells) or _from_text(cells, expect)):
        return column
    if whole is not None and whole.kind == "text" and not (whole.notes or whole.problem):
        return whole.take(cells.positions)  # each label has one spelling, whichever rows are taken
    return _labels(cells.distinct, keep_case=cells.options.keep_case)


def read_known(cells: Cells, known: ColumnFormat) -> Column:
    """Text read in the training rows' format. Another is accepted only if it changes no cell's meaning."""
    if cells.source.dtype == pl.Duration and any(":" in level for level in known.levels):
        labels = [None if length is None else str(length) for length in cells.source]  # such as 1:30:00
        cells = replace(cells, source=pl.Series(labels, dtype=pl.String), tidied={})
    if typed := _typed(cells):
        return typed
    if known.kind == "text":
        return _labels(cells.distinct, keep_case=True)
    options = cells.options
    usual = replace(
        options,
        decimal=options.decimal or known.decimal,
        date_order=options.date_order or known.date_order,
        first_year=options.first_year or known.first_year,
    )
    column = _in_format(replace(cells, options=usual), known)
    if column.problem and usual != options:
        other = _in_format(replace(cells, decimal=None), known)
        read = ~column.absent
        if not other.problem and np.array_equal(other.numbers()[read], column.numbers()[read]):
            return other
    return column


def digits_as_dates(cells: Cells, column: Column, known: ColumnFormat | None = None) -> Column:
    """A time's numbers as dates, if they are like 08042021 or 202104, or those of `known` were."""
    if column.kind != "number" or column.problem:
        return column
    if known is None:
        padded = cells.series.dtype == pl.String and cells.series.str.contains(r"^\s*0").any()
        layout = find_layout(column.values, padded=padded)
    else:
        layout = next((candidate for candidate in LAYOUTS if candidate == known.date_numbers), None)
    if layout is None:
        period = known.date_numbers if known else find_period_layout(column.values, cells.name)
        if period in get_args(PeriodLayout):
            return _periods(cells, column, cast(PeriodLayout, period))
        if known is not None or not lack_a_part(column.values):
            return column
        at = int(np.argmin(column.absent))
        cell = describe_cell(cells.name, cells.row_numbers[at], str(cells.series[at]))
        problem = f"{cell}, which looks like part of a date; write the dates in full, as in 2021-04-08."
        return replace(column, problem=problem)
    distinct = cells.distinct
    options = cells.options
    numbers = np.full(len(distinct.text), np.nan)
    numbers[distinct.index] = column.values
    read = parse_dates(
        with_marks(numbers, layout),
        options.date_order or (known.date_order if known else None),
        options.first_year or (known.first_year if known else None),
        distinct.index,
    )
    present = replace(distinct, text=distinct.text.set(pl.Series(np.isnan(numbers)), None))
    dates = _dates(present, read)
    notes = (*column.notes, Note("numbers-as-dates", name=cells.name), *dates.notes)
    return replace(dates, notes=notes, date_numbers=layout)


def _periods(cells: Cells, column: Column, layout: PeriodLayout) -> Column:
    values = from_periods(column.values, layout)
    problem = None
    if (unread := np.isnat(values) & ~column.absent).any():
        at = int(np.argmax(unread))
        cell = describe_cell(cells.name, cells.row_numbers[at], label_text(float(column.values[at])))
        problem = f"{cell}, which is not a year and its part like the others ({layout}); correct it."
    notes = (*column.notes, Note("numbers-as-periods", name=cells.name, layout=layout))
    return Column(
        name=cells.name, kind="date", values=values, date_numbers=layout, notes=notes, problem=problem
    )


def _in_format(cells: Cells, known: ColumnFormat) -> Column:
    if plain := _plain(cells) or _flags(cells.distinct):
        return plain
    present = _without_gaps(cells)
    options = cells.options
    text = present.text
    if known.kind == "date" and date_like(text).any():
        year_last = known.first_year is not None
        return _dates(
            present,
            parse_dates(text, options.date_order, options.first_year, present.index, year_last=year_last),
        )
    if known.kind == "date" and month_like(text).any():
        return _dates(present, parse_months(text, options.first_year, present.index))
    if known.kind == "date":
        form = "a date"
    elif known.unit:
        form = f"a number in {known.unit!r}"
    else:
        form = "a plain number"
    unit = known.unit or next(reversed(words(cells.name)), None)  # as in rain_mm
    if stated := contradicted(usual_unit(text), "", cells.unit):
        return _numbers(present, stated, f"a number in {stated!r}, as its heading says; correct it")[0]
    return _numbers(present, unit, f"{form}, as in the training rows; correct it")[0]


def _typed(cells: Cells) -> Column | None:
    """A column that came with a type; None if it has to be read as text."""
    if cells.source.dtype in (pl.String, pl.Categorical, pl.Enum):
        return None
    column = _from_series(cells.name, cells.source)  # NumPy takes rows faster than polars does
    return column.take(cells.positions) if column else _from_series(cells.name, cells.series)


def _from_series(name: str, series: pl.Series, decimal: str | None = None) -> Column | None:
    dtype = series.dtype
    if dtype in (pl.Date, pl.Datetime):
        dates = Column(name=name, kind="date", values=series.cast(pl.Datetime("us")).to_numpy())
        return with_clock(dates, zoned=isinstance(dtype, pl.Datetime) and dtype.time_zone is not None)
    if dtype == pl.Duration:
        series = series.dt.total_microseconds() / 86_400e6
    elif dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        problem = (
            f"Column {name!r} holds {dtype}, not single values; leave it out with {option('drop', name)}."
        )
        return Column(name=name, kind="number", values=np.full(len(series), np.nan), problem=problem)
    elif not (dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)):
        return None
    values = series.cast(pl.Float64).to_numpy()
    if dtype.is_integer() and max(np.fmax.reduce(values), -np.fmin.reduce(values)) >= 1e15:
        return None
    return Column(name=name, kind="flag" if dtype == pl.Boolean else "number", values=values, decimal=decimal)


def _from_text(cells: Cells, expect: Kind | None) -> Column | None:
    """Text read as flags, dates or numbers; None if the cells are labels."""
    distinct = cells.distinct
    if flags := _flags(distinct):
        return flags
    text = distinct.text
    present = _without_gaps(cells)
    filled = present.rows(present.text.is_not_null())
    if not text.count() or (expect == "number" and not filled):
        return distinct.column("number", np.full(len(text), np.nan))
    if expect != "number" and are_times_of_day(present.text):
        problem = f"Column {cells.name!r} holds times of day, not dates; name a column that has the date too."
        return replace(_labels(present, keep_case=True), problem=problem) if expect else None
    order, first_year = cells.options.date_order, cells.options.first_year
    if present.rows(date_like(present.text)) * 2 > filled:
        return _dates(present, parse_dates(present.text, order, first_year, present.index))
    if expect == "date" and present.rows(month_like(present.text)) * 2 > filled:
        return _dates(present, parse_months(present.text, first_year, present.index))
    if expect is None and (
        _are_codes(text) or not present.mostly(present.text.str.contains(r"^[^\p{L}]*\d"))
    ):
        return None
    if expect is None and present.rows(lettered(present.text)) * 2 > filled:  # such as plots 1E and 2E
        return None
    unit = usual_unit(present.text)
    form = "a date or a number" if expect == "date" else "a number"
    if unit:
        form = f"a number in {unit!r}"
    if stated := contradicted(unit, cells.name, cells.unit):
        unit = stated
        form = f"a number in {stated!r}, as its heading says"
    labels = "" if expect else f", read labels with {option('categorical', cells.name)}"
    numbers, read = _numbers(present, unit, f"{form}; correct it{labels}")
    if expect is not None and not read.any() and not stated:
        return None
    if expect is not None or read.sum() == present.text.count():
        return numbers
    if present.mostly(read | measured(present.text)) and not names_an_identifier(cells.name):
        return replace(_labels(present, keep_case=cells.options.keep_case), problem=numbers.problem)
    return None


def _are_codes(text: pl.Series) -> bool:
    """Whether digits stand for labels."""
    if text.str.contains(r"\d[.,]\d").any():
        return False
    return text.str.contains(_CODE).any() or (
        len(text) <= 30 and text.str.to_lowercase().is_in(_SET_NAMES).any()
    )


def _without_gaps(cells: Cells) -> DistinctCells:
    """The distinct cells, without the further words that mean "missing" among numbers and dates."""
    return cells.distinct.without(NUMBER_GAPS - {str(word).lower() for word in cells.options.literal})


def _plain(cells: Cells) -> Column | None:
    """Bare numbers and ISO dates, which need no tidying."""
    gaps = gap_words(cells.options)
    mark = cells.options.decimal or cells.decimal or "."
    top = cells.source.head(50) if cells.positions is None else cells.source.gather(cells.positions[:50])
    head = [cell.strip() for cell in top.cast(pl.String) if cell is not None and cell.strip() not in gaps]
    if head and not head[0].lstrip("+-.,")[:1].isdigit():
        return None
    series = cells.series.cast(pl.String)
    integers = plainly_whole(head)
    if integers:
        numbers = series.cast(pl.Int64, strict=False)
        if (series.str.starts_with("0") & (series.str.len_bytes() > 2)).any():
            return None
    elif not plainly_fractional(head, mark):
        dates = None if cells.options.missing else iso_dates(series)
        return None if dates is None else _from_series(cells.name, dates)
    elif mark == ".":
        numbers = series.str.strip_chars().cast(pl.Float64, strict=False)
    elif series.str.contains(".", literal=True).any():
        return None
    else:
        numbers = series.str.strip_chars().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if numbers.null_count() > series.null_count() and not series.filter(numbers.is_null()).is_in(gaps).all():
        return None
    return _from_series(cells.name, numbers, None if integers else mark)


def _flags(cells: DistinctCells) -> Column | None:
    if not cells.text.count() or not cells.text.str.contains("^(?i)(true|false)$").all():
        return None
    return cells.column("flag", (cells.text.str.to_lowercase() == "true").cast(pl.Float64).to_numpy())


def _numbers(distinct: DistinctCells, unit: str | None, expected: str) -> tuple[Column, pl.Series]:
    """The column, and which of the distinct cells are numbers."""
    cells = distinct.cells
    read = parse_numbers(
        distinct.text,
        stated=cells.options.decimal,
        likely=cells.decimal,
        wary=cells.separator == ";",
        unit=unit,
    )
    problem = distinct.unreadable(read.values, expected) or distinct.ambiguous(read.doubt)
    column = distinct.column(
        "number", read.values.to_numpy(), *read.notes, problem=problem, unit=read.unit, decimal=read.decimal
    )
    return column, read.values.is_not_null()


def _dates(distinct: DistinctCells, read: Dates) -> Column:
    order = f", check {option('date_order')}" if read.order else ""
    problem = distinct.unreadable(read.values, f"a date like the others; correct it{order}")
    zoned = read.zones is not None and read.zones.any()
    if read.zones is not None and zoned:
        without_zone = pl.repeat(True, len(read.zones), eager=True).set(~read.zones.fill_null(True), None)
        problem = problem or distinct.unreadable(without_zone, "a time with a zone like others; add its zone")
    dates = distinct.column(
        "date",
        read.values.to_numpy(),
        *read.notes,
        problem=problem or distinct.ambiguous(read.doubt),
        date_order=read.order,
        first_year=read.first_year,
    )
    return with_clock(dates, zoned=zoned)


def _labels(cells: DistinctCells, *, keep_case: bool) -> Column:
    """The cells as labels.

    Those that differ only in case, or by a final full stop, become their commonest spelling.
    """
    text = cells.text
    notes = []
    key = text.str.normalize("NFKC").str.to_lowercase().str.replace(r"(\p{L})\.$", "$1")
    if not keep_case and key.n_unique() < text.n_unique():
        key = text.zip_with(key.str.contains(GENOTYPE).fill_null(False), key)
        spellings = pl.DataFrame({"text": text, "key": key, "rows": cells.counts})
        spellings = spellings.with_columns(pl.col("rows").sum().over("text"))
        commonest = pl.col("text").sort_by("rows", "text", descending=True).first().over("key")
        usual = spellings.select(commonest).to_series()
        if len(changed := (usual != text).arg_true()):
            notes = [Note("spellings-merged", rare=text[changed[0]], usual=usual[changed[0]])]
        text = usual
    codes = (text.rank("dense").cast(pl.Float64) - 1).to_numpy()
    return cells.column("text", codes, *notes, levels=tuple(text.drop_nulls().unique().sort().to_list()))
