"""Predictors that were made from the target's own earlier values, such as last year's or a running mean."""

import numpy as np

from foldwise.core.arrays import Floats, Ints

_MOST_LAGS = 14
_ROWS = 2_000
_EXPLAINED = 0.995  # of a column's changes from row to row


def copied_past(X: Floats, y: Floats, series: Ints, time: Floats) -> dict[int, int]:
    """For each column that is a weighted sum of recent targets: how many rows back the nearest one lies.

    Changes from row to row are compared, since any two smooth trends are alike.
    """
    order = np.lexsort((time, series))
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
            copied[column] = int(np.argmax(matters))
    return copied


def _fit(X: Floats, Y: Floats) -> tuple[Floats, Floats]:
    """The least-squares slopes for each column of Y, and the share of its variation that they explain."""
    size = np.square(Y).sum(axis=0)
    X, Y = X - X.mean(axis=0), Y - Y.mean(axis=0)
    slopes = np.linalg.pinv(X) @ Y
    total, left = np.square(Y).sum(axis=0), np.square(Y - X @ slopes).sum(axis=0)
    return slopes, 1 - np.divide(left, total, out=np.ones(len(total)), where=total > 1e-6 * size)
