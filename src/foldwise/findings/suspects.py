"""Columns that might hold groups, time or coordinates, going by their names and values."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Floats, Ints
from foldwise.data import Data

_GROUP_WORDS = frozenset(
    ["id", "group", "cluster", "site", "field", "plot", "station", "transect", "block", "subject", "patient", "individual", "participant", "animal", "nest", "colony", "lake", "river", "stand", "farm", "school", "hospital", "household", "batch", "location", "locality", "quadrat", "trap"]
)
_TIME_WORDS = frozenset(("date", "datetime", "timestamp", "time", "year", "yr", "day"))
_AXES = (
    ("longitude", "latitude"),
    ("long", "lat"),
    ("lon", "lat"),
    ("lng", "lat"),
    ("easting", "northing"),
    ("x", "y"),
)


def names(data: Data) -> list[str]:
    return [*data.features, *(name for name in data.columns if name not in (*data.features, data.target))]


def values(data: Data, name: str) -> NDArray[Any]:
    return data.X[:, data.features.index(name)] if name in data.features else data.columns[name]


def numbers(data: Data, name: str, rows: Ints | slice) -> Floats:
    """Some rows of any column as numbers: text by its sorted position, and NaN for a missing value."""
    column = values(data, name)[rows]
    if column.dtype.kind == "M":
        return np.where(np.isnat(column), np.nan, column.astype(np.int64))
    if column.dtype.kind in "biuf":
        return column.astype(np.float64)
    return np.unique(column.astype(str), return_inverse=True)[1].astype(np.float64)


def named_like_groups(name: str) -> bool:
    words = _words(name)
    last = words[-2] if len(words) > 1 and words[-1] in ("name", "code", "number", "no") else words[-1]
    return last in _GROUP_WORDS or last.removesuffix("id") in _GROUP_WORDS


def times(data: Data) -> Iterator[str]:
    for name in names(data):
        dated = values(data, name).dtype.kind == "M"
        if dated or (_is_quantity(data, name) and _words(name)[-1] in _TIME_WORDS):
            yield name


def coordinates(data: Data) -> Iterator[tuple[str, str]]:
    """Pairs of columns whose names differ only as x does from y."""
    quantities = {name.lower(): name for name in names(data) if _is_quantity(data, name)}
    for across, up in _AXES:
        form = re.compile(rf"(|.*[\W_]|utm|coords?|point|decimal){across}(|[\W_].*|coords?|utm)")
        for folded, name in quantities.items():
            if (match := form.fullmatch(folded)) and (other := f"{match[1]}{up}{match[2]}") in quantities:
                yield name, quantities[other]


def _is_quantity(data: Data, name: str) -> bool:
    return name not in data.levels and values(data, name).dtype.kind in "iuf"


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)] or [""]
