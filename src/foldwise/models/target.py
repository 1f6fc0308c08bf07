"""The scale that a model is fitted on, and the way back to the target's own."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.models.effort import as_rates, effort_in
from foldwise.models.forecasters import from_series_scale, keep_possible, on_series_scale, reads_past
from foldwise.models.model import Model

TRANSFORMS = {"log": (np.log, np.exp, 0), "log1p": (np.log1p, np.expm1, -1)}


@dataclass(frozen=True, kw_only=True)
class TargetScaling:
    """The constants that keep a built-in model's fit from depending on the units of weights or target.

    They change no prediction of trees but for rounding, and only say what a penalty of 1 means. A seal
    digests the fields in this order, and a recipe stores them by name.
    """

    weight: float  # the mean weight
    trees: bool  # their splits have fixed tolerances, so they get a standardised target
    centre: float = 0.0  # 0 too where the loss needs a positive target
    spread: float = 1.0
    floor: float | None = None  # the least that is predicted

    def applied(self, y: NDArray[Any], weights: Floats | None) -> tuple[NDArray[Any], Floats | None]:
        """The scaled target and weights. Trees get them rounded, so that tied splits tie in any units."""
        if self.trees and y.dtype.kind == "f":
            y = (y - self.centre) / self.spread
            y = np.round(y * 2**24) / 2**24 if self.centre else y.astype(np.float32).astype(np.float64)
        if weights is not None:
            weights = weights / self.weight
            weights = weights.astype(np.float32).astype(np.float64) if self.trees else weights
        return y, weights


def are_counts(y: Floats) -> bool:
    """Whole numbers that come near 0 and mostly lie low, as rounded sizes and percentages don't."""
    low = 0 <= y.min() <= min(5, y.mean() / 2) and y.mean() < y.max() / 2
    return bool(low and y.max() > 1 and np.array_equal(y, y.round()))


def check_whole_counts(data: Data, model: str) -> None:
    """Refuse a target that a likelihood of counts can't take. `model` opens the sentence."""
    if data.y.min() < 0 or not np.array_equal(data.y, data.y.round()):
        raise InputError(
            f"{model} needs whole numbers of 0 or more, and {data.target!r} has others; give the counts "
            "themselves, with any area or duration as effort= (--effort), or use 'linear'."
        )


def is_skewed(y: Floats) -> bool:
    """Whether it is positive with a long right tail, so that effects may multiply."""
    return bool(y.min() > 0 and np.mean((y - y.mean()) ** 3) > 0.8 * y.std() ** 3)


def natural_floor(y: Floats, rates: Floats | None = None) -> float | None:
    """0 for an amount that is often none. For counts or their `rates`, a little more, to have a deviance."""
    if are_counts(y):
        return float((y if rates is None else rates).mean()) / 500
    return 0.0 if y.min() == 0 and np.count_nonzero(y == 0) > 2 else None


def count_negative(training: Data, predicted: NDArray[Any]) -> int:
    """How many predictions are below 0, of a number that no training row had below 0."""
    if training.classes or training.y.min() < 0:
        return 0
    return int(np.count_nonzero(predicted < 0))


def fitted_target(model: Model, data: Data) -> tuple[NDArray[Any], Floats | None]:
    """The target and weights that the estimator is given."""
    if data.classes and (model.transform or model.offset):
        raise InputError(
            f"A transform or an offset needs a numeric target, but {data.target!r} holds classes."
        )
    if model.transform:
        y, weights = (
            TRANSFORMS[model.transform][0](_transformable(data.y, model.transform, data)),
            data.weights,
        )
    else:
        y, weights = as_rates(data, model.offset)
    if data.ahead is not None and reads_past(model, data) and not data.classes:
        y = on_series_scale(y, with_transformed_past(model, data))
    return y, weights


def with_transformed_past(model: Model, data: Data) -> Data:
    """The rows, with any series' past on the scale that the model is fitted on."""
    if data.ahead is None or not model.transform:
        return data
    history = data.ahead.history
    values = _transformable(history.values, model.transform, data)
    history = history.rescaled(model.transform, TRANSFORMS[model.transform][0](values))
    return replace(data, ahead=replace(data.ahead, history=history))


def _transformable(values: Floats, transform: str, data: Data) -> Floats:
    """The values, if they have this transform. A series that was above 0 in training may reach it later."""
    if data.past_terms is not None and data.past_terms.least > 0:
        return np.where(values > 0, values, data.past_terms.least / 2)
    if (lowest := values.min()) <= TRANSFORMS[transform][2]:
        remedy = "use transform=log1p" if lowest > -1 else "leave the transform out"
        raise InputError(
            f"Can't take {transform} of {data.target!r}, which goes down to {lowest:g}; {remedy}."
        )
    return values


def restore(model: Model, scaling: TargetScaling | None, predicted: Floats, data: Data, rows: Ints) -> None:
    """Put predictions for these rows back on the target's own scale, in place."""
    if data.classes:
        return
    is_forecast = reads_past(model, data)
    if scaling is not None and scaling.trees:
        predicted *= scaling.spread
        predicted += scaling.centre
    if is_forecast:
        from_series_scale(predicted, with_transformed_past(model, data), rows)
    if model.transform:
        with np.errstate(over="ignore"):
            TRANSFORMS[model.transform][1](predicted, out=predicted)
    if is_forecast:
        keep_possible(model, predicted, data, rows)
    if scaling is not None and scaling.floor is not None:
        np.maximum(predicted, scaling.floor, out=predicted)
    if (effort := effort_in(data, model.offset)) is not None:
        predicted *= effort[rows]
