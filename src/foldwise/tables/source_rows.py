"""Rows as the user knows them: where they are in their table, and their own cells."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import TYPE_CHECKING

from foldwise.core.arrays import Ints
from foldwise.tables.array_table import ArrayTable
from foldwise.tables.files.reading import as_written
from foldwise.tables.files.writing import as_series
from foldwise.tables.table import Table

if TYPE_CHECKING:
    import polars as pl

_MOST_CELLS = 200_000


@dataclass(frozen=True, eq=False)
class SourceRows:
    positions: Ints  # among the table's rows, from 0
    columns: Mapping[str, "pl.Series"]

    @classmethod
    def of(
        cls, table: Table | ArrayTable, positions: Ints, names: Collection[str], labels: Collection[str]
    ) -> "SourceRows":
        """The columns in `labels` keep their spelling, since plot 1.10 is not plot 1.1."""
        if isinstance(table, ArrayTable):
            values = {name: table.column(name).take(positions).plain() for name in names}
            return cls(positions, {name: as_series(name, each) for name, each in values.items()})
        parsed = {name for name in labels if name in names and table.frame[name].dtype.is_float()}
        written = as_written(table) if parsed else table
        columns = {name: (written if name in parsed else table).frame[name] for name in names}
        rows = positions if table.origins is None else table.origins[positions]
        return cls(rows, {name: each.gather(positions) for name, each in columns.items()})

    def digest(self, *, whole: Collection[str]) -> str:
        """Of the `whole` columns' cells, and of the others' in evenly spaced rows."""
        import polars as pl

        found, step = sha256(), len(self.positions) * len(self.columns) // _MOST_CELLS + 1
        for name in sorted(self.columns):
            cells = self.columns[name].gather_every(1 if name in whole else step)
            if cells.dtype.is_numeric():
                found.update(
                    cells.cast(pl.Float64).fill_nan(None).fill_null(float("inf")).to_numpy().tobytes()
                )
            elif not (cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration)):
                found.update(cells.cast(pl.String).fill_null("").str.join("\0").item().encode())
        return found.hexdigest()
