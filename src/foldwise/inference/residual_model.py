"""Where a model's errors lie and how large they are, learned from its held-out residuals."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.inference.conformal import independent_count

_ROUNDS = 16
_PARTS = 3  # in a round, each part of the folds is left out of one tree
_LEAF = 5  # independent rows
_MOST_TRIED = 24  # columns, for each split of a tree
_POOLED = 0.05  # of the mean spread is added to each row's, as a few small residuals may be luck
_MOST_STRETCH = 1.5  # a power of the forest's spread, which averaging has flattened
_JITTER = 0.25  # of a typical residual
_LEAST_ROWS = 30  # fewer say nothing of which rows are hard


@dataclass(frozen=True, eq=False)
class ResidualFeatures:
    """The values of some rows from which the size of their errors is predicted."""

    predicted: Floats
    X: Floats
    sizes: Floats  # a positive column for each thing that errors may grow with, at most in proportion


@dataclass(frozen=True, eq=False, kw_only=True)
class ResidualModel:
    """A residual is `centre + spread * error`, where the error is alike for all rows.

    The spread is a product of powers of the sizes, which carries it beyond the rows seen, and of a forest's
    correction. Each forest counts as far as it proved right in folds that it hadn't seen.
    """

    size_powers: Floats  # an intercept, then one for each size
    percentiles: Floats  # of the predictions
    bias: "_Forest"
    bias_share: float
    spread: "_Forest"
    spread_powers: Floats

    def predict(self, features: ResidualFeatures) -> tuple[Floats, Floats]:
        """Each row's centre and spread."""
        X = _columns(features.X, features.predicted, self.percentiles)
        bias = self.bias.predict(X) if self.bias_share else np.zeros(len(X))
        return self._combined(features.sizes, bias, self.spread.predict(X))

    def _combined(self, sizes: Floats, bias: Floats, spread: Floats) -> tuple[Floats, Floats]:
        scale = _scale(self.size_powers, sizes)
        correction = _scale(self.spread_powers, _pooled(spread, self.spread.mean))
        return scale * self.bias_share * bias, scale * correction


def fit_residuals(
    residuals: Floats,
    features: ResidualFeatures,
    *,
    weights: Floats,
    folds: Ints,
    units: Ints,
    centred: bool,
    seed: int,
) -> tuple[ResidualModel, Floats, Floats]:
    """The model, and each row's centre and spread from the trees that saw nothing of its fold.

    If `centred`, every centre is 0.
    """
    units = np.unique(units, return_inverse=True)[1]
    rng = np.random.default_rng(seed)
    learns = len(residuals) >= _LEAST_ROWS
    rounds = _ROUNDS if learns and np.ptp(folds) and np.ptp(features.X, axis=0).any() else 0
    size_powers = _powers(np.abs(residuals), features.sizes, weights, units, most=1.0 if learns else 0.0)
    scale = _scale(size_powers, features.sizes)
    # Exact predictions would leak their residuals: leaving out a high value lowers the mean that predicts it.
    blurred = features.predicted + _JITTER * scale * rng.normal(size=len(scale))
    percentiles = np.quantile(features.predicted, np.linspace(0, 1, 101))
    X = _columns(features.X, blurred, percentiles)
    scaled = residuals / scale

    bias, held_bias = _grow(X, scaled, weights, folds, units, 0 if centred else rounds, rng)
    bias_share = _slope(scaled, held_bias, weights, units) if bias.trees else 0.0

    left = np.abs(scaled - bias_share * held_bias)
    spread, held_spread = _grow(X, left, weights, folds, units, rounds, rng)
    model = ResidualModel(
        size_powers=size_powers,
        percentiles=percentiles,
        bias=bias,
        bias_share=bias_share,
        spread=spread,
        spread_powers=_powers(left, _pooled(held_spread, spread.mean), weights, units, most=_MOST_STRETCH),
    )
    return model, *model._combined(features.sizes, held_bias, held_spread)


def _columns(X: Floats, predicted: Floats, percentiles: Floats) -> Any:
    return _single(np.column_stack([X, np.interp(predicted, percentiles, np.arange(len(percentiles)))]))


def _pooled(spread: Floats, mean: float) -> Floats:
    return spread[:, None] / (mean or 1.0) + _POOLED


def _scale(powers: Floats, sizes: Floats) -> Floats:
    return np.asarray(np.exp(powers[0] + np.log(sizes) @ powers[1:]))


def _powers(errors: Floats, sizes: Floats, weights: Floats, units: Ints, *, most: float) -> Floats:
    """An intercept and a power for each size, by the likelihood of Laplace errors."""
    from scipy.optimize import minimize

    shares = weights / weights.sum()
    logs = np.log(sizes)
    if not (unit := shares @ errors):
        return np.zeros(1 + sizes.shape[1])
    means = shares @ logs
    design = np.column_stack([np.ones(len(logs)), logs - means])

    def loss(powers: Floats) -> tuple[float, Floats]:
        log_scale = design @ powers
        ratio = errors / unit * np.exp(-log_scale)
        return shares @ (log_scale + ratio), design.T @ (shares * (1 - ratio))

    bounds = [(None, None), *[(0.0, most)] * len(means)]
    best = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    gradients = shares * (errors / unit * np.exp(-design @ best) - 1)
    influence = gradients[:, None] * design @ np.linalg.pinv(design.T @ (shares[:, None] * design))
    powers = np.array([_shrunk(best[at], influence[:, at], units) for at in range(1, len(best))])
    return np.array([np.log(shares @ (errors * np.exp(-logs @ powers))), *powers])


def _slope(y: Floats, x: Floats, weights: Floats, units: Ints) -> float:
    """The slope of y on x through the origin, kept from 0 to 1.

    It is shrunk by two standard errors, as a false shift costs coverage.
    """
    if not (squares := weights @ x**2):
        return 0.0
    slope = float(weights @ (x * y) / squares)
    return min(1.0, _shrunk(slope, 2 * weights * x * (y - slope * x) / squares, units))


def _shrunk(estimate: float, influence: Floats, units: Ints) -> float:
    """The estimate shrunk towards 0, reached at one standard error: a few units can fake any pattern."""
    variance = np.square(np.bincount(units, influence)).sum()
    return float(max(0.0, estimate - variance / estimate)) if estimate > 0 else 0.0


@dataclass(frozen=True, eq=False)
class _Forest:
    trees: list[Any]
    mean: float  # what it predicts without trees

    def predict(self, X: Floats) -> Floats:
        if not self.trees:
            return np.full(len(X), self.mean)
        return np.asarray(sum(tree.predict(X, check_input=False) for tree in self.trees) / len(self.trees))


def _grow(
    X: Floats, y: Floats, weights: Floats, folds: Ints, units: Ints, rounds: int, rng: np.random.Generator
) -> tuple[_Forest, Floats]:
    """Extremely randomised trees, and their predictions for the folds that each was grown without."""
    from sklearn import config_context
    from sklearn.tree import ExtraTreeRegressor

    from foldwise.running.shared_cores import on_shared_cores

    mean = float(np.average(y, weights=weights))
    fold = np.unique(folds, return_inverse=True)[1]
    leaf = _LEAF / independent_count(y, weights, units)  # as a share of the rows
    # Rounded, so that splits which are equally good stay so in any units.
    y, weights = np.round(y * 2**20) / 2**20, _single(weights / weights.mean())

    def grow(out: Bools, seed: int) -> tuple[Any, Bools, Floats]:
        tree = ExtraTreeRegressor(
            min_samples_leaf=max(1, round(leaf * len(y))),
            max_features=min(X.shape[1], _MOST_TRIED),
            random_state=seed,
        )
        with config_context(skip_parameter_validation=True):
            tree.fit(X[~out], y[~out], sample_weight=weights[~out], check_input=False)
        return tree, out, tree.predict(X[out], check_input=False)

    jobs = []
    for _ in range(rounds):
        part = (rng.permutation(fold.max() + 1) % _PARTS)[fold]
        jobs += [partial(grow, part == number, int(rng.integers(2**31))) for number in np.unique(part)]
    trees = []
    held_out = np.full(len(y), 0.0 if rounds else mean)
    for tree, out, predicted in on_shared_cores(jobs):
        trees.append(tree)
        held_out[out] += predicted / rounds
    return _Forest(trees, mean), held_out


def _single(values: Floats) -> Any:
    """The values in single precision, which trees work in."""
    return np.ascontiguousarray(np.clip(values, -1e30, 1e30), dtype=np.float32)
