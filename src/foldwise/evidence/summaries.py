"""One candidate's predictions, summarised for plotting. Weights count, as they do in scores."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.predictions import Predictions
from foldwise.metrics import Held
from foldwise.results.evidence import (
    Band,
    CalibrationCurve,
    FitScatter,
    IntervalBands,
    PredictionSummary,
    ThresholdRates,
    TimeSeries,
)

POINTS = 600  # beyond this, a scatter becomes a density
FALSE_ALARMS = np.linspace(0, 1, 201)
THRESHOLDS = np.linspace(0, 1, 201)
SHARES = np.linspace(0, 0.99, 100)
_CELLS = 50
_TIMES = 300
_BAND_STEPS = 12
_ROC_SPLITS = 100
_ROC_CLASSES = 12


def listed(values: ArrayLike, *, digits: int = 4) -> list[Any]:
    """Strict JSON numbers, rounded to what a plot of their range can show."""
    numbers = np.asarray(values, dtype=np.float64)
    finite = np.isfinite(numbers)
    spread = (np.ptp(numbers[finite]) or abs(numbers[finite][0])) if finite.any() else 0
    rounded = numbers.round(digits - int(np.floor(np.log10(spread)))) if spread else numbers
    return list(np.where(finite, rounded, np.array(None)).tolist())


def summarise(data: Data, predictions: Predictions) -> PredictionSummary:
    held, rows = Held.of(data, predictions), predictions.layout.rows
    weights = np.ones(len(rows)) if held.weights is None else held.weights[0]
    observed, predicted = held.observed, held.predicted[0]
    summary: PredictionSummary = {"rows": int(np.count_nonzero(np.bincount(rows)))}
    if not data.classes:
        summary["fit"] = _fit(observed, predicted, weights)
        summary["tolerance"] = _tolerance(observed, predicted, weights)
    else:
        summary = _classes(held, weights, summary["rows"])
        observed = observed == data.positive
        predicted = (
            predicted == data.positive if predictions.proba is None else held.proba[0, :, data.positive]
        )
    if data.time is not None and len(data.classes) <= 2:
        summary["time"] = _through_time(data.time[rows], observed, predicted, weights)
    return summary


def interval_bands(rows: Data, predicted: Floats, bounds: Floats, level: float) -> IntervalBands:
    """Prediction intervals of held-out rows, summarised for the plot.

    `bounds` has a low and a high for each of the rows, or NaN for one that was given none.
    """
    given = np.flatnonzero(~np.isnan(bounds[:, 0]))
    rows, predicted, bounds = rows.take(given), predicted[given], bounds[given]
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    edges = np.quantile(predicted, np.linspace(0, 1, _BAND_STEPS + 1)[1:-1])
    steps = np.searchsorted(edges, predicted) + 1
    steps[predicted.argmin()], steps[predicted.argmax()] = 0, _BAND_STEPS + 1  # so that it spans them all
    at, low, high = binned_means(steps, weights, predicted, *bounds.T)
    bands = IntervalBands(level=level, by_prediction=Band(at=at, low=low, high=high))
    if rows.time is not None:
        when, steps = _time_steps(rows.time)
        at, low, high = binned_means(steps, weights, when, *bounds.T)
        bands["by_time"] = Band(at=at, low=low, high=high)
    return bands


def _fit(observed: Floats, predicted: Floats, weights: Floats) -> FitScatter:
    if len(observed) <= POINTS:
        return {"observed": listed(observed), "predicted": listed(predicted)}
    # One wild value must not squeeze the rest into a corner; the outermost cells take what lies beyond.
    ends = np.array([np.quantile(values, [0.0005, 0.9995]) for values in (observed, predicted)])
    low, high = ends.min(), ends.max() if np.ptp(ends) else ends.min() + 1
    up, across = (
        ((values - low) / (high - low) * _CELLS).clip(0, _CELLS - 1).astype(np.intp)
        for values in (observed, predicted)
    )
    cells = np.bincount(up * _CELLS + across, weights / weights.mean(), _CELLS**2).reshape(_CELLS, _CELLS)
    return {"cells": np.ceil(cells).astype(int).tolist(), "range": listed([low, high])}


def _tolerance(observed: Floats, predicted: Floats, weights: Floats) -> list[float]:
    """The error that each of SHARES of the rows stay within."""
    unequal = weights if np.ptp(weights) else None
    errors = np.quantile(np.abs(observed - predicted), SHARES, weights=unequal, method="inverted_cdf")
    return list(errors.tolist())  # a caption quotes them, and beside the largest the median may be tiny


def _time_steps(time: NDArray[Any]) -> tuple[Floats, Ints]:
    """Times as numbers, and the step that each is averaged in."""
    dated = time.dtype.kind == "M"
    when = (time - np.datetime64(0, "us")) / np.timedelta64(1, "D") if dated else time
    distinct = np.unique(when)
    edges = (
        distinct
        if len(distinct) <= _TIMES
        else np.linspace(distinct[0], distinct[-1], _TIMES, endpoint=False)
    )
    return when, np.searchsorted(edges, when, side="right")


def _through_time(time: NDArray[Any], observed: Floats, predicted: Floats, weights: Floats) -> TimeSeries:
    when, steps = _time_steps(time)
    at, seen, expected = binned_means(steps, weights, when, observed, predicted)
    return {
        "at": at,
        "observed": seen,
        "predicted": expected,
        "dated": time.dtype.kind == "M",
        "averaged": len(at) < len(when),
    }


def binned_means(bins: Ints, weights: Floats, *values: NDArray[Any]) -> list[list[Any]]:
    totals = np.bincount(bins, weights)
    return [listed(np.bincount(bins, weights * column)[totals > 0] / totals[totals > 0]) for column in values]


def _classes(held: Held, weights: Floats, rows: int) -> PredictionSummary:
    count, predictions = len(held.classes), held.predictions
    observed, predicted = held.observed, held.predicted[0]
    cells = np.bincount(observed.astype(np.intp) * count + predicted, weights, count**2).reshape(count, count)
    summary: PredictionSummary = {"rows": rows, "confusion": (cells * rows / cells.sum()).round(9).tolist()}
    if predictions.mass is not None:  # leave-p-out's sums are exact for labels only
        return summary
    if predictions.proba is not None or predictions.decision is not None:
        summary["roc"] = _roc(held, weights)
    if predictions.proba is not None:
        proba = held.proba[0]
        stated = proba[:, held.positive] if count == 2 else proba.max(axis=1)
        happened = observed == (held.positive if count == 2 else proba.argmax(axis=1))
        summary["calibration"] = _calibration(stated, happened, weights, rows)
        if count == 2:
            matched = held.with_matched_background().weights
            summary["threshold"] = _threshold(stated, happened, weights if matched is None else matched[0])
    return summary


def _roc(held: Held, weights: Floats) -> list[float] | None:
    """The hit rate at each of FALSE_ALARMS, averaged over splits: only one fit's scores can be compared."""
    layout, count = held.predictions.layout, len(held.classes)
    if count > _ROC_CLASSES:
        return None
    by_class = []
    for label in [held.positive] if count == 2 else range(count):
        curves, sizes = [], []
        for span in map(layout.span, np.flatnonzero(np.diff(layout.offsets) > 1)[:_ROC_SPLITS]):
            step = np.unique(-held.ranked[0, span, label], return_inverse=True)[1] + 1
            positive = held.observed[span] == label
            hits, alarms = (
                np.bincount(step, weights[span] * side).cumsum() for side in (positive, ~positive)
            )
            if hits[-1] and alarms[-1]:
                curves.append(np.interp(FALSE_ALARMS, alarms / alarms[-1], hits / hits[-1]))
                sizes.append(hits[-1] + alarms[-1] if held.negatives_observed else hits[-1])
        if curves:
            by_class.append(np.average(curves, axis=0, weights=sizes))
    return listed(np.mean(by_class, axis=0)) if by_class else None


def _calibration(stated: Floats, happened: NDArray[Any], weights: Floats, rows: int) -> CalibrationCurve:
    """Equal steps of probability, of which those with few rows join the next."""
    steps = 10
    step = np.minimum((stated * steps).astype(np.intp), steps - 1)
    sizes, least = np.bincount(step, minlength=steps) * rows / len(step), min(20, rows / 3)
    merged, current, gathered = np.zeros(steps, dtype=np.intp), 0, 0.0
    for position, size in enumerate(sizes):
        merged[position], gathered = current, gathered + size
        if gathered >= least and sizes[position + 1 :].sum() >= least:
            current, gathered = current + 1, 0.0
    mean, share = binned_means(merged[step], weights, stated, happened)
    return {"stated": mean, "observed": share}


def _threshold(proba: Floats, positive: NDArray[Any], weights: Floats) -> ThresholdRates:
    """Three rates at each of THRESHOLDS, where a row is called positive at or above it."""
    reached = np.floor(proba * (len(THRESHOLDS) - 1) + 1e-9).astype(np.intp)
    hits, alarms = (
        np.bincount(reached, weights * side, len(THRESHOLDS))[::-1].cumsum()[::-1]
        for side in (positive, ~positive)
    )
    with np.errstate(invalid="ignore"):
        return {
            "recall": listed(hits / hits[0]),
            "specificity": listed(1 - alarms / alarms[0]),
            "precision": listed(hits / (hits + alarms)),
        }
