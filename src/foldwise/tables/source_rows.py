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
        """The named columns at these positions. Those in `labels` keep their spelling: 1.10 is not 1.1."""
        if isinstance(table, ArrayTable):
            values = {name: table.column(name).take(positions).plain() for name in names}
            return cls(positions, {name: as_series(name, cells) for name, cells in values.items()})
        parsed = {name for name in labels if name in names and table.frame[name].dtype.is_float()}
        written = as_written(table) if parsed else table
        columns = {name: (written if name in parsed else table).frame[name] for name in names}
        rows = positions if table.origins is None else table.origins[positions]
        return cls(rows, {name: cells.gather(positions) for name, cells in columns.items()})

    def digest(self, *, whole: Collection[str]) -> str:
        """A digest of every cell of the `whole` columns, and of the other columns in evenly spaced rows."""
        import polars as pl

        hasher = sha256()
        step = len(self.positions) * len(self.columns) // _MOST_CELLS + 1
        for name in sorted(self.columns):
            cells = self.columns[name].gather_every(1 if name in whole else step)
            if cells.dtype.is_numeric():
                hasher.update(
                    cells.cast(pl.Float64).fill_nan(None).fill_null(float("inf")).to_numpy().tobytes()
                )
            elif not (cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration)):
                hasher.update(cells.cast(pl.String).fill_null("").str.join("\0").item().encode())
        return hasher.hexdigest()
