"""Whether the estimator's own solver, as configured, would stop near the optimum that the engine found."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.engines.linear.adapter import FAR, Settings
from foldwise.engines.linear.losses import Poisson
from foldwise.engines.linear.paths import Path, hardest
from foldwise.engines.linear.scaler import Scalers
from foldwise.engines.protocol import Problem
from foldwise.models.estimators.warned import collecting_warnings, diverting_warnings

# Near a condition number of 1e15, scikit-learn's Newton solver gives up on some splits and not on others,
# so a trial on one split proves nothing.
ERRATIC = 1e14


@dataclass(frozen=True, eq=False, kw_only=True)
class StoppingCheck:
    """Judges each strength of a path on its hardest split."""

    estimator: type[Any]
    settings: list[Settings]  # per strength
    problem: Problem
    path: Path
    scalers: Scalers

    def stops_short(self, coefficients: Floats, hessians: Floats) -> Bools:
        """For each strength, whether the solver would end far from these optimal coefficients."""
        places = hardest(coefficients)
        short = np.zeros(len(coefficients), dtype=bool)
        solved = np.flatnonzero(np.isfinite(coefficients[np.arange(len(coefficients)), places, 0, 0]))
        values = self._curvatures(solved, places[solved], hessians[solved])
        short[solved] = values[:, -1] >= ERRATIC * values[:, 0]
        doubted = solved[~short[solved] & ~self._plainly_near(values)]
        # A stronger penalty only makes the solver's work easier, so the first success ends the trials.
        for strength in doubted[::-1].tolist():
            place = int(places[strength])
            short[strength] = (
                not self._distance(self.settings[strength], place, coefficients[strength, place]) <= FAR
            )
            if not short[strength]:
                break
        return short

    def _curvatures(self, strengths: Ints, places: Ints, hessians: Floats) -> Floats:
        """The Hessians' eigenvalues in the solver's own coordinates."""
        likelihood = self.path.likelihood
        design = likelihood.design
        k = likelihood.loss.patterns.shape[1]
        p, q = len(design.scale), design.Z.shape[1]
        scale = self.scalers.scale[places]
        change = np.tile(np.eye(q), (len(places), 1, 1))
        change[:, range(p), range(p)] = design.scale / scale
        if design.intercept:
            change[:, -1, :p] = -self.scalers.centre[places] / scale
        by_score = np.kron(np.eye(k)[None], change)
        penalty = np.tile(self.path.strengths[strengths, None] * self.path.shape[places], k)
        seen = by_score.mT @ (hessians + penalty[:, :, None] * np.eye(k * q)) @ by_score
        seen /= likelihood.weights[places].sum(axis=1)[:, None, None]
        return np.asarray(np.linalg.eigvalsh(np.where(np.isfinite(seen), seen, 0)))

    def _plainly_near(self, values: Floats) -> Bools:
        """Where the Hessian's eigenvalues alone show that the solver ends near the optimum.

        Curvature sets the solver's pace, and how far off `tol` lets it stop.
        """
        likelihood, settings = self.path.likelihood, self.settings[0]
        if settings["solver"] == "newton-cholesky":
            condition = ERRATIC if settings["max_iter"] >= 50 else 0.0
        else:  # Poisson's exponential can also break a line search
            condition = 0.0 if isinstance(likelihood.loss, Poisson) else (settings["max_iter"] / 10) ** 2
        slack = settings["tol"] * np.sqrt((1 / values).sum(axis=1))
        return np.asarray((values[:, -1] < condition * values[:, 0]) & (slack < FAR / 2))

    def _distance(self, settings: Settings, place: int, optimum: Floats) -> float:
        """Fit the real estimator: the most that it is off, in probability or as a share of a mean."""
        likelihood, problem = self.path.likelihood, self.problem
        design, split = likelihood.design, int(self.path.wave.splits[place])
        train = problem.folds.train(split)
        X = design.table.X - (design.table.shift[:-1] + self.scalers.centre[place])
        X /= self.scalers.scale[place]
        weights = None if problem.weights is None else problem.weights[train]
        with diverting_warnings, collecting_warnings():  # they are of no fit that the user asked for
            fitted = self.estimator(**settings).fit(X[train], problem.y[train], sample_weight=weights)
        ours = likelihood.loss.response((optimum @ design.Z.T)[None])[0]
        errors = fitted.predict_proba(X).T - ours if problem.n_classes else fitted.predict(X) / ours - 1
        return float(np.abs(errors[:, np.append(train, problem.folds.validation(split))]).max())
