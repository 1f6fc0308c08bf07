"""Copies of a row on both sides of a split."""

from collections.abc import Iterator

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.folds import Folds
from foldwise.core.rounding import share
from foldwise.findings.finding import Finding, ValidatedModel
from foldwise.splitters.copies import find_copies

_ROWS_VISITED = 3_000_000


def duplicate_rows(model: ValidatedModel) -> Iterator[Finding]:
    """The default folds keep copies together, but a named splitter does as it is told."""
    if (kind := find_copies(model.data)) is None:
        return
    copies = len(kind) - int(kind.max()) - 1
    if crossing := _share_copied_in_training(kind, model.folds):
        yield Finding(
            "duplicate-rows",
            f"{copies:,} rows repeat another's predictors and target exactly, so {share(crossing)} of the "
            "validation rows were also fitted to, which flatters the score.",
            "Remove the copies, or give --cv only a number of folds, which keeps them together.",
            {"copies": copies, "share_with_twin": crossing},
        )


def _share_copied_in_training(kind: Ints, folds: Folds) -> float:
    """The share of validation rows with a copy among the training rows, over an even spread of splits."""
    if folds.leave_out is not None:
        return float((np.bincount(kind)[kind] > 1).mean())
    visits = min(folds.n_splits, max(2, _ROWS_VISITED // len(kind)))
    copies = []
    for split in np.linspace(0, folds.n_splits - 1, visits).astype(int):
        fitted = np.bincount(kind[folds.train(split)], minlength=len(kind))
        copies.append(fitted[kind[folds.validation(split)]] > 0)
    return float(np.concatenate(copies).mean())
