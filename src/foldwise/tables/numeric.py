"""From NumPy arrays to Data, with no copy of the predictors and no table in between."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from foldwise.arrays import Floats
from foldwise.errors import InputError
from foldwise.tables.building import Built, from_columns
from foldwise.tables.column import Column
from foldwise.tables.options import ReadOptions
from foldwise.tables.reading import read_table
from foldwise.tables.roles import Roles


def matrix(X: ArrayLike) -> Floats:
    """Predictors as rows of float64, without infinite values."""
    try:
        values = np.asarray(X, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("X must be a dense array of numbers; for categories, use a frame.") from None
    if values.ndim == 1:
        values = values[:, None]
    if values.ndim != 2 or not len(values):
        raise InputError(f"X must have rows and columns, but its shape is {values.shape}.")
    _check_finite("X", values)
    return values


def from_arrays(
    X: ArrayLike,
    parts: Mapping[str, ArrayLike | None],
    features: Sequence[str] | None,
    columns: Mapping[str, ArrayLike],
    roles: Roles,
) -> Built:
    values = matrix(X)
    rows, width = values.shape
    names = [f"x{at}" for at in range(width)] if features is None else [str(name) for name in features]
    if len(set(names)) != width or len(names) != width:
        raise InputError(
            f"X has {width} columns, so features needs {width} different names, not {len(set(names))}."
        )
    given = {role: each for role, each in parts.items() if each is not None}
    if "coords" in given:
        coords = np.asarray(given.pop("coords"))
        if coords.shape != (rows, 2):
            raise InputError(f"coords must have the shape ({rows}, 2), x then y, not {coords.shape}.")
        given |= {"x": coords[:, 0], "y": coords[:, 1]}
    made = {
        role: _column(roles.target or "y" if role == "target" else role, each, rows, dated=role == "time")
        for role, each in given.items()
    }
    built = from_columns(values, names, made, replace(roles, features=tuple(names)), np.arange(rows))
    others = {name: _column(name, each, rows).take(built.kept).plain() for name, each in columns.items()}
    return replace(built, data=replace(built.data, columns=others)) if others else built


def _column(name: str, given: ArrayLike, rows: int, *, dated: bool = False) -> Column:
    values = np.asarray(given)
    if values.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"X has {rows:,} rows, but {name} has the shape {values.shape}; give one value per row."
        )
    values = values.reshape(rows)
    if values.dtype.kind == "M":
        return Column(name=name, kind="date", values=values.astype("datetime64[us]"))
    absent = np.zeros(rows, dtype=bool)
    if values.dtype == object:
        absent = np.array([_is_absent(each) for each in values])
        if all(isinstance(each, int | float | np.number) for each in values[~absent]):
            values = np.where(absent, np.nan, values).astype(np.float64)
    if values.dtype.kind in "bf" or (values.dtype.kind in "iu" and np.abs(values).max() < 2**53):
        numbers = values.astype(np.float64, copy=False)
        _check_finite(name, numbers)
        return Column(name=name, kind="flag" if values.dtype == bool else "number", values=numbers)
    text = values.astype(str)
    if dated:
        import polars as pl

        frame = pl.DataFrame({name: np.where(absent, "", text)})
        return read_table(frame, ReadOptions()).column(name, expect="date")
    codes = np.full(rows, np.nan)
    levels, codes[~absent] = np.unique(text[~absent], return_inverse=True)
    return Column(name=name, kind="text", values=codes, levels=tuple(levels.tolist()))


def _is_absent(value: Any) -> bool:
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "NaT", "<NA>"))


def _check_finite(name: str, values: Floats) -> None:
    infinite = np.isinf(values)
    if infinite.any():
        place = ", ".join(map(str, np.argwhere(infinite)[0]))
        raise InputError(f"{name}[{place}] is infinite; correct it, or make it NaN to treat it as missing.")
