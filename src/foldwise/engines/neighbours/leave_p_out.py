"""Leave-p-out in closed form (after Celisse and Mary-Huard 2011).

A held-out row has p - 1 companions, drawn evenly from the other rows, so its K neighbours lie among its
nearest K + p - 1. If j of the nearer rows are held out, the K-th neighbour is the one at rank K + j, and the
others are an even draw from the ranks before it.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations_with_replacement
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from foldwise.core.arrays import Floats, Ints
from foldwise.core.folds import Folds, Layout
from foldwise.core.predictions import Predictions
from foldwise.engines.neighbours.families import OUT_OF_RANGE, Family, families
from foldwise.engines.neighbours.search import Search
from foldwise.engines.neighbours.votes import contested
from foldwise.engines.protocol import Batch, DeclinedError, Problem

EXACT_FOR_VALUES = frozenset({"mse", "rmse", "mbe", "r2"})
EXACT_FOR_CLASSES = frozenset(
    {"error", "accuracy", "balanced_accuracy", "precision", "recall", "specificity"}
    | {"f1", "mcc", "kappa", "tss", "brier", "log_loss"}
)
MOST_CELLS = 60_000_000  # of the result
MOST_STEPS = 3_000_000_000


def over_all_splits(batch: Batch, problem: Problem) -> Predictions:
    p, n_rows, n_classes = problem.folds.leave_out, len(problem.X), problem.n_classes
    assert p is not None
    n_outcomes = comb(p + n_classes - 2, p - 1) if n_classes else 2
    if reason := _obstacle(batch, problem, p, n_outcomes):
        raise DeclinedError(reason)
    shape = (len(batch.settings), n_rows, n_outcomes)
    mass = np.empty(shape)
    outcomes = np.empty((*shape, n_classes) if n_classes else shape)
    log_factorials = gammaln(np.arange(n_rows + 1) + 1)
    removals = _removals(p - 1, n_classes) if n_classes else None
    one_out = replace(problem, folds=Folds.from_labels(np.arange(n_rows), scheme="loo"))
    for family in families(batch, one_out):
        for rows, targets in _neighbours(family, p):
            for member, k in zip(family.members.tolist(), family.ks.tolist(), strict=True):
                chances = _log_chances(n_rows, p, k, log_factorials)
                outcomes[member, rows], mass[member, rows] = (
                    _values(targets, k, chances, log_factorials)
                    if removals is None
                    else _shares(targets, k, chances, log_factorials, removals)
                )
    return _listed(outcomes, mass, n_classes)


def _obstacle(batch: Batch, problem: Problem, p: int, n_outcomes: int) -> str | None:
    n_rows = len(problem.X)
    if problem.scaling is not None and problem.scaling.scale:
        return "scaling inside each split changes the distances from split to split"
    if any(settings["weights"] == "distance" for settings in batch.settings):
        return "distance weights give too many different predictions"
    if max(settings["n_neighbors"] for settings in batch.settings) > n_rows - p:
        return "K is above the number of training rows"
    cells = len(batch.settings) * n_rows * n_outcomes * max(problem.n_classes, 1)
    if cells > MOST_CELLS or cells * p > MOST_STEPS:
        return f"{n_rows:,} rows with up to {n_outcomes:,} different predictions each are too many to list"
    return None


def _neighbours(family: Family, p: int) -> Iterator[tuple[Ints, NDArray[Any]]]:
    """Blocks of rows with their neighbours' targets in order."""
    problem, space = family.problem, family.space()
    if space is None:
        raise DeclinedError(OUT_OF_RANGE)
    ranks = np.unique(family.ks[:, None] + np.arange(p))
    by_products = family.uses_brute_force(len(problem.X) - p)
    search = Search(space, problem.folds, int(ranks[-1]))
    for wave in search.waves():
        for lists in search.lists(wave):
            rows, targets = lists.entries, problem.y.take(lists.rows)
            rounding = space.rounding(rows, rows, by_products=by_products)
            if contested(targets, lists.distances, rounding, ranks).any():
                raise DeclinedError(
                    "rows with different targets are equally distant, so the answer depends on tie-breaking"
                )
            yield rows, targets


def _log_comb(n: Any, k: Any, log_factorials: Floats) -> Floats:
    possible = (k >= 0) & (k <= n)
    n, k = n * possible, k * possible
    return np.where(possible, log_factorials[n] - log_factorials[k] - log_factorials[n - k], -np.inf)


def _log_chances(n_rows: int, p: int, k: int, log_factorials: Floats) -> Floats:
    """For each j, the chance that j given rows before rank K + j are held out, and no other up to it."""
    j = np.arange(p)
    others = _log_comb(n_rows - 1 - k - j, p - 1 - j, log_factorials)
    return others - _log_comb(n_rows - 1, p - 1, log_factorials)


def _values(targets: Floats, k: int, chances: Floats, log_factorials: Floats) -> tuple[Floats, Floats]:
    """Two equally likely predictions for each row, with the true mean and variance."""
    p = len(chances)
    j = np.arange(p)
    chance = np.exp(chances + _log_comb(k - 1 + j, j, log_factorials))
    chance /= chance.sum()
    centre = targets[:k].mean(axis=0)
    values = targets[: k + p - 1] - centre
    start = np.zeros((1, len(centre)))
    pool = np.maximum(k - 1 + j, 1)[:, None]
    pool_mean = np.cumsum(np.vstack([start, values[:-1]]), axis=0)[k - 1 :] / pool
    pool_variance = np.cumsum(np.vstack([start, values[:-1] ** 2]), axis=0)[k - 1 :] / pool - pool_mean**2
    means = ((k - 1) * pool_mean + values[k - 1 :]) / k
    variances = (k - 1) * pool_variance * j[:, None] / np.maximum(pool - 1, 1) / k**2
    mean = chance @ means
    sd = np.sqrt(np.maximum(chance @ (variances + (means - mean) ** 2), 0))
    return (centre + mean)[:, None] + sd[:, None] * [-1, 1], np.full((len(centre), 2), 0.5)


def _removals(count: int, n_classes: int) -> Ints:
    """Every way to take `count` votes from the classes."""
    cuts = np.array(list(combinations_with_replacement(range(count + 1), n_classes - 1)), dtype=np.intp)
    return np.diff(cuts, axis=1, prepend=0, append=count)


def _shares(
    labels: Ints, k: int, chances: Floats, log_factorials: Floats, removals: Ints
) -> tuple[Floats, Floats]:
    """The class shares that each row can get, and their chances.

    Each is the votes of the nearest K + p - 1 rows, less the j held out and all those past rank K + j.
    """
    p, n_classes = len(chances), removals.shape[1]
    counts = np.zeros((k + p, labels.shape[1], n_classes), dtype=np.intp)
    np.cumsum(labels[: k + p - 1, :, None] == np.arange(n_classes), axis=0, out=counts[1:])
    mass = np.zeros((len(removals), labels.shape[1]))
    for j, chance in enumerate(chances):
        before, past = counts[k + j - 1].T, (counts[-1] - counts[k + j]).T
        ways = _log_comb(before[:, None], np.arange(p)[:, None] - past[:, None], log_factorials)
        mass += np.exp(chance + sum(ways[label, removals[:, label]] for label in range(n_classes)))
    return (counts[-1][:, None] - removals) / k, (mass / mass.sum(axis=0)).T


def _listed(outcomes: Floats, mass: Floats, n_classes: int) -> Predictions:
    """Give each row as many entries as its most varied candidate needs; spare ones repeat the likeliest."""
    order = np.argsort(-mass, axis=2, kind="stable")
    rows, places = np.nonzero(np.arange(mass.shape[2]) < np.count_nonzero(mass, axis=2).max(axis=0)[:, None])
    candidates = np.arange(len(mass))[:, None]
    listed = mass[candidates, rows, order[:, rows, places]]
    chosen = outcomes[candidates, rows, np.where(listed > 0, order[:, rows, places], order[:, rows, 0])]
    layout = Layout.of([rows])
    if not n_classes:
        return Predictions(layout=layout, predicted=chosen, mass=listed, exact_for=EXACT_FOR_VALUES)
    return Predictions(
        layout=layout, predicted=chosen.argmax(axis=2), proba=chosen, mass=listed, exact_for=EXACT_FOR_CLASSES
    )
