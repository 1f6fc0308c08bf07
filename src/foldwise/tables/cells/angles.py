"""Longitudes and latitudes as field sheets have them: with minutes and seconds, or with a hemisphere."""

from dataclasses import dataclass

import polars as pl

from foldwise.core.arrays import Bools
from foldwise.core.notes import Note
from foldwise.tables.cells.column import HEMISPHERES, Axis, Column
from foldwise.tables.cells.distinct import Cells
from foldwise.tables.cells.missing import NUMBER_GAPS

_SPELLINGS = {
    r"(\d) ?d ?(\d+) ?m ?([\d.,]+) ?s": "$1 $2 $3 ",  # this s is no south
    r"(?i)(n)orth|(s)outh|(e)ast|(w)est": "$1$2$3$4",
    "[−–]": "-",
    r"(\d) ?(deg(rees?)?\.?|[do*]) ?(\d)": "$1 $4",
    r"(?i)deg(rees?)?|min|sec|[°º˚'‘’′ʹ´`\"“”″ʺ:]": " ",
    r"(\d)[-.](\d\d)[-.](\d\d)": "$1 $2 $3",
    r"(\d),(\d)": "$1.$2",
    r"[\s,]+": " ",
}
_ANGLE = (
    r"^(?P<before>[NSEWO])? ?(?P<sign>[-+])? ?(?P<degrees>\d+(?:\.\d*)?|\.\d+)"
    r"(?: (?P<minutes>\d\d?(?:\.\d+)?))?(?: (?P<seconds>\d\d?(?:\.\d+)?))? ?(?P<after>[NSEWO])?$"
)
_MARKS = r"[0-9].*[^0-9.,]|[^0-9.,+-].*[0-9]|\.[0-9]+\."  # more than a bare number has
_FEW_BANDS = 12  # of latitude, as labels such as 40-45


@dataclass(frozen=True)
class Angles:
    column: Column  # in decimal degrees, and positive where a cell has no sign
    lettered: Bools  # for each row, whether its cell has a hemisphere or a plus sign
    needs_sign: Bools  # whether it is written in a way that usually leaves the sign out


def hold_angles(cells: Cells) -> bool:
    """Whether a column that is named for degrees has more than plain numbers, and is not a few labels."""
    if not _has_marks(cells):
        return False
    present = cells.distinct.without(NUMBER_GAPS)
    parts = _parts(present.text)
    if _marked(parts).any() and present.mostly(parts["degrees"].is_not_null()):
        return True
    # Coordinates in some unknown notation must not become categories.
    unread = present.text.filter(parts["degrees"].is_null()).drop_nulls()
    unread = unread.filter(unread.str.contains(r"\d") & unread.cast(pl.Float64, strict=False).is_null())
    return len(unread) > max(_FEW_BANDS, present.text.count() / 2)


def read_angles(cells: Cells, axis: Axis) -> Angles | None:
    """A column's cells in decimal degrees; None if no cell has minutes or a hemisphere."""
    if not _has_marks(cells):
        return None
    present = cells.distinct.without(NUMBER_GAPS)
    parts = _parts(present.text)
    marked = _marked(parts)
    if not marked.any():
        return None
    values = parts.select(_decimal_degrees(axis)).to_series()
    positive, negative = HEMISPHERES[axis]
    form = (
        f"a {'longitude' if axis == 'x' else 'latitude'} such as -65.6, 65.6 {negative} or "
        f"65°36'14\"{positive}; correct it, check that longitude comes first"
    )
    column = present.column(
        "number", values.to_numpy(), Note("decimal-degrees"), problem=present.unreadable(values, form)
    )
    letter = parts["before"].fill_null(parts["after"])
    # O is west in Spanish and east in German, so it gives no sign.
    lettered = letter.is_in([positive, negative]).fill_null(False) | (parts["sign"] == "+").fill_null(False)
    return Angles(column, lettered.to_numpy()[present.index], marked.to_numpy()[present.index])


def _has_marks(cells: Cells) -> bool:
    is_text = cells.source.dtype in (pl.String, pl.Categorical, pl.Enum)
    return is_text and cells.series.cast(pl.String).str.contains(_MARKS).any()


def _parts(text: pl.Series) -> pl.DataFrame:
    for spelling, plain in _SPELLINGS.items():
        text = text.str.replace_all(spelling, plain)
    return text.str.strip_chars().str.to_uppercase().str.extract_groups(_ANGLE).struct.unnest()


def _marked(parts: pl.DataFrame) -> pl.Series:
    return parts["before"].is_not_null() | parts["after"].is_not_null() | parts["minutes"].is_not_null()


def _decimal_degrees(axis: Axis) -> pl.Expr:
    """An expression for the signed degrees of `_parts`; null where they make no angle on this axis."""
    degrees, minutes, seconds = (pl.col(part).cast(pl.Float64) for part in ("degrees", "minutes", "seconds"))
    before = pl.col("before")
    after = pl.col("after")
    minus = (pl.col("sign") == "-").fill_null(False)
    letter = before.fill_null(after)
    positive, negative = HEMISPHERES[axis]
    size = degrees + minutes.fill_null(0) / 60 + seconds.fill_null(0) / 3600
    faults = [
        before.is_not_null() & after.is_not_null(),
        ~letter.is_in([positive, negative, *(["O"] if axis == "x" else [])]),
        minus & (letter == positive),
        minutes.is_not_null() & (degrees % 1 != 0),
        seconds.is_not_null() & (minutes % 1 != 0),
        (minutes > 60) | (seconds > 60),  # 60 comes from rounding
        (letter.is_not_null() | minutes.is_not_null()) & (size > (360 if axis == "x" else 90)),
    ]
    signed = pl.when(minus | (letter == negative).fill_null(False)).then(-size).otherwise(size)
    return pl.when(~pl.any_horizontal(faults).fill_null(False)).then(signed)
