"""CSV files that are whole or absent, and that a spreadsheet opens without running anything."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.arrays import Ints
from foldwise.errors import InputError
from foldwise.files import replacing
from foldwise.tables.names import distinct
from foldwise.tables.reading import read_table
from foldwise.tables.table import Table

if TYPE_CHECKING:
    import polars as pl

_FORMULA = r"^\s*[-+=@＝＋－＠]|^[\t\r]"
_HARMLESS = r"^\s*([-+]+|[-+][\d.,' \u00a0\u202f]+([eE][-+]?\d+)?%?|(?i:[-+]inf(inity)?))\s*$"


def check_output(path: str | os.PathLike[str]) -> None:
    """Refuse a name that no table can be written to."""
    target = Path(path).expanduser()
    if target.exists() and not target.is_file():
        raise InputError(f"{str(path)!r} is not a file; name a file to write, such as out.csv.")


def write_table(
    table: Table, extra_columns: Mapping[str, Any], path: str | os.PathLike[str], *, rows: Ints | None = None
) -> dict[str, str]:
    """Write the table's rows as they were, with more columns, and return the name that each of those got.

    The new columns have a value for every row, or for the positions in `rows` and a blank elsewhere.
    """
    import polars as pl

    target = Path(path).expanduser()
    if table.path is not None and target.exists() and table.path.exists() and target.samefile(table.path):
        raise InputError(f"{str(path)!r} is the input table; write to another file.")
    frame = _as_typed(table)
    taken = [*frame.columns, *(name.lower() for name in frame.columns)]
    names = dict(zip(extra_columns, distinct(extra_columns, taken=taken), strict=True))
    added = [_series(names[name], values) for name, values in extra_columns.items()]
    if rows is not None:
        sources = pl.repeat(None, len(table), dtype=pl.Int64, eager=True).scatter(rows, np.arange(len(rows)))
        added = [column.gather(sources) for column in added]
    _write(frame.hstack(added), target, decimal_comma=table.decimal == "," and table.separator != ",")
    return names


def write_results(results: "pl.DataFrame | Mapping[str, Any]", path: str | os.PathLike[str]) -> None:
    """Write a polars frame, or columns by name."""
    import polars as pl

    if isinstance(results, Mapping):
        results = pl.DataFrame([_series(name, values) for name, values in results.items()])
    _write(results, Path(path).expanduser(), decimal_comma=False)


def _as_typed(table: Table) -> "pl.DataFrame":
    if table.path is None or not table.parsed:
        return table.frame
    again = read_table(table.path, table.options, verbatim=True)
    if again.stamp != table.stamp or len(again) != len(table):
        raise InputError(f"{table.path.name!r} changed while it was in use; run this again.")
    return again.frame


def _series(name: str, values: Any) -> "pl.Series":
    import polars as pl

    if isinstance(values, np.ndarray) and values.dtype == object:
        values = values.tolist()
    series = pl.Series(name, values, strict=False)
    return series.fill_nan(None) if series.dtype.is_float() else series


def _inert(column: "pl.Series") -> "pl.Series":
    """A leading apostrophe makes a spreadsheet show a cell as text."""
    import polars as pl

    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        column = pl.Series(column.name, [None if each is None else str(each) for each in column.to_list()])
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = column.cast(pl.String)
    live = (text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)).fill_null(False)
    return ("'" + text).zip_with(live, text) if live.any() else text


def _write(frame: "pl.DataFrame", path: Path, *, decimal_comma: bool) -> None:
    import polars as pl

    names = distinct(_inert(pl.Series(frame.columns, dtype=pl.String)))
    safe = pl.DataFrame({name: _inert(column) for name, column in zip(names, frame, strict=True)})
    check_output(path)
    try:
        with replacing(path) as file:
            safe.write_csv(file, separator=";" if decimal_comma else ",", decimal_comma=decimal_comma)
    except OSError as error:
        raise InputError(
            f"{str(path)!r} can't be written ({error.strerror or error}); choose another place, or make room."
        ) from None
