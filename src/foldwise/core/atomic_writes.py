"""Writing a file so that it appears whole or not at all."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import time
from typing import BinaryIO
from uuid import uuid4

PARTIAL = ".*.partial"  # what a killed writer leaves beside its file
_SECONDS_TO_LOCK = 2


@contextmanager
def replacing_path(path: Path) -> Iterator[Path]:
    """An empty file to write, which takes the place and the permissions of `path` if nothing fails."""
    final = path.resolve()
    partial = final.with_name(PARTIAL.replace("*", uuid4().hex))
    earlier = final.stat() if final.exists() else None
    try:
        partial.touch(0o666 if earlier is None else 0o600, exist_ok=False)
        with _in_use(partial):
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


def remove_abandoned(folder: Path) -> None:
    """Delete the partial files that killed writers left in a folder, but none that is still being written."""
    for partial in folder.glob(PARTIAL.replace("*", "[0-9a-f]" * 32)):
        with suppress(OSError):
            # A writer locks its file just after making it, and before it writes.
            if partial.stat().st_size or time() - partial.stat().st_mtime > _SECONDS_TO_LOCK:
                with _in_use(partial) as free:
                    if free:
                        partial.unlink()
                        partial.with_name(f"{partial.name}.aux.xml").unlink(missing_ok=True)


@contextmanager
def _in_use(partial: Path) -> Iterator[bool]:
    """Lock the file for as long as this process lives, and say whether that worked."""
    if sys.platform == "win32":  # it won't delete an open file
        yield True
        return
    import fcntl

    with partial.open("r+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            locked = True
        except OSError:
            locked = False
        yield locked


def _sync_folder(folder: Path) -> None:
    """Flush a folder, so that a power cut can't undo a rename in it.

    Windows and some network drives can't do this.
    """
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """An open file to write, which takes the place of `path` if nothing fails."""
    with replacing_path(path) as partial, partial.open("wb") as file:
        yield file
