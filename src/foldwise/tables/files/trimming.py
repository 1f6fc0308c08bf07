"""From the cells below a header to a Table: without empty rows and columns, totals or footnotes."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from foldwise.core.errors import InputError
from foldwise.core.notes import Note
from foldwise.tables.cells.missing import NUMBER_GAPS
from foldwise.tables.files.layout import Header, Row, count_figures, filled, is_figure, is_remark
from foldwise.tables.names import ROW_NAMES, distinct
from foldwise.tables.options import ReadOptions, option
from foldwise.tables.table import Table

_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average|totaal|summe|gesamt)\b:?( \(.*\))?", re.I)
_FOOT_ROWS = 30


def assemble(
    cells: pl.DataFrame,
    header: Header,
    options: ReadOptions,
    *,
    every_row: bool,
    sample: pl.DataFrame | None = None,
) -> Table:
    """Name the cells below the header, and drop the rows and columns that hold no data.

    With `every_row`, blank rows and totals stay. `sample` is the text of the top rows, if `cells` isn't.
    """
    notes = list(header.notes)
    first_row = header.start + 1
    foot, foot_notes = _foot(cells, header, first_row, every_row)
    cells = cells.head(cells.height - foot)
    skipped = pl.repeat(False, cells.height, eager=True) if every_row else blank_rows(cells)
    if cells.width > 1 and cells.dtypes[0] == pl.String:
        first = cells.to_series(0)
        remarks = first.str.starts_with("#").fill_null(False)
        if remarks.any():
            if every_row:  # #12 is a label, and #N/A a missing value
                remarks &= ~(first.str.contains(r"^#\d") | first.str.to_lowercase().is_in(NUMBER_GAPS))
            skipped |= remarks & blank_rows(cells, start=1)
    numbers = np.arange(first_row, first_row + cells.height)
    if skipped.any():
        cells, numbers = cells.filter(~skipped), numbers[~skipped.to_numpy()]
    names: dict[str, str] = {}
    for at, column in enumerate(cells):
        name = header.names[at] if at < len(header.names) else ""
        held = None if name else ~blank_rows(column.to_frame())
        if held is not None and not held.any():
            continue
        if held is not None and at >= len(header.names):
            raise InputError(
                f"Row {numbers[held.arg_true()[0]]} has more cells than the {len(header.names)} "
                "column names; put quotes around values that hold the separator, or set "
                f"{option('separator')} or {option('header')}."
            )
        names[column.name] = name or (ROW_NAMES if header.named and not names else f"column_{at + 1}")
    unique = distinct(names.values())
    notes += [
        Note("column-renamed", old=old, new=new)
        for old, new in zip(names.values(), unique, strict=True)
        if old != new
    ]
    renamed = dict(zip(names, unique, strict=True))
    frame = pl.DataFrame({new: cells[old] for old, new in renamed.items()})
    if sample is not None:
        sample = sample[numbers[numbers < first_row + sample.height] - first_row]
        sample = pl.DataFrame({new: sample[old] for old, new in renamed.items()})
    label_rows = {
        number: {renamed[str(at)]: cell for at, cell in enumerate(row) if cell and str(at) in renamed}
        for number, row in header.label_rows.items()
    }
    units = {name: cell.strip("()[]") for name, cell in next(iter(label_rows.values()), {}).items()}
    hint = (
        "" if header.named else f"No row names the columns; add one, or point to it with {option('header')}."
    )
    return Table(
        frame=frame,
        row_numbers=numbers,
        options=options,
        layout_notes=(*notes, *foot_notes),
        hint=hint,
        units=units,
        label_rows=label_rows,
        sample=sample,
        every_row=every_row,
    )


def blank_rows(cells: pl.DataFrame, *, start: int = 0) -> pl.Series:
    """Which rows are empty from the column at `start` on."""
    blank = pl.repeat(True, cells.height, eager=True)
    for column in sorted(cells.get_columns()[start:], key=lambda column: column.dtype == pl.String):
        column = column.alias("")  # polars takes some names for patterns
        empty = column.str.strip_chars() == "" if column.dtype == pl.String else column.is_null()
        blank &= empty.fill_null(True)
        if not blank.any():
            break
    return blank


def _foot(cells: pl.DataFrame, header: Header, first_row: int, every_row: bool) -> tuple[int, list[Note]]:
    """How many of the last rows are totals, footnotes or empty; with `every_row`, only footnotes count."""
    last = cells.tail(_FOOT_ROWS).with_columns(pl.col(pl.Duration).dt.total_seconds())
    rows = [[(cell or "").strip() for cell in row] for row in last.cast(pl.String).rows()]
    end = len(rows)
    notes = []
    footnotes = 0
    while end:
        row = rows[end - 1]
        if _is_summary(row, cells):
            if every_row:
                break
            notes.append(Note("summary-row", row=first_row + cells.height - len(rows) + end - 1))
        elif any(row):
            if not _is_footnote(row, rows[: end - 1], header.figures, every_row):
                break
            footnotes += 1
        end -= 1
    if footnotes:
        notes.append(Note("footnotes-skipped", count=footnotes))
    return 0 if every_row and not footnotes else len(rows) - end, notes


def _is_summary(row: Row, cells: pl.DataFrame) -> bool:
    for at, cell in enumerate(row):
        if cell and not is_figure(cell):
            others = [later for later in row[at + 1 :] if later and not is_figure(later)]
            if others or not _SUMMARY.fullmatch(cell):
                return False
            return (cells.to_series(at).to_physical().cast(pl.String).str.strip_chars() == cell).sum() == 1
    return False


def _is_footnote(row: Row, above: Sequence[Row], figures: frozenset[int], every_row: bool) -> bool:
    count, words = count_figures(row, figures)
    text = " ".join(filter(None, row))
    if count or len(row) == 1:
        return text.startswith(("# ", "```"))
    if any(cell and cell in other[at : at + 1] for at, cell in enumerate(row) for other in above):
        return False
    set_off = any(not any(other) for other in above[-5:]) and bool(figures or filled(row) == 1)
    prose = is_remark(row) or len(text.split()) > 2 or ":" in text
    if every_row:  # a label, however long, may be all that is known about a new row
        below_gap = bool(above) and not any(above[-1])
        return prose and (is_remark(row) or (filled(row) == 1 and (bool(words) or below_gap)))
    return (set_off and prose) or (filled(row) == 1 and (prose or bool(words)))
