"""A formula with random effects as an estimator. Once fitted, it holds only plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from foldwise.core.arrays import Floats, Ints
from foldwise.models.distributions import Distribution, DistributionName, as_counts
from foldwise.models.estimators import OwnEstimator
from foldwise.models.formulas.design import BoundFormula
from foldwise.models.formulas.formula import RandomTerm
from foldwise.models.formulas.groupings import Grouping
from foldwise.models.formulas.step import FormulaTerms
from foldwise.models.mixed.likelihood import MixedProblem, RandomColumns, maximise_likelihood


@dataclass(frozen=True, eq=False)
class RandomEffect:
    """A fitted random term, in its predictor's units. Its effects are its intercept and then its slope."""

    term: RandomTerm
    grouping: Grouping
    root: Floats  # times its transpose, the effects' covariance
    modes: Floats  # (groups, effects)


class MixedModel(OwnEstimator, BaseEstimator):  # type: ignore[misc]
    """Predicts a known group with its own effects, and any other by the mean over groups."""

    family = "linear"
    takes_effort = True

    def __init__(self, formula: BoundFormula, distribution: DistributionName) -> None:
        self.formula = formula
        self.distribution = distribution

    def _fit(self, X: Floats, y: Floats, weights: Floats | None, effort: Floats | None) -> Self:
        if weights is not None:  # such rows would count towards the residual variance, or break it
            X, y, effort = X[weights > 0], y[weights > 0], None if effort is None else effort[weights > 0]
            weights = weights[weights > 0] / weights[weights > 0].mean()
        if np.ptp(y) == 0:
            raise ValueError("the target is the same in every row")
        offset = None
        centre, spread = 0.0, 1.0
        if self.distribution == "gaussian":  # the optimiser's steps and tolerance then suit any units
            centre, spread = float(y.mean()), float(y.std())
            y = (y - centre) / spread
        elif self.distribution != "binomial":
            y, offset, weights = as_counts(y, weights, effort)
            centre = -float(offset.mean())
            offset = offset + centre
        link = Distribution(self.distribution).link
        self.terms_ = FormulaTerms(self.formula, orthonormal=True, model_link=link).fit(X, y)
        terms = self.formula.formula.random
        groupings = [Grouping.learn(term.grouping, self.formula.by_name(X)) for term in terms]
        standardised = [self._standardised(term, X) for term in terms]
        random = [
            RandomColumns(self._training_groups(grouping, X), term.intercept, slope)
            for term, grouping, (slope, _) in zip(terms, groupings, standardised, strict=True)
        ]
        is_weighted = weights is not None and np.ptp(weights) > 1e-12
        design = np.column_stack([np.ones(len(X)), self.terms_.columns(X)])
        solution = maximise_likelihood(
            MixedProblem(self.distribution, design, y, offset, weights if is_weighted else None, random)
        )
        self.intercept_ = centre + spread * solution.coefficients[0]
        self.coef_ = spread * solution.coefficients[1:]
        self.dispersion_ = spread**2 * solution.dispersion
        self.random_ = [
            RandomEffect(term, grouping, spread * change @ root, spread * modes[: len(grouping)] @ change.T)
            for term, grouping, (_, change), root, modes in zip(
                terms, groupings, standardised, solution.roots, solution.modes, strict=True
            )
        ]
        return self

    def _training_groups(self, grouping: Grouping, X: Floats) -> Ints:
        """Each training row's group. A row that names none is a group of its own, after the others."""
        groups = grouping.numbers(self.formula.by_name(X))
        groups[groups < 0] = len(grouping) + np.arange(np.count_nonzero(groups < 0))
        return groups

    def _standardised(self, term: RandomTerm, X: Floats) -> tuple[Floats | None, Floats]:
        """A term's slope as the likelihood takes it, and what turns its effects back into the term's."""
        if term.slope is None:
            return None, np.eye(1)
        values = self.random_columns(term, X)[:, -1]
        centre = float(values.mean()) if term.intercept else 0.0
        spread = float(np.sqrt(np.mean((values - centre) ** 2))) or 1.0
        change = [[1, -centre / spread], [0, 1 / spread]] if term.intercept else [[1 / spread]]
        return (values - centre) / spread, np.array(change)

    def random_columns(self, term: RandomTerm, X: Floats) -> Floats:
        """What each of a term's effects is multiplied by in each row."""
        columns = [np.ones((len(X), 1))] if term.intercept else []
        if term.slope is not None:
            columns.append(self.terms_.design_.columns(term.slope, X))
        return np.hstack(columns)

    def linear_predictor(self, X: Floats) -> tuple[Floats, Floats]:
        """The linear predictor with each row's known groups' effects, and the variance of its new ones'."""
        linear = self.intercept_ + self.terms_.columns(X) @ self.coef_
        variance = np.zeros(len(X))
        for effect in self.random_:
            groups = effect.grouping.numbers(self.formula.by_name(X))
            columns, known = self.random_columns(effect.term, X), groups >= 0
            linear[known] += (columns[known] * effect.modes[groups[known]]).sum(axis=1)
            variance[~known] += np.square(columns[~known] @ effect.root).sum(axis=1)
        return linear, variance

    def random_design(self, X: Floats, effects: Sequence[RandomEffect]) -> Any:
        """For training rows: a sparse matrix that turns independent standard normals into these effects."""
        blocks = [sparse.csc_array((len(X), 0))]
        for effect in effects:
            cells = (np.arange(len(X)), self._training_groups(effect.grouping, X))
            scaled = self.random_columns(effect.term, X) @ effect.root
            blocks += [sparse.csc_array((column, cells)) for column in scaled.T]
        return sparse.hstack(blocks, format="csc")

    def _mean(self, X: Floats) -> Floats:
        return Distribution(self.distribution).mean_over(*self.linear_predictor(X))


class MixedRegressor(RegressorMixin, MixedModel):  # type: ignore[misc]
    stored_name = "foldwise.models.mixed.MixedRegressor"

    def fit(
        self, X: Floats, y: Floats, sample_weight: Floats | None = None, effort: Floats | None = None
    ) -> Self:
        """Fit the model. With an `effort`, the target, the weights and the predictions are those of rates."""
        return self._fit(X, y, sample_weight, effort)

    def predict(self, X: Floats) -> Floats:
        return self._mean(X)


class MixedClassifier(ClassifierMixin, MixedModel):  # type: ignore[misc]
    stored_name = "foldwise.models.mixed.MixedClassifier"
    labels_by_probability = True

    def fit(self, X: Floats, y: NDArray[Any], sample_weight: Floats | None = None) -> Self:
        self.classes_ = np.unique(y)
        return self._fit(X, (y == self.classes_[-1]).astype(np.float64), sample_weight, None)

    def predict_proba(self, X: Floats) -> Floats:
        second = self._mean(X)
        return np.column_stack([1 - second, second])

    def predict(self, X: Floats) -> NDArray[Any]:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])
