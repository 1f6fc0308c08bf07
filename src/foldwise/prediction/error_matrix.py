"""The error matrix of a test, as remote sensing reports it."""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.results.result import ErrorMatrixDict


def error_matrix(rows: Data, predicted: Floats) -> ErrorMatrixDict | None:
    """The rows counted by predicted and observed class. None for a number, or with background."""
    if not rows.classes or not rows.kind.all_observed:
        return None
    counts = np.zeros((len(rows.classes), len(rows.classes)), dtype=np.intp)
    np.add.at(counts, (predicted.astype(np.intp), rows.y.astype(np.intp)), 1)
    return {
        "classes": list(rows.classes),
        "counts": counts.tolist(),
        "users_accuracy": _shares(counts.diagonal(), counts.sum(axis=1)),
        "producers_accuracy": _shares(counts.diagonal(), counts.sum(axis=0)),
    }


def _shares(right: Ints, totals: Ints) -> list[float | None]:
    return [float(count / total) if total else None for count, total in zip(right, totals, strict=True)]
