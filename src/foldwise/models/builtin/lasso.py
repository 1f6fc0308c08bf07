"""`lasso`: least squares with an L1 penalty."""

from typing import Any

from foldwise.core.data import Data
from foldwise.models.builtin.definition import BuiltIn, Inputs, Paper, Words
from foldwise.models.builtin.parts.linear_models import DesignSize
from foldwise.models.builtin.parts.penalties import further_penalties, steps
from foldwise.models.builtin.parts.preprocessing import standard_pipeline

_MOST_GRAM_COLUMNS = 5_000


def _estimator(data: Data) -> Any:
    from sklearn.linear_model import Lasso

    return Lasso(tol=1e-8, max_iter=100_000)


def _pipeline(estimator: Any, inputs: Inputs) -> Any:
    if inputs.format_1:
        return standard_pipeline(estimator, inputs)
    design = DesignSize.of(inputs)
    large = design.width <= _MOST_GRAM_COLUMNS if design.sparse else design.wide
    if large:
        from foldwise.models.solvers.large_linear import LargeLasso

        estimator = LargeLasso(**estimator.get_params())
    return standard_pipeline(estimator, inputs, sparse=design.sparse)


BUILT_IN = BuiltIn(
    words=Words(
        "lasso",
        Paper(
            "Tibshirani 1996",
            "Tibshirani, R. (1996). Regression shrinkage and selection via the lasso. Journal of the Royal "
            "Statistical Society, Series B 58, 267–288.",
        ),
        article="the",
    ),
    estimator=_estimator,
    pipeline=_pipeline,
    task="regression",
    instead="logistic:l1_ratio=1,solver=saga,tol=0.0001,max_iter=5000",
    grid=lambda stated, size: {"alpha": steps(size.spread / 1_000, size.spread)},
    beyond={"alpha": further_penalties},
)
