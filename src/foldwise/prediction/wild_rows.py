"""Rows that are most likely slips. A model that learned from one would not be the one that was validated."""

from typing import TYPE_CHECKING

import numpy as np

from foldwise.core.data import Data
from foldwise.geometry.ranges import Ranges
from foldwise.results.result import WildValueDict

if TYPE_CHECKING:  # a report is made without scikit-learn
    from foldwise.prediction.fitted_model import FittedModel

_LEAST_ERROR = 6  # times the held-out RMSE, however few the training rows
_LEAST_WIDTHS = 10  # of a predictor's training range, beyond it
_FEWEST_VARYING = 10  # training rows off a predictor's median, for its range to say what is plausible


def wild_rows(model: "FittedModel", rows: Data) -> dict[int, WildValueDict]:
    """What is wild about each wild row, by its position. The worst of each kind come first."""
    return _wild_errors(model, rows) | _wild_predictors(model.training, rows)


def _wild_errors(model: "FittedModel", rows: Data) -> dict[int, WildValueDict]:
    """One such row has more squared error than all the training rows together."""
    training, calibration = model.training, model.calibration
    if calibration is None or not len(calibration.rows):
        return {}
    typical = np.sqrt(np.mean(np.square(model.held_out_values() - calibration.predicted)))
    limit = max(np.sqrt(len(training)), _LEAST_ERROR) * max(typical, 1e-6 * training.y.std())
    predicted = model.nearest_predictions(rows)
    errors = np.abs(rows.y - predicted) / model.expected_growth(rows)
    if model.fitted.candidate.effort is not None and (usual := training.y.mean()) > 0:
        # A long survey rightly has a large count, a large prediction and a large error.
        errors /= np.maximum(1, np.minimum(rows.y, predicted) / usual)
    wild = np.flatnonzero(errors > limit)
    return {
        int(row): {"predictor": None, "observed": rows.y[row], "predicted": predicted[row]}
        for row in wild[np.argsort(-errors[wild])]
    }


def _wild_predictors(training: Data, rows: Data) -> dict[int, WildValueDict]:
    """A class or a mean of neighbours may be right despite such a value, but it upsets a new fit."""
    names = [name for name in training.features if name not in training.levels]
    if not names:
        return {}
    known, X = training.keep(names).X, rows.keep(names).X
    ranges = Ranges.of(known)
    widths = ranges.excess(X).max(axis=0) / ranges.width
    for column in np.flatnonzero(widths.max(axis=0, initial=0) > _LEAST_WIDTHS):
        values = known[np.isfinite(known[:, column]), column]
        if np.sum(values != np.median(values)) < _FEWEST_VARYING:
            widths[:, column] = 0
    furthest, columns = widths.max(axis=1), widths.argmax(axis=1)
    wild = np.flatnonzero(furthest > _LEAST_WIDTHS)
    return {
        int(row): {"predictor": names[columns[row]], "observed": X[row, columns[row]], "predicted": None}
        for row in wild[np.argsort(-furthest[wild])]
    }
