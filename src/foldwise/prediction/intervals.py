"""Intervals for single predictions, learned from a candidate's held-out residuals."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError, counted
from foldwise.geometry.points import some_of
from foldwise.geometry.predictor_space import PredictorSpace
from foldwise.inference.conformal import Conformal, fewest_units, independent_count
from foldwise.inference.residual_model import ResidualFeatures, ResidualModel, fit_residuals
from foldwise.models import Candidate
from foldwise.models.target import TRANSFORMS
from foldwise.prediction.calibration_rows import Calibration
from foldwise.prediction.gap_kinds import GapKinds
from foldwise.prediction.isolation import Isolation
from foldwise.prediction.target_range import TargetRange
from foldwise.splitters.independent_units import time_blocks

_REFERENCE_ROWS = 1_000  # that distances are measured to
_CHUNK = 2**14  # new rows at a time


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"A level must lie between 0 and 1, and {level:g} doesn't; for 90%, give 0.9.")


def why_too_few(count: int, noun: str, level: float) -> str | None:
    """Why the errors of `count` independent things can give no interval at this level; None if they can."""
    needed = fewest_units(level)
    if count >= needed:
        return None
    lower = f", or ask for a level of {100 * count // (count + 1) / 100:g} or less" if count > 1 else ""
    return (
        f"a {100 * level:g}% interval needs the errors of at least {counted(needed, noun)}, and the folds "
        f"held out {count:,}; add more {noun}s{lower}"
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class PredictionIntervals:
    """The held-out errors of one candidate, and what they say of a new row's."""

    rows: Data  # that were held out
    predicted: Floats
    distances: "_RowDistances"  # of those rows from the rows of other folds
    describer: "_Describer"
    residuals: ResidualModel
    conformal: Conformal
    gaps: GapKinds
    target_range: TargetRange

    @classmethod
    def learn(
        cls,
        candidate: Candidate,
        training: Data,
        calibration: Calibration,
        seed: int,
        *,
        weighed: bool = False,
    ) -> "PredictionIntervals":
        """Intervals from held-out errors. With `weighed`, new rows' weights may tell their precision."""
        rows = training.take(calibration.rows)
        weights = calibration.weights if rows.weights is None else calibration.weights / rows.weights
        target_range = TargetRange.of(training, candidate)
        floors = target_range.floors(calibration.predicted, np.full(len(rows), rows.time is not None))
        predicted = np.clip(calibration.predicted, floors, target_range.ceiling)
        describer, distances = _Describer.of(candidate, training, calibration, weighed=weighed)
        residuals = _forward(candidate, rows.y) - _forward(candidate, predicted)
        units = _most_dependent(residuals, weights, calibration.units, rows)
        model, centre, spread = fit_residuals(
            residuals,
            describer.describe(rows, predicted, distances),
            weights=weights,
            folds=calibration.folds,
            units=units,
            centred=training.time is not None,  # the bias of earlier periods' models is out of date
            seed=seed,
        )
        between = (residuals >= np.minimum(centre, 0)) & (residuals <= np.maximum(centre, 0))
        errors = (residuals - centre) / spread
        conformal = Conformal.of(errors, held=between, weights=weights, units=units, importance=rows.weights)
        return cls(
            rows=rows,
            predicted=calibration.predicted,
            distances=distances,
            describer=describer,
            residuals=model,
            conformal=conformal,
            gaps=GapKinds(_lacking(candidate, rows), conformal),
            target_range=target_range,
        )

    def why_too_alike(self, level: float) -> str | None:
        """Why errors that move together, in a few periods or clusters, can't give this level."""
        noun = "independent cluster" if self.rows.time is None else "independent period"
        return why_too_few(self.conformal.worth, noun, level)

    def unvalidated_gaps(self, data: Data, level: float) -> Bools:
        """The rows that lack what too few held-out rows lacked."""
        return self.gaps.unvalidated(_lacking(self.describer.candidate, data), level)

    def around(self, predicted: Floats, data: Data, level: float, outside: Bools) -> Floats:
        """A low and a high for each row; NaN where it has no finite prediction, or unvalidated gaps.

        `outside` marks the rows outside the area of applicability.
        """
        known = np.flatnonzero(np.isfinite(predicted))
        bounds = np.full((len(data), 2), np.nan)
        for start in range(0, len(known), _CHUNK):
            some = known[start : start + _CHUNK]
            bounds[some] = self._bounds(predicted[some], data.take(some), level, outside[some])
        return bounds

    def around_held_out(self, level: float) -> Floats:
        """Intervals for the calibration's own rows, each as far from the others as it was when held out."""
        if level not in self._held_out:
            outside = np.zeros(len(self.rows), dtype=bool)
            self._held_out[level] = self._bounds(self.predicted, self.rows, level, outside, self.distances)
        return self._held_out[level]

    @cached_property
    def _held_out(self) -> dict[float, Floats]:
        return {}

    def _bounds(
        self,
        predicted: Floats,
        rows: Data,
        level: float,
        outside: Bools,
        distances: "_RowDistances | None" = None,
    ) -> Floats:
        candidate, most = self.describer.candidate, self.target_range.ceiling
        least = self.target_range.floors(predicted, outside | (self.rows.time is not None))
        predicted = np.clip(predicted, least, most)
        centre, spread = self.residuals.predict(self.describer.describe(rows, predicted, distances))
        error_bounds = self.gaps.error_bounds(_lacking(candidate, rows), level)
        low, high = _back(candidate, _forward(candidate, predicted) + centre + error_bounds.T * spread)
        low, high = np.clip(low, least, predicted), np.clip(high, predicted, most)
        if outside.any():
            width = self._least_width_outside(rows, level)
            narrow = outside & (high - low < width)
            below = np.divide(predicted - low, high - low, out=np.full(len(low), 0.5), where=high > low)
            wider_low = np.maximum(np.minimum(predicted - below * width, most - width), least)
            low = np.where(narrow, wider_low, low)
            high = np.where(narrow, np.clip(wider_low + width, predicted, most), high)
        if self.target_range.counts:  # a bound of 0.1 would leave out every 0
            low = np.minimum(np.round(low), np.floor(predicted))
            high = np.maximum(np.round(high), np.ceil(predicted))
        return np.column_stack([low, high])

    def _least_width_outside(self, rows: Data, level: float) -> Floats:
        """The least width outside the area: a hard held-out row's, as what made others easy may not hold."""
        widths = np.ptp(self.around_held_out(level), axis=1)
        widths = widths[np.isfinite(widths)]
        width = np.full(len(rows), max(widths.mean(), np.quantile(widths, 0.75)) if len(widths) else 0.0)
        usual, effort = (self.describer.candidate.effort_in(part) for part in (self.rows, rows))
        if usual is None or effort is None:
            return width
        return np.asarray(width * np.minimum(1, effort / np.median(usual)))


def _lacking(candidate: Candidate, rows: Data) -> Bools:
    """By row, the gaps in all that the candidate reads, with any time or place."""
    return np.asarray(np.isnan(candidate.table(rows).X))


def _most_dependent(residuals: Floats, weights: Floats, units: Ints, rows: Data) -> Ints:
    """The folds' units, or the periods if errors share more with those, as groups may in a bad year."""
    if rows.time is None:
        return units
    return min(units, time_blocks(rows), key=lambda unit: independent_count(residuals, weights, unit))


class _RowDistances(NamedTuple):
    in_predictors: Floats
    on_ground: Floats | None


@dataclass(frozen=True, eq=False, kw_only=True)
class _Describer:
    """What may tell how hard a row is: its predictors, gaps, prediction, effort, weight and isolation."""

    candidate: Candidate
    space: PredictorSpace | None  # None if no predictor varies
    reference: Floats
    usual_distance: float
    isolation: Isolation | None  # None unless the model reads the coordinates
    gappy: Ints  # the predictors that some rows lack
    usual_weight: float | None  # None if new rows don't give theirs
    edge: float  # the end of the target's range that errors may shrink towards; its zero may be arbitrary
    small: float  # a small step in from the edge, negative from the top, within which they stop shrinking

    @classmethod
    def of(
        cls, candidate: Candidate, training: Data, calibration: Calibration, *, weighed: bool
    ) -> tuple["_Describer", _RowDistances]:
        """The describer of rows, and each held-out row's distance to the nearest row of another fold."""
        from scipy.spatial.distance import cdist

        rows, on_ground = training.take(calibration.rows), calibration.isolation
        table, space = candidate.table(rows), None
        reference, distances = np.empty((0, 0)), np.zeros(len(rows))
        kept = some_of(len(rows), _REFERENCE_ROWS)
        if (np.fmin.reduce(table.X) < np.fmax.reduce(table.X)).any() and np.ptp(calibration.folds[kept]):
            space = PredictorSpace.of(table)
            points = space.transform(table.X)
            reference, apart = points[kept], calibration.folds[:, None] != calibration.folds[kept]
            distances = cdist(points, reference).min(axis=1, where=apart, initial=np.inf)
        least, middle, most = np.quantile(rows.y, [0, 0.5, 1])
        edge = float(most if most - middle < (middle - least) / 3 else least)
        steps = rows.y[rows.y != edge] - edge
        describer = cls(
            candidate=candidate,
            space=space,
            reference=reference,
            usual_distance=float(distances.mean()) or 1.0,
            isolation=None if on_ground is None else Isolation.of(training, on_ground),
            gappy=np.flatnonzero(np.isnan(table.X).any(axis=0)),
            usual_weight=float(np.median(rows.weights)) if weighed and rows.weights is not None else None,
            edge=edge,
            small=float(np.copysign(np.quantile(np.abs(steps), 0.1), steps[0])) if len(steps) else 1.0,
        )
        return describer, _RowDistances(distances, on_ground)

    def describe(self, rows: Data, predicted: Floats, known: _RowDistances | None = None) -> ResidualFeatures:
        from sklearn.metrics import pairwise_distances_argmin_min

        table = self.candidate.table(rows)
        distances, on_ground = known or (None, None)
        if self.space is None:
            points, distances = np.empty((len(rows), 0)), np.zeros(len(rows))
        else:
            points = self.space.transform(table.X)
        if distances is None:
            distances = pairwise_distances_argmin_min(points, self.reference)[1]
        sizes = [1 + distances / self.usual_distance]
        if self.isolation is not None:
            on_ground = self.isolation.distances(rows) if on_ground is None else on_ground
            sizes.append(1 + on_ground / self.isolation.near)
        if (effort := self.candidate.effort_in(rows)) is not None:
            sizes.append(effort)
        if self.usual_weight is not None and rows.weights is not None:
            sizes.append(self.usual_weight / rows.weights)
        X = np.column_stack([points, np.isnan(table.X[:, self.gappy]), np.log(sizes).T])
        if not self.candidate.source.transform:  # a log has taken out the growth
            sizes.append(1 + np.maximum((predicted - self.edge) / self.small, 0))
        return ResidualFeatures(_forward(self.candidate, predicted), X, np.column_stack(sizes))


def _forward(candidate: Candidate, values: Floats) -> Floats:
    """Values on the scale that the candidate was fitted on."""
    if not (transform := candidate.source.transform):
        return values
    forward, _, floor = TRANSFORMS[transform]
    return np.asarray(forward(np.maximum(values, np.nextafter(floor, 1))))


def _back(candidate: Candidate, values: Floats) -> Floats:
    transform = candidate.source.transform
    with np.errstate(over="ignore"):
        return np.asarray(TRANSFORMS[transform][1](values)) if transform else values
