"""What a study remembers: its seal, its selection, and every opening of its test set."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict, cast

from foldwise.core.data import Data, Label
from foldwise.core.errors import InputError, SealError
from foldwise.results.evidence import PredictionSummary
from foldwise.results.result import FurtherDict, RecordedTestDict, strict
from foldwise.store import format_1
from foldwise.store.analysed import Analysed
from foldwise.store.analysed_file import get_analysed, put_analysed
from foldwise.store.folder import EMPTY, MANIFEST, StudyFolder, digest_of
from foldwise.store.key import TestKey
from foldwise.store.row_hashes import RowHashes, same_rows
from foldwise.store.rows import get_data
from foldwise.store.seal import Seal
from foldwise.store.seal_file import get_seal, put_seal


class RecordedTest(TypedDict):
    result: RecordedTestDict
    evidence: PredictionSummary


@dataclass(frozen=True, kw_only=True)
class StudyStatus:
    """What anyone may know of a study without opening its test set."""

    path: Path | None  # None for a study in memory
    is_sealed: bool
    untested: str | None  # the name of a later selection that waits beside a tested one
    sources: tuple[str, ...]  # the names of the files that its selections' rows came from


class StudyRecord:
    """A study's manifest, on disk if it has a folder and otherwise in memory."""

    def __init__(self, folder: StudyFolder | None = None) -> None:
        self.folder = folder
        self._manifest: dict[str, Any] = folder.manifest() if folder and folder.exists else dict(EMPTY)
        self._seal: tuple[Seal | None, Any] = (None, None)  # the last one read or written, and its entry
        self._analysed: list[tuple[Analysed, dict[str, Any]]] = []  # likewise, for the manifest's selections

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

    @property
    def status(self) -> StudyStatus:
        untested = self.untested
        return StudyStatus(
            path=None if self.folder is None else self.folder.path,
            is_sealed=self.is_sealed,
            untested=None if untested is None else untested.result["selected"]["name"],
            sources=tuple(name for stored in (self.selection, untested) if stored for name in stored.sources),
        )

    @property
    def is_locked(self) -> bool:
        return self.folder is not None and self.folder.is_locked

    def seal(self) -> Seal | None:
        """The study's seal, which is one object until another process changes it."""
        if self.folder is not None and (entry := self._manifest["seal"]) != self._seal[1]:
            self._seal = entry and get_seal(self.folder, entry), entry
        return self._seal[0]

    def save_seal(self, seal: Seal) -> None:
        self._commit(seal=self._seal_entry(seal))

    @property
    def selection(self) -> Analysed | None:
        """The selection that the study reports and predicts with."""
        return self._stored("selection")

    @property
    def untested(self) -> Analysed | None:
        """A later selection, which takes a tested one's place only once it is tested too."""
        return self._stored("untested")

    @property
    def positive(self) -> Label | None:
        """The positive class of the study's latest selection, if that has two classes."""
        latest = self._manifest["untested"] or self._manifest["selection"]
        rows = latest["train"] if latest else {"classes": []}
        return rows["classes"][rows["positive"]] if len(rows["classes"]) == 2 else None

    def keeps_another(self, selection: Analysed) -> bool:
        """Whether the study's selection has been tested, and this one hasn't."""
        current = self._manifest["selection"]
        if current is None or self.recorded_test(selection):
            return False
        return self._test(TestKey.from_dict(current), current["scoring"]) is not None

    def save(self, selection: Analysed, seal: Seal, *, displace: bool) -> None:
        """Store a selection: beside a tested one, unless it is to `displace` that."""
        assert self.folder is not None
        entry = next((entry for known, entry in self._current() if known is selection), None)
        if entry is None:
            entry = strict(put_analysed(self.folder, selection))  # equal to what will be read back
            self._analysed = [*self._current(), (selection, entry)]
        if self.keeps_another(selection) and not displace:
            self._commit(seal=self._seal_entry(seal), untested=entry)
        else:
            self._commit(seal=self._seal_entry(seal), selection=entry, untested=None)

    @property
    def opened(self) -> int:
        """How many models have seen these test rows: here, or in a study in the same folder."""
        own = [TestKey.from_dict(opening) for opening in self._openings]
        others = [key for keys in self.openings_elsewhere.values() for key in keys]
        new = [key for at, key in enumerate(others) if not any(map(key.matches, [*own, *others[:at]]))]
        return len(own) + len(new)

    @property
    def is_sealed(self) -> bool:
        """Whether this study itself has yet to open its test rows."""
        return not self._openings

    @cached_property
    def openings_elsewhere(self) -> dict[str, list[TestKey]]:
        """The keys that other studies in the same folder have tested on these test rows, by study name."""
        keys_by_study: dict[str, list[TestKey]] = {}
        if self.folder is None or (own := self._manifest["selection"]) is None or own["test"] is None:
            return keys_by_study
        here = self.folder.path.resolve()
        for path in sorted(manifest.parent for manifest in here.parent.glob(f"*/{MANIFEST}")):
            with suppress(InputError, OSError):  # a damaged neighbour is not this study's trouble
                other = StudyRecord(StudyFolder(path))
                if path.resolve() != here and other._openings and self._has_test_rows_of(other):
                    keys_by_study[path.name] = [TestKey.from_dict(opening) for opening in other._openings]
        return keys_by_study

    def recorded_test(self, selection: Analysed) -> RecordedTest | None:
        return self._test(selection.key, selection.scoring)

    def recognised(self, selection: Analysed) -> Analysed:
        """The selection, under the key of any opening from format 1 that recorded its model's very scores."""
        from foldwise.prediction.scoring import score_test

        earlier = [opening for opening in self._openings if opening["test_rows"] is None and opening["tests"]]
        if not earlier or self._opening(selection.key) or (rows := selection.test_rows()) is None:
            return selection
        scores = score_test(selection.model(), rows, selection.metrics()[0])[0]["metrics"]
        for opening in earlier:
            if any(
                format_1.same_scores(test["result"]["metrics"], scores) for test in opening["tests"].values()
            ):
                return replace(selection, key=TestKey.from_dict(opening))
        return selection

    def check_unopened(self, selection: Analysed) -> None:
        """Refuse to show the test rows to a second selection."""
        key = selection.key
        name = selection.result["selected"]["name"]
        if not self._openings or self._opening(key):
            return
        other = self._openings[-1]["selection"]
        if any(
            opening["key"] == key.model and opening["test_rows"] != key.test_rows
            for opening in self._openings
        ):
            other = f"{name}, before its rows were changed"
        elif other == name:
            other += " with other rows, predictors, settings, code or seed"
        raise SealError(
            f"The test set was already used for {other}, and a second look would turn it into validation "
            "data; report that result, or reopen it (--reopen, or reopen=True) and every output will say so."
        )

    def open_test(self, selection: Analysed) -> None:
        """Record that a selection is about to see the test rows. A crash from here on still counts."""
        if self._opening(selection.key) is None:
            name = selection.result["selected"]["name"]
            at = datetime.now(UTC).isoformat(timespec="seconds")
            opening = {**selection.key.to_dict(), "selection": name, "at": at, "tests": {}, "further": {}}
            self._commit(openings=[*self._openings, opening])

    def close_test(self, selection: Analysed, test: RecordedTest) -> None:
        tested = self._opening(selection.key)
        waiting = self._manifest["untested"]
        openings = [
            opening | {"tests": opening["tests"] | {selection.scoring: test}}
            if opening is tested
            else opening
            for opening in self._openings
        ]
        if (
            waiting
            and TestKey.from_dict(waiting).matches(selection.key)
            and waiting["scoring"] == selection.scoring
        ):
            self._commit(openings=openings, selection=waiting, untested=None)
        else:
            self._commit(openings=openings)

    def recorded_further(self, selection: Analysed) -> FurtherDict | None:
        """How the tested model did on the other rows that the model of all rows learns from."""
        opening = self._opening(selection.key)
        return cast(FurtherDict | None, opening and opening["further"].get(_further_key(selection)))

    def record_further(self, selection: Analysed, further: FurtherDict) -> None:
        tested = self._opening(selection.key)
        assert tested is not None
        changed = tested | {"further": tested["further"] | {_further_key(selection): further}}
        self._commit(openings=[changed if opening is tested else opening for opening in self._openings])

    @property
    def _openings(self) -> list[dict[str, Any]]:
        return list(self._manifest["openings"])

    def _opening(self, key: TestKey) -> dict[str, Any] | None:
        return next((opening for opening in self._openings if key.matches(TestKey.from_dict(opening))), None)

    def _test(self, key: TestKey, scoring: str) -> RecordedTest | None:
        opening = self._opening(key)
        return cast(RecordedTest | None, opening and opening["tests"].get(scoring))

    def _stored(self, name: str) -> Analysed | None:
        """The selection under this entry, which is one object until the manifest names another."""
        entry = self._manifest[name]
        if self.folder is None or entry is None:
            return None
        for analysed, known in self._current():
            if known == entry:
                return analysed
        analysed = get_analysed(self.folder, entry)
        self._analysed = [*self._current(), (analysed, entry)]
        return analysed

    def _current(self) -> list[tuple[Analysed, dict[str, Any]]]:
        entries = self._manifest["selection"], self._manifest["untested"]
        return [(analysed, entry) for analysed, entry in self._analysed if entry in entries]

    def _has_test_rows_of(self, other: "StudyRecord") -> bool:
        hashes = []
        for record in (self, other):
            selection = record._manifest["selection"]
            if record.folder is None or selection is None or not selection["test"]:
                return False
            hashes.append(_row_hashes(get_data(record.folder, selection["test"])))
        return same_rows(*hashes)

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


def _further_key(selection: Analysed) -> str:
    return digest_of([selection.scoring, selection.left_out_digest])


def _row_hashes(data: Data) -> RowHashes:
    predictors = {name: (data.X[:, at], data.levels.get(name)) for at, name in enumerate(data.features)}
    return RowHashes.of({data.target: (data.y.astype(float), data.classes or None), **predictors})
