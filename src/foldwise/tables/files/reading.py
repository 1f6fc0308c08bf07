"""From a path or a frame to a Table."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from itertools import product
from pathlib import Path

from foldwise.core.errors import InputError
from foldwise.tables.files.packed import OLD_WORKBOOK, PARQUET, ZIP, opening, unpacked
from foldwise.tables.names import ROW_NAMES, find_all
from foldwise.tables.options import ReadOptions, option
from foldwise.tables.table import Table


def read_table(
    source: object, options: ReadOptions | None = None, *, verbatim: bool = False, every_row: bool = False
) -> Table:
    """Read delimited or aligned text, a workbook or Parquet, or take a pandas or polars frame.

    With `verbatim`, the cells of a text file stay text, as they were typed. With `every_row`, a file's
    blank rows and totals are rows like any other.
    """
    if isinstance(source, Table):
        return source
    options = options or ReadOptions()
    if isinstance(source, str | os.PathLike):
        table = _read_file(Path(source).expanduser(), options, verbatim, every_row)
    else:
        from foldwise.tables.files.frames import from_frame

        table = from_frame(source, options)
    if not len(table):
        raise InputError("The table has column names but no rows; give one with at least a row of data.")
    categorical = table.column_names(options.categorical)
    return replace(table, options=replace(options, categorical=categorical))


def as_written(table: Table) -> Table:
    """The table with every cell of a text file as text, which may take reading the file again."""
    if table.path is None or table.parsed_decimal is None:
        return table
    again = read_table(table.path, table.options, verbatim=True, every_row=table.every_row)
    if again.stamp != table.stamp or len(again) != len(table):
        raise InputError(f"{table.path.name!r} changed while it was in use; run this again.")
    frame = again.frame.hstack([table.frame[name] for name in table.added])
    return replace(table, frame=frame, parsed_decimal=None, sample=None)


def read_like(
    source: object,
    earlier: ReadOptions,
    given: ReadOptions | None,
    needed: Sequence[str],
    *,
    verbatim: bool = False,
    every_row: bool = False,
) -> Table:
    """Read a table with an earlier table's options or without, whichever gives the `needed` columns."""
    if isinstance(source, Table):
        return replace(source, options=source.options.overridden_by(given))
    plain = earlier.for_cells()
    attempts = [plain.overridden_by(given)]
    if isinstance(source, str | os.PathLike):
        encoding = earlier.encoding if earlier.encoding and not _is_unicode(source) else None
        attempts = [
            replace(plain, sheet=sheet, encoding=encoding, separator=separator, header=header).overridden_by(
                given
            )
            for sheet, encoding, separator, header in product(
                (earlier.sheet, None), (encoding, None), (None, earlier.separator), (None, earlier.header, 1)
            )
        ]
    best, most = None, 0
    for options in dict.fromkeys(attempts):
        with suppress(InputError):
            table = read_table(source, options, verbatim=verbatim, every_row=every_row)
            count = len(find_all(needed, table.names))
            # One column of two-word cells looks like row names and a column, set apart by spaces.
            split = table.separator == " " and table.names[:-1] == (ROW_NAMES,)
            if count == len(needed) and not split:
                return table
            if count > most:
                best, most = table, count
    # If no way gives any of the columns, the plain way's error is the one to show.
    return best or read_table(source, plain.overridden_by(given), verbatim=verbatim, every_row=every_row)


def _is_unicode(path: str | os.PathLike[str]) -> bool:
    """Whether a file is Unicode text, which can be recognised, unlike any one code page."""
    from foldwise.tables.files.delimited import detect_encoding

    with suppress(OSError), Path(path).expanduser().open("rb") as file:
        return (detect_encoding(unpacked(file, Path(path).name).read()) or "").startswith("utf")
    return False


def _read_file(path: Path, options: ReadOptions, verbatim: bool, every_row: bool) -> Table:
    from foldwise.tables.files.delimited import read_text
    from foldwise.tables.files.frames import read_parquet
    from foldwise.tables.files.vector import is_vector, read_vector
    from foldwise.tables.files.workbook import read_workbook

    if is_vector(path):
        return read_vector(path, options)
    try:
        stamp = path.stat()
        with path.open("rb") as source:
            seekable = source if source.seekable() else BytesIO(source.read())  # a pipe can't seek
            file = unpacked(seekable, path.name)
            if opening(file) in (ZIP, OLD_WORKBOOK):
                table = read_workbook(file, path.name, options, every_row=every_row)
            elif options.sheet is not None:
                raise InputError(f"{path.name!r} is not a workbook, so leave out {option('sheet')}.")
            elif opening(file) == PARQUET:
                table = read_parquet(file, path.name, options)
            else:
                table = read_text(file, path.name, options, verbatim=verbatim, every_row=every_row)
    except FileNotFoundError:
        raise InputError(f"There is no file {str(path)!r}; check its name and folder.") from None
    except OSError as error:
        raise InputError(f"{str(path)!r} can't be read ({error.strerror}); name a readable table.") from None
    return replace(table, path=path, stamp=(stamp.st_size, stamp.st_mtime_ns))
