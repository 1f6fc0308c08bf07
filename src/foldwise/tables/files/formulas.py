"""Formulas in an .xlsx file that no spreadsheet has calculated. calamine gives them as blank cells."""

import re
import zipfile
from typing import BinaryIO
from xml.etree import ElementTree

# A formula whose result is empty text is saved with t="str".
_WITHOUT_VALUE = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^>]*?(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def uncalculated(file: BinaryIO, sheet: str, first_row: int) -> dict[int, int]:
    """For each column with an uncalculated formula, by its position, the first row that has one."""
    if not zipfile.is_zipfile(file):
        return {}
    with zipfile.ZipFile(file) as archive:
        part = _part(archive, sheet)
        cells = b"" if part is None else archive.read(part)
    rows: dict[int, int] = {}
    for letters, row in _WITHOUT_VALUE.findall(cells) if b"</f>" in cells else ():
        number = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
        if int(row) >= first_row:
            rows.setdefault(number - 1, int(row))
    return rows


def _part(archive: zipfile.ZipFile, sheet: str) -> str | None:
    """The name of the sheet's XML in the archive; None if the workbook is of another kind."""
    try:
        book, links = (
            ElementTree.fromstring(archive.read(part))
            for part in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
        )
    except (KeyError, ElementTree.ParseError):
        return None
    entries = [entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet]
    ids = [value for entry in entries for key, value in entry.items() if key.endswith("}id")]
    targets = [link.get("Target", "") for link in links if link.get("Id") in ids]
    parts = [target[1:] if target.startswith("/") else f"xl/{target}" for target in targets]
    return next((part for part in parts if part in archive.namelist()), None)
