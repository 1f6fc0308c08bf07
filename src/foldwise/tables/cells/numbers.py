"""Numbers as people write them: decimal commas, thousands marks, and the many minus signs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from foldwise.core.notes import Note
from foldwise.tables.cells.column import Doubt

FLAGS = "[*#†‡]+"  # after a value, they point to a footnote
_STATUS = "[EPRepr]"  # after a value: estimated, provisional or revised
_FLAGGED = rf"(\d) ?({FLAGS}|{_STATUS})$"
_GROUPED = {mark: rf"^[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+$" for mark in ".,"}
UNITS = r"%|‰|[$€£]|°[CF]?|[kcmµμnd]?m[23?]?|[kmµμ]?g|[mµμ]?[lL]|ha|ft|in|lbs?|pp[mbt]|psu|[hk]?Pa|days|min"
_MEASURE = rf"^[-+]?[\d.,]*\d ?((?:{UNITS})(?:/\p{{L}}+[23?]?)?)$"
# Under a column's name, more can be taken for a unit than after a number.
_ANY_UNIT = (
    rf"{UNITS}|[CFKNVWhst]|[kMmµμ][VWSJs]|[mµμun]?mol|u[gm]|[km]?bar|mb|dB|NTU|PSU"
    r"|[Dd]eg(rees?)?\.? ?[CFNE]?|[Cc]elsius|percent|count"
    r"|(sec|second|minute|hour|hr|day|week|month|year|yr|met(er|re)|gram|knot)s?"
)
_UNIT_LABEL = re.compile(rf"[(\[].*[)\]]|({_ANY_UNIT})([ _]?[/^²³].*|[ _.].*\d|-\d)?")
_OTHER = {".": ",", ",": "."}


def _spelling(mark: str) -> str:
    thousands = rf"[1-9]\d{{0,2}}(\{_OTHER[mark]}\d{{3}})+"
    return rf"^[-+]?(({thousands}|\d+)(\{mark}\d*)?|\{mark}\d+)([eE][-+]?\d+)?$"


@dataclass(frozen=True)
class Numbers:
    values: pl.Series  # null where the text is no number
    doubt: Doubt | None = None
    notes: tuple[Note, ...] = ()
    unit: str | None = None
    decimal: str | None = None  # None if no cell has a point or a comma


def is_unit(label: str) -> bool:
    return _UNIT_LABEL.fullmatch(label) is not None


def measured(text: pl.Series) -> pl.Series:
    """Which cells are a number with a unit."""
    return _standard(text).str.contains(_MEASURE)


def lettered(text: pl.Series) -> pl.Series:
    """Which cells end in a letter that may be a number's status, as in 12.3E."""
    return text.str.contains(rf"\d ?{_STATUS}$")


def decimal_mark(text: pl.Series) -> str | None:
    """The decimal mark that the cells point to, if they agree."""
    text = _standard(text.filter(text.str.contains(r"\d[.,]\d")).str.strip_chars())
    point, comma = (int(_needs(text, mark).sum()) for mark in ".,")
    return "." if point > 10 * comma else "," if comma > 10 * point else None


def decimal_mark_in(frame: pl.DataFrame) -> str | None:
    """The decimal mark that the top rows of a frame's text columns point to, if they agree."""
    text = [column.alias("") for column in frame.head(1000) if column.dtype == pl.String]
    return decimal_mark(pl.concat(text)) if text else None


def _needs(text: pl.Series, mark: str) -> pl.Series:
    """Which cells are numbers only if `mark` is the decimal mark."""
    return text.str.contains(_spelling(mark)) & ~text.str.contains(_spelling(_OTHER[mark]))


def plainly_whole(cells: Sequence[str]) -> bool:
    return bool(cells) and all(map(re.compile(r"-?[0-9]{1,15}").fullmatch, cells))


def plainly_fractional(cells: Sequence[str], mark: str) -> bool:
    """Whether the cells are bare numbers, some with a fraction that can't be thousands."""
    bare = re.compile(rf"[-+]?(\d*\{mark})?\d+([eE][-+]?\d+)?", re.A)
    grouped = re.compile(_GROUPED[mark])
    return all(map(bare.fullmatch, cells)) and any(mark in cell and not grouped.match(cell) for cell in cells)


def _standard(text: pl.Series) -> pl.Series:
    if not text.str.contains(r"[^0-9.,eE+-]|[-eE]$").any():
        return text
    return (
        text.str.replace_all(r"[\p{No}]", "?")  # or 10² would become 102
        .str.normalize("NFKC")
        .str.replace(_FLAGGED, "$1")
        .str.replace_all("[−–]", "-")
        .str.replace(r"^\(([\d.,' ]+)\)$", "-$1")
        .str.replace(r"^([\d.,' ]+)-$", "-$1")
        .str.replace_all(r"[ '’](\d{3})\b", "$1")
    )


def parse_numbers(
    text: pl.Series, *, stated: str | None, likely: str | None, wary: bool, unit: str | None
) -> Numbers:
    """Read tidy text. The `stated` decimal mark is the user's, and the `likely` one the other columns'.

    With `wary`, even 1.234 needs evidence, as in a file from a country that separates cells with semicolons.
    The `unit` is left off the numbers that have it.
    """
    flags = text.str.extract(_FLAGGED, 2).drop_nulls()
    text = _standard(text)
    if unit and text.str.contains(unit, literal=True).any():
        has_unit = (_units(text) == unit).fill_null(False)
        bare = text.str.replace(unit, "", literal=True).str.strip_chars()
        text = _standard(bare.zip_with(has_unit, text))
        unit = unit if has_unit.any() else None
    else:
        unit = None
    point, comma = (int(_needs(text, mark).sum()) for mark in ".,")
    mark = stated or ("," if comma > point else "." if point else None)
    doubt = None
    if mark is None:
        grouped = {mark: text.str.contains(_GROUPED[mark]) for mark in ".,"}
        seen = "," if grouped[","].any() else "."
        # With thousands marks, the numbers below 1,000 have none.
        small = text.str.contains(r"^[-+]?\d{1,3}$").any()
        mark = likely or "."
        settled = mark == seen and not (wary and small and likely is None)
        if grouped[seen].any() and not (settled or (likely not in (None, seen) and small)):
            doubt = Doubt(grouped[seen].arg_true()[0], "a decimal or a thousands mark", "decimal", (",", "."))
    thousands = text.str.contains(_OTHER[mark], literal=True)
    bare = text.str.replace_all(_OTHER[mark], "", literal=True).str.replace(mark, ".", literal=True)
    valid = text.str.contains(_spelling(mark) + r"|^(?i)[-+]?inf(inity)?$")
    values = bare.cast(pl.Float64, strict=False).set(~valid.fill_null(False), None)
    notes = [Note("left-off-numbers", text=suffix) for suffix in (unit, *flags.unique().sort()) if suffix]
    if (thousands & valid).any():
        notes.append(Note("thousands-mark", mark=_OTHER[mark]))
    marked = point or comma or text.str.contains("[.,]").any()
    return Numbers(values, doubt, tuple(notes), unit, mark if marked else None)


def usual_unit(text: pl.Series) -> str | None:
    """The unit of the numbers, if the bare ones can be taken to have it. 0.1 beside 5% reads two ways."""
    if not text.str.contains(r"[^0-9.,eE+-]").any():
        return None
    text = _standard(text)
    units = _units(text)
    if not units.count():
        return None
    unit: str = units.drop_nulls().mode().sort()[0]
    if (units == unit).sum() >= text.count() * (1 if unit == "%" else 0.5):
        return unit
    # A few cells may have a unit just because it differs, as 1.2kg among grams does.
    sizes = parse_numbers(text, stated=None, likely=None, wary=False, unit=unit).values.abs()
    bare, given = (sizes.filter(rows).drop_nulls().to_numpy() for rows in (units.is_null(), units == unit))
    if unit == "%" or not len(bare) or not len(given):
        return None
    low, high = np.quantile(bare, [0.1, 0.9])
    return unit if low / 2 <= np.median(given) <= high * 2 else None


def _units(text: pl.Series) -> pl.Series:
    return text.str.extract(_MEASURE).fill_null(text.str.extract(r"^-?([$€£]) ?[\d.]"))
