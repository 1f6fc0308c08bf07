"""Kriging: one inverse of the whole table's covariance gives every split's predictions (Dubrule 1983).

With Q that inverse and F the drift, let P = Q - QF(F'QF)⁻¹F'Q. The rows I that a split doesn't train on then
have the residuals (P_II)⁻¹(Py)_I.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.spatial.distance import cdist

from foldwise.core.arrays import Floats, Ints
from foldwise.core.predictions import Predictions
from foldwise.engines.protocol import Batch, Engine, Handback, Problem
from foldwise.models.builtin.kriging.estimator import COLLINEAR, Kriging, LognormalKriging, ToMean

_LEAST_NUGGET = 1e-6  # of the sill; with less, the inverse loses the digits that a refit keeps
_LEAST_LEFT = 1e-6  # of any direction of the drift, in a split's training rows


class KrigingEngine(Engine):
    name = "kriging"
    estimators: tuple[type[Kriging], ...] = (Kriging,)
    takes_missing = True
    is_quick = False

    def declines(self, estimator: type[Any], settings: Mapping[str, Any], problem: Problem) -> str | None:
        if not Kriging(**settings).has_valid_settings:
            return "its settings are not valid"
        if problem.scaling is not None or problem.n_classes or problem.folds.n_splits < 2:
            return "there is nothing for splits to share"
        weights = np.ones(1) if problem.weights is None else problem.weights
        if weights.min() <= 0 or settings["nugget"] < _LEAST_NUGGET * settings["sill"] * weights.max():
            return "a weight or the nugget is next to nothing"
        return None

    def run(
        self, batch: Batch, problem: Problem, out: Predictions, advance: Callable[[int], None]
    ) -> Sequence[Handback]:
        y = self._kriged(problem.y)
        layout = out.layout
        weights = np.ones(len(y)) if problem.weights is None else problem.weights
        left_out = [_left_out(problem, split) for split in range(layout.n_splits)]
        handbacks: list[Handback] = []

        @lru_cache(maxsize=1)  # candidates that share these come together, and the distances are large
        def shared(columns: tuple[int, ...] | None, **settings: Any) -> tuple[Floats, Floats, list[bool]]:
            X = problem.X if columns is None else problem.X[:, list(columns)]
            return _shared(Kriging(**settings), X, left_out)

        for candidate, settings in enumerate(batch.settings):
            model = Kriging(**settings)
            columns = batch.columns_key(candidate)
            distances, drift, sure = shared(
                columns, drift=model.drift, categories=tuple(model.categories), lonlat=model.lonlat
            )
            reason = "its training rows need a drift of their own"
            handbacks += [Handback(candidate, split, reason) for split, spans in enumerate(sure) if not spans]
            if not any(sure):
                continue
            inverse, explained = _precision(model.root(distances, weights), drift)
            table = _WholeTable(model, y, weights, inverse, explained)
            for split, rows in enumerate(left_out):
                if rows is None or not sure[split]:
                    continue
                predicted = self._predicted(table, rows)
                span = layout.span(split)
                out.predicted[candidate, span] = predicted[np.searchsorted(rows, layout.rows[span])]
        advance(layout.n_splits)
        return handbacks

    def _kriged(self, y: Floats) -> Floats:
        return y

    def _predicted(self, table: "_WholeTable", rows: Ints) -> Floats:
        """The predictions for these rows from all the others."""
        block = table.inverse[rows[:, None], rows] - table.explained[rows] @ table.explained[rows].T
        return np.asarray(table.y[rows] - np.linalg.solve(block, table.dual[rows]))


class LognormalKrigingEngine(KrigingEngine):
    """The engine for lognormal kriging.

    Without the rows I, the others' P is P - P_·I (P_II)⁻¹ P_I·, which gives each split's `ToMean`.
    """

    estimators = (LognormalKriging,)

    def declines(self, estimator: type[Any], settings: Mapping[str, Any], problem: Problem) -> str | None:
        if problem.y.min() <= 0:
            return "the target has no logarithm"
        return super().declines(estimator, settings, problem)

    def _kriged(self, y: Floats) -> Floats:
        return np.log(y)

    def _predicted(self, table: "_WholeTable", rows: Ints) -> Floats:
        lines = table.inverse[rows] - table.explained[rows] @ table.explained.T
        covariance = np.linalg.inv(lines[:, rows])
        errors = covariance @ table.dual[rows]
        dual = table.dual - errors @ lines
        precisions = table.precisions - np.einsum("ij,ij->j", lines, covariance @ lines)
        training = (np.delete(values, rows) for values in (table.y, table.weights, dual, precisions))
        variances = covariance.diagonal() + table.model.nugget * (1 - 1 / table.weights[rows])
        return ToMean.of(table.model, *training).applied(table.y[rows] - errors, variances)


@dataclass(frozen=True, eq=False)
class _WholeTable:
    """One candidate on all rows. P is `inverse` less `explained` times its transpose."""

    model: Kriging
    y: Floats
    weights: Floats
    inverse: Floats
    explained: Floats

    @cached_property
    def dual(self) -> Floats:
        """The product Py: the dual coefficients of a fit to all rows."""
        return np.asarray(self.inverse @ self.y - self.explained @ (self.y @ self.explained))

    @cached_property
    def precisions(self) -> Floats:
        """The diagonal of P."""
        return np.asarray(self.inverse.diagonal() - np.square(self.explained).sum(axis=1))


def _left_out(problem: Problem, split: int) -> Ints | None:
    """The rows that a split doesn't train on.

    None if it trains on a row twice, or on one that it validates.
    """
    folds = problem.folds
    if folds.complementary:
        return np.unique(folds.validation(split))
    times = np.bincount(folds.train(split), minlength=folds.n_rows)
    return None if times.max() > 1 or times[folds.validation(split)].any() else np.flatnonzero(times == 0)


def _shared(model: Kriging, X: Floats, left_out: list[Ints | None]) -> tuple[Floats, Floats, list[bool]]:
    """The distances, the drift's terms, and for each split whether its training rows span that drift."""
    places = model.places(X)
    drift = model.drift_of(X)
    terms = drift.terms(X, len(X))
    clear = not ((drift.lengths > COLLINEAR / 1e4) & (drift.lengths < COLLINEAR * 1e4)).any()
    sure = [
        clear and rows is not None and np.linalg.norm(terms[rows], 2) ** 2 < 1 - _LEAST_LEFT
        for rows in left_out
    ]
    return cdist(places, places), terms, list(map(bool, sure))


def _precision(root: Floats, drift: Floats) -> tuple[Floats, Floats]:
    """The inverse covariance Q, from its Cholesky factor; and the E for which P is Q - EE'."""
    basis = np.linalg.qr(solve_triangular(root, drift, lower=True, check_finite=False))[0]
    explained = solve_triangular(root, basis, lower=True, trans="T", check_finite=False)
    lower = lapack.dpotri(root, lower=True, overwrite_c=True)[0]
    inverse = lower + lower.T
    inverse[np.diag_indices_from(inverse)] /= 2
    return inverse, explained


ENGINES = (KrigingEngine(), LognormalKrigingEngine())
