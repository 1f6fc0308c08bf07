"""Words and numbers that stand for a missing value."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from foldwise.arrays import Floats
from foldwise.tables.column import Column
from foldwise.tables.options import ReadOptions, option, texts
from foldwise.tables.table import Table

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
    """What means "missing" in any column."""
    return {*_GAPS, *map(str, options.missing)} - {*options.literal}


def without_codes(column: Column, table: Table) -> Column:
    """Blank the numbers that are surely codes for a missing value, and ask about those that may be."""
    values, notes = column.values, list(column.notes)
    for code in _numbers(table.options.missing, table.decimal):
        # A raster's single precision turns -99.99 into -99.98999...
        with np.errstate(over="ignore"):
            single = float(np.float32(code))
        values = np.where((values == code) | (values == single), np.nan, values)
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    problem = column.problem
    if low == -np.inf or high == np.inf:
        at = int(np.argmax(np.isinf(values)))
        problem = (
            f"{table.cell(column.name, at, float(values[at]))}, an infinite value; correct it, "
            f"or treat it as missing with {option('missing', str(values[at]))}."
        )
    suspects = [code for code in (*_CERTAIN, *_LIKELY) if low <= code <= high]
    suspects += [end for end in (low, high) if end in _POSSIBLE or (end <= -9 and end.is_integer())]
    real = _numbers(table.options.literal, table.decimal)
    for code in dict.fromkeys(suspects):
        hits = values == code
        if code in real or not hits.any():
            continue
        rest = values[~hits & ~np.isnan(values)]
        text, count = f"{code:.15g}", int(hits.sum())
        if (code in _CERTAIN or -3.41e38 < code < -3.39e38) and (not len(rest) or rest.min() > code / 4):
            values = np.where(hits, np.nan, values)
            notes.append(f"{text} is a missing value in {column.name!r}.")
        elif not problem and _suspicious(code, count, rest):
            problem = (
                f"{table.cell(column.name, int(np.argmax(hits)), text)}, which may be a code for a missing "
                f"value; if so, set {option('missing', text)}, and if it is real, {option('literal', text)}."
            )
    return replace(column, values=values, notes=tuple(notes), problem=problem)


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


def _numbers(codes: object, decimal: str | None) -> list[float]:
    found = []
    for code in texts(codes):
        with suppress(ValueError):
            found.append(float(code.replace(decimal or ".", ".")))
    return found
