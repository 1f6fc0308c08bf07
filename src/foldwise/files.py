"""Writing a file so that it appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

PARTIAL = ".*.partial"  # what a killed writer leaves beside its file


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    final = path.resolve()
    partial = final.with_name(PARTIAL.replace("*", uuid4().hex))
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(final)
    finally:
        if partial.exists():
            partial.unlink()
