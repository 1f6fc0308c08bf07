"""What a user can say about a file when it doesn't speak for itself."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from foldwise.core.errors import InputError
from foldwise.core.shell import quoted

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DECIMAL_WORDS = {"point": ".", "comma": ","}
_CHOICES = {
    "decimal": (".", ","),
    "date_order": ("dmy", "mdy", "ymd"),
    "hemisphere": ("NW", "SW", "NE", "SE", "N", "S", "E", "W"),
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    r"""Settles what a table leaves open. Most tables need none, and a message names the one that is needed.

    Use one to read several files alike. For one table, give its fields to `Dataset` as keywords.

    Examples:
        >>> from pathlib import Path
        >>> import foldwise as fw
        >>> _ = Path("plots.csv").write_text("depth,cover\n2.5,0.1\n255,0.4\n7.5,0.8\n")
        >>> plots = fw.Dataset("plots.csv", target="cover", options=fw.ReadOptions(missing=[255]))
        >>> plots.data.X[:, 0].tolist()
        [2.5, nan, 7.5]
    """

    sheet: str | int | None = None
    """The workbook's sheet, by name or counted from 1."""
    encoding: str | None = None
    """The text encoding, if it isn't UTF-8, UTF-16 or Windows-1252."""
    separator: str | None = None
    """The character between cells, or "tab" or "space"."""
    header: int | None = None
    """The row that holds the column names, counted from 1; 0 if there is none."""
    decimal: str | None = None
    """The decimal mark: "." or ","."""
    date_order: str | None = None
    """How to read 01/02/03: "dmy", "mdy" or "ymd"."""
    first_year: int | None = None
    """The earliest year that two digits stand for: with 1920, 19 is 2019 and 20 is 1920."""
    hemisphere: str | None = None
    """Where coordinates without a sign lie: "NW", "SW", "NE" or "SE", or one of those letters."""
    missing: Sequence[str | float] = ()
    """More values that mean "missing", such as -999."""
    literal: Sequence[str | float] = ()
    """Values that look like missing-value codes but are real, such as NA for Namibia."""
    categorical: Sequence[str] = ()
    """Columns that hold categories, whatever they look like."""
    keep_case: bool = False
    """Keep labels apart that differ only in letter case or a final full stop."""

    def __post_init__(self) -> None:
        tidied = {
            "missing": texts(self.missing),
            "literal": texts(self.literal),
            "categorical": texts(self.categorical),
            "separator": _SEPARATOR_WORDS.get(self.separator or "", self.separator),
            "decimal": _DECIMAL_WORDS.get(self.decimal or "", self.decimal),
            "hemisphere": self.hemisphere and self.hemisphere.upper(),
        }
        for name, value in tidied.items():
            object.__setattr__(self, name, value)
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                allowed = " or ".join(map(repr, choices))
                raise InputError(f"{option(name)} must be {allowed}, not {getattr(self, name)!r}.")
        if self.separator is not None and len(self.separator.encode()) != 1:
            raise InputError(
                f"{option('separator')} must be one character, 'tab' or 'space', not {self.separator!r}."
            )
        if self.header is not None and self.header < 0:
            raise InputError(f"{option('header')} must be a row number, or 0 for none, not {self.header}.")
        if self.first_year is not None and self.first_year not in range(1000, 9000):
            raise InputError(f"{option('first_year')} must be a year such as 1950, not {self.first_year!r}.")

    def stated(self) -> dict[str, Any]:
        """The options that were given."""
        defaults = vars(ReadOptions())
        return {name: value for name, value in vars(self).items() if value != defaults[name]}

    def for_cells(self) -> "ReadOptions":
        """Only the options that hold for any table's cells, however it was saved."""
        return ReadOptions(
            missing=self.missing, literal=self.literal, keep_case=self.keep_case, first_year=self.first_year
        )

    def overridden_by(self, other: "ReadOptions | None") -> "ReadOptions":
        """These options, with those that `other` states in their place.

        Values that are `missing` or `literal` add up, unless `other` says the opposite of one.
        """
        if other is None:
            return self
        missing = [*(value for value in self.missing if value not in other.literal), *other.missing]
        literal = [*(value for value in self.literal if value not in other.missing), *other.literal]
        added = replace(self, **other.stated())
        return replace(added, missing=list(dict.fromkeys(missing)), literal=list(dict.fromkeys(literal)))


def texts(values: object) -> tuple[str, ...]:
    """An option that takes one value or several, as a tuple of text."""
    if isinstance(values, Iterable) and not isinstance(values, str):
        return tuple(str(value) for value in values)
    return () if values is None else (str(values),)


def option(name: str, value: str | int | None = None) -> str:
    """An option as it is spelled in Python and on the command line."""
    flag = "--" + name.replace("_", "-")
    if value is None:
        return f"{name}= ({flag})"
    return f"{name}={value!r} ({flag}{'=' if str(value).startswith('-') else ' '}{quoted(str(value))})"
