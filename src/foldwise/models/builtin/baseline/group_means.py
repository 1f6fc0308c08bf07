"""Each group's own mean, as it is or shrunk towards the mean of all."""

import numpy as np

from foldwise.core.arrays import Floats, Ints


def group_means(values: Floats, weights: Floats | None, groups: Ints, *, shrunk: bool = False) -> Floats:
    """The means of (rows, columns) values: a row for each group's code, and a last for any other group.

    Shrinking is that of a random intercept, with the two variances of a one-way analysis of variance.
    """
    weights = np.ones(len(groups)) if weights is None else weights
    size = int(groups.max()) + 2
    totals = np.bincount(groups, weights, size).astype(np.float64)
    overall = np.average(values, axis=0, weights=weights)
    sums = np.column_stack([np.bincount(groups, weights * column, size) for column in (values - overall).T])
    offsets = np.divide(sums, totals[:, None], out=np.zeros(sums.shape), where=totals[:, None] > 0)
    if shrunk:
        within = weights @ np.square(values - overall - offsets[groups]).sum(axis=1)
        offsets *= _reliabilities(offsets, totals, within, int(np.count_nonzero(weights)))[:, None]
    return np.asarray(overall + offsets)


def means_for(means: Floats, groups: Ints) -> Floats:
    """Each row's line of `group_means`."""
    return np.asarray(means[np.minimum(groups, len(means) - 1)])


def _reliabilities(offsets: Floats, totals: Floats, within: float, n_rows: int) -> Floats:
    """For each group, the share of its mean's variance that is the group's own and not noise."""
    n_groups = np.count_nonzero(totals)
    if not 1 < n_groups < n_rows:
        return np.zeros(len(totals))
    noise = within / (n_rows - n_groups)
    between = totals @ np.square(offsets).sum(axis=1) - (n_groups - 1) * noise
    if between <= 0:
        return np.zeros(len(totals))
    signal = totals * between / (totals.sum() - totals @ totals / totals.sum())
    return np.asarray(np.divide(signal, signal + noise, out=np.zeros(len(totals)), where=totals > 0))
