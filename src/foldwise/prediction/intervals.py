"""Intervals for single predictions, learned from a candidate's held-out residuals."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.errors import InputError, counted
from foldwise.geometry.points import some_of
from foldwise.geometry.predictor_space import PredictorSpace
from foldwise.inference.conformal import Conformal, fewest_units
from foldwise.inference.residual_model import ResidualFeatures, ResidualModel, fit_residuals
from foldwise.models import Candidate
from foldwise.models.target import TRANSFORMS
from foldwise.prediction.calibration_rows import Calibration
from foldwise.prediction.target_range import TargetRange

_REFERENCE_ROWS = 1_000  # that distances are measured to
_CHUNK = 2**14  # new rows at a time


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"A level must lie between 0 and 1, and {level:g} doesn't; for 90%, give 0.9.")


def why_too_few(calibration: Calibration, level: float) -> str | None:
    count, noun, needed = calibration.count, calibration.noun, fewest_units(level)
    if count >= needed:
        return None
    lower = f", or ask for a level of {100 * count // (count + 1) / 100:g} or less" if count > 1 else ""
    return (
        f"a {100 * level:g}% interval needs the errors of at least {counted(needed, noun)}, and the folds "
        f"held out {count:,}; add more {noun}s{lower}"
    )


@dataclass(frozen=True, eq=False)
class PredictionIntervals:
    describer: "_Describer"
    residuals: ResidualModel
    conformal: Conformal
    target_range: TargetRange
    distances: Floats  # of the calibration's rows from those of other folds

    @classmethod
    def learn(
        cls, candidate: Candidate, training: Data, calibration: Calibration, seed: int
    ) -> "PredictionIntervals":
        rows, weights = training.take(calibration.rows), calibration.weights
        target_range = TargetRange.of(training, candidate)
        predicted = np.clip(calibration.predicted, *target_range.limits(calibration.predicted))
        describer, distances = _Describer.of(candidate, rows, calibration)
        residuals = _forward(candidate, rows.y) - _forward(candidate, predicted)
        model, centre, spread = fit_residuals(
            residuals,
            describer.describe(rows, predicted, distances),
            weights=weights,
            folds=calibration.folds,
            units=calibration.units,
            centred=training.time is not None,  # the bias of earlier periods' models is out of date
            seed=seed,
        )
        between = (residuals >= np.minimum(centre, 0)) & (residuals <= np.maximum(centre, 0))
        errors = (residuals - centre) / spread
        conformal = Conformal.of(errors, held=between, weights=weights, units=calibration.units)
        return cls(describer, model, conformal, target_range, distances)

    def around(self, predicted: Floats, data: Data, level: float) -> Floats:
        """A low and a high for each row; NaN where it has no finite prediction."""
        error_bounds, known = self.conformal.error_bounds(level), np.flatnonzero(np.isfinite(predicted))
        bounds = np.full((len(data), 2), np.nan)
        for start in range(0, len(known), _CHUNK):
            some = known[start : start + _CHUNK]
            bounds[some] = self._bounds(predicted[some], data.take(some), error_bounds)
        return bounds

    def around_held_out(self, predicted: Floats, rows: Data, level: float) -> Floats:
        """Intervals for the calibration's own rows, each as far from the others as it was when held out."""
        return self._bounds(predicted, rows, self.conformal.error_bounds(level), self.distances)

    def _bounds(
        self, predicted: Floats, rows: Data, error_bounds: Floats, distances: Floats | None = None
    ) -> Floats:
        candidate, (least, most) = self.describer.candidate, self.target_range.limits(predicted)
        predicted = np.clip(predicted, least, most)
        centre, spread = self.residuals.predict(self.describer.describe(rows, predicted, distances))
        low, high = _back(candidate, _forward(candidate, predicted) + centre + error_bounds[:, None] * spread)
        return np.column_stack([np.clip(low, least, predicted), np.clip(high, predicted, most)])


@dataclass(frozen=True, eq=False, kw_only=True)
class _Describer:
    """What may tell how hard a row is: its predictors, prediction, effort and distance from other rows."""

    candidate: Candidate
    space: PredictorSpace | None  # None if no predictor varies
    reference: Floats
    usual_distance: float
    small: float  # a small value of the target, below which errors stop shrinking with the prediction

    @classmethod
    def of(cls, candidate: Candidate, rows: Data, calibration: Calibration) -> tuple["_Describer", Floats]:
        """Also return each row's distance to the nearest row of another fold."""
        from scipy.spatial.distance import cdist

        table, space = candidate.table(rows), None
        reference, distances = np.empty((0, 0)), np.zeros(len(rows))
        kept = some_of(len(rows), _REFERENCE_ROWS)
        if (np.fmin.reduce(table.X) < np.fmax.reduce(table.X)).any() and np.ptp(calibration.folds[kept]):
            space = PredictorSpace.of(table)
            points = space.transform(table.X)
            reference, apart = points[kept], calibration.folds[:, None] != calibration.folds[kept]
            distances = cdist(points, reference).min(axis=1, where=apart, initial=np.inf)
        sizes = np.abs(rows.y[rows.y != 0])
        describer = cls(
            candidate=candidate,
            space=space,
            reference=reference,
            usual_distance=float(distances.mean()) or 1.0,
            small=float(np.quantile(sizes, 0.1)) / 2 if len(sizes) else 1.0,
        )
        return describer, distances

    def describe(self, rows: Data, predicted: Floats, distances: Floats | None = None) -> ResidualFeatures:
        from sklearn.metrics import pairwise_distances_argmin_min

        if self.space is None:
            points, distances = np.empty((len(rows), 0)), np.zeros(len(rows))
        else:
            points = self.space.transform(self.candidate.table(rows).X)
        if distances is None:
            distances = pairwise_distances_argmin_min(points, self.reference)[1]
        sizes = [1 + distances / self.usual_distance]
        if (effort := self.candidate.effort_in(rows)) is not None:
            sizes.append(effort)
        X = np.column_stack([points, np.log(sizes).T])
        if not self.candidate.source.transform:  # a log has taken out the growth
            sizes.append(1 + np.abs(predicted) / self.small)
        return ResidualFeatures(_forward(self.candidate, predicted), X, np.column_stack(sizes))


def _forward(candidate: Candidate, values: Floats) -> Floats:
    """To the scale that the candidate was fitted on."""
    if not (transform := candidate.source.transform):
        return values
    forward, _, floor = TRANSFORMS[transform]
    return np.asarray(forward(np.maximum(values, np.nextafter(floor, 1))))


def _back(candidate: Candidate, values: Floats) -> Floats:
    transform = candidate.source.transform
    with np.errstate(over="ignore"):
        return np.asarray(TRANSFORMS[transform][1](values)) if transform else values
