"""`kriging`: a drift in the predictors, plus a field over the coordinates."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.core.data import Data
from foldwise.core.limits import KRIGED_ROWS
from foldwise.geometry.points import Points
from foldwise.models.builtin.definition import BuiltIn, Inputs, Size, Values, Words
from foldwise.models.builtin.parts.penalties import one_further_penalty
from foldwise.models.builtin.parts.suitability import encoded_width, is_small
from foldwise.models.model import Model
from foldwise.models.target import is_skewed

COVARIANCE_KEYS = ("range", "nugget", "sill")
_ROWS_PER_DRIFT_TERM = 4  # the drift has no penalty
_MOST_DRIFT_TERMS = 100  # of a default for a large table, since time grows with their square


def _estimator(data: Data) -> Any:
    from foldwise.models.builtin.kriging.estimator import Kriging

    return Kriging(lonlat=data.lonlat)


def _pipeline(estimator: Any, inputs: Inputs) -> Any:
    """Kriging makes its own terms, so it has no earlier steps."""
    return estimator.set_params(categories=inputs.categories)


def _grid(stated: Values, size: Size) -> Values:
    extent = _extent(size.data)
    ranges = [float(f"{extent * share:.2g}") for share in (0.015, 0.05, 0.15, 0.5)]
    return {"range": ranges, "nugget": [0.05, 0.3, 1.5]}


def _extent(data: Data) -> float:
    """The distance across most of the rows, since one stray place would stretch every range."""
    if data.coords is None:
        return 1.0  # the model is refused when its terms are made
    xyz = Points.of(data.coords, lonlat=data.lonlat).xyz
    for tail in (0.02, 0):
        spans = np.ptp(np.quantile(xyz, [tail, 1 - tail], axis=0), axis=0)
        if diagonal := float(np.linalg.norm(spans)):
            return diagonal
    return 1.0


def _further_range(last: float, largest: bool, size: Size) -> list[float]:
    return [float(f"{last * 3 if largest else last / 3:.2g}")]


def _as_default(data: Data) -> dict[str, Model]:
    if data.coords is None:
        return {}
    if not is_small(data):
        grid = {} if encoded_width(data) <= _MOST_DRIFT_TERMS else {"drift": [False]}
        return {"kriging": Model("localkriging", grid=grid)}
    grid = {} if encoded_width(data) <= len(data) / _ROWS_PER_DRIFT_TERM else {"drift": [False]}
    models = {"kriging": Model("kriging", grid=grid)}
    if is_skewed(data.y):
        models["log kriging"] = Model("logkriging", grid=grid)
    return models


def _for_table(model: Model, data: Data) -> Model:
    """Kriging from neighbours, if those are asked for or the table is too large to search for a range."""
    keys = {key for grid in model.grids for key in grid}
    has_covariance = not keys.isdisjoint(COVARIANCE_KEYS)
    is_exact = len(data) <= KRIGED_ROWS.most if has_covariance else is_small(data)
    if is_exact and keys.isdisjoint(("neighbours", "gap")):
        return model
    return replace(model, estimator="localkriging")


BUILT_IN = BuiltIn(
    words=Words(
        "kriging with an exponential covariance",
        settings={"range": "a range of {}", "nugget": "a nugget of {}"},
    ),
    estimator=_estimator,
    pipeline=_pipeline,
    roles=lambda data: ("coords",),
    floored=True,
    task="regression",
    check=lambda data: KRIGED_ROWS.check(len(data), subject="The table"),
    grid=_grid,
    beyond={"nugget": one_further_penalty, "range": _further_range},
    worthwhile=0.01,
    as_default=_as_default,
    for_table=_for_table,
)
