"""`logistic`: penalised logistic regression."""

from math import inf
from typing import Any

from foldwise.core.data import Data
from foldwise.models.builtin.definition import BuiltIn, Inputs, MaximumLikelihood, Size, Values, Words
from foldwise.models.builtin.gam import is_narrow_enough
from foldwise.models.builtin.parts.balancing import by_class_weight, count_presences, penalty_for_presences
from foldwise.models.builtin.parts.linear_models import NEWTON, DesignSize, with_elastic_net
from foldwise.models.builtin.parts.penalties import further_penalties, steps
from foldwise.models.builtin.parts.preprocessing import standard_pipeline
from foldwise.models.builtin.parts.suitability import roles_to_try
from foldwise.models.model import Model

_MOST_CLASSES = 8  # for whole Hessians to be quick


def _estimator(data: Data) -> Any:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(**NEWTON)


def _pipeline(estimator: Any, inputs: Inputs) -> Any:
    design = DesignSize.of(inputs)
    large = design.slow_for_newton or len(inputs.data.classes) > _MOST_CLASSES
    if inputs.format_1 or not large:
        return standard_pipeline(estimator, inputs)

    from foldwise.models.solvers.large_linear import LargeLogistic

    return standard_pipeline(LargeLogistic(**estimator.get_params()), inputs, sparse=design.sparse)


def _grid(stated: Values, size: Size) -> Values:
    if count_presences(size.data):
        return penalty_for_presences(size.data)
    return {"C": steps(0.001, 1_000)}


def _as_default(data: Data) -> dict[str, Model]:
    """The default logistic model. For presences it only stands in for the additive one, on wide tables."""
    if data.kind.balances_classes and is_narrow_enough(data):
        return {}
    return {"logistic": Model("logistic", grid=roles_to_try(data, quick=True))}


BUILT_IN = BuiltIn(
    words=Words("penalised logistic regression"),
    estimator=_estimator,
    pipeline=_pipeline,
    balancing=by_class_weight(),
    likelihood=MaximumLikelihood(
        "binomial", "logistic regression", penalty="C", no_penalty=lambda data: {"C": inf}
    ),
    task="classification",
    grid=_grid,
    settings=with_elastic_net,
    beyond={"C": further_penalties},
    as_default=_as_default,
)
