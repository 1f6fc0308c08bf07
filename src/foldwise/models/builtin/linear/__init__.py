"""`linear`: least squares."""

from typing import Any

from foldwise.core.data import Data
from foldwise.models.builtin.definition import BuiltIn, MaximumLikelihood, Words
from foldwise.models.builtin.parts.preprocessing import standard_pipeline


def _estimator(data: Data) -> Any:
    from foldwise.models.builtin.linear.estimator import least_squares

    return least_squares()


BUILT_IN = BuiltIn(
    words=Words("least-squares regression"),
    estimator=_estimator,
    pipeline=standard_pipeline,
    likelihood=MaximumLikelihood("gaussian", "linear regression"),
    task="regression",
)
