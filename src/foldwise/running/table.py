"""The rows that every fit shares, and the forms in which estimators and engines take them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn import get_config
from sklearn.utils import _safe_indexing, check_array  # both are in scikit-learn's API reference

from foldwise.arrays import Floats, Ints
from foldwise.folds import Folds
from foldwise.models import fitting
from foldwise.running.work import RunSettings, Work


@dataclass(frozen=True, eq=False, kw_only=True)
class Table:
    """All that a worker needs besides its task; it is sent once."""

    X: Any
    y: NDArray[Any]
    classes: NDArray[Any] | None
    folds: Folds
    weights: Floats | None
    proba: bool
    decision: bool
    seed: int | None
    config: dict[str, Any]  # scikit-learn's, which other threads and processes don't inherit

    @classmethod
    def of(cls, work: Work, settings: RunSettings) -> "Table":
        by_rows = issparse(work.X) and work.X.format not in ("csr", "csc")
        return cls(
            X=work.X.tocsr() if by_rows else work.X,
            y=np.asarray(work.y),
            classes=None if work.classes is None else np.asarray(work.classes),
            folds=work.folds,
            weights=None if work.weights is None else np.asarray(work.weights, dtype=np.float64),
            proba=work.proba,
            decision=work.decision,
            seed=settings.seed,
            config=get_config(),
        )

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @property
    def n_cells(self) -> int:
        return int(np.prod(self.X.shape)) if hasattr(self.X, "shape") else len(self.X)

    @cached_property
    def target(self) -> NDArray[Any] | str:
        """`y` as fast engines take it, or why they can't."""
        y, weights = self.y, self.weights
        if weights is not None and not (np.isfinite(weights).all() and weights.min() >= 0 < weights.max()):
            return "the weights are negative, missing or all zero"
        if self.classes is not None:
            return fitting.positions(y, self.classes)
        if y.ndim != 1 or not _converts_exactly(y.dtype) or not np.isfinite(y).all():
            return "the target is not one finite number in double precision for each row"
        return y.astype(np.float64, copy=False)


@dataclass(frozen=True, eq=False)
class Matrix:
    """Dense, finite, read-only rows."""

    values: Floats
    converted: bool  # whether the estimator would have been given integers


def as_matrix(X: Any) -> Matrix | str:
    """`X` as fast engines take it, not copied if it is float64 already, or why they can't."""
    if issparse(X):
        return "the predictors are a sparse matrix"
    if type(X) is not np.ndarray:
        if len({isinstance(name, str) for name in getattr(X, "columns", ())}) > 1:
            return "only some of the columns have names"
        try:
            X = check_array(X, ensure_all_finite=False)
        except (TypeError, ValueError):
            return "the predictors are not all numbers"
    if X.ndim != 2 or not len(X) or X.dtype.kind not in "fiub":
        return "the predictors are not a table of numbers"
    if not _converts_exactly(X.dtype):
        return "the predictors are not in double precision, so the estimator would round differently"
    values = np.asarray(X, dtype=np.float64).view()
    values.flags.writeable = False
    with np.errstate(all="ignore"):
        if not np.isfinite(values.sum()):
            return "some predictors are missing or infinite"
    return Matrix(values, X.dtype != np.float64)


def take(X: Any, positions: Ints | None, *, axis: int = 0) -> Any:
    """A copy of some rows or columns, in the same kind of container; `X` itself for None."""
    if positions is None:
        return X
    if isinstance(X, np.ndarray):
        return np.asarray(X[:, positions] if axis else X[positions])
    return _safe_indexing(X, positions, axis=axis)


def block(X: Any, rows: Ints, columns: Ints | None) -> Any:
    """Some rows of some columns, laid out in memory as if the table had only those columns.

    The layout changes the last bits of a scaler's sums, and so how tied distances fall.
    """
    if columns is not None and isinstance(X, np.ndarray):
        return np.asarray(X[np.ix_(rows, columns)])
    return take(take(X, columns, axis=1), rows)


def _converts_exactly(dtype: np.dtype[Any]) -> bool:
    return dtype == np.float64 or dtype.kind in "iub"
