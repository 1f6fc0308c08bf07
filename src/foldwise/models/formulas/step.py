"""A formula's terms as the first step of a pipeline."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from foldwise.core.arrays import Floats
from foldwise.models.estimators import OwnEstimator
from foldwise.models.formulas.basis import OrthonormalBasis
from foldwise.models.formulas.design import BoundFormula, FormulaDesign


class FormulaTerms(OwnEstimator, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns the formula's columns into its model matrix or, if `orthonormal`, into a basis of that.

    `model_link` is the link of the model that it feeds.
    """

    stored_name = "foldwise.models.formulas.FormulaTerms"

    def __init__(
        self, formula: BoundFormula, *, orthonormal: bool = False, model_link: str = "identity"
    ) -> None:
        self.formula = formula
        self.model_link = model_link
        self.orthonormal = orthonormal

    def fit(self, X: Floats, y: Any = None) -> Self:
        self.design_ = FormulaDesign(self.formula, X, None if self.model_link == "identity" else y)
        self.basis_ = OrthonormalBasis.learn(self.design_.matrix(X)) if self.orthonormal else None
        return self

    def transform(self, X: Floats) -> Floats:
        """The terms' columns. scikit-learn refuses a table without any, so a constant then stands in."""
        columns = self.columns(X)
        return columns if columns.shape[1] else np.ones((len(X), 1))

    def columns(self, X: Floats) -> Floats:
        matrix = self.design_.matrix(X)
        return matrix if self.basis_ is None else self.basis_(matrix)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The model matrix's names; a basis has none."""
        if self.basis_ is not None:
            raise AttributeError("the columns of a basis have no names")
        return np.array(self.design_.names, dtype=object)
