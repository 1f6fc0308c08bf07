"""Rows that are in both the training table and a separate test table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Bools, Floats
from foldwise.store.row_hashes import (
    TARGET,
    Hashes,
    RowKeys,
    TableValues,
    by_key,
    cell_hashes,
    identifies_rows,
    row_keys,
)

_MOST_CELLS = 3_000_000  # rows x columns tried as the one in other units
_FEWEST_PAIRS = 5  # to tell that a column is another version of itself
_RARELY_REPEATED = 0.01


@dataclass(frozen=True, eq=False)
class CopiedRows:
    training: Bools
    test: Bools

    @classmethod
    def of(
        cls, training: TableValues, test: TableValues, ids: tuple[NDArray[Any], NDArray[Any]] | None
    ) -> "CopiedRows":
        """Find the rows that the two tables share, even where a column has been rescaled.

        Coarse values that would repeat as often by chance don't count.
        """
        tables = by_key(training), by_key(test)
        ours, theirs = (
            {
                name: (_single_precision(*table[name]), table[name][0])
                for name, column in tables[0].items()
                if name in tables[1] and (name == TARGET or not identifies_rows(*column))
            }
            for table in tables
        )
        n_rows, n_test = len(ours[TARGET][0]), len(theirs[TARGET][0])

        def keys(names: list[str]) -> tuple[RowKeys, RowKeys]:
            return (
                row_keys([ours[name][0] for name in names], n_rows),
                row_keys([theirs[name][0] for name in names], n_test),
            )

        def agree(name: str, rows: NDArray[Any], test_rows: NDArray[Any]) -> bool:
            equal = np.mean(ours[name][0][rows] == theirs[name][0][test_rows]) > 0.9
            return bool(equal) or _proportional(ours[name][1][rows], theirs[name][1][test_rows])

        copied, test_copied = _repeated(*keys(list(ours)))
        predictors = list(ours)[1:]
        for name in predictors[: _MOST_CELLS // (n_rows * len(ours))]:
            partial = keys([other for other in ours if other != name])
            if (without_column := _repeated(*partial))[1].sum() > test_copied.sum():
                pairs = np.intersect1d(*partial, return_indices=True)[1:]
                if len(pairs[0]) >= _FEWEST_PAIRS and agree(name, *pairs):
                    copied, test_copied = without_column
        if ids is not None:
            rows, test_rows = np.intersect1d(ids[0].astype(str), ids[1].astype(str), return_indices=True)[1:]
            if (
                len(rows) >= _FEWEST_PAIRS
                and np.mean([agree(column_name, rows, test_rows) for column_name in ours]) > 0.7
            ):
                copied[rows] = test_copied[test_rows] = True
        return cls(copied, test_copied)


def _single_precision(values: Floats, labels: Any) -> Hashes:
    """Cell hashes in single precision, since a copy may have been through a program that keeps no more."""
    with np.errstate(over="ignore"):
        exact = labels is not None or np.array_equal(values, values.round(), equal_nan=True)
        return cell_hashes(values if exact else values.astype(np.float32).astype(np.float64), labels)


def _repeated(keys: RowKeys, test_keys: RowKeys) -> tuple[Bools, Bools]:
    test_copied = np.isin(test_keys, keys)
    if not test_copied.any():
        return np.zeros(len(keys), dtype=bool), test_copied
    copied = np.isin(keys, test_keys)
    by_chance = 1 - len(np.unique(keys)) / len(keys)
    is_beyond_chance = (
        by_chance < _RARELY_REPEATED
        or test_copied.mean() > 0.02 + 3 * by_chance
        or (np.count_nonzero(np.diff(test_keys)) >= 15 and test_keys.tobytes() in keys.tobytes())
        or (len(keys) >= 20 and np.array_equal(np.sort(keys), np.sort(test_keys)))
    )
    return copied & is_beyond_chance, test_copied & is_beyond_chance


def _proportional(first: Floats, second: Floats) -> bool:
    known = np.isfinite(first + second)
    first, second = first[known], second[known]
    if len(np.unique(first)) < _FEWEST_PAIRS or not np.ptp(second):
        return False
    return bool(abs(np.corrcoef(first, second)[0, 1]) > 0.995)
