"""Nadeau and Bengio's (2003) two intervals, for one candidate that was fixed in advance."""

from collections.abc import Callable
from functools import partial
from math import sqrt

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds, Layout
from foldwise.core.predictions import Predictions
from foldwise.inference.bounds import t_quantile
from foldwise.inference.estimate import Estimate
from foldwise.metrics import Held, Metric, score, unavailable

_HALVINGS, _SPLITS, _HELD_OUT = 10, 15, 0.1
_FEWEST_ROWS = 10


def corrected_t(metric: Metric, data: Data, folds: Folds, predictions: Predictions) -> Estimate:
    """The mean of the splits' scores, with a t interval widened for the overlap of their training sets.

    It doesn't allow for the candidate having been chosen, and tends to be narrow.
    """
    scores = score(metric, data, predictions).per_split[0]
    value = float(scores.mean()) if len(scores) else np.nan
    half_width = None
    if len(scores) > 1 and not np.isnan(value):
        held_out = np.diff(folds.layout.offsets).mean() / folds.train_sizes.mean()
        half_width = t_quantile(len(scores) - 1) * scores.std(ddof=1) * sqrt(1 / len(scores) + held_out)
    reason = f"it needs two or more splits, each with its own {metric.title}"
    return _symmetric("corrected t", metric, value, half_width, reason)


def conservative_z(
    metric: Metric, data: Data, refit: Callable[[Folds], Predictions], *, seed: int = 0
) -> Estimate:
    """The mean score over 15 random splits, with a variance measured between halves of the rows.

    `refit` gives the candidate's predictions on the 315 splits that it is handed. For independent rows
    only; it doesn't allow for the candidate having been chosen, and tends to be wide.
    """
    predictions = refit(_halving_folds(data, seed))
    reason = unavailable(metric, predictions)
    if reason is not None:
        return _symmetric("conservative z", metric, np.nan, None, reason)
    scores = metric.evaluate(Held.of(data, predictions), per_split=False)[0][0]
    variance = np.square(scores[1::2] - scores[2::2]).mean() / 2
    half_width = None if np.isnan(variance + scores[0]) else t_quantile(np.inf) * sqrt(variance)
    reason = f"the {metric.title} has no value on some halves of the rows"
    return _symmetric("conservative z", metric, float(scores[0]), half_width, reason)


def check_independent(data: Data) -> None:
    if data.structured or data.groups is not None:
        raise InputError(
            "Conservative z is for independent rows, and these have groups, time or coordinates; "
            "use the default estimate."
        )


def _halving_folds(data: Data, seed: int) -> Folds:
    """The splits of conservative z.

    Repeat 0 splits all rows, and each later pair splits two halves of them.
    """
    check_independent(data)
    n = len(data)
    rng = np.random.default_rng(seed)
    if n < _FEWEST_ROWS:
        raise InputError(
            f"Conservative z needs {_FEWEST_ROWS} rows, and there are {n}; use the default estimate."
        )
    pools = [np.arange(n)]
    for _ in range(_HALVINGS):
        pools.extend(np.sort(rng.permutation(n)[: n // 2 * 2].reshape(2, -1)))
    size = round(n * _HELD_OUT)
    validation = [np.sort(rng.choice(pool, size, replace=False)) for pool in pools for _ in range(_SPLITS)]
    layout = Layout.of(validation, np.repeat(np.arange(len(pools)), _SPLITS))
    training = partial(_rest_of_pool, pools, layout)
    return Folds(scheme="conservative-z", n_rows=n, held_out=layout, training=training)


def _rest_of_pool(pools: list[Ints], layout: Layout, split: int) -> Ints:
    pool = pools[layout.repeat[split]]
    return np.delete(pool, np.searchsorted(pool, layout.rows[layout.span(split)]))


def _symmetric(method: str, metric: Metric, value: float, half_width: float | None, reason: str) -> Estimate:
    of = f"the {metric.title} of one of the candidates on new rows, with no allowance for choosing"
    if half_width is None:
        known = None if np.isnan(value) else value
        return Estimate(value=known, method=method, metric=metric.name, of=of, reason=reason)
    low, high = np.clip([value - half_width, value + half_width], *metric.bounds).tolist()
    return Estimate(value=value, low=low, high=high, method=method, metric=metric.name, of=of)
