"""The held-out predictions that a fitted model keeps, to learn its prediction intervals from."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.folds import Folds
from foldwise.core.predictions import Predictions
from foldwise.geometry.points import Points, some_of
from foldwise.splitters.defaults import indivisible

_MOST_ROWS = 5_000  # they fix a 90% interval's coverage to within half a point
_MOST_FORECASTS = 20_000  # several may be of one row


@dataclass(frozen=True, eq=False, kw_only=True)
class Calibration:
    """One held-out prediction for each of some training rows."""

    rows: Ints
    predicted: Floats
    weights: Floats  # the user's, divided so that a group counts as one however many rows it has
    folds: Ints  # rows that were held out together
    units: Ints  # rows that depend on each other
    count: int  # of the groups, clusters, places or rows that were held out
    noun: str
    isolation: Floats | None = None  # the distance to the nearest place that its fold trained on

    @classmethod
    def of(cls, data: Data, folds: Folds, predictions: Predictions, *, reads_places: bool) -> "Calibration":
        """The held-out rows to calibrate on, with their isolation if the model `reads_places`."""
        layout, predicted = predictions.layout, predictions.predicted[0]
        weights = np.ones(len(data)) if data.weights is None else data.weights
        entries = _one_for_each_row(predictions)
        entries = entries[np.isfinite(predicted[entries]) & (weights[layout.rows[entries]] > 0)]
        held_out = layout.rows[entries]
        if data.whole_groups is not None:
            _, group, sizes = np.unique(data.whole_groups[held_out], return_inverse=True, return_counts=True)
            weights = weights[held_out] / sizes[group]
        else:
            weights = weights[held_out]
        roles = data.keep(()).with_columns().take(held_out)
        # Forecasts are for the same places, however few.
        count, noun = indivisible(roles if data.time is None else replace(roles, coords=None))
        if data.time is None and folds.details.get("separate_clusters"):
            assert folds.units is not None
            count, noun = len(np.unique(folds.units[held_out])), folds.unit
        some = some_of(len(entries), _MOST_ROWS if data.ahead is None else _MOST_FORECASTS)
        rows, split = held_out[some], layout.split[entries[some]]
        units = rows if folds.units is None else folds.units[rows]
        return cls(
            rows=rows,
            predicted=predicted[entries[some]].astype(np.float64),
            weights=weights[some],
            folds=split if len(np.unique(split)) > 2 else units,
            units=units,
            count=count,
            noun=noun,
            isolation=_isolation(data, folds, rows, split) if reads_places else None,
        )


def _isolation(data: Data, folds: Folds, rows: Ints, split: Ints) -> Floats | None:
    """Each held-out row's distance from its training rows; None unless its place is held out too."""
    if data.coords is None or data.time is not None or data.known_groups is not None:
        return None
    points = Points.of_rows(data, needed_by="Prediction intervals")
    if folds.leave_out is not None:  # too many splits to list, each of which lacks only a few rows
        distances = points.spacing()[rows]
    else:
        distances = np.empty(len(rows))
        for number in np.unique(split).tolist():
            distances[split == number] = points.nearest(
                points.take(rows[split == number]), folds.train(number)
            )
    return distances if distances.any() else None


def unvalidated_codes(training: Data) -> Floats:
    """For each predictor, the code of a new category; infinite for a number, or if held-out rows had those.

    They did where the categories lie within groups that were held out whole.
    """
    codes, groups = np.full(len(training.features), np.inf), training.whole_groups
    for name, column in zip(training.levels, training.positions(list(training.levels)), strict=True):
        values = training.X[:, column]
        if groups is not None:
            pairs = np.unique(np.column_stack([values, groups])[~np.isnan(values)], axis=0)
            if len(pairs) == len(np.unique(pairs[:, 0])):
                continue
        codes[column] = len(training.levels[name])
    return codes


def _one_for_each_row(predictions: Predictions) -> Ints:
    """One entry for each row: its first, or a draw where its predictions are listed with probabilities."""
    rows = predictions.layout.rows
    order = np.arange(len(rows))
    if predictions.mass is not None:  # the least of exponential waiting times
        with np.errstate(divide="ignore"):
            order = np.argsort(np.random.default_rng(0).exponential(size=len(rows)) / predictions.mass[0])
    return order[np.unique(rows[order], return_index=True)[1]]
