"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from foldwise import limits
from foldwise.errors import InputError, listing
from foldwise.tables.column import label_text
from foldwise.tables.frames import check_size
from foldwise.tables.layout import assemble, find_layout
from foldwise.tables.names import find, resolve
from foldwise.tables.numbers import decimal_mark
from foldwise.tables.options import ReadOptions, option
from foldwise.tables.table import Table


def read_workbook(path: Path, options: ReadOptions) -> Table:
    try:
        _check_expansion(path)
        with path.open("rb") as file:
            sheet, others = _choose_sheet(CalamineWorkbook.from_filelike(file), options.sheet)
        check_size(sheet.total_height, sheet.total_width)
        rows = sheet.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path.name!r} can't be opened as a workbook ({error}); save it again as .xlsx or CSV."
        ) from None
    layout = find_layout([[label_text(cell) for cell in row] for row in rows[:500]], options.header)
    columns = [_series(str(at), cells) for at, cells in enumerate(zip(*rows[layout.start :], strict=True))]
    table = assemble(pl.DataFrame(columns), layout, options, first_row=layout.start + 1)
    text = [column.head(1000) for column in table.frame if column.dtype == pl.String]
    table = replace(table, decimal=options.decimal or (decimal_mark(pl.concat(text)) if text else None))
    if not others:
        return table
    note = f"Read sheet {sheet.name!r}; {option('sheet')} chooses another: {listing(others)}."
    return replace(table, notes=(note, *table.notes), hint=note)


def _check_expansion(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            limits.WORKBOOK_BYTES.check(size, subject="The workbook")


def _choose_sheet(book: CalamineWorkbook, wanted: str | int | None) -> tuple[CalamineSheet, list[str]]:
    """The sheet to read and, if the user didn't choose it, the others."""
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in sheets]
    if wanted is not None:
        by_number = isinstance(wanted, int) or (wanted.isdecimal() and not find(wanted, names))
        if by_number and 1 <= int(wanted) <= len(names):
            return book.get_sheet_by_name(names[int(wanted) - 1]), []
        return book.get_sheet_by_name(resolve(wanted, names, kind="sheet")), []
    visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    for name in visible:
        sheet = book.get_sheet_by_name(name)
        if sheet.height > 1 and sheet.width > 1:  # passing over a cover sheet
            return sheet, [other for other in visible if other != name]
    if not visible:
        raise InputError(f"The workbook shows no sheet of cells; name one with {option('sheet')}.")
    return book.get_sheet_by_name(visible[0]), visible[1:]


def _series(name: str, cells: Sequence[Any]) -> pl.Series:
    values = [None if cell == "" else cell for cell in cells]
    if set(map(type, values)) <= {int, float, type(None)}:
        return pl.Series(name, values, dtype=pl.Float64, strict=False)
    return pl.Series(name, [None if each is None else label_text(each) for each in values], dtype=pl.String)
