"""Predictors that were made from the target's own earlier values, such as last year's or a running mean."""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.series.history import step_keys

_MOST_LAGS = 14
_ROWS = 2_000
_EXPLAINED = 0.995  # of a column's changes from row to row
_NEEDED = 5  # times as much is left unexplained without the nearest lag
_DISORDER = 0.02  # the most that a copy has, as a share of chance's
_LEAST_CHANCES = 10  # to go the wrong way, for their absence to mean anything


def copied_past(X: Floats, y: Floats, series: Ints, index: Ints) -> dict[int, int]:
    """For each column that is made from recent targets: how many steps back the nearest one lies."""
    order = np.lexsort((index, series))
    copied = _weighted_sums(X, y, series, order) | _monotone_copies(X, y, series, index, order)
    return dict(sorted(copied.items()))


def _monotone_copies(X: Floats, y: Floats, series: Ints, index: Ints, order: Ints) -> dict[int, int]:
    """Columns that rise and fall with one earlier target, as its logarithm does. Gaps don't hide them."""
    rows = order[-_ROWS // 4 :]
    keys = step_keys(series[rows], index[rows])
    copied: dict[int, int] = {}
    is_unlike_target = _disorder(X[rows], y[rows], series[rows]) > 10 * _DISORDER
    for lag in range(_MOST_LAGS, 0, -1):
        earlier = np.searchsorted(keys, keys - lag)
        known = keys[earlier] == keys - lag
        disorder = _disorder(X[rows[known]], y[rows[earlier[known]]], series[rows[known]])
        copied |= dict.fromkeys(np.flatnonzero(is_unlike_target & (disorder < _DISORDER)).tolist(), lag)
    return copied


def _disorder(X: Floats, by: Floats, series: Ints) -> Floats:
    """How often each column goes the wrong way when a series is sorted `by`, as a share of chance's rate.

    It is NaN for a column that varies too little to tell.
    """

    def wrong_ways(order: Ints) -> Ints:
        changes = np.diff(X[order], axis=0)[np.diff(series[order]) == 0]
        return np.asarray(np.minimum(np.sum(changes < 0, axis=0), np.sum(changes > 0, axis=0)))

    random = np.random.default_rng(0).random(len(by))
    by_chance = wrong_ways(np.lexsort((random, series)))
    wrong = wrong_ways(np.lexsort((random, by, series)))
    return np.asarray(wrong / np.where(by_chance >= _LEAST_CHANCES, by_chance, np.nan))


def _weighted_sums(X: Floats, y: Floats, series: Ints, order: Ints) -> dict[int, int]:
    """Columns such as a running mean, counted back by rows.

    Changes from row to row are compared, since any two smooth trends are alike.
    """
    position = np.arange(len(order)) - np.searchsorted(series[order], series[order])
    lags = min(_MOST_LAGS, int(np.median(position)), len(order) // 8)
    at = np.flatnonzero(position > lags)
    at = at[:: len(at) // _ROWS + 1]
    if lags < 1 or len(at) < 2 * lags + 10:
        return {}
    earlier = order[at[:, None] - np.arange(lags + 2)]
    targets = -np.diff(y[earlier].astype(np.float64), axis=1)
    if _fit(targets[:, 1:], targets[:, :1])[1][0] > _EXPLAINED:  # a clean wave is a sum of its own past
        return {}
    changes = X[earlier[:, 0]] - X[earlier[:, 1]]
    is_known = np.isfinite(changes)
    copied = {}
    # With its gaps as zeros a copy is still mostly explained, so few columns need a fit of their own.
    for column in np.flatnonzero(_fit(targets, np.where(is_known, changes, 0))[1] > 0.6).tolist():
        known = is_known[:, column]
        slopes, explained = _fit(targets[known], changes[known, column, None])
        matters = np.abs(slopes[:, 0]) > 0.05 * np.abs(slopes).max()
        if explained[0] > _EXPLAINED and known.sum() >= 2 * lags + 10 and matters[1:].any():
            # Many lags add up to any smooth wave, but a copy has the nearest one's own noise.
            nearest = int(np.argmax(matters))
            without = _fit(np.delete(targets[known], nearest, axis=1), changes[known, column, None])[1]
            if 1 - without[0] > _NEEDED * (1 - explained[0]):
                copied[column] = nearest
    return copied


def _fit(X: Floats, Y: Floats) -> tuple[Floats, Floats]:
    """The least-squares slopes for each column of Y, and the share of its variation that they explain."""
    size = np.square(Y).sum(axis=0)
    X, Y = X - X.mean(axis=0), Y - Y.mean(axis=0)
    slopes = np.linalg.pinv(X) @ Y
    total, left = np.square(Y).sum(axis=0), np.square(Y - X @ slopes).sum(axis=0)
    return slopes, 1 - np.divide(left, total, out=np.ones(len(total)), where=total > 1e-6 * size)
