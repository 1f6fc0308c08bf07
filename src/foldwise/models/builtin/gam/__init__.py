"""`gam`: an additive model, which is a penalised linear model of splines."""

from functools import cache
from math import sqrt
from typing import Any

from foldwise.core.data import Data
from foldwise.core.errors import unknown
from foldwise.models.builtin.definition import BuiltIn, Inputs, Paper, Size, Values, Words
from foldwise.models.builtin.parts.balancing import by_class_weight, count_presences, penalty_for_presences
from foldwise.models.builtin.parts.linear_models import NEWTON, with_elastic_net
from foldwise.models.builtin.parts.penalties import one_further_penalty, steps
from foldwise.models.builtin.parts.preprocessing import standard_pipeline, with_last_step
from foldwise.models.builtin.parts.suitability import (
    count_indicators,
    count_numbers,
    has_counts,
    roles_to_try,
)
from foldwise.models.model import Model

_TERMS_PER_NUMBER = 7
_MOST_TERMS = 400
_MOST_CELLS = 50_000_000
_MOST_NEWTON_WORK = 3e7  # rows x coefficients², for each of its many steps


def _estimator(data: Data) -> Any:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(**NEWTON) if data.classes else _regressor("squared_error")


@cache
def _regressor(loss: str) -> Any:
    """The last step for a loss. It is cached and never fitted, so that candidates are batched by identity."""
    from sklearn.linear_model import PoissonRegressor, Ridge

    from foldwise.models.builtin.gam.lognormal import LognormalRidge

    by_loss = {"squared_error": Ridge(), "poisson": PoissonRegressor(**NEWTON), "lognormal": LognormalRidge()}
    if loss not in by_loss:
        raise unknown("loss of 'gam' called", str(loss), by_loss)
    return by_loss[loss]


def _pipeline(estimator: Any, inputs: Inputs) -> Any:
    from foldwise.models.builtin.gam.splines import Splines

    return standard_pipeline(estimator, inputs, further_steps=[("splines", Splines())])


def _grid_for_each_loss(stated: Values, size: Size) -> list[Values]:
    if size.data.classes:
        return [stated]
    return [{**stated, "loss": [loss]} for loss in stated.get("loss", _default_losses(size))]


def _default_losses(size: Size) -> list[str]:
    if size.counts:
        return ["poisson"]
    return ["squared_error", "lognormal"] if size.skewed else ["squared_error"]


def _grid(stated: Values, size: Size) -> Values:
    if count_presences(size.data):
        return penalty_for_presences(size.data)
    if size.data.classes:
        return {"C": [0.01, 0.1, 1.0, 10.0]}
    if stated["loss"] == ["poisson"]:  # it penalises the mean loss, and ridge the sum
        factors = (0.1, 1, 10, 100, 1_000)
        return {"alpha": [float(f"{factor * size.level / size.rows:.0e}") for factor in factors]}
    return {"alpha": steps(0.1, 1_000)}


def _settings(params: dict[str, Any], data: Data) -> dict[str, Any]:
    if data.classes:
        return with_elastic_net(params, data)
    return with_last_step(params, "loss", _regressor(params["loss"])) if "loss" in params else params


def _count_terms(data: Data) -> int:
    return _TERMS_PER_NUMBER * count_numbers(data) + count_indicators(data)


def is_narrow_enough(data: Data) -> bool:
    """Whether an additive model of the table has few enough terms to be a default."""
    terms = _count_terms(data)
    return terms <= _MOST_TERMS and terms * len(data) <= _MOST_CELLS


def _room_for_groups(data: Data, newton_is_slow: bool) -> float:
    """How many indicators of groups an additive model can take besides its terms."""
    most_terms: float = min(_MOST_TERMS, _MOST_CELLS / len(data))
    if data.classes or (has_counts(data) and not newton_is_slow):
        most_terms = min(most_terms, sqrt(_MOST_NEWTON_WORK / len(data)) / max(1, len(data.classes) - 1))
    return most_terms - _count_terms(data)


def _as_default(data: Data) -> dict[str, Model]:
    if not is_narrow_enough(data):
        return {}
    if data.kind.balances_classes:  # it tries only one penalty, so its steps are affordable
        return {"gam": Model("gam")}
    has_curves = count_numbers(data) > 0 or data.time is not None or data.coords is not None
    coefficients = _count_terms(data) * max(1, len(data.classes) - 1)
    newton_is_slow = len(data) * coefficients**2 > _MOST_NEWTON_WORK
    if not has_curves or (data.classes and newton_is_slow):
        return {}
    grid = roles_to_try(data, quick=True, most_groups=_room_for_groups(data, newton_is_slow))
    if has_counts(data) and newton_is_slow:
        grid["loss"] = ["squared_error"]
    return {"gam": Model("gam", grid=grid)}


BUILT_IN = BuiltIn(
    words=Words(
        "generalised additive model",
        Paper(
            "Hastie and Tibshirani 1986",
            "Hastie, T. and Tibshirani, R. (1986). Generalized additive models. Statistical Science 1, "
            "297–310.",
        ),
        settings={"knots": "{} knots"},
        article="a",
    ),
    estimator=_estimator,
    pipeline=_pipeline,
    floored=True,
    balancing=by_class_weight(),
    aliases={"knots": "n_knots"},
    split_grid=_grid_for_each_loss,
    grid=_grid,
    settings=_settings,
    beyond={"alpha": one_further_penalty, "C": one_further_penalty},
    as_default=_as_default,
)
