"""Fits one family of logistic or Poisson regressions to every split, and writes its predictions."""

from typing import Any

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.engines.linear.adapter import LinearFamily, Output, cells, centres, columns_of
from foldwise.engines.linear.design import Design, Likelihood
from foldwise.engines.linear.losses import Binomial, Loss, Multinomial, Poisson
from foldwise.engines.linear.paths import Path
from foldwise.engines.linear.rows import ShiftedRows
from foldwise.engines.linear.scaler import Scaler, Scalers
from foldwise.engines.linear.stopping import StoppingCheck
from foldwise.engines.linear.waves import WAVE_CELLS, Wave, waves
from foldwise.engines.protocol import Problem

TIE = 1e-9  # between two classes' scores; the estimator's own rounding then picks the label


class GeneralisedFitter:
    def __init__(
        self, estimator: type[Any], family: LinearFamily, strengths: Floats, problem: Problem, output: Output
    ) -> None:
        self.estimator = estimator
        self.family = family
        self.problem = problem
        self.output = output
        weakness, self.examples, self.rank = np.unique(-strengths, return_index=True, return_inverse=True)
        self.strengths = -weakness
        self.table = ShiftedRows.of(columns_of(problem.X, family.columns), np.zeros(len(problem.X)))
        self.scaler = Scaler(self.table, problem)
        self.weights = np.ones(len(problem.X)) if problem.weights is None else problem.weights
        # Without an intercept, a centring scaler gives every split its own design.
        self.design = None
        if family.intercept or not centres(problem):
            self.design = Design(self.table, None if family.intercept else -self.table.shift[:-1])

    def fit_all(self) -> None:
        size = (self.table.n_columns + 1) * max(1, self.problem.n_classes - 1)
        lines = len(self.strengths) * max(1, self.problem.n_classes)
        needs = len(self.weights) // 4 + size * (2 * size + lines)
        needs += self.table.stacked_cells(self.problem.folds.layout, lines=lines)
        for wave in waves(self.problem.folds, cells_per_split=needs if self.design else WAVE_CELLS):
            if self.problem.n_classes:
                self._fit_classes(wave)
            else:
                self._fit_counts(wave)
            self.output.finished(len(wave) * len(self.family.members))

    def _fit_counts(self, wave: Wave) -> None:
        weights = wave.counts()
        y = self.problem.y
        usable = weights @ (y < 0) == 0
        weights *= self.weights
        usable &= weights @ y > 0
        self._refuse(wave, ~usable, "the training counts are all zero, or some are negative")
        if usable.any():
            slack = np.zeros(usable.sum())
            self._fit(wave.take(usable), Poisson(y), weights[usable], self.weights, slack, classes=None)

    def _fit_classes(self, wave: Wave) -> None:
        weights = wave.counts()
        y = self.problem.y
        indicators = np.eye(self.problem.n_classes)[y]
        present = weights @ indicators > 0
        totals = weights @ (indicators * self.weights[:, None])
        if self.problem.weights is not None:
            weights *= self.weights
        usable = (present.sum(axis=1) > 1) & (present == (totals > 0)).all(axis=1)
        by_class = self.family.settings[0]["class_weight"]
        base = self.weights
        if isinstance(by_class, dict):  # keyed by position; the estimator may object if a class is missing
            usable &= present.all(axis=1)
            given = indicators @ [by_class.get(label, 1.0) for label in range(self.problem.n_classes)]
            weights, base = weights * given, base * given
        self._refuse(wave, ~usable, "the training rows lack a class, or its rows have no weight")
        while usable.any():
            seen = present[usable.argmax()]
            alike = usable & (present == seen).all(axis=1)
            usable &= ~alike
            classes = np.flatnonzero(seen)
            own = weights if alike.all() else weights[alike]
            row_weights = base
            slack = np.zeros(len(own))
            if by_class == "balanced":
                factors = np.where(
                    seen, totals[alike].sum(1, keepdims=True) / (len(classes) * totals[alike]), 1
                )
                own, row_weights = own * factors[:, y], self.weights * factors.mean(axis=0)[y]
                slack = np.abs(np.log(factors / factors.mean(axis=0))).max(axis=1)
            loss = Binomial(y, classes) if len(classes) == 2 else Multinomial(y, classes)
            self._fit(wave.take(alike), loss, own, row_weights, slack, classes=classes)

    def _fit(
        self,
        wave: Wave,
        loss: Loss,
        weights: Floats,
        row_weights: Floats,
        slack: Floats,
        *,
        classes: Ints | None,
    ) -> None:
        scalers: Scalers = self.scaler.fit(wave)
        design = self.design or Design(self.table, scalers.centre[0])
        shape = np.zeros((len(wave), design.Z.shape[1]))
        shape[:, : len(design.scale)] = (scalers.scale / design.scale) ** 2
        if classes is None:  # PoissonRegressor penalises the mean loss, LogisticRegression the sum
            shape *= weights.sum(axis=1, keepdims=True)
        path = Path(
            likelihood=Likelihood(design, loss, weights),
            wave=wave,
            strengths=self.strengths,
            shape=shape,
            row_weights=row_weights,
            slack=slack,
        )
        coefficients, hessians = path.solve()
        settings = [self.family.settings[member] for member in self.examples]
        check = StoppingCheck(
            estimator=self.estimator, settings=settings, problem=self.problem, path=path, scalers=scalers
        )
        short = np.repeat(check.stops_short(coefficients, hessians)[:, None], len(wave), axis=1)
        tied = self._predict(
            path, coefficients, np.ones(len(wave), dtype=bool), classes, margin=4 * loss.tolerance
        )
        if tied.any():
            path.polish(coefficients, tied & ~short)
            tied = self._predict(path, coefficients, np.asarray(tied.any(axis=0)), classes, margin=TIE)
        lost = ~np.isfinite(coefficients.sum(axis=(2, 3)))
        for unsure, reason in (
            (lost, "it found no single optimum: the predictors are collinear, or separate the classes"),
            (short & ~lost, "the solver, as configured, stops far from the optimum"),
            (tied & ~short & ~lost, "two classes tie for a row"),
        ):
            self.output.hand_back(wave, self.family.members, unsure[self.rank].T, reason)

    def _predict(
        self, path: Path, coefficients: Floats, chosen: Bools, classes: Ints | None, *, margin: float
    ) -> Bools:
        """Write the chosen splits' predictions; say by strength and split where classes nearly tie."""
        out = self.output.out
        members = self.family.members
        loss = path.likelihood.loss
        own = coefficients[self.rank][:, chosen].swapaxes(0, 1)
        slopes, intercepts = path.likelihood.design.on_table(own.reshape(len(own), -1, own.shape[3]))
        close = np.zeros(coefficients.shape[:2], dtype=bool)
        for entries, values in self.table.scores(path.wave.take(chosen), slopes, intercepts):
            scores = values.reshape(len(members), own.shape[2], -1)
            where = cells(members, entries)
            if classes is None:
                out.predicted[where] = loss.response(scores)[:, 0]
                continue
            shares = None if out.proba is None and len(classes) == 2 else loss.response(scores)
            if shares is None or len(classes) == 2:
                best = (scores[:, 0] > 0).view(np.int8)
                near = np.abs(scores[:, 0]) < margin
            else:
                best = shares.argmax(axis=1)
                near = (shares > shares.max(axis=1, keepdims=True) * (1 - margin)).sum(axis=1) > 1
            out.predicted[where] = best if len(classes) == self.problem.n_classes else classes[best]
            if out.proba is not None and shares is not None:
                for label in range(self.problem.n_classes):
                    place = np.flatnonzero(classes == label)
                    out.proba[:, :, label][where] = shares[:, place[0]] if len(place) else 0
            if near.any():
                lines, columns = np.nonzero(near)
                at = entries.start + columns if isinstance(entries, slice) else entries[columns]
                close[self.rank[lines], np.searchsorted(path.wave.starts, at, side="right") - 1] = True
        return close

    def _refuse(self, wave: Wave, splits: Bools, reason: str) -> None:
        members = self.family.members
        self.output.hand_back(wave, members, np.repeat(splits[:, None], len(members), axis=1), reason)
