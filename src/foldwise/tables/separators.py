"""What stands between the cells of a text file."""

import re
from collections import Counter
from collections.abc import Sequence

import polars as pl

from foldwise.tables.layout import is_figure, is_remark
from foldwise.tables.options import SEPARATORS


def find_separator(lines: Sequence[str]) -> str:
    """The one that cuts most lines into the same number of cells; a space stands for aligned text."""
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
    best = max(shares, key=lambda separator: shares[separator] - 0.2 * (separator == ","))
    if not shares[best]:
        return " " if spaced else ","
    if best == "," and spaced > shares[best] and any(map(is_figure, bare[-1].split())):
        return " "
    return best


def _bare(lines: Sequence[str]) -> list[str]:
    """The lines that aren't comments, with nothing left inside their quotes."""
    bare = [re.sub(r'"[^"]*"', "q", line).rstrip("\r\n") for line in lines if line.strip()]
    return [line for line in bare if not is_remark([line])] or bare


def _regularity(lines: Sequence[str], separator: str) -> float:
    rows = [line.split(None if separator == " " else separator) for line in lines]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    width, count = widths.most_common(1)[0]
    share = (count + widths.total()) / 2 / len(rows)
    headed = any(len(row) >= max(width - 1, 2) and not any(map(is_figure, row)) for row in rows[:30])
    return share + 0.05 * headed if share > 0.25 else 0


def tabbed(content: bytes, lines: Sequence[str]) -> bytes:
    """Aligned text with tabs between its cells. If runs of spaces line up, single ones are part of labels."""
    bare = [line.strip() for line in _bare(lines)]

    def regularity(gap: str) -> int:
        widths = Counter(len(re.split(gap, line)) for line in bare)
        return max((count for width, count in widths.items() if width > 1), default=0)

    cell = r'"[^"]*"|\S+' + (r"(?: \S+)*" if regularity(r"\s\s+") > regularity(r"\s+") else "")
    text = pl.Series([content.decode()]).str.split("\n").explode().str.replace(r"^\s*#+\s*", "#")
    return bytes(text.str.extract_all(cell).list.join("\t").str.join("\n").cast(pl.Binary).item())
