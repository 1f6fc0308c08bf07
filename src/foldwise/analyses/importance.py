"""Permutation importance: how much worse held-out rows score when one predictor is shuffled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise import running
from foldwise.arrays import Floats, Ints
from foldwise.data import Data
from foldwise.folds import Layout
from foldwise.metrics import score
from foldwise.models import Equation, FittedCandidate
from foldwise.models.role_terms import roles_of
from foldwise.predictions import Predictions
from foldwise.selection.choice import Choice
from foldwise.selection.threshold import apply_threshold

_CELLS_AT_ONCE = 2_000_000
_MOST_SHUFFLED, _SHORTLISTED, _SCREENED_ROWS = 500, 50, 2_000


@dataclass(frozen=True)
class Importance:
    """The rise in the loss, with its sd over the splits."""

    feature: str
    value: float
    sd: float | None
    is_role: bool = False  # time or coords, and no column of the predictors


def shortlist(features: Sequence[str], data: Data, equation: Equation | None) -> Sequence[str]:
    """The predictors to shuffle, from one split's training rows and the equation fitted to them.

    Shuffling all takes time in their square, so a very wide table's numbers are screened first: by their
    standardised coefficients, or else by how far the target's mean differs between their quarters.
    """
    numbers = [name for name in features if name not in data.levels]
    if len(numbers) <= _MOST_SHUFFLED:
        return features
    X = data.X[:: len(data) // _SCREENED_ROWS + 1, data.positions(numbers)]
    known = np.maximum(np.sum(~np.isnan(X), axis=0), 1)
    X = np.nan_to_num(X - np.nansum(X, axis=0) / known)
    slopes = dict(zip(equation.terms, equation.values, strict=True)) if equation else {}
    if slopes.keys() >= set(numbers):
        strength = np.linalg.norm([slopes[name] for name in numbers], axis=1) * X.std(axis=0)
    else:
        y = data.y[:: len(data) // _SCREENED_ROWS + 1]
        targets = np.eye(len(data.classes))[y] if data.classes else y[:, None]
        targets = targets - targets.mean(axis=0)
        quarters = sum(edge < X for edge in np.quantile(X, [0.25, 0.5, 0.75], axis=0))
        members = (np.equal(quarters, quarter) for quarter in range(4))
        strength = sum(((targets.T @ each) ** 2).sum(axis=0) / each.sum(axis=0).clip(1) for each in members)
    kept = {numbers[at] for at in np.argsort(-strength, kind="stable")[:_SHORTLISTED]}
    return [name for name in features if name in kept or name in data.levels]


def predict_shuffled(
    fitted: FittedCandidate,
    data: Data,
    rows: Ints,
    features: Sequence[str],
    shuffles: int,
    rng: np.random.Generator,
) -> Predictions:
    """One line for the rows as they are, then `shuffles` lines for each of `features`, time and coords too.

    Values are drawn from all rows, not the fold's own: a fold that is one site or one period may hold a
    single value of a predictor, which shuffling within it would leave in place.
    """
    inputs = [*data.positions(features), *sorted(roles_of(fitted.candidate.terms))]
    columns = [None, *(each for each in inputs for _ in range(shuffles))]
    parts, step = [], max(1, _CELLS_AT_ONCE // max(1, len(rows) * len(data.features)))
    for start in range(0, len(columns), step):
        some = columns[start : start + step]
        copies = data.take(np.tile(rows, len(some)))
        for first, column in zip(range(0, len(copies), len(rows)), some, strict=True):
            if isinstance(column, str):
                drawn = getattr(data, column)[rng.integers(len(data), size=len(rows))]
                getattr(copies, column)[first : first + len(rows)] = drawn
            elif column is not None:
                drawn = data.X[rng.integers(len(data), size=len(rows)), column]
                copies.X[first : first + len(rows), column] = drawn
        parts.append(running.predict(fitted, copies))
    flat = Predictions.join(parts, Layout.of([rows]))
    shape = (len(columns), len(rows))
    return replace(
        flat, **{name: each.reshape(*shape, *each.shape[2:]) for name, each in flat.arrays.items()}
    )


def importance(
    choice: Choice, shuffled: Predictions, features: Sequence[str], shuffles: int
) -> list[Importance]:
    """From the lines of `predict_shuffled`, the greatest first."""
    metric, data = choice.metric, choice.held_out.data
    n_predictors, features = len(features), (*features, *sorted(roles_of(choice.candidate.terms)))
    scores = score(metric, data, apply_threshold(data, shuffled, choice.threshold))
    if np.isnan(scores.score).any():
        return []

    def rise(values: Floats) -> Floats:
        losses = np.where(np.isnan(values), np.nan, metric.loss(values))
        by_shuffle = (losses[1:] - losses[0]).reshape(len(features), shuffles, *values.shape[1:])
        return np.asarray(by_shuffle.mean(axis=1))

    by_split = rise(scores.per_split[:, ~np.isnan(scores.per_split).any(axis=0)])
    found = [
        Importance(name, float(value), float(each.std(ddof=1)) if len(each) > 1 else None, at >= n_predictors)
        for at, (name, value, each) in enumerate(zip(features, rise(scores.score), by_split, strict=True))
    ]
    return sorted(found, key=lambda each: -each.value)
