"""Recognising a table's rows after it has been edited, from hashes of its cells."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Bools, Floats, Ints

# By name, the target first: numbers, or else positions in the labels beside them.
TableValues: TypeAlias = Mapping[str, tuple[Floats, Sequence[Any] | None]]
Hashes: TypeAlias = NDArray[np.uint32]
RowKeys: TypeAlias = NDArray[np.uint64]

TARGET = "target"
_MOST_CELLS = 3_000_000
_FEWEST_COLUMNS = 3
_MOST_COLUMNS = 40
_SAMPLED_ROWS = 1_000
_COMPARED_ROWS = 2_000  # of each set; where more have changed, these are enough to show a move


@dataclass(frozen=True, eq=False)
class RowHashes:
    """Hashes and ranks of the target and the columns that best tell rows apart. Ranks outlast new units."""

    cells: Mapping[str, Hashes]
    # Identifiers have no ranks: they may have been reassigned, so they can't show that a row stayed put.
    ranks: Mapping[str, Hashes]

    @classmethod
    def of(cls, table: TableValues, *, prefer: Iterable[str] = ()) -> "RowHashes":
        columns = by_key(table)
        preferred = {TARGET, *prefer}
        n_rows = len(columns[TARGET][0])
        variety = {
            name: len(np.unique(values[:: n_rows // _SAMPLED_ROWS + 1]))
            for name, (values, _) in columns.items()
        }
        names = sorted(variety, key=lambda name: (name != TARGET, name not in preferred, -variety[name]))
        names = names[: np.clip(_MOST_CELLS // n_rows, _FEWEST_COLUMNS, _MOST_COLUMNS)]
        ranked = [name for name in names if name == TARGET or not identifies_rows(*columns[name])]
        return cls(
            {name: cell_hashes(*columns[name]) for name in names},
            {name: _ranks(columns[name][0]) for name in ranked},
        )

    def __len__(self) -> int:
        return len(self.cells[TARGET])

    def take(self, rows: Ints) -> "RowHashes":
        ranks = {name: _ranks(hashes[rows]) for name, hashes in self.ranks.items()}
        return RowHashes({name: hashes[rows] for name, hashes in self.cells.items()}, ranks)

    def keys(self, names: Iterable[str]) -> RowKeys:
        return row_keys([self.cells[name] for name in names], len(self))


def why_unmatched(old: RowHashes, new: RowHashes, test: Bools, *, trust_ids: bool) -> str | None:
    """Why the `test` rows may not be where they were, given each row as it was and as it is now.

    Columns may have been added, dropped, renamed or rescaled, and cells corrected. What can't be told from a
    move counts as one, unless the rows were paired by ids that we `trust_ids`.
    """
    pairs = _paired_columns(old, new)

    def tell_test_rows_apart(columns: Iterable[Hashes]) -> bool:
        keys = row_keys(list(columns), len(old))
        return not np.isin(keys[test], keys[~test]).any()

    if tell_test_rows_apart(was for was, now in pairs.values() if np.array_equal(was, now)):
        return None
    before, after = ([pair[side] for pair in pairs.values()] for side in (0, 1))
    identifiers = () if trust_ids else (old.cells.keys() - old.ranks.keys()) & new.cells.keys()
    if any(np.isin(new.cells[name][~test], old.cells[name][test]).any() for name in identifiers):
        return "are in another order"
    lost = old.ranks.keys() - pairs.keys()
    if lost and len(new.ranks) > len(pairs) and not tell_test_rows_apart(before):
        if any(_shuffled(old.cells[name], new.cells[name]) for name in lost & new.cells.keys()):
            return "are in another order"
        if not trust_ids and is_sorted_into_runs(row_keys(before, len(old))):
            return "have too little in common with what they were"
    return "are in another order" if pairs and _crossed(before, after, test, exactly=trust_ids) else None


def copies_of(old: RowHashes, rows: Bools, new: RowHashes) -> Bools:
    """Which new rows repeat one of the old `rows` and none of the others."""
    shared = [name for name in old.ranks if name in new.cells]
    names = [name for name in shared if np.isin(new.cells[name], old.cells[name]).mean() > 0.1]
    keys = old.keys(names)
    return np.isin(new.keys(names), np.setdiff1d(keys[rows], keys[~rows]))


def lookalikes(old: RowHashes, rows: Bools, new: RowHashes, was: Ints) -> Bools:
    """Which new rows could be one of the old `rows`, going by the columns that have kept their values.

    `was` gives each new row's old position, or -1. One cell may differ, if the others single the row out.
    """
    kept = was >= 0
    added = [name for name in new.cells if name not in old.cells]
    steady = [
        (old.cells[name], new.cells[other])
        for name in old.ranks
        for other in ([name] if name in new.cells else added)
        if _mostly_equal(old.cells[name][was[kept]], new.cells[other][kept])
    ]

    def keys(without: int | None) -> tuple[RowKeys, RowKeys]:
        pairs = [pair for at, pair in enumerate(steady) if at != without]
        old_keys = row_keys([old_cells for old_cells, _ in pairs], len(old))
        new_keys = row_keys([new_cells for _, new_cells in pairs], len(new))
        return old_keys, new_keys

    before, after = keys(None)
    alike = np.isin(after, before[rows])
    for before, after in map(keys, range(len(steady))):
        alike |= np.isin(after, np.setdiff1d(before[rows], before[~rows]))
    return alike


def same_rows(first: RowHashes, second: RowHashes) -> bool:
    """Whether two sets of rows are plainly the same ones, some edits apart."""
    pairs = _paired_columns(first, second) if len(first) == len(second) else {}
    if TARGET in pairs and not all(is_sorted_into_runs(was) for was, _ in pairs.values()):
        return True
    names = first.ranks.keys() & second.ranks.keys()
    shared = np.intersect1d(first.keys(names), second.keys(names))
    return len(shared) > max(len(first), len(second)) / 2


def is_sorted_into_runs(keys: NDArray[Any]) -> bool:
    """Whether equal values sit together, so that rows could shift along without it showing."""
    return bool(np.mean(keys[1:] != keys[:-1]) <= _differ_by_chance(keys, keys) / 2)


def value_bits(values: Floats, labels: Sequence[Any] | None = None) -> RowKeys:
    """One bit pattern per value, whatever other labels there are: a single NaN, and no negative zero."""
    if labels is not None:
        lookup = np.array([*(crc32(str(label).casefold().encode()) for label in labels), np.nan])
        values = lookup[np.nan_to_num(values, nan=len(labels)).astype(np.intp)]
    return np.where(np.isnan(values), np.nan, values + 0.0).astype("<f8", copy=False).view("<u8")


def scrambled(bits: RowKeys) -> RowKeys:
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return bits


def _paired_columns(old: RowHashes, new: RowHashes) -> dict[str, tuple[Hashes, Hashes]]:
    """The old columns that are mostly as they were, row for row, each with its new version."""
    pairs = {}
    added = [name for name in new.cells if name not in old.cells]
    for name, ranks in old.ranks.items():
        others = [name] if name in new.cells else added
        options = [(old.cells[name], new.cells[other]) for other in others]
        if not _rises_or_falls(ranks):  # or any other sorted values would have the same ranks
            options += [(ranks, new.ranks[other]) for other in others if other in new.ranks]
        alike = [pair for pair in options if _mostly_equal(*pair)]
        if alike:
            pairs[name] = min(alike, key=lambda pair: np.count_nonzero(pair[0] != pair[1]))
    return pairs


def _mostly_equal(was: Hashes, now: Hashes) -> bool:
    return bool(np.mean(was != now) <= _differ_by_chance(was, now) / 2)


def _shuffled(was: Hashes, now: Hashes) -> bool:
    """Whether a column has its old values in other rows, as it wouldn't if it were rounded or recoded."""
    values = len(np.unique(was))
    pairs = len(np.unique(row_keys([was, now], len(was))))
    recoded = pairs <= 1.1 * values < len(was) / 2
    return not recoded and min(np.isin(now, was).mean(), np.isin(was, now).mean()) > 0.5


def _crossed(before: list[Hashes], after: list[Hashes], test: Bools, *, exactly: bool) -> bool:
    """Whether a changed row is more like an old row of the other set than like its old self."""
    was, now = np.column_stack(before), np.column_stack(after)
    unchanged = (was == now).sum(axis=1)
    changed = unchanged < len(before)
    old_keys, new_keys = row_keys(before, len(was)), row_keys(after, len(now))
    if np.isin(new_keys[changed & ~test], np.setdiff1d(old_keys[test], old_keys[~test])).any():
        return True
    sides = [np.flatnonzero(changed & side)[:_COMPARED_ROWS] for side in (test, ~test)]
    for rows, others in (sides, sides[::-1]):
        likeness = sum(new[rows, None] == old[others] for old, new in zip(before, after, strict=True))
        if np.any(likeness > (len(before) - 1 if exactly else unchanged[rows, None])):
            return True
    return False


def _differ_by_chance(first: NDArray[Any], second: NDArray[Any]) -> float:
    rows = np.random.default_rng(0).integers(len(first), size=(2, 4 * _SAMPLED_ROWS))
    return float(np.mean(first[rows[0]] != second[rows[1]]))


def _rises_or_falls(ranks: Hashes) -> bool:
    steps = np.sign(np.diff(ranks.astype(np.int64)))
    return bool(abs(steps.sum()) > 0.8 * np.count_nonzero(steps))


def identifies_rows(values: Floats, labels: Sequence[Any] | None) -> bool:
    """Whether a column holds row numbers, or a label for each row."""
    if labels is not None:
        return len(labels) >= len(values)
    return all((np.diff(part) == 1).all() for part in (values[:8], values))


def by_key(table: TableValues) -> dict[str, tuple[Floats, Sequence[Any] | None]]:
    target, *others = table
    return {TARGET: table[target]} | {f"column:{name.casefold()}": table[name] for name in others}


def rows_of(table: TableValues, rows: Ints) -> TableValues:
    """The table with only these rows, whose positions must be in rising order."""
    if len(rows) == len(next(iter(table.values()))[0]):
        return table
    return {name: (values[rows], labels) for name, (values, labels) in table.items()}


def cell_hashes(values: Floats, labels: Sequence[Any] | None) -> Hashes:
    return (scrambled(value_bits(values, labels)) >> np.uint64(32)).astype(np.uint32)


def _ranks(values: NDArray[Any]) -> Hashes:
    return np.unique(values, return_inverse=True)[1].astype(np.uint32)


def row_keys(columns: Sequence[Hashes], n_rows: int) -> RowKeys:
    keys = np.zeros(n_rows, dtype=np.uint64)
    for column in columns:
        keys = scrambled(keys + column + np.uint64(1))
    return keys
