"""Matching labels to those of the training rows, however they are spelled."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.tables.cells.column import Column, ColumnFormat, recode
from foldwise.tables.cells.missing import gap_words, missing_codes
from foldwise.tables.names import tidy
from foldwise.tables.options import ReadOptions

GENOTYPE = r"^(aa|bb|cc|dd|ee|gg|rr|ss|tt|ww|yy)+$"  # AA, Aa and aa differ
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?", re.A)
_THOUSANDS = {".": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+"), ",": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+")}


def respell(
    column: Column, known: ColumnFormat, options: ReadOptions, decimal: str | None, *, with_gaps: bool = True
) -> Column:
    """The column as labels, spelled like the known ones wherever they mean the same.

    With `with_gaps`, an unseen label such as NA or -9999 is a missing value.
    """
    decimal = decimal if column.kind == "text" else "."
    column = column.as_text()
    exact = set(known.levels)
    if exact.issuperset(column.levels):
        return column
    by_meaning: dict[str | Decimal, str | None] = {}
    for level in known.levels:
        meaning = _meaning(_folded(level, options), known.decimal)
        by_meaning[meaning] = None if meaning in by_meaning else level  # None: it could be either
    gaps = gap_words(options)
    codes = missing_codes(options, decimal)
    unseen: dict[str, str] = {}

    def spelling(label: str) -> str | None:
        folded = _folded(label, options)
        meaning = _meaning(folded, decimal)
        if match := by_meaning.get(meaning):
            return match
        if with_gaps and (float(meaning) in codes if isinstance(meaning, Decimal) else label in gaps):
            return None
        return unseen.setdefault(folded, label)

    spelled = [label if label in exact else spelling(label) for label in column.levels]
    levels = tuple(sorted({label for label in spelled if label is not None}))
    position: dict[str | None, float] = {None: np.nan, **{label: at for at, label in enumerate(levels)}}
    return replace(column, values=recode(column.values, [*map(position.get, spelled), np.nan]), levels=levels)


def code_labels(column: Column, known: Sequence[str]) -> tuple[Floats, list[str]]:
    """Each row's position among the known labels and then the unseen ones; and the unseen labels."""
    column = column.as_text()
    position = {label: at for at, label in enumerate(known)}
    held = np.bincount(column.values[~column.absent].astype(np.intp), minlength=len(column.levels))
    unseen = [
        label for label, count in zip(column.levels, held, strict=True) if count and label not in position
    ]
    position |= {label: at for at, label in enumerate(unseen, len(known))}
    return recode(column.values, [*(position.get(label, np.nan) for label in column.levels), np.nan]), unseen


def _folded(label: str, options: ReadOptions) -> str:
    text = tidy(label)
    lower = re.sub(r"(?<=[^\W\d])\.$", "", unicodedata.normalize("NFKC", text).lower())
    return text if options.keep_case or re.search(GENOTYPE, lower) else lower


def _meaning(text: str, decimal: str | None) -> str | Decimal:
    """A key that 7, 007, 7.0 and 7,0 share, as do true and 1."""
    if _THOUSANDS[decimal or "."].fullmatch(text):
        return Decimal(re.sub("[.,]", "", text))
    text = {"true": "1", "false": "0"}.get(text.lower(), text)
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else text
