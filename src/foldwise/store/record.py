"""What a study remembers: its seal, its selection, and every opening of its test set."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, TypedDict, cast

from foldwise.core.data import Data, Label
from foldwise.core.errors import InputError, SealError
from foldwise.results.evidence import PredictionSummary
from foldwise.results.result import RecordedTestDict
from foldwise.store import format_1
from foldwise.store.folder import EMPTY, MANIFEST, StudyFolder
from foldwise.store.key import TestKey
from foldwise.store.row_hashes import RowHashes, same_rows
from foldwise.store.seal import Seal
from foldwise.store.seal_file import get_seal, put_seal
from foldwise.store.stored_selection import AnySelection, StoredSelection


class RecordedTest(TypedDict):
    result: RecordedTestDict
    evidence: PredictionSummary


class StudyRecord:
    """A study's manifest, on disk if it has a folder and otherwise in memory."""

    def __init__(self, folder: StudyFolder | None = None) -> None:
        self.folder = folder
        self._manifest: dict[str, Any] = folder.manifest() if folder and folder.exists else dict(EMPTY)
        self._seal: tuple[Seal | None, Any] = (None, None)  # the last one read or written, and its entry

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the lock, and start from what is on disk now."""
        if self.folder is None:
            yield
            return
        with self.folder.locked():
            if self.folder.exists:
                self._manifest = self.folder.manifest()
            yield

    def seal(self) -> Seal | None:
        """The same object each time, until another process changes it."""
        if self.folder is not None and (entry := self._manifest["seal"]) != self._seal[1]:
            self._seal = entry and get_seal(self.folder, entry), entry
        return self._seal[0]

    def save_seal(self, seal: Seal) -> None:
        self._commit(seal=self._seal_entry(seal))

    @property
    def selection(self) -> StoredSelection | None:
        """The one that the study reports and predicts with."""
        return self._stored("selection")

    @property
    def untested(self) -> StoredSelection | None:
        """A later one, which takes a tested selection's place only once it is tested too."""
        return self._stored("untested")

    @property
    def positive(self) -> Label | None:
        """The positive class of its latest selection, if that has two classes."""
        latest = self.untested or self.selection
        rows = latest.entry["train"] if latest else {"classes": []}
        return rows["classes"][rows["positive"]] if len(rows["classes"]) == 2 else None

    def keeps_another(self, selection: AnySelection) -> bool:
        """Whether the study's selection has been tested, and this one hasn't."""
        current = self.selection
        return current is not None and bool(self.recorded_test(current)) and not self.recorded_test(selection)

    def save(self, selection: AnySelection, seal: Seal, sources: list[str], *, replace: bool) -> None:
        assert self.folder is not None
        entry = StoredSelection.put(self.folder, selection, sources).entry
        if self.keeps_another(selection) and not replace:
            self._commit(seal=self._seal_entry(seal), untested=entry)
        else:
            self._commit(seal=self._seal_entry(seal), selection=entry, untested=None)

    @property
    def opened(self) -> int:
        """How many models have seen these test rows: here, or in a study in the same folder."""
        own = [TestKey.from_dict(each) for each in self._openings]
        others = [key for keys in self.openings_elsewhere.values() for key in keys]
        new = [key for at, key in enumerate(others) if not any(map(key.matches, [*own, *others[:at]]))]
        return len(own) + len(new)

    @property
    def is_sealed(self) -> bool:
        """Whether this study itself has yet to open its test rows."""
        return not self._openings

    @cached_property
    def openings_elsewhere(self) -> dict[str, list[TestKey]]:
        """By the name of each study in the same folder that has opened the same test rows."""
        found: dict[str, list[TestKey]] = {}
        if self.folder is None or (own := self.selection) is None or own.entry["test"] is None:
            return found
        here = self.folder.path.resolve()
        for path in sorted(each.parent for each in here.parent.glob(f"*/{MANIFEST}")):
            with suppress(InputError, OSError):  # a damaged neighbour is not this study's trouble
                other = StudyRecord(StudyFolder(path))
                if path.resolve() != here and other._openings and _same_test_rows(own, other.selection):
                    found[path.name] = [TestKey.from_dict(each) for each in other._openings]
        return found

    def recorded_test(self, selection: AnySelection) -> RecordedTest | None:
        opening = self._opening(selection.key) if self._openings else None
        return cast(RecordedTest | None, opening and opening["tests"].get(selection.scoring))

    def known_key(self, key: TestKey, score: Callable[[], Mapping[str, float | None]]) -> TestKey:
        """`key`, or else that of an opening from format 1 which recorded the very scores of this model."""
        earlier = [each for each in self._openings if each["test_rows"] is None and each["tests"]]
        if earlier and not self._opening(key):
            scores = score()
            for opening in earlier:
                if any(
                    format_1.same_scores(each["result"]["metrics"], scores)
                    for each in opening["tests"].values()
                ):
                    return TestKey.from_dict(opening)
        return key

    def check_unopened(self, selection: AnySelection) -> None:
        """Refuse to show the test rows to a second selection."""
        key, name = selection.key, selection.result["selected"]["name"]
        if not self._openings or self._opening(key):
            return
        other = self._openings[-1]["selection"]
        if any(each["key"] == key.model and each["test_rows"] != key.test_rows for each in self._openings):
            other = f"{name}, before its rows were changed"
        elif other == name:
            other += " with other rows, predictors, settings, code or seed"
        raise SealError(
            f"The test set was already used for {other}, and a second look would turn it into validation "
            "data; report that result, or reopen it (--reopen, or reopen=True) and every output will say so."
        )

    def open_test(self, selection: AnySelection) -> None:
        """Record that a selection is about to see the test rows. A crash from here on still counts."""
        if self._opening(selection.key) is None:
            name, at = selection.result["selected"]["name"], datetime.now(UTC).isoformat(timespec="seconds")
            opening = {**selection.key.to_dict(), "selection": name, "at": at, "tests": {}}
            self._commit(openings=[*self._openings, opening])

    def close_test(self, selection: AnySelection, test: RecordedTest) -> None:
        opening, waiting = self._opening(selection.key), self.untested
        openings = [
            each | {"tests": each["tests"] | {selection.scoring: test}} if each is opening else each
            for each in self._openings
        ]
        if waiting and waiting.key.matches(selection.key) and waiting.scoring == selection.scoring:
            self._commit(openings=openings, selection=waiting.entry, untested=None)
        else:
            self._commit(openings=openings)

    @property
    def _openings(self) -> list[dict[str, Any]]:
        return list(self._manifest["openings"])

    def _opening(self, key: TestKey) -> dict[str, Any] | None:
        return next((each for each in self._openings if key.matches(TestKey.from_dict(each))), None)

    def _stored(self, name: str) -> StoredSelection | None:
        entry = self._manifest[name]
        return StoredSelection(self.folder, entry) if self.folder and entry else None

    def _seal_entry(self, seal: Seal) -> Any:
        assert self.folder is not None
        if self._seal[0] is not seal or self._seal[1] != self._manifest["seal"]:
            self._seal = seal, put_seal(self.folder, seal)
        return self._seal[1]

    def _commit(self, **entries: Any) -> None:
        manifest = self._manifest | entries
        if self.folder is not None:
            self.folder.commit(manifest)
        self._manifest = manifest
        vars(self).pop("openings_elsewhere", None)


def _same_test_rows(own: StoredSelection, other: StoredSelection | None) -> bool:
    if other is None or not other.entry["test"]:
        return False
    assert own.test_rows is not None and other.test_rows is not None
    return same_rows(_row_hashes(own.test_rows), _row_hashes(other.test_rows))


def _row_hashes(data: Data) -> RowHashes:
    predictors = {name: (data.X[:, at], data.levels.get(name)) for at, name in enumerate(data.features)}
    return RowHashes.of({data.target: (data.y.astype(float), data.classes or None), **predictors})
