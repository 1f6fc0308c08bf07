"""Holding a column of new or test rows to the form that it had in the training rows."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.errors import InputError
from foldwise.tables.cells.column import Column, ColumnFormat, describe_cell, extremes, label_text, whole
from foldwise.tables.cells.missing import without_codes
from foldwise.tables.names import words
from foldwise.tables.options import ReadOptions, option

_ONLY_TRAINING_ZONED = (
    "which has no time zone, but the training rows had one; add it, as in 2021-04-08T14:00+10:00"
)
_ONLY_NEW_ZONED = (
    "in UTC by its time zone, but the training rows had no zone; give the times on their clock, without one"
)


def conform(column: Column, known: ColumnFormat, options: ReadOptions, rows: Ints) -> Column:
    """Numbers or dates as the training rows had them, or with a problem that names both forms."""
    if column.kind == "number":
        column = without_codes(column, options, known.decimal, rows, known.span)
    if column.problem:
        return column
    if column.absent.all():
        blank = np.datetime64("NaT", "us") if known.kind == "date" else np.nan
        return Column(name=column.name, kind=known.kind, values=np.full(len(rows), blank))
    if known.kind == "date" and column.kind == "number":
        column = _as_dates(column, known)
    if (column.kind == "date") != (known.kind == "date"):
        given, wanted = ("a date", "numbers") if column.kind == "date" else ("a number", "dates")
        return _refused(column, rows, f"{given}, but the training rows had {wanted}; give {wanted} here too")
    if known.timed and column.kind == "date" and column.zoned != known.zoned:
        return _refused(column, rows, _ONLY_NEW_ZONED if column.zoned else _ONLY_TRAINING_ZONED)
    if column.unit and known.unit and column.unit.casefold() != known.unit.casefold():
        return _refused(
            column,
            rows,
            f"in {column.unit!r}, but the training rows were in {known.unit!r}; convert the column",
        )
    if (
        known.unit == "%"
        and not column.unit
        and extremes(np.abs(column.values))[1] <= 1
        and not whole(column.values)
    ):
        return _refused(
            column, rows, "which may be a fraction, but the training rows were in '%'; write it with '%'"
        )
    return column


def check_label_rows(label_rows: Mapping[int, Mapping[str, str]], known: Collection[str]) -> None:
    """Refuse skipped words above a new table's numbers, unless they are units or `known` labels.

    Other words there may be its first row of data.
    """
    for number, cells in label_rows.items():
        from foldwise.tables.cells.numbers import is_unit

        if cells and not any(cell in known or is_unit(cell) for cell in cells.values()):
            name, cell = next(iter(cells.items()))
            raise InputError(
                f"{describe_cell(name, number, cell)}, which is not a number or a known unit; correct it, "
                f"treat it as missing with {option('missing', cell)} or, if the row holds units, put them in "
                "brackets."
            )


def _as_dates(column: Column, known: ColumnFormat) -> Column:
    """A column of numbers as dates, if they can be read so, and otherwise unchanged.

    A day number could count from any day, so it is a date only if the training rows had day numbers too.
    """
    from foldwise.tables.cells.dates import from_serial, numbered_dates

    low, high = extremes(column.values)
    if known.date_numbers == "serial" and 0 < low <= high < 100_000:
        return from_serial(column)
    if known.date_numbers or "date" in words(column.name):
        return numbered_dates(column, serial=False) or column
    return column


def _refused(column: Column, rows: Ints, reason: str) -> Column:
    at = int(np.argmin(column.absent))
    value = column.values[at]
    text = np.datetime_as_string(value, unit="auto") if column.kind == "date" else label_text(float(value))
    return replace(column, problem=f"{describe_cell(column.name, rows[at], str(text))}, {reason}.")
