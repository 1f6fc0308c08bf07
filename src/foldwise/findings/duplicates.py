"""Copies of a row on both sides of a split."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Ints
from foldwise.findings.finding import Finding, ValidatedModel
from foldwise.findings.pairs import sample
from foldwise.folds import Folds
from foldwise.rounding import share

_LEAST_SHARE = 0.02  # fewer copies can't move a score by much
_LEAST_ROWS = 6
_SCREENING_COLUMNS = 2
_ROWS_VISITED = 3_000_000


def duplicate_rows(model: ValidatedModel) -> Iterator[Finding]:
    data, random = model.data, model.random()
    least = max(_LEAST_ROWS, _LEAST_SHARE * len(data))
    columns, some = [data.y, *data.X.T], sample(len(data), 1_000, random)
    ties = np.array([_chance_of_tie(column[some]) for column in columns])
    columns = [columns[position] for position in np.argsort(ties, kind="stable")]
    if len(columns) < 2 or ties.min() > 0.2 or _copies(_keys(columns[:_SCREENING_COLUMNS])) < least:
        return
    keys = _keys(columns)
    copies = _copies(keys)
    # Coarse values repeat by chance. Then so do shuffled ones, and near copies outnumber the true ones.
    if copies < least or copies < 0.6 * _copies(_keys(columns[1:] if len(columns) > 2 else columns)):
        return
    if copies < 4 * _copies(_keys(map(random.permutation, columns))):
        return
    crossing = _share_copied_in_training(np.unique(keys, return_inverse=True)[1], model.folds)
    if crossing >= _LEAST_SHARE:
        yield Finding(
            "duplicate-rows",
            f"{copies:,} rows repeat another's predictors and target exactly, so {share(crossing)} of the "
            "validation rows were also fitted to, which flatters the score.",
            "Remove the copies, or name the column that they share with --groups so that they stay together.",
            {"copies": copies, "share_with_twin": crossing},
        )


def _chance_of_tie(values: NDArray[Any]) -> float:
    return float(np.square(np.unique(values, return_counts=True)[1] / len(values)).sum())


def _keys(columns: Iterable[NDArray[Any]]) -> NDArray[np.uint64]:
    """A 64-bit hash of each row."""
    keys = np.zeros(1, dtype=np.uint64)
    for column in columns:
        values = np.where(np.isnan(column), np.inf, column + 0.0)  # one NaN and one zero
        keys = (keys ^ values.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(32)
    return keys


def _copies(keys: NDArray[np.uint64]) -> int:
    ordered = np.sort(keys)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _share_copied_in_training(kind: Ints, folds: Folds) -> float:
    """The share of validation rows with a copy among the training rows, over an even spread of splits."""
    if folds.leave_out is not None:
        return float((np.bincount(kind)[kind] > 1).mean())
    visits = min(folds.n_splits, max(2, _ROWS_VISITED // len(kind)))
    found = []
    for split in np.linspace(0, folds.n_splits - 1, visits).astype(int):
        fitted = np.bincount(kind[folds.train(split)], minlength=len(kind))
        found.append(fitted[kind[folds.validation(split)]] > 0)
    return float(np.concatenate(found).mean())
