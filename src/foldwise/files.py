"""Writing a file so that it appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

PARTIAL = ".*.partial"  # what a killed writer leaves beside its file


@contextmanager
def replacing_path(path: Path) -> Iterator[Path]:
    """An empty file to write, which takes the place of `path` if nothing fails."""
    final = path.resolve()
    partial = final.with_name(PARTIAL.replace("*", uuid4().hex))
    try:
        partial.touch(exist_ok=False)
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(final)
    finally:
        if partial.exists():
            partial.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    with replacing_path(path) as partial, partial.open("wb") as file:
        yield file
