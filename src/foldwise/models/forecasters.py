"""The scale that the models of a forecast are fitted on, and the values that they may give."""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.forecasts import series_and_steps
from foldwise.models import estimators
from foldwise.models.model import Model

NULLS = ("persistence", "climatology")
_MOST_GROWTH = 5  # of a unit, between an origin and its outcome
_LEAST_COUNT = 1 / 500  # of a series' usual change; a count that is forecast as 0 would have no deviance


def changes_multiply(data: Data) -> bool:
    """Whether the series are positive, and change by more from row to row where they are higher."""
    if data.y.min() <= 0:
        return False
    series, index = series_and_steps(data)
    order = np.lexsort((index, series))
    y, is_pair = data.y[order], np.diff(series[order]) == 0
    pairs = np.array([y[1:] + y[:-1], np.abs(np.diff(y))])[:, is_pair]
    if not is_pair.any() or not np.ptp(pairs, axis=1).all():
        return False
    # Ranks, in which ties are broken at random.
    shuffled = np.random.default_rng(0).permutation(pairs, axis=1)
    correlation = np.asarray(np.corrcoef(shuffled.argsort(kind="stable").argsort()))[0, 1]
    return bool(correlation > max(0.2, 2.5 / np.sqrt(is_pair.sum())))


def is_null(model: Model) -> bool:
    """Whether a model is persistence or climatology."""
    return model.built_in and model.estimator in NULLS


def reads_past(model: Model, data: Data) -> bool:
    """Whether a model is given each series' past, and fitted on each series' own scale."""
    return data.past_terms is not None and (model.built_in or not estimators.is_constant(model.estimator))


def on_series_scale(y: Floats, data: Data) -> Floats:
    """Each forecast's target, from its own zero and in its own unit, for a model to be fitted to."""
    assert data.past_terms is not None and data.ahead is not None
    zero, unit = data.past_terms.scale(data.ahead)
    if data.past_terms.values == "numbers":
        # A series' first values may agree by chance. So small a unit would make later ones swamp the fit.
        unit = np.maximum(unit, data.ahead.spreads_at_outcome[:, 1] / _MOST_GROWTH)
    return (y - zero) / unit


def from_series_scale(predicted: Floats, data: Data, rows: Ints) -> None:
    """Undo `on_series_scale` in place, for forecasts of these rows."""
    assert data.past_terms is not None and data.ahead is not None
    zero, unit = data.past_terms.scale(data.ahead)
    predicted *= unit[rows]
    predicted += zero[rows]


def keep_possible(model: Model, predicted: Floats, data: Data, rows: Ints) -> None:
    """Clip forecasts of these rows in place, to what the target can be."""
    past, ahead = data.past_terms, data.ahead
    assert past is not None and ahead is not None
    if past.values == "counts" and not is_null(model):
        np.maximum(predicted, _LEAST_COUNT * ahead.spreads[rows, 1], out=predicted)
    if past.floor is not None:
        np.clip(predicted, past.floor, past.ceiling, out=predicted)
