"""Where a table starts among a file's rows: below titles, comments, column names and units."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from foldwise.core.errors import InputError
from foldwise.core.notes import Note
from foldwise.tables.cells.missing import NUMBER_GAPS
from foldwise.tables.cells.numbers import FLAGS
from foldwise.tables.names import folded, names_a_time, names_an_identifier, tidy
from foldwise.tables.options import ReadOptions, option

Row = Sequence[str]

_FIGURE = re.compile(
    rf"[-+−($€£]*[.,]?\d[\d.,:/' TZ+-]*([eE][-+]?\d+)?([)%]|{FLAGS})?"
    r"|\d{1,2}[ -][A-Za-z]{3,9}[ -]\d{2,4}"
)
_LABELS = {"site", "plot", "station", "sample", "name", "species"}
_MOST_LABEL_ROWS = 3
_MOST_OPENING_ROWS = 25  # as wide as the table, among which the names are looked for


@dataclass(frozen=True)
class Header:
    """All that stands above the data."""

    names: tuple[str, ...]  # "" where a column has none
    start: int  # the position of the first data row
    figures: frozenset[int]  # the columns that hold numbers or dates
    notes: tuple[Note, ...]
    named: bool = True
    label_rows: Mapping[int, Row] = field(default_factory=dict)  # below the names, by number; units first


def is_figure(cell: str) -> bool:
    return _FIGURE.fullmatch(cell) is not None


def is_remark(row: Row) -> bool:
    """Whether a row is a comment line, or the fence around a table that was pasted from a page."""
    return bool(row) and row[0].startswith(("#", "```")) and row[0].lower() not in NUMBER_GAPS


def find_header(
    head: Sequence[Row], options: ReadOptions, *, every_row: bool, quoted_first: bool = False
) -> Header:
    """Find the header among a file's first rows. With `every_row`, the data may open with blank rows.

    `quoted_first` says that the rows open with a quote, as R's row names do.
    """
    header = options.header
    rows = [[cell.strip() for cell in row] for row in head]
    if not any(map(any, rows)):
        raise InputError("The table is empty; check that the file was saved in full.")
    if header and (header > len(rows) or not any(rows[header - 1])):
        raise InputError(f"Row {header} holds no column names; give their row with {option('header')}.")
    below = [row for row in rows[header or 0 :] if any(row)]
    plain = [row for row in below if not is_remark(row)]
    body = (plain if len(plain) > 1 else below) or [[""]]
    columns = list(zip_longest(*body[len(body) // 2 :][:100], fillvalue=""))
    figures = frozenset(at for at, cells in enumerate(columns) if _mostly_figures(cells))
    used = [at for at, cells in enumerate(columns) if sum(map(bool, cells)) * 2 > len(cells)]
    at = _names_row(rows, used, figures) if header is None else header - 1
    if at < 0:
        start = next(at for at, row in enumerate(rows) if row is body[0] or row is body[-1])
        start = next((at for at in range(start, len(rows)) if _spans(rows[at], used)), start)
        note = Note("no-header")
        return Header(("",) * max(map(len, body)), start, figures, (note,), named=False)
    names = _uncommented(rows[at])
    start = at + 1
    notes = []
    if any(map(any, rows[:at])):
        notes.append(Note("header-row", row=at + 1))
    label_rows: dict[int, Row] = {}
    for row in rows[start : start + _MOST_LABEL_ROWS]:
        row = ["" if cell in options.missing or cell.lower() in NUMBER_GAPS else cell for cell in row]
        if not _is_labels(row, rows[start + 1 :], figures):
            break
        start += 1
        notes.append(Note("labels-row", row=start) if label_rows else Note("units-row", row=start))
        label_rows[start] = [tidy(cell) if at in figures else "" for at, cell in enumerate(row)]
    if not every_row:  # a row of dashes says that no column has a unit
        start = next((at for at in range(start, len(rows)) if "".join(rows[at]).strip("-–—")), start)
    data = [row for row in rows[start:] if any(row)]
    if _has_row_names(names, data):
        if not quoted_first and _may_be_first_column(names, data):
            raise InputError(
                f"The rows have {len(names) + 1} cells, and row {at + 1} has {len(names)} names, so either "
                "the first column or the last has none; add its name to that row."
            )
        names = ["", *names]
        notes.append(Note("row-names", first=names[1]))
    return Header(tuple(map(tidy, names)), start, figures, tuple(notes), label_rows=label_rows)


def filled(row: Row) -> int:
    return sum(map(bool, row))


def _mostly_figures(cells: Sequence[str]) -> bool:
    present = [cell for cell in cells if cell.lower() not in NUMBER_GAPS]
    return sum(map(is_figure, present)) * 2 > len(present)


def count_figures(row: Row, figures: frozenset[int]) -> tuple[int, int]:
    """How many figures, and how many words, a row has in the columns of figures."""
    cells = [cell for at, cell in enumerate(row) if at in figures and cell.lower() not in NUMBER_GAPS]
    count = sum(map(is_figure, cells))
    return count, len(cells) - count


def _spans(row: Row, used: Sequence[int]) -> bool:
    """Whether a row is wide enough to be the table's own, allowing for a column of row names."""
    return filled(row) >= max(min(2, len(used)), 0.6 * len(used), 1) or (
        len(used) == 2 and len(row) == 2 and not row[0] and bool(row[1])
    )


def _uncommented(row: Row) -> list[str]:
    if row[0] == "#" and len(row) > 1 and row[1]:
        return list(row)  # a column of row numbers
    return [re.sub(r"^#+ ?", "", row[0]), *row[1:]]


def _names_row(rows: Sequence[Row], used: Sequence[int], figures: frozenset[int]) -> int:
    """The position of the row of column names, or -1 if there is none.

    `used` has the columns that most rows of data fill, and `figures` those that hold numbers or dates.
    """
    wide = [at for at, row in enumerate(rows) if _spans(row, used) and not is_remark(row)]
    if not wide:
        return next(at for at, row in enumerate(rows) if any(row))
    for at in wide[1:_MOST_OPENING_ROWS]:
        if _is_names_below_details(rows, at, wide, figures):
            return at
    first = wide[0]
    for at in wide[:_MOST_OPENING_ROWS]:
        if not _stands_above_names(rows, at, wide, used, figures):
            first = at
            break
    if not figures or _words_in(rows[first], figures):
        return first
    # That row looks like data, so the names may be in a comment just above it.
    above = next((at for at in reversed(range(first)) if any(rows[at])), None)
    if above is not None and is_remark(rows[above]) and len(rows[above]) == len(rows[first]):
        return above
    return -1 if _is_data(rows[first], rows[first + 1 :], figures) else first


def _is_names_below_details(
    rows: Sequence[Row], at: int, wide: Sequence[int], figures: frozenset[int]
) -> bool:
    """Whether row `at` names the columns, below a block of export details that an empty row sets off.

    Such a block can be as wide as the table. `wide` has the positions of all rows of that width.
    """
    first = wide[0]
    if any(rows[at - 1]) or filled(rows[at]) < filled(rows[first]):
        return False
    if not _reads_as_names(rows[at], figures) or _figures_in(rows[at], figures):
        return False
    if at + 1 not in wide or _reads_as_names(rows[at + 1], figures):
        return False
    # Names and then full rows of figures are the table itself, and this row only repeats its names.
    counts = [_figures_in(rows[between], figures) for between in wide if first < between < at]
    table_has_begun = _reads_as_names(rows[first], figures) and counts and min(counts) >= len(figures)
    return not table_has_begun


def _stands_above_names(
    rows: Sequence[Row], at: int, wide: Sequence[int], used: Sequence[int], figures: frozenset[int]
) -> bool:
    """Whether row `at` is a label, a row of group names or a logger's line, so that the names are lower."""
    if at + 1 == len(rows):
        return False
    row = rows[at]
    below = rows[at + 1] if at + 1 in wide else []
    if below and row[0].endswith(":"):
        return True
    if figures and (not _reads_as_names(rows[at + 1], figures) or _figures_in(below, figures)):
        return False
    # Group names or details sit above a fuller row of names.
    n_names = len(set(row) - {""})
    if not row[0] and _reads_as_names(row, figures):
        n_names += 1  # a column of row names has no name of its own
    n_names_below = len(set(below) - {""})
    if n_names_below > n_names:
        return True
    # A logger's line about itself shows at least two of these signs.
    has_serial_number = any(map(is_figure, row))
    is_wider = filled(row) > filled(below)
    units_follow_names = at + 2 < len(rows) and _reads_as_names(rows[at + 2], figures)
    return n_names_below >= len(used) and sum([has_serial_number, is_wider, units_follow_names]) >= 2


def _reads_as_names(row: Row, figures: frozenset[int]) -> bool:
    """Whether a row has more words than figures in the columns of figures."""
    n_figures, n_words = count_figures(row, figures)
    return n_words > n_figures


def _figures_in(row: Row, figures: frozenset[int]) -> int:
    return count_figures(row, figures)[0]


def _words_in(row: Row, figures: frozenset[int]) -> int:
    return count_figures(row, figures)[1]


def _is_data(row: Row, later: Sequence[Row], figures: frozenset[int]) -> bool:
    """Whether a first row is data, and not column names that are numbers, such as years or wavelengths."""
    labels = [(at, cell) for at, cell in enumerate(row) if at not in figures and cell]
    if labels:
        return all(any(cell in other[at : at + 1] for other in later) for at, cell in labels)
    return bool(row[0]) and list(row) != [str(at) for at in range(len(row))]


def _is_labels(row: Row, later: Sequence[Row], figures: frozenset[int]) -> bool:
    count, words = count_figures(row, figures)
    if count or not words:
        return False
    # A row of data with words for its numbers shares cells with the other rows, and must not vanish.
    cells = [(at, cell) for at, cell in enumerate(row) if cell.lower() not in NUMBER_GAPS]
    if any(cell in other[at : at + 1] for at, cell in cells for other in later):
        return False
    return words > 1 or (len(row) > 1 and all(cell[0] in "([" for at, cell in cells if at not in figures))


def _has_row_names(names: Row, data: Sequence[Row]) -> bool:
    """Whether the rows open with names that have no heading, as R's write.table leaves them."""
    longer = [row for row in data if len(row) == len(names) + 1]
    return (
        len(longer) > 0.9 * len(data)
        and any(row[-1] for row in longer)
        and len({row[0] for row in longer}) == len(longer)
        and not any(is_figure(row[0]) and not row[0].isdigit() for row in longer)
    )


def _may_be_first_column(names: Row, data: Sequence[Row]) -> bool:
    """Whether what looks like row names could as well be the first named column, and the last be unnamed."""
    rows = [row for row in data if len(row) > len(names)]
    first, second = ([row[at] for row in rows] for at in (0, 1))
    if not all(row[-1] for row in rows):
        return True
    if all(cell.isdecimal() and len(cell) < 20 for cell in first) and min(map(int, first)) > 1000:
        return True  # years or tags
    are_amounts = any(re.fullmatch(r"-?\d+[.,]\d+", cell) for cell in second)
    return are_amounts and (
        names_an_identifier(names[0]) or names_a_time(names[0]) or folded(names[0]) in _LABELS
    )
