"""A study's folder: one manifest, which names files that never change once written.

Files are written first and the manifest is replaced last, in one rename. A crash at any moment therefore
leaves either the old study or the new one.
"""

import errno
import json
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from foldwise.core.atomic_writes import PARTIAL, replacing
from foldwise.core.errors import InputError
from foldwise.store.fits import FitCache
from foldwise.store.migration import migrated_manifest

FORMAT = 3
MANIFEST = "study.json"
REPORT = "report.html"
UNTESTED_REPORT = "untested.html"
EMPTY: dict[str, Any] = {"seal": None, "selection": None, "untested": None, "openings": []}
_STORED = re.compile(r"[a-z]+-[0-9a-f]{20}\.(json|parquet)")
_HELD = "lock.held"  # on a drive without locks, it exists while a process has the study
_OWN = {MANIFEST, REPORT, UNTESTED_REPORT, "files", "fits", "lock", _HELD}
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP)


class StudyFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self._lock: BaseFileLock = FileLock(self.path / "lock", timeout=0)

    @property
    def exists(self) -> bool:
        """Whether the folder holds a study.

        A lost manifest is an error, since starting afresh would forget that the test set was opened.
        """
        if (self.path / MANIFEST).is_file():
            return True
        if (self.path / REPORT).exists() or any(
            _STORED.fullmatch(file.name) for file in self.path.glob("files/*")
        ):
            raise self._damaged(MANIFEST)
        return False

    @property
    def is_locked(self) -> bool:
        """Whether this object holds the study's lock."""
        return self._lock.is_locked

    @property
    def fits(self) -> FitCache:
        return FitCache(self.path / "fits")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes out, and turn a failing disk into a message. May be nested."""
        new = not self.path.exists()
        try:
            if not new and not self.exists:
                self._check_unused()
            self.path.mkdir(parents=True, exist_ok=True)
            with self._acquired():
                yield
        except Timeout as error:
            left = Path(error.lock_file).name if isinstance(self._lock, SoftFileLock) else None
            raise InputError(
                f"Another foldwise process is using the study {str(self.path)!r}; wait for it to finish, "
                "or name another study." + (f" If none is, delete its file {left!r}." if left else "")
            ) from error
        except OSError as error:
            raise InputError(
                f"Can't write to the study {str(self.path)!r} ({error.strerror or error}); what it held is "
                "unchanged, so free some space or choose a folder that you can write to, and run this again."
            ) from error
        finally:
            if new and not self._lock.is_locked:
                self._remove_if_empty()

    def _acquired(self) -> AbstractContextManager[Any]:
        """Take the lock. Some network drives have none, and there a file's existence stands in."""
        try:
            return self._lock.acquire()
        except (NotImplementedError, OSError) as error:  # older releases of filelock raise the first
            if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
                raise
        self._lock = SoftFileLock(self.path / _HELD, timeout=0)
        return self._lock.acquire()

    def manifest(self) -> dict[str, Any]:
        if not self.exists:
            raise InputError(f"There is no study at {str(self.path)!r}; `foldwise select` makes one.")
        try:
            manifest = json.loads((self.path / MANIFEST).read_bytes())
            version = manifest["format"]
            checksum = manifest.pop("checksum", None)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise self._damaged(MANIFEST) from error
        if version not in range(1, FORMAT + 1):
            raise InputError(
                f"The study {str(self.path)!r} has format {version}, "
                f"and this foldwise reads formats up to {FORMAT}; "
                "upgrade foldwise to open it."
            )
        if checksum != digest_of(manifest):
            raise self._damaged(MANIFEST)
        return migrated_manifest(manifest, version)

    def commit(self, manifest: dict[str, Any]) -> None:
        """Make `manifest` the study, and delete the files that it no longer names."""
        manifest = {**manifest, "format": FORMAT}
        text = json.dumps({**manifest, "checksum": digest_of(manifest)}, indent=1, allow_nan=False)
        with replacing(self.path / MANIFEST) as out:
            out.write(text.encode())
        for file in (self.path / "files").glob("*"):
            if file.match(PARTIAL) or (_STORED.fullmatch(file.name) and f'"{file.name}"' not in text):
                file.unlink()

    def put(self, stem: str, suffix: str, content: bytes | memoryview) -> str:
        """Store a file under a name that holds its checksum, and return the name."""
        name = f"{stem}-{_checksum(content)}{suffix}"
        if not self.exists:  # so that files without a manifest always mean a lost one
            self.commit(EMPTY)
        (self.path / "files").mkdir(exist_ok=True)
        with replacing(self.path / "files" / name) as out:
            out.write(content)
        return name

    def get(self, name: str) -> bytes:
        try:
            content = (self.path / "files" / Path(name).name).read_bytes()
        except OSError as error:
            raise self._damaged(f"files/{name}") from error
        if _checksum(content) not in name:
            raise self._damaged(f"files/{name}")
        return content

    def put_json(self, stem: str, value: Any) -> str:
        return self.put(stem, ".json", json.dumps(value, allow_nan=False).encode())

    def get_json(self, name: str) -> Any:
        return json.loads(self.get(name))

    def _damaged(self, name: str) -> InputError:
        remade = name != MANIFEST and not name.startswith("files/seal-")
        remedy = (
            "run the same `foldwise select` again"
            if remade
            else "restore it from a copy, or start a new study"
        )
        return InputError(f"The file {name} in the study {str(self.path)!r} is missing or damaged; {remedy}.")

    def _check_unused(self) -> None:
        names = {entry.name for entry in self.path.iterdir()} if self.path.is_dir() else {self.path.name}
        if any(not name.startswith(".") for name in names - _OWN):
            raise InputError(f"{str(self.path)!r} exists and is not a study; name a new or empty folder.")

    def _remove_if_empty(self) -> None:
        with suppress(OSError):
            if all(entry.name == "lock" or entry.is_dir() for entry in self.path.rglob("*")):
                with self._lock:
                    for entry in sorted(self.path.rglob("*"), reverse=True):
                        entry.rmdir() if entry.is_dir() else entry.unlink()
                self.path.rmdir()


def is_study_file(path: Path) -> bool:
    """Whether a path is, or lies in, one of the entries that any study keeps in its folder."""
    return any(entry.name in _OWN and (entry.parent / MANIFEST).is_file() for entry in (path, path.parent))


def digest_of(value: Any) -> str:
    return _checksum(json.dumps(value, sort_keys=True).encode())


def _checksum(content: bytes | memoryview) -> str:
    return sha256(content).hexdigest()[:20]
