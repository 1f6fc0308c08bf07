"""Text files: a sample settles the separator and the layout, and polars parses the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from typing import BinaryIO

import chardet
import polars as pl

from foldwise import limits
from foldwise.errors import InputError
from foldwise.tables.frames import check_size
from foldwise.tables.layout import Layout, Row, assemble, find_layout, is_figure, is_remark
from foldwise.tables.missing import gap_words
from foldwise.tables.names import find
from foldwise.tables.numbers import decimal_mark, plainly_fractional
from foldwise.tables.options import ReadOptions, option
from foldwise.tables.table import Table

_SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_SAMPLE_ROWS = 500
_SAMPLE_BYTES = 1 << 18


def read_text(file: BinaryIO, name: str, options: ReadOptions, *, verbatim: bool) -> Table:
    content = _utf8(file.read(), name, options.encoding)
    lines = _first_lines(content)
    if any("\r" in line.rstrip("\r\n") for line in lines):
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        lines = _first_lines(content)
    if re.search("[\x01-\x08]", "".join(lines[:20])):
        raise InputError(f"{name!r} is not text, a workbook or Parquet; unpack it, or save the table as CSV.")
    shown = separator = options.separator or _find_separator(lines)
    if separator == " ":
        content, separator = _tabbed(content, lines), "\t"
        lines = _first_lines(content)
    limits.COLUMNS.check(
        max((line.count(separator) + 1 for line in lines[:5]), default=0), subject="The table"
    )
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    head, ends = [], [0]
    for row in _rows(reader):
        head.append(row)
        ends.append(reader.line_num)
    layout = find_layout(head, options.header)
    body = head[layout.start :]
    width = max([len(layout.names), *map(len, body)])
    if len(content) > min(limits.ROWS.most, limits.CELLS.most // width):
        _check_rows(content, ends[layout.start], width)
    sample = _frame(body, width)
    mark = options.decimal or decimal_mark(pl.concat(sample.get_columns()))
    cells = None
    if not any(f'{separator} "' in line for line in lines):  # polars takes such a quote for text
        floats = [] if verbatim else _float_columns(sample, layout, mark, options)
        cells = _parse(content, separator, ends[layout.start], sample, floats, mark, options)
    if cells is None:
        cells = _parse_leniently(content, separator, ends[layout.start], width)
    table = assemble(cells, layout, options, first_row=layout.start + 1)
    if shown == " ":
        _check_aligned(table)
    notes = [] if shown == "," else [f"Cells are separated by {_SEPARATOR_NAMES.get(shown, repr(shown))}."]
    if mark == ",":
        notes.append("Numbers have a decimal comma.")
    parsed = pl.Float64 in cells.dtypes
    return replace(table, separator=separator, decimal=mark, parsed=parsed, notes=(*notes, *table.notes))


def _utf8(raw: bytes, name: str, encoding: str | None) -> bytes:
    likely = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
    encoding = encoding or chardet.detect(raw, include_encodings=likely, max_bytes=len(raw) or 1)["encoding"]
    try:
        if encoding is not None:
            return raw.decode(encoding).encode()
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}; try {option('encoding', 'cp1250')}.") from None
    except UnicodeError:
        pass
    raise InputError(
        f"{name!r} is not {encoding or 'plain'} text; save it as UTF-8 CSV, or set {option('encoding')}."
    )


def _first_lines(content: bytes) -> list[str]:
    lines, size = [], 0
    for line in islice(io.BytesIO(content), _SAMPLE_ROWS):
        lines.append(line.decode())
        size += len(line)
        if size > _SAMPLE_BYTES and len(lines) >= 30:
            break
    return lines


def _rows(reader: "csv.Reader") -> Iterator[list[str]]:  # type: ignore[name-defined]
    last = 0
    try:
        for row in reader:
            last = reader.line_num
            yield row
    except csv.Error as error:
        raise InputError(
            f"Row {last + 1} can't be split into cells ({error}); look there for a quote that isn't closed."
        ) from None


def _find_separator(lines: Sequence[str]) -> str:
    """The one that cuts most lines into the same number of cells."""
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?', lines[0].rstrip("\r\n"))):
        return declared[1]
    bare = [re.sub(r'"[^"]*"', "q", line).rstrip("\r\n") for line in lines if line.strip()]
    bare = [line for line in bare if not is_remark([line])] or bare

    def merit(separator: str) -> tuple[float, float]:
        rows = [line.split(None if separator == " " else separator) for line in bare]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            return 0, 0
        width, count = widths.most_common(1)[0]
        # Decimal commas and spaces inside labels can be as regular as a separator, but not in the header too.
        headed = any(len(row) >= max(width - 1, 2) and not any(map(is_figure, row)) for row in rows[:30])
        figures = sum(is_figure(cell.strip()) for row in rows[-5:] for cell in row)
        share = (count + widths.total()) / 2 / len(rows)
        return (share + 0.05 * headed if share > 0.4 else 0), figures

    merits = {separator: merit(separator) for separator in _SEPARATOR_NAMES}
    spaced, figures = merits.pop(" ")
    best = max(merits, key=lambda separator: merits[separator][0] - 0.2 * (separator == ","))
    if merits[best][0] <= 0:
        return " " if spaced and (figures or spaced > 0.9) else ","
    return " " if best == "," and spaced > merits[best][0] and figures > 5 else best


def _tabbed(content: bytes, lines: Sequence[str]) -> bytes:
    """Aligned text with tabs between its cells. Where runs of spaces line up, single ones are part of labels."""
    plain = [line for line in lines if line.strip() and not is_remark([line])]

    def regularity(pattern: str) -> int:
        widths = Counter(len(re.findall(pattern, line)) for line in plain)
        return max((count for width, count in widths.items() if width > 1), default=0)

    cell = max(r'"[^"]*"|\S+', r'"[^"]*"|\S+(?: \S+)*', key=regularity)
    text = pl.Series([content.decode()]).str.split("\n").explode().str.replace(r"^\s*#+\s*", "#")
    return text.str.extract_all(cell).list.join("\t").str.join("\n").cast(pl.Binary).item()  # type: ignore[no-any-return]


def _check_aligned(table: Table) -> None:
    short = table.frame[table.names[-1]].is_null() if table.names else pl.Series([], dtype=pl.Boolean)
    if short.any():
        raise InputError(
            f"Row {table.row_numbers[short.arg_true()[0]]} has fewer than {len(table.names)} cells, and spaces "
            f"don't show which is missing; write NA there, or set {option('separator')}."
        )


def _check_rows(content: bytes, skip: int, width: int) -> None:
    import numpy as np

    codes = np.frombuffer(content, dtype=np.uint8)
    step = 1 << 18
    lines = sum(np.count_nonzero(codes[at : at + step] == 10) for at in range(0, len(codes), step))
    check_size(int(lines) - skip, width)


def _frame(rows: Sequence[Row], width: int) -> pl.DataFrame:
    columns = list(zip_longest(*rows, fillvalue=""))
    columns += [("",) * len(rows)] * (width - len(columns))
    return pl.DataFrame([pl.Series(str(at), cells, dtype=pl.String) for at, cells in enumerate(columns)])


def _float_columns(sample: pl.DataFrame, layout: Layout, mark: str | None, options: ReadOptions) -> list[str]:
    """The columns that polars can parse as it reads, with the same result as reading their text."""
    if sample.height < 25 or mark is None:
        return []
    categorical = {find(name, list(dict.fromkeys(layout.names))) for name in options.categorical}
    return [
        column.name
        for column, name in zip(sample, layout.names, strict=False)
        if name not in categorical and plainly_fractional(column, mark, gap_words(options))
    ]


def _parse(
    content: bytes,
    separator: str,
    skip: int,
    sample: pl.DataFrame,
    floats: Sequence[str],
    mark: str | None,
    options: ReadOptions,
) -> pl.DataFrame | None:
    """Every row below the header, or None if they are too irregular for polars."""
    gaps = {}
    for name in floats if separator != "\t" else ():
        found = sample[name].filter(sample[name].is_in(gap_words(options) - {""}))
        if len(found):
            gaps[name] = found[0]
    for typed in [floats, []] if floats else [[]]:
        try:
            return pl.read_csv(
                content,
                has_header=False,
                separator=separator,
                skip_lines=skip,
                schema={name: pl.Float64 if name in typed else pl.String for name in sample.columns},
                null_values=gaps if typed and gaps else None,
                decimal_comma=mark == "," and bool(typed),
            )
        except pl.exceptions.PolarsError:
            continue
    return None


def _parse_leniently(content: bytes, separator: str, skip: int, width: int) -> pl.DataFrame:
    """The standard library's parser takes rows of any length, and quotes in the middle of a cell."""
    lines = io.StringIO(content.decode(), newline=None)
    blanked = ("\n" if at < skip else line for at, line in enumerate(lines))
    reader = csv.reader(blanked, delimiter=separator, skipinitialspace=True, strict=True)
    rows = list(_rows(reader))[skip:]
    width = max([width, *map(len, rows)])
    check_size(len(rows), width)
    return _frame(rows, width).select(pl.all().replace("", None))
