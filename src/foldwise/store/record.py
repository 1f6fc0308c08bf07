"""What a study remembers: its seal, its latest selection, and every opening of its test set."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import numpy as np

from foldwise.errors import InputError, SealError
from foldwise.store import format_1
from foldwise.store.folder import StudyFolder
from foldwise.store.key import TestKey
from foldwise.store.rows import get_columns, put_columns
from foldwise.store.seal import Ids, Seal

Json = dict[str, Any]

_SEAL_FACTS = ("target", "design", "prints", "located", "column", "external")


class Record:
    """A study's manifest, on disk if it has a folder and otherwise in memory."""

    def __init__(self, folder: StudyFolder | None) -> None:
        self.folder = folder
        self._manifest: Json = {"seal": None, "selection": None, "openings": []}
        self._refresh()

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Hold the lock, and start from what is on disk now."""
        if self.folder is None:
            yield
            return
        with self.folder.locked():
            self._refresh()
            yield

    def commit(self, **entries: Any) -> None:
        manifest = self._manifest | entries
        if self.folder is not None:
            self.folder.commit(manifest)
        self._manifest = manifest

    @property
    def opened(self) -> int:
        return len(self._manifest["openings"])

    @property
    def selection(self) -> Json:
        if self._manifest["selection"] is None:
            raise InputError("This study has no selection yet; run `foldwise select` first.")
        return dict(self._manifest["selection"])

    def holds(self, selection: Json | None) -> bool:
        """Whether this is still the stored selection."""
        return bool(self._manifest["selection"] == selection)

    def seal(self) -> Seal | None:
        entry = self._manifest["seal"]
        if entry is None or self.folder is None:
            return None
        columns, n_rows = get_columns(self.folder, entry["file"]), entry["rows"]
        sets, ids, absent = columns["set"], None, {}
        if "id" in columns:
            ids = Ids(entry["id"], *(columns[name][:n_rows] for name in ("id", "target_hash", "row_hash")))
            absent = dict(zip(columns["id"][n_rows:].tolist(), sets[n_rows:].tolist(), strict=True))
        facts = {name: entry[name] for name in _SEAL_FACTS}
        return Seal(sets=sets[:n_rows], ids=ids, absent=absent, waived=tuple(entry["waived"]), **facts)

    def seal_entry(self, seal: Seal) -> Json:
        assert self.folder is not None
        columns: Json = {
            "set": np.concatenate([seal.sets, np.array(list(seal.absent.values()), dtype=np.int8)])
        }
        if seal.ids is not None:
            columns["id"] = np.array([*seal.ids.values.tolist(), *seal.absent], dtype=object)
            for name, hashes in (("target_hash", seal.ids.targets), ("row_hash", seal.ids.contents)):
                columns[name] = np.pad(hashes, (0, len(seal.absent)))
        return {
            "file": put_columns(self.folder, "seal", columns),
            "rows": len(seal.sets),
            "id": seal.ids and seal.ids.column,
            "waived": list(seal.waived),
            **{name: getattr(seal, name) for name in _SEAL_FACTS},
        }

    def tested(self, key: TestKey, scoring: str) -> Json | None:
        """The recorded test of a selection, with how often the test set has been opened by now."""
        found = self._test(key, scoring)
        return {**found["result"], "opened": self.opened} if found else None

    def known_key(self, key: TestKey, score: Callable[[], Mapping[str, float | None]]) -> TestKey:
        """`key`, or else that of an opening from format 1 which recorded the very scores of this model."""
        earlier = [each for each in self._manifest["openings"] if each["test_rows"] is None and each["tests"]]
        if not earlier or self._opening(key):
            return key
        scores = score()
        for opening in earlier:
            if any(
                format_1.same_scores(each["result"]["metrics"], scores) for each in opening["tests"].values()
            ):
                return TestKey.from_dict(opening)
        return key

    def test_evidence(self, key: TestKey, scoring: str) -> Json | None:
        return self._test(key, scoring).get("evidence")

    def check_open(self, key: TestKey, name: str, *, reopen: bool) -> None:
        """Refuse to show the test rows to a second selection."""
        openings = self._manifest["openings"]
        if openings and not reopen and self._opening(key) is None:
            other = openings[-1]["selection"]
            if any(each["key"] == key.model and each["test_rows"] != key.test_rows for each in openings):
                other = f"{name}, before its rows were changed"
            elif other == name:
                other += " with other rows, predictors, settings, code or seed"
            raise SealError(
                f"The test set was already used for {other}, and a second look would turn it into validation "
                "data; report that result, or reopen it (--reopen, "
                "or reopen=True) and every output will say so."
            )

    def open_test(self, key: TestKey, name: str) -> None:
        """Record that a selection is about to see the test rows. A crash from here on still counts."""
        if self._opening(key) is None:
            at = datetime.now(UTC).isoformat(timespec="seconds")
            opening: Json = {**key.to_dict(), "selection": name, "at": at, "tests": {}}
            self.commit(openings=[*self._manifest["openings"], opening])

    def close_test(self, key: TestKey, scoring: str, result: Json, evidence: Json) -> None:
        self.commit(
            openings=[
                {**each, "tests": {**each["tests"], scoring: {"result": result, "evidence": evidence}}}
                if key.matches(TestKey.from_dict(each))
                else each
                for each in self._manifest["openings"]
            ]
        )

    def _test(self, key: TestKey, scoring: str) -> Json:
        opening = self._opening(key)
        return dict(opening["tests"].get(scoring, {})) if opening else {}

    def _opening(self, key: TestKey) -> Json | None:
        return next(
            (each for each in self._manifest["openings"] if key.matches(TestKey.from_dict(each))), None
        )

    def _refresh(self) -> None:
        if self.folder is not None and self.folder.exists:
            self._manifest = self.folder.manifest()
