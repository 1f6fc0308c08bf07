"""The space of the predictors, in which rows that a model sees as alike lie close together."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError

MOST_LEVELS = 100  # of one predictor; rarer ones count as unseen


@dataclass(frozen=True, eq=False, kw_only=True)
class PredictorSpace:
    """Standardised and weighted columns: one per number, and an indicator per category seen in training.

    A missing number sits at the mean, and a missing or unseen category has no indicator set. Columns that
    are constant or have no weight are left out, as no model can learn from them.
    """

    n_features: int
    source: Ints  # per column: the predictor that it comes from
    level: Floats  # the category that it indicates, or NaN for a number
    mean: Floats
    scale: Floats  # weight over standard deviation

    @classmethod
    def of(cls, data: Data, weights: Mapping[str, float] | ArrayLike | None = None) -> "PredictorSpace":
        columns: list[tuple[int, float, float, float]] = []
        n = len(data)
        for source, (name, weight) in enumerate(zip(data.features, _weights(data, weights), strict=True)):
            values = data.X[:, source].copy()
            values = values[np.isfinite(values)]
            if weight <= 0 or len(values) < 2:
                continue
            if name in data.levels:
                counts = np.bincount(values.astype(np.intp))
                for level in np.sort(np.argsort(-counts, kind="stable")[:MOST_LEVELS]):
                    if 0 < (share := counts[level] / n) < 1:
                        columns.append(
                            (source, level, share, weight / np.sqrt(share * (1 - share) * n / (n - 1)))
                        )
            elif values.min() < values.max():
                columns.append((source, np.nan, values.mean(), weight / values.std(ddof=1)))
        if not columns:
            raise InputError(
                f"None of the {len(data.features):,} predictors both varies and has a weight above 0, "
                "so rows can't be compared; add one that does."
            )
        sources, levels, means, scales = np.array(columns).T
        return cls(
            n_features=len(data.features),
            source=sources.astype(np.intp),
            level=levels,
            mean=means,
            scale=scales,
        )

    def transform(self, X: Floats) -> Floats:
        """Where rows lie, given in the coding of the Data's own `X`."""
        columns = X[:, self.source]
        indicator = ~np.isnan(self.level)
        columns[:, indicator] = columns[:, indicator] == self.level[indicator]
        columns -= self.mean
        columns *= self.scale
        # Infinite values must come out far away, and still be safe to square.
        return np.ascontiguousarray(np.clip(np.nan_to_num(columns, copy=False), -1e100, 1e100))


def _weights(data: Data, weights: Mapping[str, float] | ArrayLike | None) -> Floats:
    count = len(data.features)
    if weights is None:
        return np.ones(count)
    if isinstance(weights, Mapping):
        values = np.zeros(count)
        values[data.positions(list(weights))] = list(weights.values())
    else:
        values = np.asarray(weights, dtype=np.float64)
    if values.shape != (count,) or not np.isfinite(values).all():
        raise InputError(
            f"There are {count:,} predictors but {np.isfinite(values).sum():,} finite weights; "
            "give one for each."
        )
    return values
