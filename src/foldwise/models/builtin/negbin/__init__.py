"""`negbin`: negative binomial regression, for counts that vary more than Poisson's model allows."""

from typing import Any

from foldwise.core.data import Data
from foldwise.models.builtin.definition import BuiltIn, MaximumLikelihood, Words
from foldwise.models.builtin.parts.penalties import one_further_penalty
from foldwise.models.builtin.parts.preprocessing import standard_pipeline
from foldwise.models.target import check_whole_counts


def _estimator(data: Data) -> Any:
    from foldwise.models.builtin.negbin.estimator import NegativeBinomial

    return NegativeBinomial()


BUILT_IN = BuiltIn(
    words=Words("penalised negative binomial regression"),
    estimator=_estimator,
    pipeline=standard_pipeline,
    likelihood=MaximumLikelihood(
        "negbin", "negative binomial regression", penalty="alpha", no_penalty=lambda data: {"alpha": 0.0}
    ),
    task="regression",
    check=lambda data: check_whole_counts(data, "A negative binomial model"),
    grid=lambda stated, size: {"alpha": [0.0001, 0.001, 0.01, 0.1, 1.0]},
    beyond={"alpha": one_further_penalty},
)
