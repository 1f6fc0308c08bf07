"""scikit-learn's linear models, with solvers for very many columns, levels or classes.

Each finds the same optimum as the class that it extends, which takes over for any unusual setting.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.linear_model import Lasso, LogisticRegression, PoissonRegressor, Ridge, enet_path, lars_path
from sklearn.metrics import d2_tweedie_score
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import validate_data

from foldwise.core.arrays import Floats
from foldwise.core.predictions import Predictions
from foldwise.models.estimators import fitting
from foldwise.models.estimators.release import has_plain_l2, is_checked
from foldwise.models.solvers.design_matrix import DesignMatrix
from foldwise.models.solvers.path import PathEstimator
from foldwise.models.solvers.truncated_newton import PenalisedLikelihood

Solve = Callable[[float], tuple[Any, Any]]  # from a value of the penalty's setting to coef_ and intercept_


class LargeLinear(PathEstimator):
    """A linear model that keeps its rows while it lives, to be solved again for other penalties."""

    family = "linear"
    _working_state = ("_solve", "_rows")
    _usual: ClassVar[Mapping[str, Any]]  # the settings that its solver stands in for

    @classmethod
    def solves(cls, settings: Mapping[str, Any]) -> bool:
        penalty = settings[cls.path_setting]
        usual = all(settings[name] == value for name, value in cls._usual.items())
        return (
            usual and settings["fit_intercept"] and isinstance(penalty, int | float) and 0 < penalty < np.inf
        )

    def fit(self: Any, X: Any, y: Any, sample_weight: Floats | None = None) -> Any:
        self._solve = None
        self._rows = (X, y, sample_weight)
        if self.solves(self.get_params()):
            X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
            self._solve = self._solver(X, y, np.ones(len(y)) if sample_weight is None else sample_weight)
        if self._solve is None:
            return super().fit(X.toarray() if issparse(X) else X, y, sample_weight)  # type: ignore[misc]
        self.coef_, self.intercept_ = self._solve(getattr(self, self.path_setting))
        return self

    def predict_path(
        self, X: Any, values: Sequence[Any], classes: NDArray[Any] | None, *, proba: bool, decision: bool
    ) -> list[Predictions]:
        fits = map(self._with_penalty, values)
        return [fitting.predict(fitted, X, classes, proba=proba, decision=decision) for fitted in fits]

    def _with_penalty(self: Any, value: float) -> Any:
        """A fitted copy with this penalty. Copies are made soonest from the strongest to the weakest."""
        fitted = copy(self).set_params(**{self.path_setting: value})
        if self._solve is None:
            fitted.fit(*self._rows)
        elif value != getattr(self, self.path_setting):
            fitted.coef_, fitted.intercept_ = self._solve(value)
        return fitted


class LargeRidge(LargeLinear, Ridge):  # type: ignore[misc]
    stored_name = "foldwise.models.large_linear.LargeRidge"
    _usual: ClassVar = {"solver": "auto", "positive": False}

    def _solver(self, X: Any, y: Floats, weights: Floats) -> Solve:
        design = DesignMatrix(X)
        mean = np.average(y, weights=weights)
        grams = design.grams(weights[None])
        cross = design.sums((weights * (y - mean))[None])

        def solve(alpha: float) -> tuple[Floats, float]:
            slopes, intercepts = design.on_table(grams.solver(alpha)(cross))
            return slopes[0], intercepts[0] + mean

        return solve


class LargeLasso(LargeLinear, Lasso):  # type: ignore[misc]
    """The lasso for wide or sparse tables.

    Plain coordinate descent crawls on a wide table, and passes over every row for each sparse column.
    """

    stored_name = "foldwise.models.large_linear.LargeLasso"
    _usual: ClassVar = {"positive": False, "precompute": False}

    def _solver(self, X: Any, y: Floats, weights: Floats) -> Solve:
        if not issparse(X):
            return self._from_least_angles(X, y, weights)
        # How `enet_path` reads the products is not documented.
        return self._on_products(X, y, weights) if is_checked() else self._on_rows(X, y, weights)

    def _on_rows(self, X: Any, y: Floats, weights: Floats) -> Solve:
        def solve(alpha: float) -> tuple[Floats, float]:
            fitted = Lasso(**self.get_params() | {"alpha": alpha}).fit(X, y, weights)
            return fitted.coef_, fitted.intercept_

        return solve

    def _on_products(self, X: Any, y: Floats, weights: Floats) -> Solve:
        design = DesignMatrix(X)
        shares = weights / weights.sum()
        mean = shares @ y
        gram = design.grams(shares[None]).whole()
        centre = gram[0, 1:]
        cross = design.sums((shares * (y - mean))[None])[0, 1:]
        gram = gram[1:, 1:] - np.outer(centre, centre)
        # Given the products, the solver reads only the number of rows from X, and only the length of y.
        stand_ins = np.zeros((1, len(cross))), np.sqrt([shares @ (y - mean) ** 2])
        given = {"precompute": gram, "Xy": cross, "tol": self.tol, "max_iter": self.max_iter}

        def solve(alpha: float) -> tuple[Floats, float]:
            centred = enet_path(*stand_ins, l1_ratio=1, alphas=[alpha], check_input=False, **given)[1][:, 0]
            slopes, intercepts = design.on_table(np.append(mean - centre @ centred, centred)[None])
            return slopes[0], intercepts[0]

        return solve

    def _from_least_angles(self, X: Floats, y: Floats, weights: Floats) -> Solve:
        centre = np.average(X, axis=0, weights=weights)
        mean = np.average(y, weights=weights)
        root = np.sqrt(weights / weights.mean())
        X = np.asfortranarray((X - centre) * root[:, None])
        y = (y - mean) * root
        settings = self.get_params() | {"fit_intercept": False, "warm_start": True, "copy_X": False}
        unit = y.std() or 1.0  # its tolerances are absolute
        knots, _, path = lars_path(X, y / unit, method="lasso", max_iter=10 * len(y))

        def solve(alpha: float) -> tuple[Floats, float]:
            place = np.interp(-alpha / unit, -knots, np.arange(len(knots)))
            before = path[:, int(place)]
            after = path[:, int(np.ceil(place))]
            descent = Lasso(**settings | {"alpha": alpha})
            descent.coef_ = unit * (before + place % 1 * (after - before))
            slopes = descent.fit(X, y).coef_
            return slopes, mean - centre @ slopes

        return solve


class LargePoisson(LargeLinear, PoissonRegressor):  # type: ignore[misc]
    stored_name = "foldwise.models.large_linear.LargePoisson"
    link = "log"
    _usual: ClassVar = {"solver": "newton-cholesky"}

    @classmethod
    def solves(cls, settings: Mapping[str, Any]) -> bool:
        return has_plain_l2(settings) and super().solves(settings)

    def _solver(self, X: Any, y: Floats, weights: Floats) -> Solve | None:
        if y.min() < 0 or not y @ weights > 0:
            return None
        likelihood = PenalisedLikelihood(DesignMatrix(X), y[None].astype(np.float64), weights, "log")

        def solve(alpha: float) -> tuple[Floats, float]:
            slopes, intercepts = likelihood.design.on_table(likelihood.solve(alpha * weights.sum()))
            return slopes[0], intercepts[0]

        return solve

    # scikit-learn's own `predict` and `score` need private state that only its `fit` leaves.
    def predict(self, X: Any) -> Floats:
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        return np.asarray(np.exp(X @ self.coef_ + self.intercept_))

    def score(self, X: Any, y: Any, sample_weight: Floats | None = None) -> float:
        return float(d2_tweedie_score(y, self.predict(X), sample_weight=sample_weight, power=1))


class LargeLogistic(LargeLinear, LogisticRegression):  # type: ignore[misc]
    stored_name = "foldwise.models.large_linear.LargeLogistic"
    link = "logit"
    path_setting = "C"
    path_starts_at_largest = False
    _usual: ClassVar = {"solver": "newton-cholesky"}

    @classmethod
    def solves(cls, settings: Mapping[str, Any]) -> bool:
        l2 = has_plain_l2(settings) and settings.get("penalty", "l2") is not None
        return (
            l2 and settings.get("multi_class", "auto") in ("deprecated", "auto") and super().solves(settings)
        )

    def _solver(self, X: Any, y: Any, weights: Floats) -> Solve | None:
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2 or not np.bincount(codes, weights).all():
            return None
        by_class = compute_class_weight(self.class_weight, classes=self.classes_, y=y, sample_weight=weights)
        targets = np.eye(len(self.classes_))[:, codes]
        two = len(self.classes_) == 2
        likelihood = PenalisedLikelihood(
            DesignMatrix(X),
            np.ascontiguousarray(targets[1:] if two else targets),
            weights * by_class[codes],
            "logit" if two else "softmax",
        )
        return lambda C: likelihood.design.on_table(likelihood.solve(1 / C))
