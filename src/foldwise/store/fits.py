"""Finished fits, kept in a study so that a run that was stopped does only what is left."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from zlib import crc32

from foldwise.core.errors import InputError

WAIT_SECONDS = 60  # for another process to finish writing
KEPT_RUNS = 10
_TABLE = "CREATE TABLE IF NOT EXISTS fits (key, split, checksum, record, PRIMARY KEY (key, split))"
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


@dataclass(frozen=True)
class FitCache:
    """One SQLite file in `folder`, made when the first fit is saved. Deleting it loses only time."""

    folder: Path | str
    _used: set[str] = field(default_factory=set, init=False, compare=False)  # the keys of this run

    @property
    def path(self) -> Path:
        return Path(self.folder) / "fits.sqlite"

    def load(self, key: str) -> Iterator[tuple[int, bytes]]:
        """The saved splits and records of a key. What can't be read is left out, and so fitted again."""
        self._used.add(key)
        try:
            if not self.path.is_file():
                return
            with self._connection() as database:
                database.execute(_TABLE)  # another process may have only just made the file
                rows = database.execute("SELECT split, checksum, record FROM fits WHERE key = ?", (key,))
                for split, checksum, record in rows:
                    if isinstance(record, bytes) and checksum == _checksum(key, split, record):
                        yield split, record
        except (sqlite3.Error, OSError, UnicodeError) as error:
            if _is_damage(error):
                with suppress(OSError):
                    self.path.unlink()

    def save(self, records: Sequence[tuple[str, int, bytes]]) -> None:
        self._used.update(key for key, _, _ in records)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._insert(records)
            except (sqlite3.DatabaseError, UnicodeError) as error:
                if not _is_damage(error):
                    raise
                self.path.unlink(missing_ok=True)
                self._insert(records)
        except (sqlite3.Error, OSError) as error:
            raise InputError(
                f"Can't save finished fits in {self.folder} ({getattr(error, 'strerror', None) or error}); "
                "free some space or make the folder writable, then run again: those saved so far are kept."
            ) from error

    def prune(self) -> None:
        """End a run, and delete the fits that none of the last `KEPT_RUNS` has used."""
        with suppress(sqlite3.Error, OSError, UnicodeError):  # failing costs only space
            if not self.path.is_file():
                return
            with self._connection() as database:
                database.execute("BEGIN IMMEDIATE")
                database.execute("CREATE TABLE IF NOT EXISTS used (key PRIMARY KEY, run)")
                (run,) = database.execute("SELECT coalesce(max(run), 0) + 1 FROM used").fetchone()
                database.executemany("REPLACE INTO used VALUES (?, ?)", ((key, run) for key in self._used))
                # A run that was stopped has marked none of its fits, and may yet be resumed.
                database.execute("INSERT OR IGNORE INTO used SELECT DISTINCT key, ? FROM fits", (run,))
                database.execute("DELETE FROM used WHERE run <= ?", (run - KEPT_RUNS,))
                deleted = database.execute(
                    "DELETE FROM fits WHERE key NOT IN (SELECT key FROM used)"
                ).rowcount
            if deleted:
                with self._connection() as database:
                    database.execute("VACUUM")

    def _insert(self, records: Sequence[tuple[str, int, bytes]]) -> None:
        rows = ((key, split, _checksum(key, split, record), record) for key, split, record in records)
        with self._connection() as database:
            database.execute("BEGIN IMMEDIATE")
            database.execute(_TABLE)
            database.executemany("INSERT OR REPLACE INTO fits VALUES (?, ?, ?, ?)", rows)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.path, timeout=WAIT_SECONDS)) as database, database:
            yield database


def _is_damage(error: Exception) -> bool:
    """Whether the file itself is unsound, rather than busy, full or out of reach."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    return code in _DAMAGED and not isinstance(error, OSError)


def _checksum(key: str, split: int, record: bytes) -> int:
    return crc32(record, crc32(f"{key} {split}".encode()))
