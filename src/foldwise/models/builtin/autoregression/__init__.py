"""`autoregression`: ridge regression on a series' lags, levels and season, with slopes for each lead."""

from dataclasses import replace
from typing import Any

from foldwise.core.data import Data
from foldwise.core.derived.past_terms import CONTEXT
from foldwise.models.builtin.definition import BuiltIn, Inputs, Paper, Words
from foldwise.models.builtin.parts.forecasting import check_horizon
from foldwise.models.builtin.parts.preprocessing import standard_pipeline


def _estimator(data: Data) -> Any:
    from foldwise.models.builtin.autoregression.estimator import Autoregression, LogisticAutoregression

    return LogisticAutoregression() if data.classes else Autoregression()


def _pipeline(estimator: Any, inputs: Inputs) -> Any:
    from sklearn.pipeline import Pipeline

    past = inputs.data.past_terms
    assert past is not None
    numbers = [name for name in inputs.columns if name not in inputs.data.levels]
    first = numbers.index(CONTEXT[0])
    estimator.set_params(past=(first, first + len(past.beside(())), len(numbers)))
    if not first and not inputs.categories:  # the past has no gaps to fill
        return Pipeline([("model", estimator)])
    return standard_pipeline(estimator, replace(inputs, scale=False, powers=False))


BUILT_IN = BuiltIn(
    words=Words(
        "autoregression on lags, levels and season, pooled over series",
        Paper(
            "Montero-Manso and Hyndman 2021",
            "Montero-Manso, P. and Hyndman, R. J. (2021). Principles and algorithms for forecasting groups "
            "of time series: locality and globality. International Journal of Forecasting 37, 1632–1653.",
        ),
    ),
    estimator=_estimator,
    pipeline=_pipeline,
    check=check_horizon,
    grid=lambda stated, size: {"alpha": [1.0, 10.0, 100.0] if size.data.classes else [10.0, 100.0, 1000.0]},
)
