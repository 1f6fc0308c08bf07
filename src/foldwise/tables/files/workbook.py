"""Excel and OpenDocument workbooks."""

import os
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any, BinaryIO

import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotLoaded,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from foldwise.core import limits
from foldwise.core.errors import InputError, listing
from foldwise.core.notes import Note
from foldwise.tables.cells.column import label_text
from foldwise.tables.cells.numbers import decimal_mark_in
from foldwise.tables.files.formulas import uncalculated
from foldwise.tables.files.frames import check_size
from foldwise.tables.files.layout import Header, find_header
from foldwise.tables.files.trimming import assemble
from foldwise.tables.names import distinct, find, resolve
from foldwise.tables.options import ReadOptions, option
from foldwise.tables.table import Table


def read_workbook(file: BinaryIO, name: str, options: ReadOptions, *, every_row: bool) -> Table:
    try:
        size = _unpacked_size(file)
        limits.WORKBOOK_BYTES.check(size, subject="The workbook")
        file.seek(0)
        sheet, others = _choose_sheet(CalamineWorkbook.from_filelike(file), options.sheet)
        _check_extent(sheet, size)
        rows = _cells(sheet)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{name!r} can't be opened as a workbook ({error}); save the table alone as .xlsx or CSV."
        ) from None
    header = find_header(
        [[label_text(_in_days(cell)) for cell in row] for row in rows[:500]], options, every_row=every_row
    )
    columns = [_series(str(at), cells) for at, cells in enumerate(zip(*rows[header.start :], strict=True))]
    table = assemble(pl.DataFrame(columns), header, options, every_row=every_row)
    table = replace(table, decimal=options.decimal or decimal_mark_in(table.frame))
    if any(column.has_nulls() for column in columns):
        table = replace(table, problems=_formula_problems(file, sheet.name, header))
    if not others:
        return table
    note = Note("sheet-chosen", sheet=sheet.name, others=others)
    hint = f"Read sheet {sheet.name!r}; {option('sheet')} chooses another: {listing(others)}."
    return replace(table, layout_notes=(note, *table.layout_notes), hint=hint)


def _formula_problems(file: BinaryIO, sheet: str, header: Header) -> dict[str, str]:
    names = distinct(header.names)
    return {
        names[at]: (
            f"Column {names[at]!r} has a formula without a saved value in row {row}; open the workbook in a "
            "spreadsheet and save it, so that its formulas are calculated."
        )
        for at, row in uncalculated(file, sheet, header.start + 1).items()
        if at < len(names)
    }


def _unpacked_size(file: BinaryIO) -> int:
    if not zipfile.is_zipfile(file):
        return file.seek(0, os.SEEK_END)
    with zipfile.ZipFile(file) as archive:
        return sum(member.file_size for member in archive.infolist())


def _check_extent(sheet: CalamineSheet, size: int) -> None:
    """Refuse a sheet that reaches too far, since every blank up to its last cell is held in memory."""
    rows, columns = (last + 1 for last in sheet.end or (0, 0))
    if rows * columns > max(size, limits.BLANK_SHEET_CELLS):  # more cells than bytes are mostly blanks
        raise InputError(
            f"Sheet {sheet.name!r} reaches row {rows:,} and column {columns:,}, past the limit of "
            f"{limits.BLANK_SHEET_CELLS:,} mostly blank cells; delete stray cells far from the table."
        )
    check_size(rows, columns)


def _choose_sheet(book: CalamineWorkbook, wanted: str | int | None) -> tuple[CalamineSheet, list[str]]:
    """The sheet to read and, if the user didn't choose it, the others."""
    sheets = [entry for entry in book.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
    names = [entry.name for entry in sheets]
    if wanted is not None:
        by_number = isinstance(wanted, int) or (wanted.isdecimal() and not find(wanted, names))
        if by_number and 1 <= int(wanted) <= len(names):
            return _load(book, names[int(wanted) - 1]), []
        return _load(book, resolve(wanted, names, kind="sheet")), []
    visible = [entry.name for entry in sheets if entry.visible == SheetVisibleEnum.Visible]
    for name in visible:
        sheet = _load(book, name)
        if sheet.height > 1 and sheet.width > 1:  # passing over a cover sheet
            return sheet, [other for other in visible if other != name]
    if not visible:
        raise InputError(f"The workbook shows no sheet of cells; name one with {option('sheet')}.")
    return _load(book, visible[0]), visible[1:]


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _cells(sheet: CalamineSheet) -> list[list[Any]]:
    """The rows, with a cell that is merged down several of them repeated in each."""
    rows = sheet.to_python(skip_empty_area=False)
    with suppress(MergedCellsNotLoaded, MergedCellsNotSupported):
        for (top, left), (bottom, right) in sheet.merged_cell_ranges:
            if rows and left == right < len(rows[0]):
                for row in rows[top + 1 : bottom + 1]:
                    row[left] = rows[top][left]
    return rows


def _series(name: str, cells: Sequence[Any]) -> pl.Series:
    values = [None if cell == "" else cell for cell in cells]
    types = set(map(type, values)) - {type(None)}
    if types == {timedelta}:
        return pl.Series(name, values, dtype=pl.Duration("us"))
    if timedelta in types:
        return _series(name, [_in_days(cell) for cell in cells])
    if types <= {int, float}:
        numbers = pl.Series(name, values, dtype=pl.Float64, strict=False)
        # A workbook holds 7 as 7.0, which is not how an id should be written back.
        whole = ((numbers == numbers.round()) & (numbers.abs() < 2**53)).all()
        return numbers.cast(pl.Int64) if whole else numbers
    return pl.Series(name, [None if value is None else _text(value) for value in values], dtype=pl.String)


def _in_days(cell: object) -> object:
    """A duration as the number that a spreadsheet holds for it."""
    return cell / timedelta(days=1) if isinstance(cell, timedelta) else cell


def _text(cell: object) -> str:
    text = label_text(cell)
    # A number among text: 1.2340 can't be taken for thousands.
    return text + "0" if isinstance(cell, float) and text[-4:-3] == "." and "e" not in text else text
