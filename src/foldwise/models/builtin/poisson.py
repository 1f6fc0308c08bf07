"""`poisson`: penalised Poisson regression."""

from typing import Any

import numpy as np

from foldwise.core.data import Data
from foldwise.models.builtin.definition import BuiltIn, Inputs, MaximumLikelihood, Words
from foldwise.models.builtin.parts.linear_models import NEWTON, DesignSize
from foldwise.models.builtin.parts.penalties import further_penalties, steps
from foldwise.models.builtin.parts.preprocessing import standard_pipeline
from foldwise.models.builtin.parts.suitability import encoded_width, has_counts, roles_to_try
from foldwise.models.model import Model


def _estimator(data: Data) -> Any:
    from sklearn.linear_model import PoissonRegressor

    return PoissonRegressor(**NEWTON)


def _pipeline(estimator: Any, inputs: Inputs) -> Any:
    design = DesignSize.of(inputs)
    if inputs.format_1 or not design.slow_for_newton:
        return standard_pipeline(estimator, inputs)

    from foldwise.models.solvers.large_linear import LargePoisson

    return standard_pipeline(LargePoisson(**estimator.get_params()), inputs, sparse=design.sparse)


def _no_penalty(data: Data) -> dict[str, Any]:
    """The settings of an unpenalised fit. Its tolerance is absolute, so small rates need a smaller one."""
    effort = max([1.0, *(float(np.nanmean(values)) for values in data.efforts.values())])
    return {"alpha": 0.0, "tol": float(f"{1e-9 / effort:.0e}")}


def _as_default(data: Data) -> dict[str, Model]:
    if has_counts(data) and encoded_width(data) < len(data) / 2:
        return {"poisson": Model("poisson", grid=roles_to_try(data, quick=True))}
    return {}


BUILT_IN = BuiltIn(
    words=Words("penalised Poisson regression"),
    estimator=_estimator,
    pipeline=_pipeline,
    likelihood=MaximumLikelihood("poisson", "Poisson regression", penalty="alpha", no_penalty=_no_penalty),
    task="regression",
    needs_counts=True,
    grid=lambda stated, size: {"alpha": steps(size.level / 10_000, size.level)},
    beyond={"alpha": further_penalties},
    as_default=_as_default,
)
