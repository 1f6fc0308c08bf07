"""MaxEnt for presences and background: the lasso that R's maxnet fits, solved at its last penalty only."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls
from scipy.special import expit, logsumexp
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from foldwise.core.arrays import Floats, Ints
from foldwise.core.literals import is_number
from foldwise.models.builtin.maxent.terms import Terms, TermValues, TrainingValues, classes_for
from foldwise.models.estimators import OwnEstimator

OUTPUTS = ("cloglog", "balanced")
_BACKGROUND_WEIGHT = 100.0
_TOLERANCE = 1e-4  # by how much of its penalty a term's gradient may miss the optimum's
_NEW_TERMS = 30  # that one step may add, unless more are already in use
_MOST_STEPS = 500  # real species take 10 to 25
_DAMPING = 1e-10  # a number's two kinds of hinge add up to its linear term


class MaxEnt(OwnEstimator, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """MaxEnt as a classifier, whose `predict_proba` gives the presence class its suitability.

    Args:
        classes: The kinds of term: any of l, q, h and p. By default, more with more presences.
        multiplier: On every penalty; larger is smoother.
        output: "cloglog", as in maxnet; or "balanced", the scale of a classifier with equal classes.
        categories: The columns that hold codes of levels.
        presence: The label of the presences.
    """

    stored_name = "foldwise.models.maxent.MaxEnt"
    labels_by_probability = True

    def __init__(
        self,
        classes: str = "default",
        multiplier: float = 1.0,
        output: str = "cloglog",
        categories: tuple[int, ...] = (),
        presence: Any = 1,
    ) -> None:
        self.classes = classes
        self.multiplier = multiplier
        self.output = output
        self.categories = categories
        self.presence = presence

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        self.classes_ = np.unique(y)
        present = y == self.presence
        if len(self.classes_) != 2 or not present.any():
            raise ValueError("MaxEnt needs both presences and background")
        if not (is_number(self.multiplier) and self.multiplier > 0) or self.output not in OUTPUTS:
            raise ValueError(f"the multiplier must be above 0, and the output {' or '.join(OUTPUTS)}")
        count = int(present.sum())
        X = _with_presences_as_background(X[present], X[~present])
        varies = np.fmin.reduce(X) < np.fmax.reduce(X)
        self.numbers_ = np.setdiff1d(np.flatnonzero(varies), np.array(self.categories, dtype=np.intp))
        self.means_ = np.nanmean(X[:, self.numbers_], axis=0)
        numbers, codes = self._lines(X)
        self.terms_ = Terms.of(numbers, codes, classes_for(self.classes, count))
        rows = TrainingValues(self.terms_, numbers, codes, count)
        self.ranges_ = rows.ranges()
        self.coef_ = _solve(rows, count * self.multiplier * rows.penalties(self.ranges_))
        link = self._link(rows)[count:]
        self.log_total_ = logsumexp(link)
        self.n_background_ = len(link)
        self.entropy_ = float(-np.exp(link - self.log_total_) @ (link - self.log_total_))
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        log_raw = self._link(TermValues(self.terms_, *self._lines(X))) - self.log_total_
        if self.output == "balanced":
            suitability = expit(log_raw + np.log(self.n_background_))
        else:
            suitability = -np.expm1(-np.exp(np.minimum(log_raw + self.entropy_, 50)))
        both = [1 - suitability, suitability]
        return np.column_stack(both if self.classes_[1] == self.presence else both[::-1])

    def predict(self, X: Any) -> NDArray[Any]:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])

    def _lines(self, X: Floats) -> tuple[Floats, Floats]:
        """The numbers, with their means for missing ones, and the categories' codes."""
        numbers = X.T[self.numbers_]
        np.copyto(numbers, self.means_[:, None], where=np.isnan(numbers))
        return numbers, X.T[list(self.categories)]

    def _link(self, rows: TermValues) -> Floats:
        first_hinge = self.terms_.first_hinge
        link = rows.hinge_sum(self.coef_[first_hinge:])
        for term in np.flatnonzero(self.coef_[:first_hinge]).tolist():
            link += self.coef_[term] * rows.column(term).clip(*self.ranges_[term])
        return link


def _with_presences_as_background(presences: Floats, background: Floats) -> Floats:
    """The presences, the background, and again those presences that the background lacks."""
    alike = np.isin(background[:, 0], presences[:, 0]) | np.isnan(background[:, 0])
    known = {row.tobytes() for row in background[alike]}
    return np.vstack([presences, background, presences[[row.tobytes() not in known for row in presences]]])


def _solve(rows: TrainingValues, penalties: Floats) -> Floats:
    """The coefficients that minimise the penalised loss.

    It takes Newton steps over the terms in use and those whose gradients most exceed their penalties. The
    problem is convex, and each step lowers the objective, so it converges from any start.
    """
    count = rows.presences
    n_rows = len(rows)
    y = (np.arange(n_rows) < count).astype(np.float64)
    weights = np.where(y, 1.0, _BACKGROUND_WEIGHT)
    coef = np.zeros(len(penalties))
    link = np.full(n_rows, np.log(count / weights[count:].sum()))
    penalties = np.where(penalties > 0, penalties, np.inf)  # only a constant term has none
    columns: dict[int, Floats] = {}

    def objective(link: Floats, coef: Floats) -> float:
        loss = weights @ (np.maximum(link, 0) + np.log1p(np.exp(-np.abs(link)))) - link[:count].sum()
        return float(loss + np.abs(coef[coef != 0]) @ penalties[coef != 0])

    value = objective(link, coef)
    for _ in range(_MOST_STEPS):
        chance = expit(link)
        residuals = weights * (y - chance)
        curvature = weights * chance * (1 - chance)
        shift = residuals.sum() / curvature.sum()  # the intercept's own step
        gradient = rows.sums(residuals - shift * curvature) / penalties
        used = np.flatnonzero(coef)
        excess = np.where(coef == 0, np.abs(gradient) - 1, np.abs(gradient - np.sign(coef)))
        if max(excess.max(initial=0), abs(shift)) < _TOLERANCE:
            break
        terms = np.concatenate([used, _entering(rows.peaks(excess * (coef == 0)), len(used))])
        signs = np.where(coef[terms] == 0, np.sign(gradient[terms]), np.sign(coef[terms]))
        columns = {term: columns[term] if term in columns else rows.column(term) for term in terms.tolist()}
        matrix = np.reshape(list(columns.values()), (-1, n_rows))
        matrix -= (matrix @ curvature / curvature.sum())[:, None]
        step = _newton_step(
            matrix, curvature, (gradient[terms] - signs) * penalties[terms], coef[terms], signs
        )
        move = step @ matrix + shift
        trial = coef.copy()
        for length in 0.5 ** np.arange(40):
            trial[terms] = coef[terms] + length * step
            if (lowered := objective(link + length * move, trial)) < value:
                break
        else:
            break  # nothing is left to gain at this precision
        coef = trial
        link = link + length * move
        value = lowered
    else:
        warnings.warn(f"MaxEnt stopped after {_MOST_STEPS} steps.", ConvergenceWarning, stacklevel=3)
    return coef


def _entering(excess: Floats, in_use: int) -> Ints:
    most = min(max(_NEW_TERMS, in_use // 2), np.count_nonzero(excess > 0))
    return np.argsort(-excess, kind="stable")[:most]


def _newton_step(matrix: Floats, curvature: Floats, descent: Floats, coef: Floats, signs: Floats) -> Floats:
    """One Newton step for these terms.

    With each coefficient held to its sign the penalty is linear, so the step is non-negative least squares.
    """
    if not len(coef):
        return coef
    weighted = matrix * np.sqrt(curvature)
    hessian = weighted @ weighted.T
    scale = signs * np.sqrt(np.maximum(hessian.diagonal(), np.finfo(np.float64).tiny))
    root = cholesky(hessian / scale / scale[:, None] + _DAMPING * np.eye(len(coef)), check_finite=False)
    target = root @ (coef * scale) + solve_triangular(root, descent / scale, trans="T", check_finite=False)
    return np.asarray(nnls(root, target, maxiter=50 * len(coef))[0] / scale - coef)
