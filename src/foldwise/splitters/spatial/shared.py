"""Checks, wording and class bookkeeping that the spatial splitters share."""

import re
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from foldwise.core.arrays import Bools, Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds, Layout
from foldwise.geometry.points import Points
from foldwise.splitters.balance import assign, imbalance, strata, tabulate
from foldwise.splitters.groups import count_groups, numbered
from foldwise.tables.options import option

Distance: TypeAlias = float | str  # text has a unit, as in "50km"
_METRES = {"m": 1, "km": 1000, "ft": 0.3048, "mi": 1609.344}


def check_distance(name: str, value: object, *, zero: bool = True) -> None:
    size = _size(value)
    if not 0 <= size < np.inf or (size == 0 and not zero):
        raise InputError(
            f"{name} must be a distance {'of at least' if zero else 'above'} 0, but it is {value!r}; give "
            "one such as 500m, 50km, 300ft or 2mi, or a plain number of metres (of the coordinates' own "
            "units, if they are planar and have no EPSG code)."
        )


def length(name: str, value: Distance, points: Points) -> float:
    """A checked distance, in the units that the points measure in."""
    if isinstance(value, str) and not points.metres:
        raise InputError(
            f"{name} is {value}, but the coordinates' units are not known; give their EPSG code as "
            f"{option('crs')}, or {name} as a plain number in those units."
        )
    return _size(value)


def _size(value: object) -> float:
    if isinstance(value, str) and (match := re.fullmatch(r"(\d*\.?\d+) ?([a-z]+)", value.strip().lower())):
        return float(match[1]) * _METRES.get(match[2], np.nan)
    return float(value) if isinstance(value, Real) and not isinstance(value, bool) else np.nan


def about_units(units: Ints, data: Data, name: str = "spatial cluster") -> dict[str, Any]:
    """`units` and `unit` for a Folds, under the plainest name that fits."""
    count = int(units.max()) + 1
    if data.whole_groups is not None and count == count_groups(data.whole_groups):
        return {"units": units, "unit": "group"}
    return {} if count == len(data) else {"units": units, "unit": name}


def units_of(folds: Folds) -> Ints:
    return np.arange(folds.n_rows) if folds.units is None else folds.units


def presences(data: Data) -> Bools:
    if len(data.classes) != 2:
        has = f"{len(data.classes):,} classes" if data.classes else "numbers"
        raise InputError(
            f"Distances to presences need 2 classes, but {data.target!r} holds {has}; "
            "mark each row as a presence or not."
        )
    present: Bools = data.y == data.positive
    if not present.any():
        raise InputError(f"No row is a presence ({data.classes[data.positive]!r}); check the positive class.")
    return present


def balance_table(unit: Ints, data: Data) -> Ints:
    """What each unit holds of what the folds should share evenly: the strata, or the only class observed."""
    if data.kind.all_observed:
        return tabulate(unit, strata(data))
    return np.bincount(unit[presences(data)], minlength=unit.max() + 1)[:, None]


def balanced_folds(counts: Ints, k: int, rng: np.random.Generator) -> Ints:
    """A fold per unit. Units with nothing to balance are shared out evenly."""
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
