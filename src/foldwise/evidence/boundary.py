"""What a classifier of two predictors predicts across their plane."""

from dataclasses import replace

import numpy as np

from foldwise.core.data import Data
from foldwise.core.streams import Stream
from foldwise.evidence.summaries import listed
from foldwise.findings.pairs import sample
from foldwise.models import FittedCandidate
from foldwise.results.evidence import DecisionBoundary

_GRID = 60  # points along each side
_MOST_ROWS = 500


def decision_boundary(fitted: FittedCandidate, data: Data, seed: int) -> DecisionBoundary | None:
    """Its predictions on a grid over the rows, and some of those rows; None where there is no such plane."""
    # The boundary of a model that reads the time, the place or the past would hold for only one of them.
    reads_more = fitted.candidate.reads_to_predict or fitted.candidate.reads_past
    if not data.classes or len(data.features) != 2 or data.levels or reads_more:
        return None
    complete = np.flatnonzero(~np.isnan(data.X).any(axis=1))
    if not len(complete) or not np.ptp(data.X[complete], axis=0).all():
        return None
    x, y = np.linspace(data.X[complete].min(axis=0), data.X[complete].max(axis=0), _GRID).T
    grid = np.column_stack([axis.ravel() for axis in np.meshgrid(x, y)])
    predictions = fitted.predict(replace(data.take(np.zeros(len(grid), dtype=np.intp)), X=grid))
    rows = sample(complete, _MOST_ROWS, Stream.EVIDENCE.generator(seed))
    boundary: DecisionBoundary = {
        "extent": listed([x[0], x[-1], y[0], y[-1]], digits=9),
        "x": listed(data.X[rows, 0]),
        "y": listed(data.X[rows, 1]),
        "classes": data.y[rows].tolist(),
    }
    if predictions.proba is not None and len(data.classes) == 2:
        positive = predictions.proba[0, :, data.positive]
        boundary["probability"] = positive.reshape(_GRID, _GRID).round(3).tolist()
    else:
        boundary["predicted"] = predictions.predicted[0].reshape(_GRID, _GRID).tolist()
    return boundary
