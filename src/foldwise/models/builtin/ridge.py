"""`ridge`: least squares with an L2 penalty."""

from typing import Any

from foldwise.core.data import Data
from foldwise.models.builtin.definition import BuiltIn, Inputs, Paper, Words
from foldwise.models.builtin.parts.linear_models import DesignSize
from foldwise.models.builtin.parts.penalties import further_penalties, steps
from foldwise.models.builtin.parts.preprocessing import standard_pipeline
from foldwise.models.builtin.parts.suitability import roles_to_try
from foldwise.models.model import Model

_MOST_DENSE_WORK = 2e8  # rows x indicators²; dense ridge shares more of its work among splits


def _estimator(data: Data) -> Any:
    from sklearn.linear_model import Ridge

    return Ridge()


def _pipeline(estimator: Any, inputs: Inputs) -> Any:
    design = DesignSize.of(inputs)
    sparse = design.sparse and len(inputs.data) * design.indicators**2 > _MOST_DENSE_WORK
    if inputs.format_1 or not sparse:
        return standard_pipeline(estimator, inputs)

    from foldwise.models.solvers.large_linear import LargeRidge

    return standard_pipeline(LargeRidge(**estimator.get_params()), inputs, sparse=True)


BUILT_IN = BuiltIn(
    words=Words(
        "ridge regression",
        Paper(
            "Hoerl and Kennard 1970",
            "Hoerl, A. E. and Kennard, R. W. (1970). Ridge regression: biased estimation for nonorthogonal "
            "problems. Technometrics 12, 55–67.",
        ),
    ),
    estimator=_estimator,
    pipeline=_pipeline,
    task="regression",
    grid=lambda stated, size: {"alpha": steps(0.01, 10 * size.rows)},
    beyond={"alpha": further_penalties},
    as_default=lambda data: {"ridge": Model("ridge", grid=roles_to_try(data, quick=True))},
)
