"""Clusters of correlated predictors, which importance shuffles together.

Shuffled alone, one band of a spectrum looks idle if its neighbours cover for it, and vital if the model
takes their difference; and either way the rows become ones that can't occur.
"""

from collections.abc import Sequence

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.models import Equation

Cluster = tuple[str, ...]  # the first is its leader

CORRELATION = 0.9  # Spearman's, with the leader, in either direction
_MOST_SHUFFLED, _SHORTLISTED = 500, 50
_SCREENED_ROWS, _RANKED_ROWS, _FEWEST_ROWS = 2_000, 300, 15


def clusters(features: Sequence[str], data: Data, equation: Equation | None) -> list[Cluster]:
    """What to shuffle, from one split's training rows and the equation fitted to them.

    The strongest numeric predictor gathers all that follow it closely, then the strongest of the rest, and
    so on. Shuffling takes time in the square of the predictors, so a very wide table stops at the strongest.
    """
    numbers = [name for name in features if name not in data.levels]
    clusters: list[Cluster] = [(name,) for name in features if name in data.levels]
    if numbers:
        step = len(data) // _SCREENED_ROWS + 1
        X = data.X[::step, data.positions(numbers)]
        known = np.maximum(np.sum(~np.isnan(X), axis=0), 1)
        X = np.nan_to_num(X - np.nansum(X, axis=0) / known)
        order = np.argsort(-_strength(numbers, X, data.y[::step], data, equation), kind="stable")
        ranks, free = _unit_ranks(X[:: len(X) // _RANKED_ROWS + 1].T[order]), np.arange(len(numbers))
        for _ in range(len(numbers) if len(numbers) <= _MOST_SHUFFLED else _SHORTLISTED):
            if len(free):
                close = (np.abs(ranks @ ranks[free[0]])[free] >= CORRELATION) & (len(X) >= _FEWEST_ROWS)
                close[0] = True
                clusters.append(tuple(numbers[at] for at in order[free[close]]))
                free = free[~close]
    position = {name: at for at, name in enumerate(features)}
    return sorted(clusters, key=lambda cluster: position[cluster[0]])


def _strength(numbers: list[str], X: Floats, y: Floats, data: Data, equation: Equation | None) -> Floats:
    """Standardised coefficients, or else how far the target's mean differs between a predictor's quarters."""
    slopes = dict(zip(equation.terms, equation.values, strict=True)) if equation else {}
    if slopes.keys() >= set(numbers):
        return np.asarray(np.linalg.norm([slopes[name] for name in numbers], axis=1) * X.std(axis=0))
    targets = np.eye(len(data.classes))[y.astype(np.intp)] if data.classes else y[:, None]
    targets = targets - targets.mean(axis=0)
    quarters = sum(edge < X for edge in np.quantile(X, [0.25, 0.5, 0.75], axis=0))
    members = (np.equal(quarters, quarter) for quarter in range(4))
    return np.asarray(
        sum(
            ((targets.T @ indicators) ** 2).sum(axis=0) / indicators.sum(axis=0).clip(1)
            for indicators in members
        )
    )


def _unit_ranks(lines: Floats) -> Floats:
    """Lines whose products are rank correlations; a constant one is all 0."""
    from scipy.stats import rankdata

    ranks = rankdata(lines, axis=1) - (lines.shape[1] + 1) / 2
    return np.asarray(
        ranks / np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1e-9), dtype=np.float32
    )
