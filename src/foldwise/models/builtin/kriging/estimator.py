"""Universal kriging: a linear drift in the predictors, plus a spatial field with exponential covariance."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from foldwise.core.arrays import Floats
from foldwise.core.literals import is_number
from foldwise.geometry.points import BLOCK, Points
from foldwise.models.estimators import OwnEstimator

COLLINEAR = 1e-8  # a direction of the drift this much shorter than the longest is dropped


@dataclass(frozen=True, eq=False)
class Drift:
    """A constant, the numbers, and an indicator for each level and for each number's gaps.

    On the rows that it was made from, its terms are orthonormal.
    """

    numbers: list[int]
    means: Floats
    gapped: list[int]
    levels: list[tuple[int, float]]
    centre: Floats
    rotation: Floats
    lengths: Floats  # of the standardised terms' principal directions, as shares of the longest

    @classmethod
    def of(cls, X: Floats, categories: tuple[int, ...]) -> "Drift":
        known = ~np.isnan(X)
        numbers = [at for at in np.flatnonzero(known.any(axis=0)).tolist() if at not in categories]
        levels = [(at, code) for at in categories for code in np.unique(X[known[:, at], at]).tolist()]
        gapped = np.flatnonzero(~known.all(axis=0)).tolist()
        means = np.nanmean(X[:, numbers], axis=0)
        terms = _terms(X, numbers, means, gapped, levels)
        centre = terms.mean(axis=0)
        scale = np.where(np.ptp(terms, axis=0) > 0, terms.std(axis=0), np.inf)
        _, lengths, directions = np.linalg.svd((terms - centre) / scale, full_matrices=False)
        longest = lengths.max(initial=0) or 1.0
        kept = lengths > COLLINEAR * longest
        rotation = directions[kept].T / lengths[kept] / scale[:, None]
        return cls(numbers, means, gapped, levels, centre, rotation, lengths / longest)

    def terms(self, X: Floats, n_fitted: int) -> Floats:
        terms = (_terms(X, self.numbers, self.means, self.gapped, self.levels) - self.centre) @ self.rotation
        return np.column_stack([np.full(len(X), n_fitted**-0.5), terms])


def _terms(
    X: Floats, numbers: list[int], means: Floats, gapped: list[int], levels: list[tuple[int, float]]
) -> Floats:
    filled = np.where(np.isnan(X[:, numbers]), means, X[:, numbers])
    return np.column_stack([filled, np.isnan(X[:, gapped]), *(X[:, at] == code for at, code in levels)])


class Kriging(OwnEstimator, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Universal kriging, with the covariance `sill` x exp(-distance / `range`).

    The last two columns are the coordinates.

    Args:
        range: As gstat's; likeness has faded at three times this. In metres for longitude and latitude.
        nugget: The variance of a row's own noise, which its weight divides.
        sill: The partial sill. Predictions depend only on its ratio to the nugget.
        drift: Whether the predictors make a drift. Without one, it is ordinary kriging.
        categories: The columns that hold codes of levels.
        lonlat: Whether the coordinates are degrees. Distances are then straight through the globe.
    """

    stored_name = "foldwise.models.kriging.Kriging"

    def __init__(
        self,
        range: float = 1.0,
        nugget: float = 0.1,
        sill: float = 1.0,
        drift: bool = True,
        categories: tuple[int, ...] = (),
        lonlat: bool = False,
    ) -> None:
        self.range = range
        self.nugget = nugget
        self.sill = sill
        self.drift = drift
        self.categories = categories
        self.lonlat = lonlat

    @property
    def has_valid_settings(self) -> bool:
        if not all(map(is_number, (self.range, self.sill, self.nugget))) or self.drift not in (True, False):
            return False
        return bool(self.range > 0 and self.sill > 0 and self.nugget >= 0)

    def fit(self, X: Any, y: Any, sample_weight: Floats | None = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan", y_numeric=True)
        if not self.has_valid_settings:
            raise ValueError(
                "range and sill must be plain numbers above 0, nugget one of at least 0, and drift true "
                "or false"
            )
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        X = X[weights > 0]
        y = y[weights > 0]
        weights = weights[weights > 0]
        self.places_ = self.places(X)
        self.drift_ = self.drift_of(X)
        self.root_ = self.root(cdist(self.places_, self.places_), weights)
        whitened = solve_triangular(
            self.root_, np.column_stack([self.drift_.terms(X, len(X)), y]), lower=True
        )
        self.basis_, self.triangle_ = np.linalg.qr(whitened[:, :-1])
        along = self.basis_.T @ whitened[:, -1]
        self.slopes_ = solve_triangular(self.triangle_, along)
        self.dual_ = solve_triangular(
            self.root_, whitened[:, -1] - self.basis_ @ along, lower=True, trans="T"
        )
        return self

    def predict(self, X: Any) -> Floats:
        parts = [terms @ self.slopes_ + near @ self.dual_ for terms, near in self._blocks(X)]
        return np.concatenate(parts)

    def predict_variance(self, X: Any) -> Floats:
        """The kriging variance of a new row, nugget included, if the covariance is the true one."""
        parts = []
        for terms, near in self._blocks(X):
            whitened = solve_triangular(self.root_, near.T, lower=True)
            unknown_drift = solve_triangular(self.triangle_, terms.T, trans="T") - self.basis_.T @ whitened
            parts.append(np.square(unknown_drift).sum(axis=0) - np.square(whitened).sum(axis=0))
        return np.asarray(np.concatenate(parts) + self.sill + self.nugget)

    def places(self, X: Floats) -> Floats:
        return Points.of(X[:, -2:], lonlat=self.lonlat).xyz

    def drift_of(self, X: Floats) -> Drift:
        return Drift.of(X[:, :-2], self.categories) if self.drift else Drift.of(X[:, :0], ())

    def root(self, distances: Floats, weights: Floats) -> Floats:
        """The lower Cholesky factor of the rows' covariance."""
        covariance = self._covariance(distances).T
        covariance[np.diag_indices_from(covariance)] += self.nugget / weights
        try:
            return np.asarray(cholesky(covariance, lower=True, overwrite_a=True, check_finite=False))
        except np.linalg.LinAlgError:
            raise ValueError("rows at one place need a nugget above 0") from None

    def _covariance(self, distances: Floats) -> Floats:
        covariance = distances * (-1 / self.range)
        np.exp(covariance, out=covariance)
        covariance *= self.sill
        return covariance

    def _blocks(self, X: Any) -> Any:
        """A few rows at a time: their drift terms, and their covariance with the training rows."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        step = max(256, BLOCK // len(self.places_))
        for start in range(0, len(X), step):
            rows = X[start : start + step]
            placed = ~np.isnan(rows[:, -2:]).any(axis=1, keepdims=True)  # the others get the drift alone
            near = self._covariance(cdist(self.places(np.nan_to_num(rows)), self.places_))
            yield self.drift_.terms(rows, len(self.places_)), near if placed.all() else near * placed


class LognormalKriging(Kriging):
    """Kriging of a positive target's logarithm, which predicts its mean. The settings are `Kriging`'s."""

    stored_name = "foldwise.models.kriging.LognormalKriging"

    def fit(self, X: Any, y: Any, sample_weight: Floats | None = None) -> Self:
        y = np.asarray(y, dtype=np.float64)
        if y.min() <= 0:
            raise ValueError("lognormal kriging needs a target above 0")
        super().fit(X, np.log(y), sample_weight)
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        whitening = lapack.dtrtri(self.root_, lower=True)[0]
        precisions = np.square(whitening).sum(axis=0) - np.square(self.basis_.T @ whitening).sum(axis=0)
        kept = weights > 0
        self.to_mean_ = ToMean.of(self, np.log(y[kept]), weights[kept], self.dual_, precisions)
        return self

    def predict(self, X: Any) -> Floats:
        return self.to_mean_.applied(super().predict(X), self.predict_variance(X))


@dataclass(frozen=True, kw_only=True)
class ToMean:
    """The way from a kriged logarithm m, with kriging variance v, to the mean: factor x exp(m + scale v / 2).

    `scale` and `factor` come from leaving out each training row in turn. The first fits the variances to
    those errors, and the second makes the predicted total the observed one.
    """

    scale: float
    most_variance: float  # that of the logarithms themselves
    most_log: float  # one wild predictor would otherwise give a prediction that is exponentially wild
    factor: float = 1.0

    @classmethod
    def of(cls, model: Kriging, logs: Floats, weights: Floats, dual: Floats, precisions: Floats) -> "ToMean":
        """Fit it to the training rows.

        One that is left out has the error dual / precision, and the variance 1 / precision.
        """
        unfitted = cls(scale=0.0, most_variance=logs.var(), most_log=logs.max() + np.ptp(logs) / 4)
        noise = model.nugget / weights
        typical = precisions * (model.sill + noise) > 1 / 3  # the other rows can't fix the drift at the rest
        if not typical.any():
            return unfitted
        logs, weights, dual, precisions, noise = (
            values[typical] for values in (logs, weights, dual, precisions, noise)
        )
        scaled = replace(unfitted, scale=float(np.mean(dual**2 / precisions)))
        means = scaled.applied(logs - dual / precisions, 1 / precisions - noise + model.nugget)
        return replace(scaled, factor=float(weights @ np.exp(logs) / (weights @ means)))

    def applied(self, logs: Floats, variances: Floats) -> Floats:
        spread = np.minimum(self.scale * variances, self.most_variance)
        return np.asarray(self.factor * np.exp(np.minimum(logs, self.most_log) + spread / 2))
