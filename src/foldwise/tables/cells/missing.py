"""Words and numbers that stand for a missing value."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.notes import Note
from foldwise.tables.cells.column import Column, describe_cell, extremes
from foldwise.tables.options import ReadOptions, option, texts

# Spelled exactly, because Na is sodium and None is a category like any other.
_GAPS = frozenset(
    {
        "",
        "NA",
        "na",
        "N/A",
        "n/a",
        "N.A.",
        "n.a.",
        "NaN",
        "nan",
        "NULL",
        "null",
        "<NA>",
        "NaT",
        "\\N",
        ".",
        "?",
    }
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
NUMBER_GAPS = frozenset({word.lower() for word in _GAPS} | {"-", "--", "---", "–", "—", "missing", "no data"})

_CERTAIN = (-9999.0, -9999.9, -9999.99, -99999.0, -999999.0, -32768.0)
_LIKELY = (-999.0, -999.9, -999.99)
_POSSIBLE = (-99.0, -99.9, -99.99, 999.0, 999.9, 9999.0, 99999.0)


def gap_words(options: ReadOptions) -> set[str]:
    """The words that mean "missing" in any column."""
    return {*_GAPS, *map(str, options.missing)} - {*options.literal}


def missing_codes(options: ReadOptions, decimal: str | None) -> set[float]:
    """The numbers that mean "missing" where they are no category of the training rows."""
    return {*_CERTAIN, *stated_numbers(options.missing, decimal)} - {
        *stated_numbers(options.literal, decimal)
    }


def possible_codes(low: float, high: float, span: tuple[float, float] | None) -> list[float]:
    """Which numbers may be codes in a column with these extremes, if all within `span` are real."""
    codes = [code for code in (*_CERTAIN, *_LIKELY) if low <= code <= high]
    codes += [end for end in (low, high) if end in _POSSIBLE or (end <= -9 and end.is_integer())]
    return [code for code in dict.fromkeys(codes) if span is None or not span[0] <= code <= span[1]]


def without_codes(
    column: Column,
    options: ReadOptions,
    decimal: str | None,
    rows: Ints,
    span: tuple[float, float] | None = None,
) -> Column:
    """Blank the numbers that are surely codes for a missing value, and ask about those that may be.

    `rows` numbers the rows for messages, and `span` is that of the training rows, if these are others.
    """
    values = column.values
    notes = list(column.notes)
    for code in stated_numbers(options.missing, decimal):
        # A raster's single precision turns -99.99 into -99.98999...
        with np.errstate(over="ignore"):
            single = float(np.float32(code))
        values = np.where((values == code) | (values == single), np.nan, values)
    low, high = extremes(values)
    problem = column.problem
    if low == -np.inf or high == np.inf:
        at = int(np.argmax(np.isinf(values)))
        problem = (
            f"{describe_cell(column.name, rows[at], float(values[at]))}, an infinite value; correct it, "
            f"or treat it as missing with {option('missing', str(values[at]))}."
        )
    real = stated_numbers(options.literal, decimal)
    for code in possible_codes(low, high, span):
        hits = values == code
        if code in real or not hits.any():
            continue
        rest = np.append(values[~hits & ~np.isnan(values)], span or [])
        text = f"{code:.15g}"
        count = int(hits.sum())
        if (code in _CERTAIN or -3.41e38 < code < -3.39e38) and (not len(rest) or rest.min() > code / 4):
            values = np.where(hits, np.nan, values)
            low, high = extremes(values)
            notes.append(Note("in-columns", statement=Note("missing-code", text=text), names=[column.name]))
        elif not problem and _suspicious(code, count, rest):
            problem = (
                f"{describe_cell(column.name, rows[np.argmax(hits)], text)}, which may be a code for a "
                f"missing value; if so, set {option('missing', text)}, and if it is real, "
                f"{option('literal', text)}."
            )
    own_span = (low, high) if np.isfinite([low, high]).all() else None
    return replace(column, values=values, notes=tuple(notes), problem=problem, span=own_span)


def _suspicious(code: float, count: int, rest: Floats) -> bool:
    if code in _CERTAIN or code in _LIKELY:
        # Among many whole numbers around it, this one is bound to come up.
        return bool(np.count_nonzero(np.abs(rest - code) <= 50) < 5 * count)
    if not len(rest):
        return False
    low, high = rest.min(), rest.max()
    if code > 0:
        return bool(high < code / 3)
    if code in _POSSIBLE:
        return bool(low - code > max(high - low, 30) / 2)
    return count >= 5 and low - code > 3 * (high - low) and len(np.unique(rest[:1000])) > 10


def stated_numbers(codes: object, decimal: str | None) -> list[float]:
    """The numbers among an option's values."""
    numbers = []
    for code in texts(codes):
        # A code keeps its meaning in a file with the other decimal mark.
        thousands = decimal != "," and re.search(r",\d{3}$", code)
        with suppress(ValueError):
            numbers.append(float(code if thousands else code.replace(",", ".")))
    return numbers
