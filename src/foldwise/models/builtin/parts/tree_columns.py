"""A table as trees take it: one column for each predictor, whatever its kind."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from foldwise.core.arrays import Floats, Ints
from foldwise.models.estimators import OwnEstimator

_SAMPLED_ROWS = 1_000
_PRIOR_ROWS = 5  # a level's mean is shrunk as if it had this many more, ordinary rows


class TreeColumns(OwnEstimator, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Numbers are scaled about their median and rounded, so that they are split alike in any units.

    Args:
        categories: The columns that hold codes of levels. A missing value is a level of its own.
        native: Whether the model splits on categories and missing values itself. Otherwise levels are
            ordered by their mean target (Wright and König 2019), and missing numbers get the median.
        most_levels: Rarer levels than this many are taken as unseen.
    """

    stored_name = "foldwise.models.tree_columns.TreeColumns"

    def __init__(
        self, categories: tuple[int, ...] = (), *, native: bool = True, most_levels: int | None = None
    ) -> None:
        self.categories = categories
        self.native = native
        self.most_levels = most_levels

    def fit(self, X: Floats, y: Any) -> Self:
        some = X[:: len(X) // _SAMPLED_ROWS + 1]
        self.centre_ = _middles(some)
        gaps = np.abs(some - self.centre_)
        self.scale_ = _middles(np.where(gaps > 0, gaps, np.nan))
        for column in np.flatnonzero(self.scale_ == 0).tolist():  # it varies in few rows, if any
            self.scale_[column] = (
                np.nan_to_num(np.fmax.reduce(np.abs(X[:, column] - self.centre_[column]))) or 1.0
            )
        self.codes_ = {}
        for column in self.categories:
            levels = _levels(X[:, column])
            counts = np.bincount(levels, minlength=levels.max() + 2)  # the last stands for any unseen level
            if self.native:
                kept = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)][: self.most_levels]
                self.codes_[column] = np.full(len(counts), np.nan)
                self.codes_[column][kept] = np.arange(len(kept))
            else:
                self.codes_[column] = _mean_targets(levels, counts, np.asarray(y))
        return self

    def transform(self, X: Floats) -> Any:
        columns = ((X - self.centre_) / self.scale_).clip(-1e30, 1e30).astype(np.float32)
        for column, codes in self.codes_.items():
            columns[:, column] = codes.take(_levels(X[:, column]), mode="clip")
        return columns if self.native else np.nan_to_num(columns, copy=False)


def _middles(X: Floats) -> Floats:
    """Each column's middle known value, or 0."""
    middle = np.count_nonzero(~np.isnan(X), axis=0) // 2
    return np.asarray(np.nan_to_num(np.sort(X, axis=0)[middle, np.arange(X.shape[1])]))


def _levels(codes: Floats) -> Ints:
    return np.nan_to_num(codes + 1).astype(np.intp)


def _mean_targets(levels: Ints, counts: Ints, y: Any) -> Floats:
    """Each level's mean target, less the overall mean.

    For classes, the first principal component of its shares.
    """
    if y.dtype.kind == "f":
        return np.asarray(np.bincount(levels, y - y.mean(), len(counts)) / (counts + _PRIOR_ROWS))
    table = np.zeros((len(counts), y.max() + 1))
    np.add.at(table, (levels, y), 1)
    shares = (table - np.outer(counts, table.sum(axis=0) / len(y))) / (counts + _PRIOR_ROWS)[:, None]
    direction = np.linalg.svd(shares * np.sqrt(counts)[:, None], full_matrices=False)[2][0]
    return np.asarray(shares @ (direction * np.sign(direction @ np.arange(len(direction)) or 1)))
