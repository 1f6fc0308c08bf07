"""Checks, wording and class bookkeeping that the spatial splitters share."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from foldwise.arrays import Bools, Floats, Ints
from foldwise.data import Data
from foldwise.errors import InputError
from foldwise.folds import Layout
from foldwise.geometry.domain import Domain
from foldwise.geometry.points import Points, centres
from foldwise.splitters.balance import assign, imbalance, strata, tabulate
from foldwise.splitters.groups import numbered


def check_distance(name: str, value: object, *, zero: bool = True) -> None:
    real = isinstance(value, Real) and not isinstance(value, bool)
    if not real or not 0 <= value < np.inf or (value == 0 and not zero):  # type: ignore[operator]
        raise InputError(
            f"{name} must be a distance {'of at least' if zero else 'above'} 0, in metres for longitude and "
            f"latitude or else in the coordinates' units, but it is {value!r}."
        )


def map_purpose(domain: Domain | None) -> str:
    return "a map of the sampled area" if domain is None else "a map of the given domain"


def about_units(units: Ints, data: Data, name: str = "spatial cluster") -> dict[str, Any]:
    """`units` and `unit` for a Folds, under the plainest name that fits."""
    count = int(units.max()) + 1
    if data.groups is not None and count == numbered(data.groups).max() + 1:
        return {"units": units, "unit": "group"}
    return {} if count == len(data) else {"units": units, "unit": name}


def group_positions(values: Floats, data: Data) -> Floats:
    """Per row, the mean over its group, so that whatever divides by position keeps groups whole."""
    if data.groups is None:
        return values
    group = numbered(data.groups)
    return centres(values, group)[group]


def presences(data: Data) -> Bools:
    if len(data.classes) != 2:
        has = f"{len(data.classes):,} classes" if data.classes else "numbers"
        raise InputError(
            f"Presence-background data has 2 classes, but {data.target!r} holds {has}; "
            "mark each row as presence or background."
        )
    present: Bools = data.y == data.positive
    if not present.any():
        raise InputError(f"No row is a presence ({data.classes[data.positive]!r}); check the positive class.")
    return present


def balance_table(unit: Ints, data: Data, *, presence_background: bool) -> Ints:
    """What each unit holds of what the folds should share evenly."""
    if presence_background:
        return np.bincount(unit[presences(data)], minlength=unit.max() + 1)[:, None]
    return tabulate(unit, strata(data))


def balanced_folds(counts: Ints, k: int, rng: np.random.Generator) -> Ints:
    """A fold per unit. Units with nothing to balance, such as background alone, are shared out evenly."""
    counted = counts.any(axis=1)
    if counted.sum() < k:
        return assign(counts, k, rng)
    fold = np.empty(len(counts), dtype=np.intp)
    fold[counted] = assign(counts[counted], k, rng)
    fold[~counted] = rng.permutation(np.count_nonzero(~counted)) % k
    return fold


def about_balance(counts: Ints, fold: Ints, k: int) -> dict[str, Any]:
    return dict(zip(("empty_cells", "imbalance"), imbalance(counts, fold, k), strict=True))


def number_cells(row: Ints, column: Ints) -> Ints:
    """The occupied cells of a grid numbered from 0, row by row."""
    return numbered(row * (column.max() + 1) + column)


def within(points: Points, layout: Layout, radius: float, split: int) -> Ints:
    """The rows that are at most `radius` from a row that the split holds out."""
    return np.flatnonzero(points.nearest(points, layout.rows[layout.span(split)]) <= radius)


def with_background(focal: Layout, excluding: Callable[[int], Ints], data: Data) -> Layout:
    """The same splits, each also validating the background rows that it can't train on.

    A background row whose group has a member left in training is not validated.
    """
    background, sets = ~presences(data), []
    for split in range(focal.n_splits):
        rows = excluding(split)
        joining = background[rows]
        if data.groups is not None:
            joining &= ~np.isin(data.groups[rows], np.delete(data.groups, rows))
        sets.append(np.union1d(focal.rows[focal.span(split)], rows[joining]))
    return Layout.of(sets)
