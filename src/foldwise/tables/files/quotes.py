"""Quotes that are part of a cell's text, in files that are written without quoting, as GBIF's are."""

import re
from collections import Counter


def with_stray_quotes_escaped(content: bytes, separator: str) -> bytes | None:
    """The content with its stray quotes escaped; None if it has none.

    Quotes are stray if some line's don't pair up, and yet every line from there on is a whole row.
    """
    mark = separator.encode()
    escaped = re.escape(mark)
    cell = rb' *"(?:[^"]|"")*+" *|(?! *")[^' + escaped + rb"]*"
    well_quoted = re.compile(rb"(?:%b)(?:%b(?:%b))*+" % (cell, escaped, cell))
    quoted = re.compile(rb'(?:^|(?<=%b)) *"(?:[^"]|"")*+"' % escaped)
    lines = content.splitlines()
    with_quotes = [at for at, line in enumerate(lines) if b'"' in line]
    stray = {at for at in with_quotes if not well_quoted.fullmatch(lines[at])}
    if not stray:
        return None

    def separators(at: int) -> int:
        return (lines[at] if at in stray else quoted.sub(b"", lines[at])).count(mark)

    usual = Counter(map(separators, range(min(len(lines), 500)))).most_common(1)[0][0]
    # The lines of one long cell may well have a comma or two each.
    if usual < (3 if separator == "," else 1):
        return None
    if any(lines[at] and separators(at) != usual for at in range(min(stray), with_quotes[-1] + 1)):
        return None
    for at in stray:
        cells = lines[at].split(mark)
        lines[at] = mark.join(cell if well_quoted.fullmatch(cell) else _quoted(cell) for cell in cells)
    return b"\n".join([*lines, b""])


def _quoted(cell: bytes) -> bytes:
    return b'"' + cell.replace(b'"', b'""') + b'"'
