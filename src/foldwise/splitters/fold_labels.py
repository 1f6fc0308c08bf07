"""The fold that a column gives each row."""

from typing import Any

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.data import Data


def fold_labels(data: Data, column: str) -> Ints:
    """Folds from 0, and -1 for none. If no background row has one, each takes its nearest presence's."""
    labels = _fold_numbers(data.columns[column])
    if data.kind.all_observed or data.coords is None or (labels[~data.observed] >= 0).any():
        return labels
    from foldwise.splitters.spatial.background import nearest_presence_rows

    return labels[nearest_presence_rows(data)]


def _fold_numbers(values: Any) -> Ints:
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
