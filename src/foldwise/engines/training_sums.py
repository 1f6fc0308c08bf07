"""Sums over every split's training rows."""

import numpy as np
from scipy.sparse import csr_array

from foldwise.arrays import Floats
from foldwise.folds import Folds


def training_sums(folds: Folds, values: Floats) -> Floats:
    """(splits, columns). They may come by subtraction, so they are only as exact as the table's own sums."""
    layout = folds.layout
    if not folds.complementary:
        return np.array([np.bincount(train, minlength=len(values)) @ values for train, _ in folds])
    held_out = (np.ones(len(layout.rows)), layout.rows, layout.offsets)
    return np.asarray(values.sum(axis=0) - csr_array(held_out, shape=(layout.n_splits, len(values))) @ values)
