"""Finding a stored study's rows again in the table that it was made from, to show all of its columns."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from foldwise.core.errors import InputError
from foldwise.store.analysed import Analysed, SourceCells, digest_of_cells
from foldwise.tables import read_table
from foldwise.tables.source_rows import SourceRows


def with_all_columns(analysed: Analysed, source: object, *, test: bool) -> SourceCells:
    """The training or test rows' cells with every column of the table, if those rows are as they were."""
    if analysed.result["rasters"]:
        raise InputError(
            "This study read its predictors from rasters, so its table can't be checked against it; "
            "leave the table out, and join its columns by `row`, which counts its rows from 0."
        )
    cells = analysed.test_cells() if test else analysed.training_cells()
    rows = analysed.test_rows() if test else analysed.held_out()[0]
    assert rows is not None
    schema, positions = analysed.schema(), cells.stored.positions
    table = read_table(source, schema.options)
    if positions.max() < len(table):
        labels = [name for name, column in cells.stored.columns.items() if not column.dtype.is_numeric()]
        target = table.column_name(schema.target)
        others = [name for name in table.names if name != target]
        columns = dict(SourceRows.of(table, positions, others, labels).columns)
        # A role's column may have been made from others, as groups of several columns are.
        columns |= {name: column for name, column in cells.stored.columns.items() if name not in columns}
        digested = {name: columns[name] for name in cells.digest["columns"] if name in columns}
        with suppress(InputError):
            read = schema.code(schema.adapt(table, same_file=True).take(positions), {"target": target})
            same = np.array_equal(read.y, rows.y) and np.array_equal(read.X, rows.X, equal_nan=True)
            if same and digest_of_cells(SourceRows(positions, digested), cells.id_column) == cells.digest:
                return replace(cells, shown=SourceRows(positions, columns))
    raise InputError(
        "That table's rows are not those that the study was made from, in the same order; give the table "
        "as it was, run `foldwise select` on it again, or leave it out."
    )
