"""Writing a file so that it appears whole or not at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

PARTIAL = ".*.partial"  # what a killed writer leaves beside its file


@contextmanager
def replacing_path(path: Path) -> Iterator[Path]:
    """An empty file to write, which takes the place and the permissions of `path` if nothing fails."""
    final = path.resolve()
    partial = final.with_name(PARTIAL.replace("*", uuid4().hex))
    earlier = final.stat() if final.exists() else None
    try:
        partial.touch(0o666 if earlier is None else 0o600, exist_ok=False)
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        if earlier is not None:
            with suppress(OSError, AttributeError):  # not on every file system, and not on Windows
                os.chown(partial, -1, earlier.st_gid)
            with suppress(OSError):
                partial.chmod(stat.S_IMODE(earlier.st_mode))
        partial.replace(final)
        _sync_folder(final.parent)
    finally:
        if partial.exists():
            with suppress(OSError):
                partial.chmod(0o600)  # Windows won't delete a read-only file
            partial.unlink()


def _sync_folder(folder: Path) -> None:
    """Until then, a power cut may undo the rename. Windows and some network drives can't do this."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    with replacing_path(path) as partial, partial.open("wb") as file:
        yield file
