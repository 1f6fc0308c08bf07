"""One column's cells before they have a meaning. Each distinct cell is tidied once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from foldwise.core.arrays import Bools, Ints
from foldwise.core.notes import Note
from foldwise.tables.cells.column import Column, Doubt, Kind, describe_cell
from foldwise.tables.cells.missing import gap_words
from foldwise.tables.names import FORMULA, HARMLESS, INVISIBLE
from foldwise.tables.options import ReadOptions, option

Tidied = tuple[pl.Series, NDArray[Any]]  # the distinct cells, and which of them each row holds


@dataclass(frozen=True, eq=False, kw_only=True)
class Cells:
    name: str
    source: pl.Series  # the whole column, unnamed: polars takes a name such as ^a.*$ for a pattern
    positions: Ints | None  # which of its cells these are; None for all
    row_numbers: Ints
    options: ReadOptions
    decimal: str | None  # the table's
    separator: str | None
    unit: str | None  # from a row of units
    tidied: dict[str, Tidied]  # of whole columns, by name; shared by all parts of a table

    @cached_property
    def series(self) -> pl.Series:
        return self.source if self.positions is None else self.source.gather(self.positions)

    @cached_property
    def distinct(self) -> "DistinctCells":
        if self.name not in self.tidied:
            text, index = _tidy(self.series, self.options)
            if self.positions is None:
                self.tidied[self.name] = text, index
            return DistinctCells(self, text, index, np.bincount(index, minlength=len(text)))
        text, index = self.tidied[self.name]
        index = index if self.positions is None else index[self.positions]
        counts = np.bincount(index, minlength=len(text))
        held = counts > 0
        if not held.all():
            text, index, counts = text.filter(held), (np.cumsum(held) - 1)[index], counts[held]
        return DistinctCells(self, text, index, counts)


@dataclass(frozen=True)
class DistinctCells:
    cells: Cells
    text: pl.Series  # null for a missing value
    index: NDArray[Any]
    counts: Ints

    def without(self, words: frozenset[str]) -> "DistinctCells":
        """The same cells with these words missing, whatever their letter case."""
        gaps = self.text.str.to_lowercase().is_in(words).fill_null(False)
        return replace(self, text=self.text.set(gaps, None))

    def rows(self, which: pl.Series) -> int:
        return int(self.counts[which.fill_null(False).to_numpy()].sum())

    def mostly(self, which: pl.Series) -> bool:
        """Whether the cells in `which` fill most of the filled rows, or are most of many distinct cells."""
        count = int(which.sum())
        return self.rows(which) * 2 > self.rows(self.text.is_not_null()) or 20 < 2 * count > self.text.count()

    def unreadable(self, values: pl.Series, expected: str) -> str | None:
        """The message for the first cell that gave none of the `values`."""
        failed = (self.text.is_not_null() & values.is_null()).to_numpy()
        if not failed.any():
            return None
        value, opening = self._first(failed)
        remedy = option("missing", value)
        return f"{opening}, which is not {expected}, or treat it as missing with {remedy}."

    def ambiguous(self, doubt: Doubt | None) -> str | None:
        if doubt is None:
            return None
        _, opening = self._first(np.arange(len(self.text)) == doubt.at)
        remedy = " or ".join(option(doubt.option, choice) for choice in doubt.choices)
        return f"{opening}, which could have {doubt.readings}; settle it with {remedy}."

    def _first(self, which: Bools) -> tuple[str, str]:
        position = int(np.argmax(which[self.index]))
        value = self.text[int(self.index[position])]
        return value, describe_cell(self.cells.name, self.cells.row_numbers[position], value)

    def column(self, kind: Kind, values: NDArray[Any], *statements: Note, **more: Any) -> Column:
        name = self.cells.name
        notes = tuple(Note("in-columns", statement=statement, names=[name]) for statement in statements)
        return Column(name=name, kind=kind, values=values[self.index], notes=notes, **more)


def runs_as_formula(text: pl.Series) -> pl.Series:
    return (text.str.contains(FORMULA) & ~text.str.contains(HARMLESS)).fill_null(False)


def unescape(text: pl.Series) -> pl.Series:
    """The text without the apostrophes that keep a spreadsheet from running cells."""
    marked = text.str.starts_with("'").fill_null(False)
    if not marked.any():
        return text
    rest = text.str.slice(1)
    return rest.zip_with(marked & runs_as_formula(rest), text)


def _tidy(series: pl.Series, options: ReadOptions) -> Tidied:
    series = series.cast(pl.String).fill_null("")
    text = series.unique().sort()
    index = series.cast(pl.Enum(text)).to_physical().to_numpy()
    text = unescape(text)
    if text.str.contains(r"[^!-~]").any():
        text = text.str.replace_all(INVISIBLE, "").str.normalize("NFC").str.replace_all(r"\s+", " ")
        text = text.str.strip_chars()
    return text.set(text.is_in(gap_words(options)), None), index
