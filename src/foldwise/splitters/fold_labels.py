"""The fold that a column gives each row."""

from typing import Any

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.data import Data


def fold_labels(values: Any) -> Ints:
    """The folds that a column's values name, counted from 0; -1 for none."""
    if values.dtype.kind in "OUST":
        text = np.array(["" if value is None else str(value).strip() for value in values.tolist()])
        blank = np.isin(text, ["", "-1", "nan"])
        try:
            values = np.where(blank, "nan", text).astype(np.float64)  # so that fold 10 follows fold 9
        except ValueError:
            values = text
    else:
        blank = np.isnan(values) if values.dtype.kind in "Mm" else np.isnan(values) | (values == -1)
    labels = np.full(len(values), -1, dtype=np.intp)
    labels[~blank] = np.unique(values[~blank], return_inverse=True)[1]
    return labels


def lacks_background(labels: Ints, data: Data) -> bool:
    """Whether no background row has a fold, as when it is drawn. Each then goes with its nearest presence."""
    return not data.kind.all_observed and data.coords is not None and bool((labels[~data.observed] < 0).all())
