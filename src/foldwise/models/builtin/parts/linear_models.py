"""What the penalised linear models share: their solver's settings, and when a table is too large for it."""

from dataclasses import dataclass
from typing import Any

from foldwise.core.data import Data
from foldwise.models.builtin.definition import Inputs
from foldwise.models.estimators.release import ignores_l1_ratio

NEWTON = {"solver": "newton-cholesky", "tol": 1e-9, "max_iter": 200}

_MOST_DENSE_LEVELS = 100
_MOST_COEFFICIENTS = 1_000  # for whole Hessians to be quick
_MOST_COEFFICIENTS_OF_MANY_CLASSES = 200


@dataclass(frozen=True, kw_only=True)
class DesignSize:
    """The size of a linear model's design matrix, which decides its solver."""

    width: int  # the numbers and indicators
    indicators: int
    sparse: bool  # whether the indicators are better held as a sparse matrix
    wide: bool  # whether there are few rows for each column
    many_coefficients: bool

    @classmethod
    def of(cls, inputs: Inputs) -> "DesignSize":
        data = inputs.data
        levels = [len(data.levels[name]) for name in inputs.columns if name in data.levels]
        numbers = len(inputs.columns) - len(levels)
        indicators = sum(levels)
        width = numbers + indicators
        equations = max(1, len(data.classes) - 1)
        most = _MOST_COEFFICIENTS_OF_MANY_CLASSES if equations > 1 else _MOST_COEFFICIENTS
        return cls(
            width=width,
            indicators=indicators,
            sparse=indicators > max(_MOST_DENSE_LEVELS, numbers),
            wide=width > max(64, len(data) / 2),
            many_coefficients=width * equations > most,
        )

    @property
    def slow_for_newton(self) -> bool:
        """Whether scikit-learn's Newton solver, which forms whole dense Hessians, would be slow."""
        return self.sparse or self.wide or self.many_coefficients


def with_elastic_net(params: dict[str, Any], data: Data) -> dict[str, Any]:
    """A logistic regression's grid values, with the penalty that makes older releases read `l1_ratio`."""
    given = {key.removeprefix("model__"): value for key, value in params.items()}
    if given.get("l1_ratio") and "penalty" not in given and ignores_l1_ratio():
        return {**params, "penalty": "elasticnet"}
    return params
