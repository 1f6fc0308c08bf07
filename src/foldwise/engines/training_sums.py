"""Sums over every split's training rows."""

import numpy as np
from scipy.sparse import csr_array

from foldwise.core.arrays import Floats
from foldwise.core.folds import Folds


def training_sums(folds: Folds, values: Floats | csr_array) -> Floats:
    """Each column's sum over each split's training rows, as (splits, columns).

    The sums may come by subtraction, so they are only as exact as the table's own.
    """
    layout, n_rows = folds.layout, folds.n_rows
    if not folds.complementary:
        return np.array([np.bincount(train, minlength=n_rows) @ values for train, _ in folds])
    held_out = csr_array((np.ones(len(layout.rows)), layout.rows, layout.offsets), (layout.n_splits, n_rows))
    return np.asarray(values.sum(axis=0) - held_out @ values)
