"""Universal kriging from each point's neighbours, in time that grows as the rows do."""

from typing import Any, Self

import numpy as np
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from foldwise.core.arrays import Floats, Ints
from foldwise.core.literals import is_number
from foldwise.geometry.points import Points, principal_axes, tree
from foldwise.models.builtin.kriging.estimator import Drift
from foldwise.models.builtin.localkriging.covariance import Covariance, batches, learn_covariance
from foldwise.models.builtin.localkriging.gaps import cut_gaps, extent
from foldwise.models.builtin.localkriging.neighbours import NeighbourSearch
from foldwise.models.estimators import OwnEstimator

MOST_NEIGHBOURS = 1_000
_LEARNING_NEIGHBOURS = 24
_HELD_OUT = (600, 2_400)  # the fewest and most places that a covariance is learned from
_FEWEST_PLACES = 8  # to learn one
_FEWEST_REPEATS = 20  # of a place, to measure the nugget
_DRIFT_ROWS = 20_000  # that give the drift its terms, and their slopes by ordinary least squares
_WHITENED_ROWS = 2_048  # that then give the slopes by generalised least squares
_WHITENING_NEIGHBOURS = 12
_WHITENED_EXACTLY = 128
_ROWS_AT_ONCE = 2**14


class LocalKriging(OwnEstimator, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """The last two columns are the coordinates. With all rows as neighbours, it is exact kriging.

    Unless `range` is given, the covariance is learned: two exponential scales, an anisotropy and a nugget.

    Args:
        neighbours: How many places each point is kriged from.
        gap: The mean distance from the places to be predicted to the nearest row. With 0, the rows' spacing.
        range: That of a single exponential covariance, which is then not learned.
        nugget: With `range`, the variance of a row's own noise, which its weight divides.
        sill: With `range`, the partial sill.
        drift: Whether the predictors make a drift.
        categories: The columns that hold codes of levels.
        lonlat: Whether the coordinates are degrees. Distances are then metres, straight through the globe.
    """

    stored_name = "foldwise.models.localkriging.LocalKriging"

    def __init__(
        self,
        neighbours: int = 48,
        gap: float = 0.0,
        range: float | None = None,
        nugget: float = 0.1,
        sill: float = 1.0,
        drift: bool = True,
        categories: tuple[int, ...] = (),
        lonlat: bool = False,
    ) -> None:
        self.neighbours = neighbours
        self.gap = gap
        self.range = range
        self.nugget = nugget
        self.sill = sill
        self.drift = drift
        self.categories = categories
        self.lonlat = lonlat

    def fit(self, X: Any, y: Any, sample_weight: Floats | None = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan", y_numeric=True)
        self._check_settings()
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
        rows, place = _by_place(X[:, -2:], y, weights)
        X, y, weights = X[rows], y[rows], weights[rows]
        firsts = np.unique(place, return_index=True)[1]
        xyz = Points.of(X[firsts, -2:], lonlat=self.lonlat).xyz
        self.origin_ = xyz.mean(axis=0)
        self.axes_ = principal_axes(xyz) if self.lonlat else np.eye(2)
        places = (xyz - self.origin_) @ self.axes_.T

        # Rows at one place are kriged as their weighted mean, which gives the same predictions.
        self.weights_ = np.bincount(place, weights).astype(np.float64)
        order = np.random.default_rng(1).permutation(len(y))
        some = order[:_DRIFT_ROWS]
        self.drift_ = Drift.of(X[some, :-2], self.categories) if self.drift else Drift.of(X[some, :0], ())
        self.drift_rows_ = len(some)
        root_weights = np.sqrt(weights[some])
        self.slopes_ = _least_squares(self._terms(X[some]) * root_weights[:, None], y[some] * root_weights)
        residuals = y - self._trend(X)
        means = np.bincount(place, weights * residuals) / self.weights_
        noise = _noise_at_one_place(residuals, means[place], weights, repeats=len(y) - len(places))
        self.covariance_ = self._covariance(places, means, noise)
        self.places_ = self.covariance_.transformed(places)

        some = order[: max(_WHITENED_ROWS, 10 * len(self.slopes_))]
        columns = np.column_stack([self._terms(X[some]), residuals[some]])
        whitened = self._whitened(columns, self.places_[place[some]], weights[some])
        self.slopes_ = self.slopes_ + _least_squares(whitened[:, :-1], whitened[:, -1])
        self.residuals_ = np.bincount(place, weights * (y - self._trend(X))) / self.weights_
        self.search_ = NeighbourSearch(self.places_, self.neighbours)
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        predicted = self._trend(X)
        placed = np.flatnonzero(~np.isnan(X[:, -2:]).any(axis=1))  # the others get the drift alone
        # A response curve, or a shuffled predictor, asks about the same places again and again.
        distinct, place = np.unique(X[placed, -2] + 1j * X[placed, -1], return_inverse=True)
        xy = np.column_stack([distinct.real, distinct.imag])
        field = np.empty(len(xy))
        for start in range(0, len(xy), _ROWS_AT_ONCE):
            field[start : start + _ROWS_AT_ONCE] = self._field(xy[start : start + _ROWS_AT_ONCE])
        predicted[placed] += field[place]
        return predicted

    def _check_settings(self) -> None:
        if not isinstance(self.neighbours, int | np.integer) or not 1 <= self.neighbours <= MOST_NEIGHBOURS:
            raise ValueError(f"neighbours must be a whole number from 1 to {MOST_NEIGHBOURS:,}")
        positive = (self.sill, self.nugget, 1 if self.range is None else self.range)
        if not all(map(is_number, (*positive, self.gap))) or min(positive) <= 0 or self.gap < 0:
            raise ValueError(
                "range, sill and nugget must be plain numbers above 0, and gap one of at least 0"
            )
        if self.drift not in (True, False):
            raise ValueError("drift must be true or false")

    def _terms(self, X: Floats) -> Floats:
        return self.drift_.terms(X, self.drift_rows_)

    def _trend(self, X: Floats) -> Floats:
        starts = range(0, len(X), _ROWS_AT_ONCE)
        return np.concatenate(
            [self._terms(X[start : start + _ROWS_AT_ONCE]) @ self.slopes_ for start in starts]
        )

    def _covariance(self, places: Floats, residuals: Floats, noise: float | None) -> Covariance:
        """The covariance of the places' mean residuals. The search for its nugget starts at any `noise`."""
        if self.range is not None:
            return Covariance(sills=np.array([self.sill]), ranges=np.array([self.range]), nugget=self.nugget)
        width, variance = extent(places), float(np.mean(residuals**2))
        spacing = width / np.sqrt(len(places))  # if they were even
        gap = self.gap or spacing / 2
        scale = variance or 1.0
        start = Covariance(
            sills=scale * np.array([0.3, 0.5]),
            ranges=np.array([min(max(2 * gap, spacing), width / 40), width / 4]),
            nugget=noise or scale * 0.1 * float(np.median(self.weights_)),
        )
        if len(places) < _FEWEST_PLACES or not variance:
            return start
        count = int(np.clip(len(places) // 25, *_HELD_OUT))
        neighbours = min(self.neighbours, _LEARNING_NEIGHBOURS)
        return learn_covariance(
            cut_gaps(places, residuals, self.weights_, gap=gap, count=count, neighbours=neighbours), start
        )

    def _whitened(self, columns: Floats, places: Floats, weights: Floats) -> Floats:
        """Columns of rows in a random order, less what earlier rows predict, over the sd of that (Vecchia).

        The first rows are whitened exactly. Each later block is kriged from the nearest before it.
        """
        covariance = self.covariance_
        done = min(len(places), max(_WHITENED_EXACTLY, self.neighbours))
        root = np.linalg.cholesky(covariance.at(cdist(places[:done], places[:done]), weights[:done]))
        parts = [solve_triangular(root, columns[:done], lower=True)]
        while done < len(places):
            block = slice(done, 2 * done)
            near = tree(places[:done]).query(places[block], _WHITENING_NEIGHBOURS)[1]
            shares, explained = covariance.kriging_weights(places[near] - places[block, None], weights[near])
            variances = np.maximum(covariance.sills.sum() - explained, 0) + covariance.nugget / weights[block]
            errors = columns[block] - np.einsum("nk,nkc->nc", shares, columns[near])
            parts.append(errors / np.sqrt(variances)[:, None])
            done *= 2
        return np.concatenate(parts)

    def _field(self, xy: Floats) -> Floats:
        """The kriged residual at each point."""
        xyz = Points.of(xy, lonlat=self.lonlat).xyz
        points = self.covariance_.transformed((xyz - self.origin_) @ self.axes_.T)
        neighbours, field = self.search_.around(points), np.empty(len(points))
        for some in batches(*neighbours.shape):
            near = neighbours[some]
            offsets = self.places_[near] - points[some, None]
            shares = self.covariance_.kriging_weights(offsets, self.weights_[near])[0]
            field[some] = np.sum(shares * self.residuals_[near], axis=1)
        return field


def _noise_at_one_place(residuals: Floats, means: Floats, weights: Floats, *, repeats: int) -> float | None:
    """The variance of rows around their place's mean; None if the repeats are few, or only copies."""
    squares = float(weights @ (residuals - means) ** 2)
    if repeats < _FEWEST_REPEATS or squares <= 1e-9 * (weights @ residuals**2):
        return None
    return squares / repeats


def _least_squares(terms: Floats, y: Floats) -> Floats:
    """A direction that these rows say nothing of, such as a level that they lack, gets 0."""
    return np.asarray(np.linalg.lstsq(terms, y, rcond=1e-7)[0])


def _by_place(xy: Floats, y: Floats, weights: Floats) -> tuple[Ints, Ints]:
    """The rows that count, and their places, numbered at random. The table's order has no say in either."""
    rows = np.flatnonzero(weights > 0)
    rows = rows[np.lexsort([y[rows], *xy[rows].T])]
    place = np.append(0, np.cumsum(np.diff(xy[rows], axis=0).any(axis=1)))
    return rows, np.random.default_rng(0).permutation(place[-1] + 1)[place]
