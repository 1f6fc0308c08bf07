"""Exact copies of rows, told apart from coarse values that repeat by chance."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Ints
from foldwise.core.data import Data
from foldwise.geometry.points import some_of
from foldwise.splitters.groups import count_groups, numbered

DISTINCT_ROW = "distinct row"  # the unit that a row and its copies make
COPIES = "(copies)"  # the column in which test rows carry what `find_copies` found
TOGETHER = ", with copies of a row kept together"
_LEAST_SHARE = 0.02  # of the rows, or of one class; fewer copies can't move a score by much
_LEAST_COPIES = 6
_LEAST_UNITS = 10  # with fewer, there is nothing to validate on
_LEAST_EVEN = 20  # counts, which are all even by chance once in a million tables
_BEYOND_CHANCE = 4  # times as many

Keys: TypeAlias = NDArray[np.uint64]
Column: TypeAlias = NDArray[Any]


def find_copies(data: Data) -> Ints | None:
    """Per row, a number from 0 that its copies share; None if chance explains the rows that repeat.

    Copies have the same predictors and target, and the same time, place and known group where declared.
    """
    if len(data) < _LEAST_COPIES + _LEAST_UNITS or not data.X.shape[1]:
        return None
    columns = [data.y, *data.X.T]
    if data.coords is not None:
        columns.extend(data.coords.T)
    if data.time is not None:
        columns.append(data.time.view(np.int64))
    if data.known_groups is not None:
        columns.append(data.known_groups)
    stratum = data.y if data.classes else np.zeros(len(data), dtype=np.intp)
    least = np.maximum(_LEAST_COPIES, _LEAST_SHARE * np.bincount(stratum))
    # Most tables are cleared by one sort, of their two finest columns.
    some = some_of(len(data), 1_000)
    finest = np.argsort([-len(np.unique(column[some])) for column in columns], kind="stable")[:2]
    if _repeats(_keys(columns, finest)) < least.min():
        return None
    keys = _keys(columns, range(len(columns)))
    _, first, distinct_row = np.unique(keys, return_index=True, return_inverse=True)
    copies = np.bincount(stratum) - np.bincount(stratum[first], minlength=len(least))
    if len(first) < max(_LEAST_UNITS, 2 * len(data.classes)) or (copies < least).all():
        return None
    # In table order, since the hashes' order would give each target of a table other test rows and folds.
    distinct_row = np.argsort(np.argsort(first))[distinct_row]
    first = np.sort(first)
    sizes = np.bincount(distinct_row)
    return (
        distinct_row if _beyond_chance(columns, stratum, keys, first, sizes) else _pasted(distinct_row, sizes)
    )


def with_copies_grouped(data: Data, copies: Ints | None) -> Data:
    """The same rows with groups that hold every row's copies; `data` itself if its roles do so already."""
    if copies is None or data.known_groups is not None:  # folds within groups look for copies themselves
        return data
    if data.whole_groups is None:  # copies share their date and place, which the defaults never divide
        return data if data.structured else replace(data, groups=copies)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    group = numbered(data.whole_groups)
    n_groups = count_groups(data.whole_groups)
    size = n_groups + int(copies.max()) + 1
    links = coo_array((np.ones(len(data)), (group, n_groups + copies)), shape=(size, size))
    joined = numbered(connected_components(links, directed=False)[1][group].astype(np.intp))
    enough = min(_LEAST_UNITS, max(3, n_groups / 2)) <= joined.max() + 1 < n_groups
    return replace(data, groups=joined) if enough else data


def _beyond_chance(columns: Sequence[Column], stratum: Ints, keys: Keys, first: Ints, sizes: Ints) -> bool:
    """Whether more rows repeat than chance explains.

    `first` and `sizes` are each distinct row's position, and how often it occurs.
    """
    rng = np.random.default_rng(0)
    copies = len(keys) - len(first)
    repeated = sizes > 1
    if 2 * sizes.max() > copies:  # one common row, such as that of an empty trap
        return False
    # Coarse values repeat even when each column is shuffled.
    shuffled = _keys([rng.permutation(column) for column in columns], range(len(columns)))
    if copies < _BEYOND_CHANCE * _repeats(shuffled):
        return False
    # Columns that go together repeat more often than that. But then they give near copies too, which differ
    # in one column. Those say nothing of a column so fine that hardly any rows would share it by chance.
    near = 0
    order = rng.permutation(len(keys))
    for position, column in enumerate(columns):
        own = _hashes(column, position)
        _, alike, counts = np.unique((keys - own)[first], return_inverse=True, return_counts=True)
        shuffled = keys - own + own[order]
        differing = int(np.count_nonzero(counts[alike[repeated]] > 1))
        if differing:
            near += min(differing, _repeats(shuffled))
        if 2 * near > repeated.sum():
            return False
        # A site's rows share its predictors. They leak only if they share the target as well.
        if position == 0 and np.ptp(column):
            distinct = np.unique(shuffled, return_index=True)[1]
            excess = np.bincount(stratum[order][distinct]) - np.bincount(stratum[first])
            if max(excess.sum(), excess.max()) < max(3, _BEYOND_CHANCE * near):
                return False
    return True


def _pasted(distinct_row: Ints, sizes: Ints) -> Ints | None:
    """Per row, a number that its copies share, if the whole table was pasted several times; else None.

    However coarse a table is, pasting it twice makes every count even. Its own repeats stay apart.
    """
    times = int(np.gcd.reduce(sizes))
    designed = sizes.min() == sizes.max() > 3  # an experiment's replicates
    if times == 1 or designed or len(sizes) < _LEAST_EVEN:
        return None
    order = np.argsort(distinct_row, kind="stable")
    copies = np.empty_like(distinct_row)
    start = (np.cumsum(sizes) - sizes)[distinct_row[order]]
    originals = sizes[distinct_row[order]] // times
    copies[order] = start // times + (np.arange(len(distinct_row)) - start) % originals
    return copies


def _keys(columns: Sequence[Column], positions: Iterable[int]) -> Keys:
    """A 64-bit hash of each row. It is a sum, so that a column can be taken out again."""
    keys = np.zeros(len(columns[0]), dtype=np.uint64)
    for position in positions:
        keys += _hashes(columns[position], int(position))
    return keys


def _hashes(column: Column, position: int) -> Keys:
    values = np.where(np.isnan(column), np.nan, column + np.float64(0))  # one NaN and one zero
    bits: Keys = values.view(np.uint64) + np.uint64(0x9E3779B97F4A7C15 * (position + 1) % 2**64)
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits ^= bits >> np.uint64(31)
        bits *= np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


def _repeats(keys: Keys) -> int:
    ordered = np.sort(keys)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))
