"""Metrics for a quantity."""

from functools import partial

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.metrics.held import Bins, Held
from foldwise.metrics.metric import SumMetric, ratio, tally_mean, terms


def _residual(held: Held) -> Floats:
    return np.asarray(held.observed - held.predicted, dtype=np.float64)


def _squared(held: Held) -> Floats:
    residual = _residual(held)
    return np.square(residual, out=residual)


def _absolute(held: Held) -> Floats:
    residual = _residual(held)
    return np.abs(residual, out=residual)


def _deviance(held: Held) -> Floats:
    observed, predicted = held.observed, held.predicted
    deviance = 2 * (np.where(observed > 0, observed * np.log(observed / predicted), 0) - _residual(held))
    return np.where(predicted < 0, np.nan, deviance)


def _within(tolerance: float, held: Held) -> Floats:
    # An error that equals the tolerance must not fall outside it by rounding; NaN stays NaN.
    return np.heaviside(tolerance * (1 + 1e-9) - _absolute(held), 1)


def _root_ratio(sums: Floats) -> Floats:
    return np.sqrt(ratio(sums))


def _tally_r2(held: Held, bins: Bins) -> Floats:
    centred = held.observed - held.observed.mean()
    return terms(*(held.sum(term, bins) for term in (_squared(held), centred, centred**2)), held.total(bins))


def _r2(sums: Floats) -> Floats:
    errors, first, second, total = sums
    spread = second - first**2 / total
    return np.where(spread > 1e-12 * second, 1 - errors / spread, np.nan)


_mean = partial(SumMetric, reads="values", combine=ratio, per_row=True, better="lower", bounds=(0, np.inf))


def within(tolerance: float, name: str) -> SumMetric:
    """The share of predictions that miss by no more than `tolerance`."""
    return _mean(
        name=name,
        title=f"share within {tolerance:g}",
        tally=partial(tally_mean, partial(_within, tolerance)),
        better="higher",
        bounds=(0, 1),
    )


METRICS = (
    _mean(name="mse", title="MSE", tally=partial(tally_mean, _squared)),
    _mean(
        name="rmse",
        title="RMSE",
        tally=partial(tally_mean, _squared),
        combine=_root_ratio,
        per_row=False,
        power=2,
    ),
    _mean(name="mae", title="MAE", tally=partial(tally_mean, _absolute)),
    _mean(
        name="mbe",
        title="mean bias error",
        tally=partial(tally_mean, _residual),
        better="zero",
        bounds=(-np.inf, np.inf),
    ),
    SumMetric(
        name="r2",
        title="R²",
        better="higher",
        reads="values",
        bounds=(-np.inf, 1),
        undefined="the held-out values don't vary",
        tally=_tally_r2,
        combine=_r2,
    ),
    _mean(
        name="poisson_deviance",
        title="Poisson deviance",
        tally=partial(tally_mean, _deviance),
        undefined="some predictions are zero or negative",
    ),
)
