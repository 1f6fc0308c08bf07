"""What stands between the cells of a text file."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from foldwise.tables.cells.numbers import is_unit
from foldwise.tables.files.layout import is_figure, is_remark
from foldwise.tables.options import SEPARATORS


def find_separator(lines: Sequence[str]) -> str:
    """The separator that cuts most lines into the same number of cells; a space for aligned text."""
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?', lines[0].rstrip("\r\n"))):
        return declared[1]
    bare = _bare(lines)
    if (
        bare
        and not re.search(r"[\t;|, ]", bare[0])
        and all(re.fullmatch(r"-?[\d.]+(,\d+)?", line) for line in bare[1:])
        and any("," in line for line in bare)
    ):
        return ";"  # one column, with decimal commas
    shares = {separator: _regularity(bare, separator) for separator in SEPARATORS}
    spaced = shares.pop(" ")
    # Decimal commas can be as regular as a separator, so a comma needs a clear lead.
    handicapped = shares | {",": shares[","] - 0.2}
    best = max(handicapped, key=handicapped.__getitem__)
    if not shares[best]:
        return " " if spaced else ","
    if best != "," and shares[","] > shares[best] - 0.1 and _is_inside_cells(best, bare):
        return ","
    if best == "," and spaced > shares[best] and any(map(is_figure, bare[-1].split())):
        return " "
    return best


def _is_inside_cells(rival: str, lines: Sequence[str]) -> bool:
    """Whether commas separate the cells, though a `rival` is about as regular."""
    usual = {mark: Counter(line.count(mark) for line in lines).most_common(1)[0][0] for mark in (",", rival)}
    names = next(line for line in lines if any(line.count(mark) == usual[mark] for mark in usual))
    if names.count(",") != usual[","]:
        return False
    if rival not in names and all(line.count(",") == usual[","] for line in lines):
        return True
    commas, others = (
        sum(is_figure(cell) for line in lines[:50] for cell in line.split(mark)) for mark in usual
    )
    return commas > others


def _bare(lines: Sequence[str]) -> list[str]:
    """The lines that aren't comments, with nothing left inside their quotes."""
    text = re.sub(r'(?<![^\n\t;|,])"([^"]|"")*+("(?![^\s;|,])|\Z)', "q", "".join(lines))  # may span lines
    bare = [re.sub(r'"[^"]*"', "q", line).rstrip("\r") for line in text.split("\n") if line.strip()]
    return [line for line in bare if not is_remark([line])] or bare


def _regularity(lines: Sequence[str], separator: str) -> float:
    rows = [line.split(None if separator == " " else separator) for line in lines]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    width, count = widths.most_common(1)[0]
    share = (count + widths.total()) / 2 / len(rows)
    if share <= 0.25:
        return 0
    headed = any(len(row) >= max(width - 1, 2) and not any(map(is_figure, row)) for row in rows[:30])
    return share + 0.05 if headed else share


def tabbed(content: bytes, lines: Sequence[str]) -> bytes:
    """Aligned text with tabs between its cells. If runs of spaces line up, single ones are part of labels."""
    bare = [line.strip() for line in _bare(lines)]

    def regularity(gap: str) -> int:
        widths = Counter(len(re.split(gap, line)) for line in bare)
        return max((count for width, count in widths.items() if width > 1), default=0)

    cell = r'"[^"]*"|\S+' + (r"(?: \S+)*" if regularity(r"\s\s+") > regularity(r"\s+") else "")
    text = pl.Series([content.decode()]).str.split("\n").explode().str.replace(r"^\s*#+\s*", "#")
    rows = text.str.extract_all(cell).list.join("\t")
    top = [list(re.finditer(cell, line)) for line in lines[:50]]
    width = Counter(len(re.findall(cell, line)) for line in bare or [""]).most_common(1)[0][0]
    if (at := _aligned_names(top, width)) is not None:
        for above in range(at):  # a title is one cell, even if it has as many words as there are columns
            rows[above] = rows[above].replace("\t", " ")
        labels = top[at + 1]
        if len(labels) < width and not any(is_figure(label[0]) for label in labels):
            rows[at + 1] = "\t".join(_placed_under(top[at], labels))
    return bytes(rows.str.join("\n").cast(pl.Binary).item())


def _aligned_names(rows: Sequence[Sequence[re.Match[str]]], width: int) -> int | None:
    """The position of a line of names that is spaced out over the numbers below it."""
    names = None
    for at, row in enumerate(rows):
        cells = [match[0] for match in row]
        if len(cells) >= width and 2 * sum(map(is_figure, cells)) >= len(cells):
            return names
        spaced = any(after.start() - before.end() > 1 for before, after in pairwise(row))
        naming = not any(map(is_figure, cells)) and 2 * sum(map(is_unit, cells)) < width
        if names is None and spaced and naming and len(cells) == len(set(cells)) == width:
            names = None if is_remark(cells) else at
    return None


def _placed_under(names: Sequence[re.Match[str]], labels: Sequence[re.Match[str]]) -> list[str]:
    """The labels as a row of cells, each under the nearest name, for when only some columns have a unit."""
    cells = [""] * len(names)
    for label in labels:
        at = min(range(len(names)), key=lambda at: abs(sum(names[at].span()) - sum(label.span())))
        cells[at] = f"{cells[at]} {label[0]}".strip()
    return cells
