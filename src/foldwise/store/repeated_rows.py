"""Telling copies of a study's rows from new rows that happen to have the same values."""

from collections.abc import Sequence

import numpy as np

from foldwise.core.arrays import Bools, Ints
from foldwise.store.copied_rows import CopiedRows
from foldwise.store.row_hashes import RowKeys, TableValues, cell_hashes, row_keys

_UNLIKELY = 0.002  # for so many rows to match by chance
_DEPENDENCE = 10  # related columns agree together up to this many times as often as unrelated ones
_FEWEST_WHOLE = 15  # rows, for a set that matches as a whole to be no accident
_LEAST_COPIED = 0.8  # of the rows that repeat all else; with fewer equal targets, they are further visits


def copies(known: TableValues, new: TableValues, study: TableValues) -> Bools:
    """The new rows that copy `known` ones. The `study`'s rows show how often values repeat by chance."""
    none = np.zeros(_length(new), dtype=bool)
    if not _length(known):
        return none
    copied = CopiedRows.of(known, new, None)
    if not (count := int(copied.test.sum())):
        return none
    if count >= _FEWEST_WHOLE and (copied.training.all() or copied.test.all()):
        return copied.test
    if not _is_beyond_chance(count, _expected_matches(known, new, study, _shared(known, new))):
        return none
    return none if count < _LEAST_COPIED * revisits(known, new, study).sum() else copied.test


def revisits(known: TableValues, new: TableValues, study: TableValues) -> Bools:
    """The new rows that repeat `known` ones in all but perhaps the target, if chance can't explain them."""
    names = _shared(known, new)[1:]
    matches = np.isin(_keys(new, names), _keys(known, names))
    if not matches.any():
        return matches
    return np.asarray(matches & _is_beyond_chance(matches.sum(), _expected_matches(known, new, study, names)))


def copies_by_id(study: TableValues, new: TableValues, was: Ints) -> Bools:
    """The new rows that equal the study's row of the same id, which is at `was`, or -1 for none.

    A new table may number its rows from 1 again, so an id alone shows nothing.
    """
    names = _shared(study, new)
    paired = was >= 0
    matches = paired & (_keys(new, names) == _keys(study, names)[was])
    expected = paired.sum() * _chance_of_match([study, new], names)
    is_copy = _is_beyond_chance(matches.sum(), expected) and matches.sum() >= _LEAST_COPIED * paired.sum()
    return np.asarray(matches & is_copy)


def _expected_matches(known: TableValues, new: TableValues, study: TableValues, names: list[str]) -> float:
    return _length(new) * (1 - (1 - _chance_of_match([study, new], names)) ** _length(known))


def _is_beyond_chance(count: int, expected: float) -> bool:
    from scipy.special import gammainc

    return bool(count and gammainc(count, expected) < _UNLIKELY)  # a Poisson count's upper tail


def _chance_of_match(tables: Sequence[TableValues], names: list[str]) -> float:
    """How often two rows of one table agree in all of these columns.

    A small table may hold no such pair by luck. Then the columns' own repeats say whether one was near.
    """
    pairs = max(1, sum(_length(table) * (_length(table) - 1) for table in tables) // 2)

    def share_equal(columns: list[str]) -> float:
        counts = np.concatenate([np.unique(_keys(table, columns), return_counts=True)[1] for table in tables])
        return float(counts @ (counts - 1) / 2 / pairs)

    together = share_equal(names)
    unrelated = np.prod([share_equal([name]) for name in names])
    return min(1.0, float(np.clip(_DEPENDENCE * unrelated, together, together + 1 / pairs)))


def _keys(table: TableValues, names: list[str]) -> RowKeys:
    return row_keys([cell_hashes(*table[name]) for name in names], _length(table))


def _shared(known: TableValues, new: TableValues) -> list[str]:
    """The names of the columns that both tables have, the target first."""
    return [name for name in known if name in new]


def _length(table: TableValues) -> int:
    return len(next(iter(table.values()))[0])
