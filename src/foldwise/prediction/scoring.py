"""A fitted model's scores on labelled rows that it didn't learn from."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.notes import Note
from foldwise.core.predictions import Predictions
from foldwise.inference import estimate_test
from foldwise.metrics import Metric, applicable, score
from foldwise.prediction.error_matrix import error_matrix
from foldwise.prediction.fitted_model import PREDICTION_LEVEL, FittedModel
from foldwise.results.result import PredictionIntervalsDict, RecordedTestDict, strict
from foldwise.selection.baseline import BaselineRule
from foldwise.selection.subgroups import units_within
from foldwise.splitters.copies import COPIES, DISTINCT_ROW, with_copies_grouped
from foldwise.splitters.independent_units import independent_units


def score_test(
    model: FittedModel,
    rows: Data,
    metric: Metric,
    tuned_for: Metric | None = None,
    baseline: BaselineRule | None = None,
    *,
    within_units: bool = False,
    part_of_map: bool = False,
) -> tuple[RecordedTestDict, Data, Predictions]:
    """The scores, and what to plot. `tuned_for` is the threshold's metric; `baseline` is the rule to beat.

    With `within_units`, rows of too few dates or groups get an interval for more rows of those same ones.
    `part_of_map` says that they were split from the training rows, and hold only part of any background.
    """
    predictions = model.predictions_for(rows)
    all_classes = rows, _with_all_classes(predictions, rows)
    usual = (_positive_or_not(rows), predictions) if len(model.classes) == 2 else all_classes

    def scored_by(scoring: Metric) -> tuple[Data, Predictions]:
        return all_classes if scoring.name in ("error", "accuracy") else usual

    units = _units(rows)
    if within_units:
        within, unit = units_within(rows, units.get("units"), units.get("unit", "row"), np.arange(len(rows)))
        units = {"units": within, "unit": unit}
    reaching = _gain_on_whole_map(model, metric, *usual) if part_of_map else 0.0
    interval = estimate_test(metric, *scored_by(metric), seed=model.seed, reaching=reaching, **units)
    scores: dict[str, float | None] = {
        reported.name: float(score(reported, *scored_by(reported), per_split=False).score[0])
        for reported in (*applicable(usual[0]), tuned_for or metric, metric)
    }
    result = RecordedTestDict(
        low=interval.low,
        high=interval.high,
        method=interval.method,
        reason=interval.reason,
        score=scores[metric.name],
        baseline=None if baseline is None else _baseline_score(model, scored_by(metric)[0], metric, baseline),
        bias=_bias(*usual),
        prediction_intervals=None
        if model.classes
        else _interval_coverage(model, rows, predictions.predicted[0]),
        metrics=scores,
        error_matrix=error_matrix(rows, predictions.predicted[0]),
        selection=model.fitted.candidate.name,
        rows=len(np.unique(rows.table_rows)),
        notes=[],  # the caller words `notes_on_test`
    )
    if rows.ahead is not None:
        result["forecasts"] = len(rows)
    return strict(result), *usual


def _gain_on_whole_map(model: FittedModel, metric: Metric, rows: Data, predictions: Predictions) -> float:
    """How much the presences' score changes against all of the background, and not just that nearest to them.

    The model has learned from the rest, so this only widens the interval and is not the score.
    """
    training = model.training
    if training.kind.all_observed or training.observed.all():
        return 0.0
    background = training.take(np.flatnonzero(~training.observed))
    own = rows.keep(training.features).with_columns()
    X, y = np.concatenate([own.X, background.X]), np.concatenate([own.y, background.y])
    whole = replace(own, X=X, y=y).with_roles_followed_by(background)
    near, everywhere = (
        score(metric, *scored, per_split=False).score[0]
        for scored in ((rows, predictions), (whole, model.predictions_for(whole)))
    )
    return float(np.nan_to_num(everywhere - near))


def _interval_coverage(model: FittedModel, rows: Data, predicted: Floats) -> PredictionIntervalsDict:
    level = PREDICTION_LEVEL
    none: PredictionIntervalsDict = {
        "level": level,
        "held": None,
        "withheld": len(rows),
        "coverage": None,
        "median_width": None,
        "reason": model.why_no_interval(level),
    }
    if none["reason"]:
        return none
    low, high = model.intervals_for(rows, predicted, level).T
    given = ~np.isnan(low)
    if not given.any():
        return {**none, "reason": "too few held-out rows were of the same kind as these"}
    held = int(np.sum((low <= rows.y) & (rows.y <= high)))
    return {
        "level": level,
        "held": held,
        "withheld": int(np.sum(~given)),
        "coverage": held / int(given.sum()),
        "median_width": float(np.median((high - low)[given])),
        "reason": None,
    }


def _bias(rows: Data, predictions: Predictions) -> float | None:
    """The mean of observed minus predicted: of a number, or of the positive one of two observed classes."""
    if not rows.classes:
        errors = rows.y - predictions.predicted[0]
    elif len(rows.classes) == 2 and rows.kind.all_observed and predictions.proba is not None:
        errors = (rows.y == rows.positive) - predictions.proba[0, :, rows.positive]
    else:
        return None
    return float(np.average(errors, weights=rows.weights))


def _units(rows: Data) -> dict[str, Any]:
    copies = rows.columns.get(COPIES)
    if copies is not None and not rows.structured:
        return {"units": copies, "unit": DISTINCT_ROW}
    return independent_units(with_copies_grouped(rows, copies))


def _baseline_score(model: FittedModel, rows: Data, metric: Metric, rule: BaselineRule) -> float | None:
    """The rule is suited to the training rows, and learns from them. None if it needs what the rows lack."""
    try:
        predictions = rule.suited_to(metric, model.training).predict(model.training, rows)
    except InputError:
        return None
    return float(score(metric, rows, _with_all_classes(predictions, rows), per_split=False).score[0])


def _positive_or_not(rows: Data) -> Data:
    """A third class among the test rows must not turn two-class metrics into their multiclass namesakes."""
    return replace(rows, y=np.where(rows.y < 2, rows.y, 1 - rows.positive), classes=rows.classes[:2])


def notes_on_test(model: FittedModel, rows: Data) -> list[Note]:
    """What most of the test rows lack, and any classes that only they have."""
    notes = [*model.gaps_in(rows, least=0.5), *model.notes_on_intervals(rows)]
    known = len(model.classes)
    if len(rows.classes) > known:
        count = int(np.sum(rows.y >= known))
        notes.append(Note("test-classes-unseen", count=count, classes=rows.classes[known:], known=known))
    return notes


def _with_all_classes(predictions: Predictions, rows: Data) -> Predictions:
    """A class that only the test rows have gets no probability, and the lowest rank."""

    def pad(values: Floats | None, fill: float) -> Floats | None:
        if values is None:
            return None
        widths = [(0, 0), (0, 0), (0, len(rows.classes) - values.shape[2])]
        return np.pad(values, widths, constant_values=fill)

    return replace(predictions, proba=pad(predictions.proba, 0), decision=pad(predictions.decision, -np.inf))
