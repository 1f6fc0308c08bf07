"""Patterns in the chosen model's held-out errors."""

from collections.abc import Iterator

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.rounding import figure, share
from foldwise.findings.finding import Finding, ValidatedModel
from foldwise.findings.pairs import RowPairs, sample

_ROWS = 20_000
_BEYOND_CHANCE = 4.0  # standard errors


def missed_extremes(model: ValidatedModel) -> Iterator[Finding]:
    """Any noisy prediction is milder than the truth, so only more than that counts."""
    if model.data.classes:
        return
    rows, predicted = _per_row(model)
    observed = model.data.y[rows]
    some = sample(len(rows), _ROWS, model.random())
    y, y_hat = observed[some], predicted[some]
    if len(rows) < 50 or _correlation(y, y_hat, least=0) is None:
        return  # a model without skill misses everything, which another finding says
    low, high = float(predicted.min()), float(predicted.max())
    beyond = float(((observed < low) | (observed > high)).mean())
    narrow = beyond > 0.25 and predicted.std() < observed.std() / 2
    if narrow or _tail_falls_short(y, y_hat) or _tail_falls_short(-y, -y_hat):
        least, most = float(observed.min()), float(observed.max())
        ends = [figure(end, (most - least) / 10) for end in (low, high, least, most)]
        yield Finding(
            "misses-extremes",
            "The predictions stop short of the extremes: they run from {} to {}, "
            "while the observed values run from {} to {}.".format(*ends),
            "Don't rely on it for unusually high or low values. A model that can extrapolate, "
            "a log scale for a skewed target, or a predictor of the extremes may help.",
            {"predicted": [low, high], "observed": [least, most], "share_beyond": beyond},
        )


def _tail_falls_short(observed: Floats, predicted: Floats) -> bool:
    """Whether even the highest predictions are clearly too low, and never get near the highest values."""
    residual = observed - predicted
    tail = residual[np.argsort(predicted, kind="stable")[-max(len(residual) // 20, 10) :]]
    unreached = observed.max() - predicted.max() > 0.15 * np.ptp(observed)
    least = max(residual.std(), _BEYOND_CHANCE * max(tail.std(), residual.std()) / np.sqrt(len(tail)))
    return bool(unreached and tail.mean() > least)


def error_runs(model: ValidatedModel) -> Iterator[Finding]:
    data = model.data
    if (data.time is None and data.coords is None) or len(data.classes) > 2 or not data.kind.all_observed:
        return
    rows, predicted = _per_row(model)
    residual = np.zeros(len(data))
    residual[rows] = (data.y[rows] == data.positive if data.classes else data.y[rows]) - predicted
    if data.time is not None:
        step = np.unique(data.time[rows], return_inverse=True)[1]
        means = np.bincount(step, residual[rows]) / np.bincount(step)
        if (correlation := _correlation(means[:-1], means[1:])) is not None:
            changes = np.flatnonzero(np.diff(means > 0, prepend=means[0] <= 0, append=means[-1] <= 0))
            longest = int(np.diff(changes).max())
            yield Finding(
                "error-runs-in-time",
                f"The errors come in runs: for up to {longest:,} times in a row the model is off in the same "
                f"direction (correlation with the previous error {figure(correlation, 0.1)}).",
                "Something that changes slowly is missing from the model; add it as a column, such as the "
                "weather. To forecast a series from its own past, give --horizon. "
                + (
                    ""
                    if data.time.dtype.kind == "M"
                    else "For a season, give the time as dates, such as 2021-04. "
                )
                + "`foldwise held-out` (or selection.predictions()) lists the errors by date.",
                {"correlation": correlation, "longest_run": longest},
            )
    if data.coords is not None and len(observed := _observations(data, rows)) > 2:
        some = sample(observed, _ROWS, model.random())
        pairs = RowPairs.nearest(
            data.coords, some[np.unique(data.coords[some], axis=0, return_index=True)[1]]
        )
        if (correlation := _correlation(residual[pairs.first], residual[pairs.second])) is not None:
            agree = float(pairs.agree(residual > 0).mean())
            yield Finding(
                "error-runs-in-space",
                f"The errors come in patches: {share(agree)} of neighbouring places are off in the same "
                f"direction (correlation {figure(correlation, 0.1)}).",
                "Something that varies from place to place is missing from the model; "
                "look for it on the report's map of the errors, which `foldwise held-out` lists by row.",
                {"correlation": correlation, "share_same_sign": agree},
            )


def _observations(data: Data, rows: Ints) -> Ints:
    """The rows, but only one of a group whose target is constant: a polygon's cells share their error."""
    if data.groups is None:
        return rows
    _, first, group = np.unique(data.groups[rows], return_index=True, return_inverse=True)
    y = data.y[rows]
    is_kept = (np.bincount(group, y != y[first][group]) > 0)[group]
    is_kept[first] = True
    return rows[is_kept]


def _correlation(first: Floats, second: Floats, *, least: float = 0.4) -> float | None:
    """The correlation of paired values, winsorised, if it is strong and beyond chance."""
    if len(first) < 20:
        return None
    both = np.stack([first, second])
    both = both.clip(*np.quantile(both, [0.05, 0.95]))
    if not both.std(axis=1).all():
        return None
    correlation = float(np.asarray(np.corrcoef(both))[0, 1])
    return correlation if correlation > max(least, _BEYOND_CHANCE / len(first) ** 0.5) else None


def _per_row(model: ValidatedModel) -> tuple[Ints, Floats]:
    """The validated rows, and each one's mean prediction: a value, or the positive class's probability."""
    held_out, data = model.held_out, model.data
    values = held_out.predicted[0]
    if data.classes:
        values = values == data.positive if held_out.proba is None else held_out.proba[0, :, data.positive]
    mass = np.ones(len(values)) if held_out.mass is None else held_out.mass[0]
    totals = np.bincount(held_out.layout.rows, mass)
    rows = np.flatnonzero(totals)
    return rows, np.bincount(held_out.layout.rows, values * mass)[rows] / totals[rows]
