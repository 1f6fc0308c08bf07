"""Numbers as people write them: decimal commas, thousands marks, and the many minus signs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

_GROUPED = {mark: rf"^[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+$" for mark in ".,"}
_UNITS = r"%|‰|[$€£]|°[CF]?|[kcmµμnd]?m[23?]?|[kmµμ]?g|[mµμ]?[lL]|ha|ft|in|lbs?|pp[mbt]|psu|[hk]?Pa|days|min"
_MEASURE = rf"^[-+]?[\d.,]*\d ?((?:{_UNITS})(?:/\p{{L}}+[23?]?)?)$"
_OTHER = {".": ",", ",": "."}


def _spelling(mark: str) -> str:
    thousands = rf"[1-9]\d{{0,2}}(\{_OTHER[mark]}\d{{3}})+"
    return rf"^[-+]?(({thousands}|\d+)(\{mark}\d*)?|\{mark}\d+)([eE][-+]?\d+)?$"


@dataclass(frozen=True)
class Numbers:
    values: pl.Series  # null where the text is no number
    doubtful: int | None = None  # the position of a value that reads two ways
    note: str | None = None
    unit: str | None = None
    decimal: str | None = None  # None if no cell has a point or a comma


def measured(text: pl.Series) -> pl.Series:
    """Which cells are a number with a unit."""
    return _standard(text).str.contains(_MEASURE)


def decimal_mark(text: pl.Series) -> str | None:
    """The mark that the cells point to, if they agree."""
    text = _standard(text.filter(text.str.contains(r"\d[.,]\d")).str.strip_chars())
    point, comma = (int(_needs(text, mark).sum()) for mark in ".,")
    return "." if point > 10 * comma else "," if comma > 10 * point else None


def decimal_mark_in(frame: pl.DataFrame) -> str | None:
    """The same, from the top of a frame's text columns."""
    text = [column for column in frame.head(1000) if column.dtype == pl.String]
    return decimal_mark(pl.concat(text)) if text else None


def _needs(text: pl.Series, mark: str) -> pl.Series:
    """Which cells are numbers only if `mark` is the decimal mark."""
    return text.str.contains(_spelling(mark)) & ~text.str.contains(_spelling(_OTHER[mark]))


def plainly_whole(cells: Sequence[str]) -> bool:
    return bool(cells) and all(map(re.compile(r"-?[0-9]{1,15}").fullmatch, cells))


def plainly_fractional(cells: Sequence[str], mark: str) -> bool:
    """Whether the cells are bare numbers, some with a fraction that can't be thousands."""
    bare, grouped = re.compile(rf"[-+]?(\d*\{mark})?\d+([eE][-+]?\d+)?", re.A), re.compile(_GROUPED[mark])
    return all(map(bare.fullmatch, cells)) and any(mark in each and not grouped.match(each) for each in cells)


def _standard(text: pl.Series) -> pl.Series:
    if not text.str.contains(r"[^0-9.,eE+-]|-$").any():
        return text
    return (
        text.str.replace_all(r"[\p{No}]", "?")  # or 10² would become 102
        .str.normalize("NFKC")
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
    text = _standard(text)
    if unit and text.str.contains(unit, literal=True).any():
        has_unit = (_units(text) == unit).fill_null(False)
        bare = text.str.replace(unit, "", literal=True).str.strip_chars()
        text, unit = _standard(bare.zip_with(has_unit, text)), unit if has_unit.any() else None
    else:
        unit = None
    point, comma = (int(_needs(text, mark).sum()) for mark in ".,")
    mark = stated or ("," if comma > point else "." if point else None)
    doubtful = None
    if mark is None:
        grouped = {mark: text.str.contains(_GROUPED[mark]) for mark in ".,"}
        seen = "," if grouped[","].any() else "."
        # With thousands marks, the numbers below 1,000 have none.
        small = text.str.contains(r"^[-+]?\d{1,3}$").any()
        mark = likely or "."
        settled = mark == seen and not (wary and small and likely is None)
        if grouped[seen].any() and not (settled or (likely not in (None, seen) and small)):
            doubtful = grouped[seen].arg_true()[0]
    thousands = text.str.contains(_OTHER[mark], literal=True)
    bare = text.str.replace_all(_OTHER[mark], "", literal=True).str.replace(mark, ".", literal=True)
    valid = text.str.contains(_spelling(mark) + r"|^(?i)[-+]?inf(inity)?$")
    values = bare.cast(pl.Float64, strict=False).set(~valid.fill_null(False), None)
    note = f"{unit!r} was left off the numbers" if unit else None
    if (thousands & valid).any():
        note = f"{_OTHER[mark]!r} separates thousands"
    marked = point or comma or text.str.contains("[.,]").any()
    return Numbers(values, doubtful, note, unit, mark if marked else None)


def usual_unit(text: pl.Series) -> str | None:
    """The unit that most of the numbers have. A bare 0.1 beside 5% reads two ways."""
    if not text.str.contains(r"[^0-9.,eE+-]").any():
        return None
    units = _units(_standard(text)).drop_nulls()
    if not len(units):
        return None
    unit: str = units.mode().sort()[0]
    return unit if (units == unit).sum() >= text.count() * (1 if unit == "%" else 0.5) else None


def _units(text: pl.Series) -> pl.Series:
    return text.str.extract(_MEASURE).fill_null(text.str.extract(r"^-?([$€£]) ?[\d.]"))
