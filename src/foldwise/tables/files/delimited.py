"""Text files: a sample settles the separator and the layout, and polars parses the rest."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from typing import BinaryIO

import chardet
import numpy as np
import polars as pl

from foldwise.core import limits
from foldwise.core.errors import InputError
from foldwise.core.notes import Note
from foldwise.tables.cells.missing import NUMBER_GAPS, gap_words
from foldwise.tables.cells.numbers import decimal_mark, is_unit, plainly_fractional, plainly_whole
from foldwise.tables.files.frames import check_size
from foldwise.tables.files.layout import Header, Row, find_header, is_figure
from foldwise.tables.files.quotes import with_stray_quotes_escaped
from foldwise.tables.files.separators import find_separator, tabbed
from foldwise.tables.files.trimming import assemble, blank_rows
from foldwise.tables.names import find, matching
from foldwise.tables.options import ReadOptions, option
from foldwise.tables.table import Table

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_SAMPLE_ROWS = 500
_SAMPLE_BYTES = 1 << 18


@dataclass(frozen=True)
class _Body:
    """The text below the header."""

    content: bytes  # the whole file, as UTF-8
    separator: str
    skip: int  # lines above the first data row
    width: int


def read_text(file: BinaryIO, name: str, options: ReadOptions, *, verbatim: bool, every_row: bool) -> Table:
    _refuse_huge(file)
    content = file.read()
    encoding = options.encoding or detect_encoding(content)
    if encoding is None:
        raise InputError(f"{name!r} is not text, a workbook or Parquet; unpack it, or save the table as CSV.")
    try:
        if encoding != "utf-8":  # which polars takes as it is
            content = content.decode(encoding).encode()
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}; try {option('encoding', 'cp1250')}.") from None
    except UnicodeError:
        raise _undecodable(name, encoding) from None
    usual_limit = csv.field_size_limit(limits.ROW_BYTES)
    try:
        table = _read_despite_quotes(content, options, verbatim, every_row)
    except UnicodeError:
        raise _undecodable(name, encoding) from None
    finally:
        csv.field_size_limit(usual_limit)
    if options.encoding or encoding.lower().startswith("utf") or content.isascii():
        return table
    return replace(table, layout_notes=(_encoding_note(content, encoding), *table.layout_notes))


def _encoding_note(content: bytes, encoding: str) -> Note:
    """A note on a guessed encoding, with a word from the file by which a reader can check the guess."""
    at = int(np.argmax(np.frombuffer(content, dtype=np.uint8) > 127))
    words = re.split(r'[ \t\r\n,;|"]', content[max(at - 20, 0) : at + 40].decode(errors="ignore"))
    word = next(word for word in words if not word.isascii())
    return Note("encoding-guessed", encoding=encoding, word=word)


def detect_encoding(content: bytes) -> str | None:
    return chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) or 1)["encoding"]


def _undecodable(name: str, encoding: str) -> InputError:
    return InputError(f"{name!r} is not {encoding} text; save it as UTF-8, or set {option('encoding')}.")


def _read_despite_quotes(content: bytes, options: ReadOptions, verbatim: bool, every_row: bool) -> Table:
    """Read the table, and again with stray quotes escaped if that fails or gives cells of many lines."""
    try:
        table = _read_utf8(content, options, verbatim, every_row)
    except InputError:
        if (escaped := _escaped(content, options)) is None:
            raise
        return _read_utf8(escaped, options, verbatim, every_row)
    last_row = table.row_numbers[-1] if len(table) else 0
    if (
        b'"' in content
        and content.count(b"\n", 0, -1) >= last_row
        and (escaped := _escaped(content, options))
    ):
        return _read_utf8(escaped, options, verbatim, every_row)
    return table


def _escaped(content: bytes, options: ReadOptions) -> bytes | None:
    if b'"' not in content:
        return None
    separator = options.separator or find_separator(_first_lines(content))
    return None if separator == " " else with_stray_quotes_escaped(content, separator)


def _read_utf8(content: bytes, options: ReadOptions, verbatim: bool, every_row: bool) -> Table:
    if re.search(rb"\r[^\n]", content[:_SAMPLE_BYTES]):
        content = re.sub(rb"\r+\n|\r", b"\n", content)
    lines = _first_lines(content)
    file_separator = separator = options.separator or find_separator(lines)
    if separator == " ":
        content = tabbed(content, lines)
        separator = "\t"
        lines = _first_lines(content)
    head = []
    ends = [0]
    for row, end in _rows(lines, separator):
        limits.COLUMNS.check(len(row), subject="The table")
        head.append(row)
        ends.append(end)
    # R puts quotes round its row names, and none round a missing value.
    quoted = any(line.startswith('"') for line in lines[1:][-3:])
    quoted &= not any(line.rstrip().endswith('""') for line in lines)
    header = find_header(head, options, every_row=every_row, quoted_first=quoted)
    if every_row and len(header.names) > 1 and re.search(rb"\n[\r ]*\n[\r\n ]*$|\n +$", content[-4096:]):
        # A blank row has its separators, so empty lines at the end are no rows. In one column it has none.
        content = content.rstrip(b"\r\n ")
    sample = head[header.start :]
    body = _Body(content, separator, ends[header.start], max([len(header.names), *map(len, sample)]))
    top = _frame(sample, body.width)
    mark = options.decimal or decimal_mark(pl.concat(top.get_columns()))
    cells = None
    if not any(f'{separator} "' in line for line in lines):  # polars takes such a quote for text
        if not verbatim and len(sample) >= 25:
            cells = _parse_typed(body, sample, header, mark or ".", options)
        cells = _parse(body, {}) if cells is None else cells
    cells = _parse_leniently(body) if cells is None else cells
    check_size(*cells.shape)
    cells, header = _without_remarks(cells, header, aligned=file_separator == " ")
    parsed = set(cells.dtypes) != {pl.String}
    table = assemble(cells, header, options, every_row=every_row, sample=top if parsed else None)
    if file_separator == " ":
        _check_aligned(table)
    return replace(
        table, separator=file_separator, decimal=mark, parsed_decimal=(mark or ".") if parsed else None
    )


def _refuse_huge(file: BinaryIO) -> None:
    """Refuse a file past the limits. Its lines are counted only if its opening suggests too many."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if size <= limits.ROWS.most:
        return
    opening = file.read(_SAMPLE_BYTES)
    end = max(b"\n", b"\r", key=opening.count)
    lines = opening.count(end) or 1
    rest = file.readline(limits.ROW_BYTES)
    if len(rest) == limits.ROW_BYTES and b"\r" not in rest:
        raise InputError(
            f"The table has a row longer than the limit of {limits.ROW_BYTES:,} bytes; "
            "check that the file is a table, with a line for each row."
        )
    file.seek(len(opening))
    width = 1 + max(opening.count(separator) for separator in (b"\t", b";", b"|", b",")) // lines
    if 2 * lines * size / len(opening) > min(limits.ROWS.most, limits.CELLS.most / width):
        lines += sum(chunk.count(end) for chunk in iter(lambda: file.read(_SAMPLE_BYTES), b""))
        check_size(lines - 1, min(width, limits.COLUMNS.most))
    file.seek(0)


def _first_lines(content: bytes) -> list[str]:
    lines = []
    size = 0
    for line in islice(io.BytesIO(content), _SAMPLE_ROWS):
        lines.append(line.decode())
        size += len(line)
        if size > _SAMPLE_BYTES and len(lines) >= 30:
            break
    return lines


def _rows(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[tuple[list[str], int]]:
    """Each row, and the number of the line that it ends on."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    end = 0
    try:
        for row in reader:
            end = reader.line_num
            yield row, end
    except csv.Error as error:
        raise InputError(
            f"Row {end + 1} can't be split into cells ({error}); look there for a stray quote."
        ) from None


def _frame(rows: Sequence[Row], width: int) -> pl.DataFrame:
    columns = list(zip_longest(*rows, fillvalue=""))
    columns += [("",) * len(rows)] * (width - len(columns))
    return pl.DataFrame([pl.Series(str(at), cells, dtype=pl.String) for at, cells in enumerate(columns)])


def _parse_typed(
    body: _Body, sample: Sequence[Row], header: Header, mark: str, options: ReadOptions
) -> pl.DataFrame | None:
    """Let polars parse the plain numbers as it reads, wherever that gives what their text would."""
    start = sum(map(len, islice(io.BytesIO(body.content), body.skip)))
    if mark == "," and body.content.find(b".", start) >= 0:
        return None  # polars would take a thousands point for a decimal one
    last = body.content[-4096:].decode(errors="replace").splitlines()[1:]
    columns = list(zip_longest(*sample, *(line.split(body.separator) for line in last if '"' not in line)))
    gaps = gap_words(options)
    names = list(dict.fromkeys(header.names))
    categorical = {find(entry, names) for entry in options.categorical}
    categorical |= {name for entry in options.categorical for name in matching(entry, names)}
    types: dict[int, pl.DataType] = {}
    for at, (cells, name) in enumerate(zip(columns, header.names, strict=False)):
        present = [cell for cell in cells if cell and cell not in gaps]
        if name not in categorical and plainly_whole(present):
            types[at] = pl.Int64()
        elif name not in categorical and plainly_fractional(present, mark):
            types[at] = pl.Float64()
    if pl.Int64() in types.values() and _has_padded_code(body):
        types = {at: dtype for at, dtype in types.items() if dtype != pl.Int64()}
    seen = sorted({gap for at in types for gap in gaps.intersection(columns[at]) if gap})
    frame = _parse(body, types, seen, decimal_comma=mark == ",") if types else None
    # A row of nothing but NA is a row, and must not pass for an empty line.
    return None if frame is None or (seen and blank_rows(frame).any()) else frame


def _has_padded_code(body: _Body) -> bool:
    """Whether any cell starts like 007, which parsing would turn into 7."""
    codes = np.frombuffer(body.content, dtype=np.uint8)
    for start in range(0, len(codes), _SAMPLE_BYTES):
        part = codes[start : start + _SAMPLE_BYTES + 3]
        digit = part - ord("0") < 10
        opening = (part[:-3] <= ord('"')) | (part[:-3] == ord(body.separator))
        if (opening & (part[1:-2] == ord("0")) & digit[2:-1] & digit[3:]).any():
            return True
    return False


def _parse(
    body: _Body, types: Mapping[int, pl.DataType], gaps: Sequence[str] = (), *, decimal_comma: bool = False
) -> pl.DataFrame | None:
    """Parse the body with polars; None if its rows are too irregular. Columns without a type stay text."""
    schema = {str(at): types.get(at, pl.String()) for at in range(body.width)}
    try:
        return pl.read_csv(
            body.content,
            has_header=False,
            separator=body.separator,
            skip_lines=body.skip,
            schema=schema,
            null_values=gaps or None,
            decimal_comma=decimal_comma,
        )
    except pl.exceptions.PolarsError:
        return None


def _parse_leniently(body: _Body) -> pl.DataFrame:
    """Parse the body with `csv`, which takes rows of any length and quotes in the middle of a cell."""
    lines = io.StringIO(body.content.decode(), newline=None)
    blanked = ("\n" if at < body.skip else re.sub(r'" +$', '"', line) for at, line in enumerate(lines))
    rows = [row for row, _ in _rows(blanked, body.separator, strict=True)][body.skip :]
    width = max([body.width, *map(len, rows)])
    check_size(len(rows), width)
    return _frame(rows, width).select(pl.all().replace("", None))


def _without_remarks(cells: pl.DataFrame, header: Header, *, aligned: bool) -> tuple[pl.DataFrame, Header]:
    """The cells and header without any words after a row's last number, which belong to no column.

    Unless the text is `aligned`, those count as remarks only if few rows have any.
    """
    width = len(header.names)
    if cells.width <= width or width - 1 not in header.figures:
        return cells, header
    remarked = cells[:, width - 1 :].filter(~blank_rows(cells, start=width)).cast(pl.String)
    if not aligned:
        last = [(cell or "").strip() for cell in remarked.to_series().unique()]
        shifted = any(not is_figure(cell) and cell.lower() not in NUMBER_GAPS for cell in last)
        if shifted or 2 * remarked.height > cells.height:
            return cells, header
    words = sorted({(word or "").strip() for word in remarked.to_series(1).unique()})
    if not words or any(is_figure(word) or is_unit(word) or word.lower() in NUMBER_GAPS for word in words):
        return cells, header
    note = Note("remarks-skipped", example=words[0])
    return cells[:, :width], replace(header, notes=(*header.notes, note))


def _check_aligned(table: Table) -> None:
    if table.names and (short := table.frame[:, -1].alias("").is_null() & ~blank_rows(table.frame)).any():
        raise InputError(
            f"Row {table.row_numbers[short.arg_true()[0]]} has fewer than {len(table.names)} cells, and "
            f"spaces don't show which is missing; write NA there, or set {option('separator')}."
        )
