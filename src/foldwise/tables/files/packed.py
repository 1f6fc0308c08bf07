"""A table inside a .gz or .zip file."""

import gzip
import io
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import IO, BinaryIO

from foldwise.core import limits
from foldwise.core.errors import InputError, listing

ZIP, GZIP, OLD_WORKBOOK, PARQUET = b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0", b"PAR1"
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
_TABLES = {".csv", ".tsv", ".txt", ".tab", ".dat", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet"}
_ABOUT = ("readme", "licen", "citation", "rights")


def opening(file: BinaryIO) -> bytes:
    """The bytes that tell a file's format."""
    start = file.read(4)
    file.seek(0)
    return start


def unpacked(file: BinaryIO, name: str) -> BinaryIO:
    """The one table in a packed file, or else the file itself."""
    start = opening(file)
    try:
        if start.startswith(GZIP):
            with gzip.open(file) as stream:
                return _within_limits(stream, name)
        if start == ZIP and zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                if not _WORKBOOK_PARTS.intersection(archive.namelist()):
                    with archive.open(_only_table(archive, name)) as member:
                        return _within_limits(member, name)
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError):
        raise InputError(f"{name!r} is damaged or cut short; download or copy it again.") from None
    file.seek(0)
    return file


def _only_table(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    paths = {member: PurePosixPath(member.filename.lower()) for member in archive.infolist()}
    files = [member for member, path in paths.items() if not (member.is_dir() or path.name.startswith("."))]
    tables = [member for member in files if paths[member].suffix in _TABLES]
    tables = [member for member in tables if not paths[member].name.startswith(_ABOUT)] or files
    held = listing([member.filename for member in tables]) if tables else "no table"
    if any(path.name == "meta.xml" for path in paths.values()):
        raise InputError(
            f"{name!r} is a Darwin Core archive of {held}; unpack it, and name the table to read."
        )
    if len(tables) != 1:
        raise InputError(f"{name!r} holds {held}; unpack it, and name the one table to read.")
    (table,) = tables
    limits.UNPACKED_BYTES.check(table.file_size, subject=f"{name!r}")
    # With any other method, zipfile unpacks a block whatever size it grows to.
    if table.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or table.flag_bits & 1:
        raise InputError(f"{name!r} has a password or an unusual compression; unpack it, and name the table.")
    return table


def _within_limits(stream: io.BufferedIOBase | IO[bytes], name: str) -> BinaryIO:
    """Unpack a stream into memory, checking the limits meanwhile: a small file can unpack to any size."""
    content = io.BytesIO()
    lines = 0
    block = stream.read(limits.ROW_BYTES)
    if block.startswith(GZIP) or block[257:262] == b"ustar":
        raise InputError(f"{name!r} holds another archive; unpack it, and name the table to read.")
    is_text = not block.startswith((ZIP, OLD_WORKBOOK, PARQUET))
    while block:
        content.write(block)
        ends = (block.count(b"\n") or block.count(b"\r")) if is_text else 1
        lines += ends
        if not ends and len(block) == limits.ROW_BYTES:
            raise InputError(f"{name!r} has a row longer than the limit of {limits.ROW_BYTES:,} bytes.")
        subject = f"{name!r}, as far as it was unpacked,"
        limits.ROWS.check(lines - 1, subject=subject)
        limits.UNPACKED_BYTES.check(content.tell(), subject=subject)
        block = stream.read(limits.ROW_BYTES)
    content.seek(0)
    return content
