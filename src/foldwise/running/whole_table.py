"""Indicators and filled gaps for all splits at once, and which splits would really see other columns."""

from itertools import starmap
from typing import Any

import numpy as np
from sklearn.preprocessing import OneHotEncoder

from foldwise.core.arrays import Bools, Floats
from foldwise.core.folds import Folds
from foldwise.engines.protocol import DeclinedError, Gaps
from foldwise.engines.training_sums import training_sums
from foldwise.models import estimators
from foldwise.running.plans import PipelineStep

_MOST_INDICATOR_CELLS = 2**25
_FURTHEST_MOVE = 0.1  # of a split's mean from the table's, in its standard deviations


def opened(step: PipelineStep, X: Any) -> tuple[list[PipelineStep], Floats, Floats] | None:
    """Take apart a ColumnTransformer like the built-in models', or return None for any other step.

    The parts are the steps for the numbers, the columns of numbers, and the columns of category codes.
    """
    if not estimators.is_sklearn(step.kind, "ColumnTransformer") or step.invalid:
        return None
    plain = step.settings["remainder"] == "drop" and step.settings["transformer_weights"] is None
    if not plain or type(X) is not np.ndarray or X.dtype != np.float64 or X.ndim != 2:
        return None
    match step.settings["transformers"]:
        case [("numbers", numeric, list(numbers)), ("categories", encoder, list(categories))]:
            usual = OneHotEncoder(handle_unknown="ignore", sparse_output=False).get_params()
            columns = [*numbers, *categories]
            if (
                type(encoder) is OneHotEncoder
                and repr(encoder.get_params()) == repr(usual)
                and all(type(column) is int and 0 <= column < X.shape[1] for column in columns)
                and categories
                and not np.isinf(X).any()
            ):
                steps = list(starmap(PipelineStep, estimators.steps(numeric, estimators.is_plain_pipeline)))
                return steps if numbers else [], X[:, numbers], X[:, categories]
    return None


def indicators(codes: Floats, folds: Folds) -> tuple[Floats, Bools]:
    """A column for each level, and the splits whose training rows lack one."""
    codings = [np.unique(column, return_inverse=True) for column in codes.T]
    if len(codes) * sum(len(levels) for levels, _ in codings) > _MOST_INDICATOR_CELLS:
        raise DeclinedError("the indicators are too many to keep")
    columns = np.hstack([own[:, None] == np.arange(len(levels)) for levels, own in codings], dtype=np.float64)
    return columns, np.asarray((training_sums(folds, columns) == 0).any(axis=1))


def filled(X: Floats, folds: Folds) -> tuple[Floats, Gaps, Bools]:
    """The table with its means in the gaps, and the splits whose own means are far from those."""
    missing = np.isnan(X)
    gapped = missing.any(axis=0)
    known = ~missing[:, gapped]
    with np.errstate(all="ignore"):  # a split without values fails the comparisons
        means = np.sum(X[:, gapped], axis=0, where=known) / known.sum(axis=0)
        offsets = np.where(known, X[:, gapped] - means, 0)
        counts, sums, squares = (
            training_sums(folds, values) for values in (known * 1.0, offsets, offsets**2)
        )
        own = sums / counts
        variances = squares / counts - own**2
        exact = variances * counts > 1e-3 * (offsets**2).sum(axis=0) + (1e-8 * means) ** 2 * counts
        near = (exact & (own**2 <= _FURTHEST_MOVE**2 * variances)).all(axis=1)
    moves = np.zeros((len(own), X.shape[1]))
    X = X.copy()
    moves[:, gapped] = np.where(near[:, None], own, 0)
    X[:, gapped] = np.where(known, X[:, gapped], means)
    return X, Gaps(missing, moves), ~near
