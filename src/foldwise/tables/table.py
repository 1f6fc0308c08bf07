"""A table's cells under their column names, wherever they came from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from foldwise.arrays import Ints
from foldwise.errors import InputError
from foldwise.framing import Framing
from foldwise.tables.column import Column, Kind
from foldwise.tables.names import resolve
from foldwise.tables.options import ReadOptions

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False, kw_only=True)
class Table:
    """The data rows of a file or frame. A column's meaning is worked out when it is first asked for."""

    frame: "pl.DataFrame"
    row_numbers: Ints  # as a spreadsheet would show them, for messages
    options: ReadOptions
    notes: tuple[str, ...] = ()
    hint: str = ""  # added when a column isn't found: where else it might be
    separator: str = ","
    decimal: str | None = None  # the mark that the table's cells point to, if they agree
    parsed: bool = False  # whether numbers in a text file lost their spelling as they were read
    path: Path | None = None
    stamp: tuple[int, int] | None = None  # the file's size and time when it was read
    framing: Framing = field(default_factory=Framing)
    _understood: dict[tuple[str, Kind | None], Column] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return self.frame.height

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.frame.columns)

    def column_name(self, name: object) -> str:
        try:
            return resolve(name, self.names)
        except InputError as error:
            raise InputError(f"{error} {self.hint}".strip()) from None

    def column(self, name: str, *, expect: Kind | None = None) -> Column:
        """The named column; `expect` tips the balance where its cells allow more than one reading."""
        from foldwise.tables.meaning import understand

        column = self._understood.get((name, expect)) or understand(self, name, expect)
        if not self.frame[name].dtype.is_numeric():  # numbers are quick to redo, and too big to hold twice
            self._understood[name, expect] = column
        return column

    def is_categorical(self, name: str) -> bool:
        """Whether the user said so, by an option or the column's type."""
        import polars as pl

        return name in self.options.categorical or self.frame[name].dtype in (pl.Categorical, pl.Enum)

    def cell(self, name: str, position: int, value: object) -> str:
        """The opening of a message about one cell."""
        shown = repr(value if len(value) < 60 else value[:57] + "...") if isinstance(value, str) else value
        return f"Column {name!r} has {shown} in row {self.row_numbers[position]}"


class TableColumns(Mapping[str, NDArray[Any]]):
    """Any column of a table for some of its rows, read only if it is asked for."""

    def __init__(self, table: Table, rows: Ints | None) -> None:
        self._table, self._rows = table, rows

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self:
            raise KeyError(name)
        return self._table.column(name).take(self._rows).plain()

    def __contains__(self, name: object) -> bool:
        return name in self._table.names

    def __iter__(self) -> Iterator[str]:
        return iter(self._table.names)

    def __len__(self) -> int:
        return len(self._table.names)

    def take(self, rows: Ints) -> "TableColumns":
        return TableColumns(self._table, rows if self._rows is None else self._rows[rows])

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # a copy carries these rows, not the whole table
