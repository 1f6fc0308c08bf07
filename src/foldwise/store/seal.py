"""The seal: which rows are test rows, and how to find them again in a table that has been edited."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Bools, Floats
from foldwise.data import Data
from foldwise.errors import SealError

TRAIN, TEST, LEFT_OUT = 0, 1, 2
NEW_STUDY = "name a new study (--study, or path=) to draw a new test set"

Sets = NDArray[np.int8]


@dataclass(frozen=True, eq=False)
class Ids:
    column: str
    values: NDArray[Any]
    targets: NDArray[np.uint64]  # per row, a hash of its target
    contents: NDArray[np.uint64]  # and of all its values

    @classmethod
    def of(cls, column: str, values: NDArray[Any], data: Data) -> "Ids":
        return cls(column, values, _row_hashes(data, {"target"}), _row_hashes(data))


@dataclass(frozen=True, eq=False, kw_only=True)
class Seal:
    target: str
    design: str  # how the rows were drawn, in words
    sets: Sets  # TRAIN, TEST or LEFT_OUT, per row of the table that it was last matched to
    ids: Ids | None
    absent: Mapping[str, int]  # the sets of identified rows that have left the table, should they return
    # Per column, for each version of it seen: digests of its non-test rows in order, and of all its values.
    prints: Mapping[str, Mapping[str, str]]
    waived: tuple[str, ...]  # roles that the draw itself didn't keep apart, as a test column may not
    located: bool  # whether the draw knew of coordinates
    column: str | None = None  # the test column, if one marked the rows
    external: str | None = None  # a digest of the target, where the test rows are a table of their own

    @classmethod
    def around(cls, data: Data, ids: Ids | None, sets: Sets, design: str) -> "Seal":
        return cls(
            target=data.target,
            design=design,
            sets=sets,
            ids=ids,
            absent={},
            located=data.coords is not None,
            prints=_prints(data, sets != TEST),
            waived=tuple(role for role, clashing in _clashes(data, sets).items() if clashing.any()),
        )

    def matched_to(self, data: Data, ids: Ids | None) -> "Seal":
        """The same test rows, as they lie in today's table."""
        if data.target.casefold() != self.target.casefold():
            raise SealError(f"This study is about {self.target!r}, not {data.target!r}; {NEW_STUDY}.")
        if not (self.sets == TEST).any():
            whole = Seal.around(data, ids, np.zeros(len(data), dtype=np.int8), self.design)
            return replace(whole, external=self.external)
        if ids and self.ids and ids.column.casefold() == self.ids.column.casefold():
            matched = self._by_id(data, ids, self.ids)
        else:
            matched = self._by_position(data, ids or self.ids)
        for role, clashing in _clashes(data, matched.sets).items():
            if role not in self.waived and clashing.any():
                raise SealError(
                    f"{clashing.sum():,} training rows {_CLASH_WORDS[role]} this study's test rows, "
                    "which were "
                    f"drawn before that {role} column was declared or changed; {NEW_STUDY}."
                )
        return matched

    def _by_id(self, data: Data, ids: Ids, known: Ids) -> "Seal":
        self._check_same_rows(ids, known)
        earlier = dict(zip(known.values.tolist(), self.sets.tolist(), strict=True)) | dict(self.absent)
        found = np.array([earlier.pop(name, -1) for name in ids.values.tolist()], dtype=np.int8)
        sets = np.maximum(found, TRAIN)
        if not (sets == TEST).any():
            raise SealError(f"None of this study's test rows is in the table, going by its ids; {NEW_STUDY}.")
        for role, clashing in _clashes(data, sets).items():
            if role not in self.waived:
                sets[clashing & (found < 0)] = LEFT_OUT
        return replace(self, sets=sets, ids=ids, absent=earlier, prints=_prints(data, sets != TEST))

    def _check_same_rows(self, ids: Ids, known: Ids) -> None:
        """Row numbers make poor ids: once renumbered, they would put test rows among the training rows."""
        position = {name: row for row, name in enumerate(known.values.tolist())}
        was = np.array([position.get(name, -1) for name in ids.values.tolist()])
        trained = (was >= 0) & (self.sets[was] != TEST)
        tested = self.sets == TEST
        only_test = np.setdiff1d(known.contents[tested], known.contents[~tested])
        swapped = (ids.targets != known.targets[was]) & np.isin(ids.targets, known.targets)
        if np.isin(ids.contents[trained], only_test).any() or swapped[trained].sum() > trained.sum() / 5:
            raise SealError(
                f"The ids in {ids.column!r} now belong to other rows than when this study sealed its test "
                "set; "
                f"give each row its old id back, or {NEW_STUDY}."
            )

    def _by_position(self, data: Data, ids: Ids | None) -> "Seal":
        remedy = f"name its id column, {self.ids.column!r}" if self.ids else "put the rows back as they were"
        if len(data) != len(self.sets):
            raise SealError(
                f"The table has {len(data):,} usable rows and this study sealed its test set among "
                f"{len(self.sets):,}, so they can't be matched; {remedy}, or {NEW_STUDY}."
            )
        test = self.sets == TEST
        prints = _prints(data, ~test)
        shared = [name for name in prints if name in self.prints]
        same = {name for name in shared if prints[name].keys() & self.prints[name].keys()}
        moved = any(
            set(prints[name].values()) & set(self.prints[name].values())
            for name in shared
            if name not in same
        )
        if (moved or "target" not in same) and not _tell_apart(data, same, test):
            cause = "are in another order" if moved else "have other target values"
            raise SealError(
                f"The table's rows {cause} than when this study sealed its test set, so they can't be "
                f"matched; {remedy}, or {NEW_STUDY}."
            )
        seen = {name: {**self.prints.get(name, {}), **versions} for name, versions in prints.items()}
        return replace(self, ids=ids, prints={**self.prints, **seen})


def external_digest(test: Data) -> str:
    """Identifies a separate test table, in any row order."""
    return _unordered(_bits(dict(_columns(test.keep(())))["target"]))


def check_separate(train: Data, test: Data) -> None:
    """Refuse a test table that repeats training rows far more often than those repeat each other."""
    shared = {name for name, _ in _columns(test)} & {name for name, _ in _columns(train)}
    ours, theirs = _row_hashes(train, shared), _row_hashes(test, shared)
    repeated, copied = 1 - len(np.unique(ours)) / len(ours), np.isin(theirs, ours)
    if copied.mean() > 0.1 + 3 * repeated:
        raise SealError(
            f"{copied.sum():,} of the test table's {len(test):,} rows are also training rows; "
            "remove them from one of the tables."
        )


_CLASH_WORDS = {"groups": "share a group with", "time": "are no earlier than"}


def _clashes(data: Data, sets: Sets) -> dict[str, Bools]:
    """Per role, the training rows that it says are not independent of the test rows."""
    test, train = sets == TEST, sets == TRAIN
    clashes = {}
    if data.groups is not None:
        clashes["groups"] = train & np.isin(data.groups, data.groups[test])
    if data.time is not None and test.any():
        clashes["time"] = train & (data.time >= data.time[test].min())
    return clashes


def _tell_apart(data: Data, unchanged: set[str], test: Bools) -> bool:
    """Whether the unchanged columns alone show that no test row can have taken another row's place."""
    key = _row_hashes(data, unchanged)
    return not np.isin(key[test], key[~test]).any()


def _row_hashes(data: Data, among: set[str] | None = None) -> NDArray[np.uint64]:
    """Of the named columns or of all, in any order."""
    hashes = np.zeros(len(data), dtype=np.uint64)
    for name, values in _columns(data):
        if among is None or name in among:
            hashes += _mix(_bits(values) ^ np.uint64(crc32(name.encode())))
    return hashes


def _prints(data: Data, outside_test: Bools) -> dict[str, dict[str, str]]:
    prints = {}
    for name, values in _columns(data):
        bits = _bits(values)
        prints[name] = {sha256(bits[outside_test].data).hexdigest()[:16]: _unordered(bits)}
    return prints


def _unordered(bits: NDArray[np.uint64]) -> str:
    return f"{int(_mix(bits).sum()):016x}"


def _columns(data: Data) -> Iterator[tuple[str, Floats]]:
    """Each column as numbers that don't depend on which other labels the table holds."""

    def by_label(codes: NDArray[Any], labels: tuple[Any, ...]) -> Floats:
        lookup: Floats = np.array([*(crc32(str(label).casefold().encode()) for label in labels), np.nan])
        return np.asarray(lookup[np.nan_to_num(codes, nan=len(labels)).astype(np.intp)])

    yield "target", by_label(data.y, data.classes) if data.classes else data.y
    for position, name in enumerate(data.features):
        values = data.X[:, position]
        yield (
            f"predictor:{name.casefold()}",
            by_label(values, data.levels[name]) if name in data.levels else values,
        )


def _bits(values: Floats) -> NDArray[np.uint64]:
    """One bit pattern per value: a single NaN, and no negative zero."""
    return np.where(np.isnan(values), np.nan, values + 0.0).astype("<f8", copy=False).view("<u8")


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Scramble, so that sums of different values rarely agree."""
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return bits
