"""Files that are whole or absent, and that a spreadsheet opens without running anything."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.atomic_writes import replacing
from foldwise.core.errors import InputError
from foldwise.tables.cells.column import whole
from foldwise.tables.files.reading import as_written
from foldwise.tables.names import distinct
from foldwise.tables.table import Table

if TYPE_CHECKING:
    import polars as pl

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": ",", "": ","}


def check_output(path: str | os.PathLike[str]) -> None:
    """Refuse a name that no table can be written to."""
    target = Path(path).expanduser()
    if target.exists() and not target.is_file():
        raise InputError(f"{str(path)!r} is not a file; name a file to write, such as out.csv.")
    if target.suffix.lower() not in (*_SEPARATORS, ".parquet"):
        raise InputError(
            f"A table can't be written as {target.suffix!r}; "
            f"end the name {target.name!r} with .csv, .tsv or .parquet."
        )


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
    check_output(target)
    frame = _typed(table) if _is_parquet(target) else as_written(table).frame
    taken = [*frame.columns, *(name.lower() for name in frame.columns)]
    names = dict(zip(extra_columns, distinct(extra_columns, taken=taken), strict=True))
    added = [as_series(names[name], values) for name, values in extra_columns.items()]
    if rows is not None:
        sources = pl.repeat(None, len(table), dtype=pl.Int64, eager=True).scatter(rows, np.arange(len(rows)))
        added = [column.gather(sources) for column in added]
    _write(
        frame.hstack(added), target, decimal_comma=table.decimal == "," and table.separator not in (",", None)
    )
    return names


def write_results(results: "pl.DataFrame | Mapping[str, Any]", path: str | os.PathLike[str]) -> None:
    """Write a polars frame, or columns by name."""
    import polars as pl

    if isinstance(results, Mapping):
        results = pl.DataFrame([as_series(name, values) for name, values in results.items()])
    check_output(path)
    _write(results, Path(path).expanduser(), decimal_comma=False)


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def _typed(table: Table) -> "pl.DataFrame":
    """A text file's plain numbers as numbers, and its other cells as text."""
    import polars as pl

    from foldwise.tables.cells.distinct import unescape

    if table.separator is None:
        return table.frame
    columns = []
    for text in as_written(table).frame:
        column = table.column(text.name)
        if column.kind == "number" and not (column.problem or column.notes):
            numbers = as_series(text.name, column.values)
            exact = whole(column.values) and not (np.abs(column.values) > 2**53).any()
            columns.append(numbers.cast(pl.Int64) if exact else numbers)
        else:
            columns.append(unescape(text.alias("")).alias(text.name))
    return pl.DataFrame(columns)


def as_series(name: str, values: Any) -> "pl.Series":
    import polars as pl

    if isinstance(values, np.ndarray) and values.dtype == object:
        values = values.tolist()
    series = pl.Series(values, strict=False)
    return (series.fill_nan(None) if series.dtype.is_float() else series).alias(name)


def _escaped(column: "pl.Series") -> "pl.Series":
    """The column with an apostrophe before any text that a spreadsheet would run. Reading removes it."""
    import polars as pl

    from foldwise.tables.cells.distinct import runs_as_formula

    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        column = pl.Series(column.name, [None if value is None else str(value) for value in column.to_list()])
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = column.cast(pl.String).alias("")  # polars takes some names for patterns
    formula = runs_as_formula(text)
    return ("'" + text).zip_with(formula, text) if formula.any() else text


def _is_ascii(frame: "pl.DataFrame") -> bool:
    import polars as pl

    texts = (column.alias("") for column in frame if column.dtype == pl.String)
    return "".join(frame.columns).isascii() and all(
        (text.str.len_bytes() == text.str.len_chars()).all() for text in texts
    )


def _write(frame: "pl.DataFrame", path: Path, *, decimal_comma: bool) -> None:
    import polars as pl

    try:
        with replacing(path) as file:
            if _is_parquet(path):
                frame.write_parquet(file)
                return
            names = distinct(_escaped(pl.Series(frame.columns, dtype=pl.String)))
            safe = pl.DataFrame({name: _escaped(column) for name, column in zip(names, frame, strict=True)})
            separator = _SEPARATORS[path.suffix.lower()]
            safe.write_csv(
                file,
                separator=";" if decimal_comma and separator == "," else separator,
                decimal_comma=decimal_comma,
                include_bom=not _is_ascii(safe),  # without it, Excel guesses an old code page
            )
    except OSError as error:
        raise InputError(
            f"{str(path)!r} can't be written ({error.strerror or error}); close any program that has it "
            "open, choose another place, or make room."
        ) from None
