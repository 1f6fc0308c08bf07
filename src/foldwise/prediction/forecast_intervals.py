"""Intervals for forecasts, whose width follows the lead, the series and the season.

The size of an error is a log-linear function of what its origin knew. The held-out errors, each divided by
its expected size, then say how many such sizes an interval must span.
"""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Bools, Floats
from foldwise.core.data import Data
from foldwise.inference.conformal import Conformal
from foldwise.models import Candidate
from foldwise.prediction.gap_kinds import GapKinds
from foldwise.prediction.intervals import why_too_few

_PENALTY = 3  # on each slope, in rows
_WILDEST = 20  # times its expected size; a larger error counts as no more in the fit
_LEAST = 0.03  # of the mean size; without it, exact forecasts such as a snowless July would rule the fit
_ITERATIONS = 40
_PERIODS = 12  # that the errors are taken to move together in


@dataclass(frozen=True, eq=False, kw_only=True)
class ForecastIntervals:
    """The held-out errors of one candidate's forecasts, and what they say of a new forecast's."""

    rows: Data  # the forecasts that were held out
    predicted: Floats
    sizes: "_ErrorSizes"
    conformal: Conformal
    gaps: GapKinds

    @classmethod
    def learn(cls, candidate: Candidate, rows: Data, predicted: Floats) -> "ForecastIntervals":
        assert rows.ahead is not None
        errors = rows.y - predicted
        sizes = _ErrorSizes.learn(candidate, rows, predicted, np.abs(errors))
        step = np.unique(rows.ahead.index, return_inverse=True)[1]
        conformal = Conformal.of(
            errors / sizes.of(rows, predicted),
            held=errors == 0,
            weights=np.ones(len(rows)),
            units=step * _PERIODS // (step.max() + 1),
            importance=rows.weights,
        )
        gaps = GapKinds(_lacking(candidate, rows), conformal)
        return cls(rows=rows, predicted=predicted, sizes=sizes, conformal=conformal, gaps=gaps)

    def why_too_alike(self, level: float) -> str | None:
        """Why errors that move together, in a few periods, can't give this level."""
        return why_too_few(self.conformal.worth, "independent period", level)

    def unvalidated_gaps(self, data: Data, level: float) -> Bools:
        """The rows that lack what too few held-out rows lacked."""
        return self.gaps.unvalidated(_lacking(self.sizes.candidate, data), level)

    def around(self, predicted: Floats, data: Data, level: float) -> Floats:
        """A low and a high for each forecast; NaN where it has no prediction, or unvalidated gaps."""
        past = data.past_terms
        assert past is not None
        multiples = self.gaps.error_bounds(_lacking(self.sizes.candidate, data), level)
        low, high = predicted + multiples.T * self.sizes.of(data, predicted)
        if past.floor is not None:
            low, high = np.clip([low, high], past.floor, past.ceiling)
        if past.values == "counts":  # a bound of 0.1 would leave out every 0
            low = np.minimum(np.round(low), np.floor(predicted))
            high = np.maximum(np.round(high), np.ceil(predicted))
        return np.column_stack([low, high])

    def around_held_out(self, level: float) -> Floats:
        """Intervals for the held-out forecasts themselves."""
        return self.around(self.predicted, self.rows, level)


@dataclass(frozen=True, eq=False)
class _ErrorSizes:
    """A gamma regression of absolute errors, with a log link.

    Its offset is the geometric mean of the series' usual and recent change. With the usual change alone, a
    steady record could not teach it to widen once a series grows erratic; the recent one alone is too noisy.
    """

    candidate: Candidate
    centre: Floats
    limits: Floats  # the lowest and the highest value of each covariate
    slopes: Floats  # after an intercept

    @classmethod
    def learn(cls, candidate: Candidate, rows: Data, predicted: Floats, sizes: Floats) -> "_ErrorSizes":
        covariates, offset = _covariates(candidate, rows, predicted)
        centre, relative = covariates.mean(axis=0), sizes / offset
        relative += _LEAST * relative.mean() + 1e-12
        design = np.column_stack([np.ones(len(rows)), covariates - centre])
        # Forecasts of one row have much the same error, so they don't weigh more against the penalty.
        penalty = np.full(design.shape[1], _PENALTY * len(rows) / len(np.unique(rows.table_rows)))
        penalty[:2] = 0, 1e-6  # the intercept and the steps ahead are free
        step = np.linalg.inv(design.T @ design + np.diag(penalty))
        slopes = np.zeros(design.shape[1])
        slopes[0] = np.log(relative.mean())
        for _ in range(_ITERATIONS):  # Fisher scoring, damped
            ratios = np.minimum(relative * np.exp(-design @ slopes), _WILDEST)
            slopes += 0.7 * step @ (design.T @ (ratios - 1) - penalty * slopes)
        limits = np.array([covariates.min(axis=0), covariates.max(axis=0)])
        if slopes[1] > 0:  # after a long gap, errors go on growing
            limits[1, 0] = np.inf
        return cls(candidate, centre, limits, slopes)

    def of(self, rows: Data, predicted: Floats) -> Floats:
        covariates, offset = _covariates(self.candidate, rows, predicted)
        return np.asarray(
            offset * np.exp(self.slopes[0] + (covariates.clip(*self.limits) - self.centre) @ self.slopes[1:])
        )


def _covariates(candidate: Candidate, rows: Data, predicted: Floats) -> tuple[Floats, Floats]:
    """What may tell how hard each forecast is, starting with how far ahead it looks; and the offset."""
    ahead, past, effort = rows.ahead, rows.past_terms, candidate.effort_in(rows)
    assert ahead is not None and past is not None
    history, (recent, unit, departure) = ahead.history, ahead.spreads.T
    rate = predicted if effort is None else predicted / effort
    steps = np.log(ahead.distance / 3)
    spreads = np.log([recent / unit, departure / unit])
    above_mean = rate - history.mean(ahead.series, ahead.origin)
    covariates = [
        steps,
        *spreads,
        *(spreads * steps),
        np.log(unit),
        np.log(ahead.seasonal_spread),
        3 / np.sqrt(history.states.count[ahead.latest]),
        np.clip(above_mean / (history.states.sd[ahead.latest] + unit / 10), -3, 3),
        np.log1p(np.abs(rate - ahead.persistence) / unit),
        np.log1p(np.abs(rate - ahead.climatology) / unit),
    ]
    if past.floor is not None:
        covariates.append(np.log((rate - past.floor).clip(0) / unit + 0.1))
    offset = np.sqrt(recent * unit)
    if effort is None:
        return np.column_stack(covariates), offset
    return np.column_stack([*covariates, np.log(effort)]), offset * effort


def _lacking(candidate: Candidate, rows: Data) -> Bools:
    return np.asarray(np.isnan(rows.keep(candidate.features).X))
