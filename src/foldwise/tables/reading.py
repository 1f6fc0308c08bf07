"""From a path or a frame to a Table."""

import os
from dataclasses import replace
from pathlib import Path

from foldwise.errors import InputError
from foldwise.tables.options import ReadOptions, option
from foldwise.tables.table import Table

_WORKBOOK_OPENINGS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(source: object, options: ReadOptions | None = None, *, verbatim: bool = False) -> Table:
    """Read delimited or aligned text, a workbook or Parquet, or take a pandas or polars frame.

    With `verbatim`, the cells of a text file stay text, as they were typed.
    """
    if isinstance(source, Table):
        return source
    options = options or ReadOptions()
    if isinstance(source, str | os.PathLike):
        table = _read_file(Path(source).expanduser(), options, verbatim)
    else:
        from foldwise.tables.frames import from_frame

        table = from_frame(source, options)
    if not len(table):
        raise InputError("The table has column names but no rows; give one with at least a row of data.")
    categorical = [table.column_name(name) for name in options.categorical]
    return replace(table, options=replace(options, categorical=categorical))


def _read_file(path: Path, options: ReadOptions, verbatim: bool) -> Table:
    from foldwise.tables.delimited import read_text
    from foldwise.tables.frames import read_parquet
    from foldwise.tables.workbook import read_workbook

    try:
        stamp = path.stat()
        with path.open("rb") as file:
            opening = file.peek(4)[:4]
            if opening in _WORKBOOK_OPENINGS:
                table = read_workbook(path, options)
            elif options.sheet is not None:
                raise InputError(f"{path.name!r} is not a workbook, so leave out {option('sheet')}.")
            elif opening == b"PAR1":
                table = read_parquet(path, options)
            else:
                table = read_text(file, path.name, options, verbatim=verbatim)
    except FileNotFoundError:
        raise InputError(f"There is no file {str(path)!r}; check its name and folder.") from None
    except OSError as error:
        raise InputError(f"{str(path)!r} can't be read ({error.strerror}); name a readable table.") from None
    return replace(table, path=path, stamp=(stamp.st_size, stamp.st_mtime_ns))
