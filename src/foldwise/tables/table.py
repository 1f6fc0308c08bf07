"""A table's cells under their column names, wherever they came from."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.errors import InputError
from foldwise.core.framing import Framing
from foldwise.core.notes import Note
from foldwise.tables.cells.column import Axis, Column, ColumnFormat, Kind, whole
from foldwise.tables.cells.conforming import conform
from foldwise.tables.cells.labels import respell
from foldwise.tables.cells.missing import without_codes
from foldwise.tables.coordinates import axis
from foldwise.tables.geometry_column import GeometryColumn
from foldwise.tables.names import matching, resolve, words
from foldwise.tables.options import ReadOptions

if TYPE_CHECKING:  # polars is imported only once there is a table
    import polars as pl

    from foldwise.tables.cells.distinct import Cells, Tidied


@dataclass(frozen=True, eq=False, kw_only=True)
class Table:
    """The data rows of a file or frame. A column's meaning is worked out when it is first asked for."""

    frame: "pl.DataFrame"
    row_numbers: Ints  # as a spreadsheet would show them, for messages
    options: ReadOptions
    positions: Ints | None = None  # set by `take`: which of the frame's rows these are
    excluded: Bools | None = None  # per row of the frame: whether it is of no use, as one off the rasters is
    layout_notes: tuple[Note, ...] = ()
    hint: str = ""  # added when a column isn't found: where else it might be
    separator: str | None = None  # None unless it is a text file
    decimal: str | None = None  # the mark that the table's cells point to, if they agree
    units: Mapping[str, str] = field(default_factory=dict)  # from a row of units
    label_rows: Mapping[int, Mapping[str, str]] = field(default_factory=dict)  # skipped words above numbers
    problems: Mapping[str, str] = field(default_factory=dict)  # of columns whose cells the file withholds
    # If a text file's numbers were parsed as they were read: their mark, and the top rows as text.
    parsed_decimal: str | None = None
    sample: "pl.DataFrame | None" = None
    every_row: bool = False  # whether blank rows and totals were kept
    path: Path | None = None
    stamp: tuple[int, int] | None = None  # the file's size and time when it was read
    framing: Framing = field(default_factory=Framing)
    index: tuple[str, ...] = ()  # the columns that were a pandas index before it was saved
    added: tuple[str, ...] = ()  # the columns that were made from others, and that its file lacks
    marks: str | None = None  # a column of 1 and 0 that foldwise made, in which neither means missing
    geometry: GeometryColumn | None = None
    origins: Ints | None = None  # if the rows are the cells of polygons: where each polygon is in its table
    signed: tuple[str, ...] = ()  # coordinates that foldwise worked out, which lack no sign
    known: Mapping[str, ColumnFormat] = field(default_factory=dict)  # a test table's columns, as in training
    _inferred: dict[tuple[str, Kind | None], Column] = field(default_factory=dict, init=False, repr=False)
    _tidied: "dict[str, Tidied]" = field(default_factory=dict, init=False, repr=False)
    _whole: "Table | None" = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.row_numbers)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.frame.columns)

    @property
    def notes(self) -> tuple[Note, ...]:
        notes = []
        if self.separator and self.separator != ",":
            notes.append(Note("separator", separator=self.separator))
        if self.separator and self.decimal == ",":
            notes.append(Note("decimal-comma"))
        return (*notes, *self.layout_notes)

    def column_name(self, name: object) -> str:
        try:
            return resolve(name, self.names)
        except InputError as error:
            raise InputError(f"{error} {self.hint}".strip()) from None

    def column_names(self, entries: Iterable[str], *, besides: Collection[str] = ()) -> tuple[str, ...]:
        """The columns that names, ranges and patterns stand for. Only a name reaches those in `besides`."""
        names = []
        for entry in entries:
            several = matching(entry, self.names)
            names += (
                [name for name in several if name not in besides] if several else [self.column_name(entry)]
            )
        return tuple(dict.fromkeys(names))

    def take(self, rows: Ints) -> "Table":
        """Some of the rows, whose columns are judged as if there were no others. No cell is copied."""
        positions = rows if self.positions is None else self.positions[rows]
        all_rows = self if self._whole is None else self._whole
        return replace(self, positions=positions, row_numbers=self.row_numbers[rows], _whole=all_rows)

    def whole(self) -> "Table":
        """All the rows that these were taken from."""
        if self._whole is None:
            return self
        return replace(self, positions=None, row_numbers=self._whole.row_numbers)

    def usable(self) -> Bools:
        if self.excluded is None:
            return np.ones(len(self), dtype=bool)
        return ~(self.excluded if self.positions is None else self.excluded[self.positions])

    def with_coordinates(self, names: Sequence[str], crs: int | str | None) -> "Table":
        """The table with its geometry's x and y, in the system `crs`, as the columns of these names."""
        import polars as pl

        assert self.geometry is not None
        xy = zip(names, self.geometry.coords(crs).T, strict=True)
        columns = [pl.Series(name, values, nan_to_null=True) for name, values in xy]
        return replace(self, frame=self.frame.with_columns(columns), signed=tuple(names))

    def shown_decimal(self, names: Iterable[str]) -> str | None:
        """The decimal mark that the top rows of these columns point to."""
        import polars as pl

        from foldwise.tables.cells.numbers import decimal_mark_in

        types = self.frame.schema
        names = [name for name in names if name not in self.added]
        names = [name for name in names if self.sample is not None or types[name] == pl.String]
        if not names:
            return None
        top = np.arange(min(len(self), 1000)) if self.positions is None else self.positions[:1000]
        frame = self.frame[names][top]
        if self.sample is None:
            return decimal_mark_in(frame)
        if sampled := decimal_mark_in(self.sample[names][top[top < self.sample.height]]):
            return sampled
        fractions = any(not whole(column.to_numpy()) for column in frame if column.dtype.is_float())
        marks = {decimal_mark_in(frame), self.parsed_decimal if fractions else None} - {None}
        return marks.pop() if len(marks) == 1 else None

    def column(self, name: str, *, expect: Kind | Axis | None = None) -> Column:
        """The named column; `expect` decides where its cells allow more than one reading.

        A coordinate is expected as "x" or "y", and is then numbers or has a problem.
        """
        from foldwise.tables.cells.angles import hold_angles
        from foldwise.tables.coordinate_column import read_coordinate

        if name in self.problems:
            return self._withheld(name)
        # One coordinate looks for its hemisphere in the text of other columns, the other coordinate's too.
        if name in self.known and not (expect == "text" and self.known[name].axis):
            return self.read(name, self.known[name])
        if expect == "x" or expect == "y":
            return read_coordinate(self, name, expect)
        named = axis(name) if expect is None and not self.is_categorical(name) else None
        if named in ("lon", "lat") and hold_angles(self.cells(name)):
            return read_coordinate(self, name, "x" if named == "lon" else "y")
        if expect is None and self.is_categorical(name):
            expect = "text"
        column = self._infer(name, expect)
        if column.kind == "number":
            column = without_codes(column, self._options_for(name), self.decimal, self.row_numbers)
            own = None if column.decimal == self.decimal else column.decimal
            column = replace(column, unit=column.unit or self.units.get(name), decimal=own)
            if expect == "date":
                from foldwise.tables.cells.meaning import digits_as_dates

                column = digits_as_dates(self.cells(name), column)
                if column.kind == "date":
                    return column
            dated = "date" in words(name)
            if (dated or expect == "date") and expect != "text":
                from foldwise.tables.cells.dates import numbered_dates

                if dates := numbered_dates(column, serial=dated):
                    column = replace(dates, notes=(*dates.notes, Note("numbers-as-dates", name=name)))
            elif expect is None and column.span and 36_000 < column.span[0] < column.span[1] < 48_000:
                note = Note("maybe-day-numbers", name=name)  # 1998 to 2031
                column = replace(column, notes=(*column.notes, note))
        return replace(column.as_text(), problem=None) if expect == "text" else column

    def coordinates(self, names: Sequence[str]) -> Floats:
        """The columns of x and y, side by side."""
        x, y = self.column(names[0], expect="x"), self.column(names[1], expect="y")
        return np.column_stack([x.checked().numbers(), y.checked().numbers()])

    def read(self, name: str, known: ColumnFormat) -> Column:
        """The named column, read as the training rows' was."""
        from foldwise.tables.cells.meaning import digits_as_dates, read_known
        from foldwise.tables.coordinate_column import read_coordinate

        if name in self.problems:
            return self._withheld(name)
        if known.axis and known.kind == "number":
            return read_coordinate(self, name, known.axis, known)
        cells = self.cells(name)
        if known.kind != "text":
            column = read_known(cells, known)
            column = replace(column, unit=column.unit or self.units.get(name))
            if known.date_numbers and column.kind == "number":
                column = without_codes(column, self.options, known.decimal, self.row_numbers)
                column = digits_as_dates(cells, column, known)
            column = conform(column, known, self._options_for(name), self.row_numbers)
            if not (column.problem and known.levels):  # a new class or group may be any text
                return column
        labels = read_known(cells, replace(known, kind="text"))
        return respell(labels, known, self.options, self.decimal)

    def is_categorical(self, name: str) -> bool:
        """Whether the user declared a column to hold categories, by an option or by its type."""
        import polars as pl

        return name in self.options.categorical or self.frame[name].dtype in (pl.Categorical, pl.Enum)

    def _withheld(self, name: str) -> Column:
        return Column(
            name=name, kind="number", values=np.full(len(self), np.nan), problem=self.problems[name]
        )

    def _options_for(self, name: str) -> ReadOptions:
        return replace(self.options, missing=()) if name == self.marks else self.options

    def _infer(self, name: str, expect: Kind | None) -> Column:
        from foldwise.tables.cells.meaning import infer

        if (name, expect) in self._inferred:
            return self._inferred[name, expect]
        dtype = self.frame[name].dtype
        earlier = self._whole and self._whole._inferred.get((name, expect))
        column = infer(self.cells(name), expect, earlier or None)
        if not dtype.is_numeric():  # numbers are quick to redo, and too big to hold twice
            self._inferred[name, expect] = column
        elif self.parsed_decimal and dtype.is_float() and not whole(column.values):
            column = replace(column, decimal=self.parsed_decimal)
        return column

    def cells(self, name: str) -> "Cells":
        """The named column before it has a meaning."""
        from foldwise.tables.cells.distinct import Cells

        return Cells(
            name=name,
            source=self.frame[name].alias(""),
            positions=self.positions,
            row_numbers=self.row_numbers,
            options=self._options_for(name),
            decimal=self.decimal,
            separator=self.separator,
            unit=self.units.get(name),
            tidied=(self._whole or self)._tidied,
        )


class TableColumns(Mapping[str, NDArray[Any]]):
    """Any column of a table for some of its rows, read only if it is asked for."""

    def __init__(self, table: Table, rows: Ints | None) -> None:
        self._table = table
        self._rows = rows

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
