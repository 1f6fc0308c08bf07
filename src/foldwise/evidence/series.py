"""The numbers behind the plot of each series with its forecasts."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.predictions import Predictions
from foldwise.core.series.steps import Step
from foldwise.evidence.summaries import listed
from foldwise.prediction.fitted_model import FittedModel
from foldwise.prediction.forecast_model import ForecastModel
from foldwise.results.evidence import Band, SeriesPanel, SeriesPanels, TimedValues

_MOST_SERIES = 40
_HORIZONS, _FEWEST_STEPS, _MOST_STEPS = 7, 40, 400  # of the past that is shown
_LEVELS = (0.9, 0.5)


def series_panels(model: FittedModel, held_out: Data, predictions: Predictions) -> SeriesPanels:
    """The model's series, with these forecasts of their past and its own of their next steps."""
    assert isinstance(model, ForecastModel) and held_out.question.horizon is not None
    history, horizon = model.history, held_out.question.horizon
    step, groups = history.step, model.schema.role_formats.get("groups")
    start = history.end - min(max(_HORIZONS * horizon, _FEWEST_STEPS), _MOST_STEPS)
    rows = held_out.take(predictions.layout.rows)
    past, forecasts = rows.ahead, _as_rates(rows, _values(rows, predictions))
    assert past is not None
    # Where each row has only some of the leads, the nearest and the furthest few stand in for one.
    band = max(1, round(horizon * len(np.unique(past.row)) / len(rows) / 2))
    observed = 1 - history.values if model.classes and not model.training.positive else history.values
    recent = np.unique(history.series[history.index > start])
    panels = {}
    for series in recent[
        np.linspace(0, len(recent) - 1, min(len(recent), _MOST_SERIES)).astype(int)
    ].tolist():
        seen, own = (
            (history.series == series) & (history.index > start),
            (past.series == series) & (past.index > start),
        )
        nearest, furthest = own & (past.lead <= band), own & (past.lead > max(horizon - band, band))
        panels[series] = SeriesPanel(
            name=groups.levels[series] if groups else None,
            observed=_timed(step, history.index[seen], observed[seen]),
            nearest=_timed(step, past.index[nearest], forecasts[nearest]),
            furthest=_timed(step, past.index[furthest], forecasts[furthest]),
        )
    levels = [level for level in _LEVELS if not model.why_no_interval(level)]
    with suppress(InputError):  # it may need predictors that only the user knows
        _add_next(panels, model, levels)
    return SeriesPanels(
        panels=list(panels.values()),
        dated=step.unit != "number",
        origin=step.label(history.end),
        levels=levels,
        leads=[band, max(horizon - band, band) + 1],
    )


def _add_next(panels: dict[int, SeriesPanel], model: ForecastModel, levels: list[float]) -> None:
    rows = model.next_rows()
    assert rows.ahead is not None
    predicted = _values(rows, model.predictions_for(rows))
    bounds = [_as_rates(rows, model.intervals_for(rows, predicted, level).T) for level in levels]
    for series, panel in panels.items():
        own = rows.ahead.series == series
        panel["next"] = _timed(model.history.step, rows.ahead.index[own], _as_rates(rows, predicted)[own])
        at = panel["next"]["at"]
        panel["fans"] = [Band(at=at, low=listed(low[own]), high=listed(high[own])) for low, high in bounds]


def _values(rows: Data, predictions: Predictions) -> NDArray[Any]:
    """The forecast number, or the probability of the positive class."""
    if predictions.proba is not None:
        return predictions.proba[0, :, rows.positive]
    predicted = predictions.predicted[0]
    return np.asarray(predicted == rows.positive if rows.classes else predicted, dtype=np.float64)


def _as_rates(rows: Data, values: Floats) -> Floats:
    return values / next(iter(rows.efforts.values()), 1)


def _timed(step: Step, index: Ints, values: Floats) -> TimedValues:
    time = step.time(index)
    at = time if step.unit == "number" else (time - np.datetime64(0, "s")) / np.timedelta64(1, "D")
    return TimedValues(at=listed(at, digits=5), values=listed(values, digits=3))
