"""Whether a column holds numbers, dates, flags or labels. Each distinct cell is judged once."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from foldwise.arrays import Bools, Ints
from foldwise.tables.column import Column, Kind
from foldwise.tables.dates import date_like, iso_dates, numbered_dates, parse_dates
from foldwise.tables.missing import NUMBER_GAPS, gap_words, without_codes
from foldwise.tables.names import INVISIBLE, names_an_identifier, words
from foldwise.tables.numbers import measured, parse_numbers, plainly_fractional, plainly_whole
from foldwise.tables.options import option
from foldwise.tables.table import Table

_CODE = r"^(0\d{2,}|\d{16,})$"  # 007, or more digits than a float holds
_SET_NAMES = ("test", "train", "training", "validation")  # beside fold numbers
_GENOTYPE = r"^(aa|bb|cc|dd|ee|gg|rr|ss|tt|ww|yy)+$"  # AA, Aa and aa differ


@dataclass(frozen=True)
class _Cells:
    """A column's distinct cells, tidied, and which of them each row holds."""

    table: Table
    name: str
    text: pl.Series  # null for a missing value
    index: Ints
    counts: Ints

    def rows(self, which: pl.Series) -> int:
        return int(self.counts[which.fill_null(False).to_numpy()].sum())

    def mostly(self, which: pl.Series) -> bool:
        """Whether these are most of the filled rows, or most of many different cells."""
        count = int(which.sum())
        return self.rows(which) * 2 > self.rows(self.text.is_not_null()) or 20 < 2 * count > self.text.count()

    def stray(self, values: pl.Series, expected: str) -> str | None:
        """The message for the first cell that gave none of the `values`."""
        strays = (self.text.is_not_null() & values.is_null()).to_numpy()
        if not strays.any():
            return None
        value, opening = self._first(strays)
        return f"{opening}, which is not {expected}, or treat it as missing with {option('missing', value)}."

    def doubt(self, at: int | None, readings: str, name: str, choices: tuple[str, str]) -> str | None:
        """The message for a cell that reads two ways, which the option `name` chooses between."""
        if at is None:
            return None
        _, opening = self._first(np.arange(len(self.text)) == at)
        remedy = " or ".join(option(name, choice) for choice in choices)
        return f"{opening}, which could have {readings}; settle it with {remedy}."

    def _first(self, which: Bools) -> tuple[str, str]:
        position = int(np.argmax(which[self.index]))
        value = self.text[int(self.index[position])]
        return value, self.table.cell(self.name, position, value)

    def column(self, kind: Kind, values: NDArray[Any], note: str | None, problem: str | None) -> Column:
        notes = (f"{note} in {self.name!r}.",) if note else ()
        return Column(name=self.name, kind=kind, values=values[self.index], notes=notes, problem=problem)


def understand(table: Table, name: str, expect: Kind | None) -> Column:
    series = table.frame[name]
    if expect is None and table.is_categorical(name):
        expect = "text"
    column = _typed(series) or _from_text(table, series.cast(pl.String), expect)
    if column.kind == "number":
        column = without_codes(column, table)
        dated = "date" in words(name)
        if (dated or expect == "date") and expect != "text":
            dates = numbered_dates(column.values, serial=dated)
            if dates is not None:
                note = f"The numbers in {name!r} were read as dates."
                column = replace(column, kind="date", values=dates.to_numpy(), notes=(*column.notes, note))
    return replace(column.as_text(), problem=None) if expect == "text" else column


def _typed(series: pl.Series) -> Column | None:
    """A column that came with a type; None if it has to be read as text."""
    name, dtype = series.name, series.dtype
    if dtype in (pl.Date, pl.Datetime):
        return Column(name=name, kind="date", values=series.cast(pl.Datetime("us")).to_numpy())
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
    return Column(name=name, kind="flag" if dtype == pl.Boolean else "number", values=values)


def _from_text(table: Table, series: pl.Series, expect: Kind | None) -> Column:
    if expect != "text" and (plain := _plain(table, series)):
        return plain
    cells = _distinct(table, series)
    if expect == "text":
        return _labels(cells)
    lower = cells.text.str.to_lowercase()
    if lower.is_in(["true", "false"]).all() and lower.count():
        return cells.column("flag", (lower == "true").cast(pl.Float64).to_numpy(), None, None)
    gaps = NUMBER_GAPS - {str(word).lower() for word in table.options.literal}
    present = replace(cells, text=cells.text.set(lower.is_in(gaps).fill_null(False), None))
    filled = present.rows(present.text.is_not_null())
    if not cells.text.count() or (expect == "number" and not filled):
        return cells.column("number", np.full(len(cells.text), np.nan), None, None)
    if present.rows(date_like(present.text)) * 2 > filled:
        return _dates(present)
    if expect is not None:
        return _numbers(present, insist=True) or _labels(cells)
    if not cells.text.str.contains(r"\d[.,]\d").any():
        if cells.text.str.contains(_CODE).any():
            return _labels(cells)
        if len(lower) <= 30 and lower.is_in(_SET_NAMES).any():
            return _labels(cells)
    figures = present.text.str.contains(r"^[^\p{L}]*\d")
    return (_numbers(present, insist=False) if present.mostly(figures) else None) or _labels(cells)


def _plain(table: Table, series: pl.Series) -> Column | None:
    """Bare numbers and ISO dates, which need no tidying."""
    gaps = gap_words(table.options)
    head = [cell.strip() for cell in series.head(50) if cell is not None and cell.strip() not in gaps]
    mark = table.options.decimal or table.decimal or "."
    if plainly_whole(head):
        numbers = series.cast(pl.Int64, strict=False)
        if (series.str.starts_with("0") & (series.str.len_bytes() > 2)).any():
            return None
    elif not plainly_fractional(head, mark):
        dates = None if table.options.missing else iso_dates(series)
        return None if dates is None else _typed(dates)
    elif mark == ".":
        numbers = series.str.strip_chars().cast(pl.Float64, strict=False)
    elif series.str.contains(".", literal=True).any():
        return None
    else:
        numbers = series.str.strip_chars().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if numbers.null_count() > series.null_count() and not series.filter(numbers.is_null()).is_in(gaps).all():
        return None
    return _typed(numbers)


def _distinct(table: Table, series: pl.Series) -> _Cells:
    series = series.fill_null("")
    found = series.unique().sort()
    index = series.cast(pl.Enum(found)).to_physical().to_numpy().astype(np.intp)
    if found.str.contains(r"[^!-~]").any():
        found = found.str.replace_all(INVISIBLE, "").str.normalize("NFC").str.replace_all(r"\s+", " ")
        found = found.str.strip_chars()
    text = found.set(found.is_in(gap_words(table.options)), None)
    return _Cells(table, series.name, text, index, np.bincount(index, minlength=len(text)))


def _numbers(cells: _Cells, *, insist: bool) -> Column | None:
    """None if the cells turn out to be labels, which `insist` rules out."""
    table, name = cells.table, cells.name
    wary = table.separator == ";"
    read = parse_numbers(cells.text, stated=table.options.decimal, likely=table.decimal, wary=wary)
    stray = cells.stray(read.values, f"a number; correct it, read labels with {option('categorical', name)}")
    if stray and not insist:
        numeric = cells.mostly(read.values.is_not_null() | measured(cells.text))
        return replace(_labels(cells), problem=stray) if numeric and not names_an_identifier(name) else None
    doubt = cells.doubt(read.doubtful, "a decimal or a thousands mark", "decimal", (",", "."))
    return cells.column("number", read.values.to_numpy(), read.note, stray or doubt)


def _dates(cells: _Cells) -> Column:
    read = parse_dates(cells.text, cells.table.options.date_order)
    stray = cells.stray(read.values, f"a date like the others; correct it, check {option('date_order')}")
    doubt = cells.doubt(read.doubtful, "the day or the month first", "date_order", ("dmy", "mdy"))
    return cells.column("date", read.values.to_numpy(), read.note, stray or doubt)


def _labels(cells: _Cells) -> Column:
    """Labels that differ only in case, or by a final full stop, become their commonest spelling."""
    text, note = cells.text, None
    key = text.str.normalize("NFKC").str.to_lowercase().str.replace(r"(\p{L})\.$", "$1")
    if not cells.table.options.keep_case and key.n_unique() < text.n_unique():
        key = text.zip_with(key.str.contains(_GENOTYPE).fill_null(False), key)
        spellings = pl.DataFrame({"text": text, "key": key, "rows": cells.counts})
        spellings = spellings.with_columns(pl.col("rows").sum().over("text"))
        commonest = pl.col("text").sort_by("rows", "text", descending=True).first().over("key")
        usual = spellings.select(commonest).to_series()
        if len(changed := (usual != text).arg_true()):
            note = f"Spellings such as {text[changed[0]]!r} and {usual[changed[0]]!r} count as one label"
        text = usual
    codes = (text.rank("dense").cast(pl.Float64) - 1).to_numpy()
    return replace(cells.column("text", codes, note, None), levels=tuple(text.drop_nulls().unique().sort()))
