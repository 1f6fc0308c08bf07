"""The seal: which rows are test rows, and how to find them again in a table that has been edited."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Bools, Ints
from foldwise.core.data import Data
from foldwise.core.errors import SealError, counted
from foldwise.core.question import Question
from foldwise.splitters.region import Region
from foldwise.store import format_1
from foldwise.store.row_hashes import (
    TARGET,
    RowHashes,
    TableValues,
    copies_of,
    lookalikes,
    same_rows,
    why_unmatched,
)

TRAIN, TEST, LEFT_OUT = 0, 1, 2
NEW_STUDY = "start a new study (--study, or path=), remembering which rows you have already seen"

Sets: TypeAlias = NDArray[np.int8]  # TRAIN, TEST or LEFT_OUT for each row


@dataclass(frozen=True, eq=False)
class Ids:
    column: str
    values: NDArray[Any]

    def continue_from(self, earlier: "Ids") -> bool:
        """Whether these ids are the same column as the `earlier` ones, perhaps under another name."""
        if self.column.casefold() == earlier.column.casefold():
            return True
        shared = set(self.values.tolist()).intersection(earlier.values.tolist())
        return not self.count_rows and len(shared) > len(earlier.values) / 2

    @property
    def count_rows(self) -> bool:
        """Whether the ids are 1, 2, 3 and so on down the table, as they would be if numbered again."""
        first = self.values[0]
        return first in ("0", "1") and all(
            name == str(row) for row, name in enumerate(self.values.tolist(), start=int(first))
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Seal:
    """Which rows are test rows. `sets`, `rows` and `ids` describe the table that it was last matched to."""

    target: str
    design: str  # how the rows were drawn, in words
    sets: Sets
    rows: RowHashes | format_1.Digests
    ids: Ids | None
    absent: Mapping[str, int] = field(default_factory=dict)  # the sets of ids that left, should they return
    shared_roles: tuple[str, ...]  # those that the draw itself didn't keep apart, as a test column may not
    located: bool  # whether the draw knew of coordinates
    question: Question | None = None  # that the draw was made to ask; None if not drawn, or in format 1
    region: Region = field(default_factory=Region)
    column: str | None = None  # the test column, if one marked the rows
    test_table: RowHashes | str | None = None  # where the test rows are a separate table; text in format 1

    @classmethod
    def of(cls, data: Data, values: TableValues, ids: Ids | None, sets: Sets, design: str) -> "Seal":
        return cls(
            target=data.target,
            design=design,
            sets=sets,
            rows=RowHashes.of(values),
            ids=ids,
            located=data.coords is not None,
            shared_roles=tuple(role for role, rows in _dependent_rows(data, sets).items() if rows.any()),
        )

    def matched_to(self, data: Data, values: TableValues, ids: Ids | None) -> "Seal":
        """The same test rows, as they lie in today's table."""
        if data.target.casefold() != self.target.casefold():
            raise SealError(f"This study is about {self.target!r}, not {data.target!r}; {NEW_STUDY}.")
        if not (self.sets == TEST).any():
            whole = Seal.of(data, values, ids, np.zeros(len(data), dtype=np.int8), self.design)
            return replace(whole, test_table=self.test_table)
        rows = RowHashes.of(values, prefer=self.rows.cells if isinstance(self.rows, RowHashes) else ())
        if ids and self.ids and ids.continue_from(self.ids):
            matched = self._by_id(data, rows, ids, self.ids)
        else:
            matched = self._by_position(data, rows, ids or self.ids)
        for role, dependent in _dependent_rows(data, matched.sets).items():
            if role not in self.shared_roles and dependent.any():
                relation = {"groups": "share a group with", "time": "are no earlier than"}[role]
                if role == "groups" and self.question is not None and self.question.groups == "same":
                    raise SealError(
                        "This study's test rows were drawn within groups, and say nothing about new groups; "
                        f"set same_groups=True (--same-groups), or {NEW_STUDY}."
                    )
                raise SealError(
                    f"{dependent.sum():,} training rows {relation} this study's test rows, which were drawn "
                    f"before that {role} column was declared or changed; {NEW_STUDY}."
                )
        groups = data.known_groups
        test = matched.sets == TEST
        if groups is not None and self.column is None and not np.isin(groups[test], groups[~test]).any():
            raise SealError(
                "This study's test rows are whole groups, which say nothing about more rows of the same "
                f"groups; leave out same_groups= (--same-groups), or {NEW_STUDY}."
            )
        return matched

    def with_test_table(self, data: Data | None, values: TableValues | None) -> "Seal":
        """The same seal, provided that this is its separate test table, or that it has none."""
        known = self.test_table
        if known is None and data is None:
            return self
        if known is not None and data is not None and values is not None:
            rows = RowHashes.of(values, prefer=() if isinstance(known, str) else known.cells)
            if isinstance(known, str):
                is_same = known == format_1.test_table_digest(data)
            else:
                is_same = _is_table(known, rows)
            if is_same:
                return replace(self, test_table=rows)
        remedy = NEW_STUDY if known is None else f"give that table again, or {NEW_STUDY}"
        raise SealError(f"This study's test set is {self.design}; {remedy}.")

    def _by_id(self, data: Data, rows: RowHashes, ids: Ids, known: Ids) -> "Seal":
        earlier = dict(zip(known.values.tolist(), self.sets.tolist(), strict=True)) | dict(self.absent)
        earlier_sets = np.array([earlier.pop(name, -1) for name in ids.values.tolist()], dtype=np.int8)
        sets = np.maximum(earlier_sets, TRAIN)
        added = earlier_sets < 0
        position = {name: row for row, name in enumerate(known.values.tolist())}
        was = np.array([position.get(name, -1) for name in ids.values.tolist()])
        if not (sets == TEST).any() or (was < 0).all():
            raise SealError(f"None of this study's test rows is in the table, going by its ids; {NEW_STUDY}.")
        if self._why_unmatched(data, rows, was, trust_ids=not ids.count_rows):
            raise SealError(
                f"The ids in {ids.column!r} now belong to other rows than when this study sealed its test "
                f"set; give each row its old id back, or {NEW_STUDY}."
            )
        if added.any() and isinstance(self.rows, RowHashes):
            sets[added & self._may_be_test_rows(self.rows, rows, sets, was)] = LEFT_OUT
        if added.any():
            sets[added & self.region.covers(data, sets == TEST, (sets == TRAIN) & ~added)] = LEFT_OUT
        for role, dependent in _dependent_rows(data, sets).items():
            if role not in self.shared_roles:
                sets[added & dependent] = LEFT_OUT
        return replace(self, sets=sets, rows=rows, ids=ids, absent=earlier)

    def _may_be_test_rows(self, old: RowHashes, rows: RowHashes, sets: Sets, was: Ints) -> Bools:
        """Copies of test rows, and rows like those test rows whose ids have gone."""
        test = self.sets == TEST
        keys = rows.keys(rows.ranks)
        suspect = copies_of(old, test, rows)
        suspect |= np.isin(keys, np.setdiff1d(keys[sets == TEST], keys[(sets == TRAIN) & (was >= 0)]))
        gone = test & ~np.isin(np.arange(len(test)), was)
        if gone.any():
            alike = lookalikes(old, gone, rows, was) & (was < 0)
            if alike.sum() > 2 * gone.sum() + 5:
                raise SealError(
                    f"The ids of {counted(int(gone.sum()), 'test row')} have gone while the columns changed, "
                    "so the new rows may be those very rows; put those rows back under their old ids, or "
                    f"{NEW_STUDY}."
                )
            suspect |= alike
        return suspect

    def _by_position(self, data: Data, rows: RowHashes, ids: Ids | None) -> "Seal":
        remedy = "put the rows back as they were"
        if self.ids and ids is self.ids:
            remedy = f"name its id column, {self.ids.column!r}"
        if len(data) != len(self.sets):
            raise SealError(
                f"The table has {len(data):,} usable rows and this study sealed its test set among "
                f"{len(self.sets):,}, so they can't be matched; {remedy}, or {NEW_STUDY}."
            )
        if cause := self._why_unmatched(data, rows, None, trust_ids=False):
            raise SealError(
                f"Since this study sealed its test set, the table's rows {cause}, so they can't be matched; "
                f"{remedy}, or {NEW_STUDY}."
            )
        return replace(self, rows=rows, ids=ids)

    def _why_unmatched(self, data: Data, rows: RowHashes, was: Ints | None, *, trust_ids: bool) -> str | None:
        """Why the test rows may not be where they were; None if they are.

        `was` gives each row's old position, or -1. As None, it stands for the same positions.
        """
        test = self.sets == TEST
        if isinstance(self.rows, format_1.Digests):
            return self.rows.why_unmatched(data, test, was)
        if was is None or np.array_equal(was, np.arange(len(test))):
            return why_unmatched(self.rows, rows, test, trust_ids=trust_ids)
        kept = np.flatnonzero(was >= 0)
        if copies_of(self.rows, test & ~np.isin(np.arange(len(test)), was), rows)[kept].any():
            return "are in another order"  # a test row has lost its id, and taken another's
        return why_unmatched(self.rows.take(was[kept]), rows.take(kept), test[was[kept]], trust_ids=trust_ids)


def _is_table(known: RowHashes, rows: RowHashes) -> bool:
    shared = known.ranks.keys() & rows.ranks.keys()
    kept = [name for name in shared if np.array_equal(np.sort(known.cells[name]), np.sort(rows.cells[name]))]
    names = kept if TARGET in kept and len(kept) > max(2, len(shared) / 2) else shared
    return same_rows(known, rows) or np.array_equal(np.sort(known.keys(names)), np.sort(rows.keys(names)))


def _dependent_rows(data: Data, sets: Sets) -> dict[str, Bools]:
    """Per role, the training rows that it says are not independent of the test rows."""
    test, train = sets == TEST, sets == TRAIN
    dependent = {}
    if data.whole_groups is not None:
        dependent["groups"] = train & np.isin(data.whole_groups, data.whole_groups[test])
    if data.time is not None and test.any():
        dependent["time"] = train & (data.time >= data.time[test].min())
    return dependent
