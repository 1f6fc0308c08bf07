"""`shrunk`: a built-in model in one file, which `test_new_built_in.py` registers."""

from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from foldwise.models.builtin.definition import BuiltIn, Paper, Words
from foldwise.models.builtin.parts.preprocessing import standard_pipeline
from foldwise.models.estimators import OwnEstimator
from foldwise.models.model import Model


class ShrunkSlopes(OwnEstimator, RegressorMixin, BaseEstimator):
    """Least squares, with every slope made smaller by the share `shrinkage`."""

    stored_name = "foldwise.models.shrunk.ShrunkSlopes"
    family = "linear"
    setting_directions: ClassVar = {"shrinkage": -1}

    def __init__(self, shrinkage=0.0):
        self.shrinkage = shrinkage

    def fit(self, X, y):
        centre = X.mean(axis=0)
        self.coef_ = (1 - self.shrinkage) * np.linalg.lstsq(X - centre, y - y.mean())[0]
        self.intercept_ = y.mean() - centre @ self.coef_
        return self

    def predict(self, X):
        return X @ self.coef_ + self.intercept_


BUILT_IN = BuiltIn(
    words=Words(
        "shrunk least squares",
        Paper(
            "Copas 1983",
            "Copas, J. B. (1983). Regression, prediction and shrinkage. Journal of the Royal Statistical "
            "Society, Series B 45, 311–354.",
        ),
        settings={"shrinkage": "a shrinkage of {}"},
    ),
    estimator=lambda data: ShrunkSlopes(),
    pipeline=standard_pipeline,
    task="regression",
    grid=lambda stated, size: {"shrinkage": [0.0, 0.2, 0.5]},
    as_default=lambda data: {"shrunk": Model("shrunk")},
)
