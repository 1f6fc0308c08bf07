"""The rows to forecast when the user gives none: every series at every lead."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.data import Data
from foldwise.core.errors import InputError, listing
from foldwise.core.forecasts import series_and_steps
from foldwise.core.limits import ROWS
from foldwise.core.series.history import History
from foldwise.tables import Schema
from foldwise.tables.roles.combined_groups import parts_of


def future_rows(tables: Sequence[Data], history: History) -> Data:
    """A row for each series and lead, with the series' unchanging predictors and its median effort."""
    first = tables[0]
    assert first.question.horizon is not None
    series = np.concatenate([series_and_steps(rows)[0] for rows in tables])
    X = np.concatenate([rows.X for rows in tables])
    known, horizon = np.unique(history.series), first.question.horizon
    ROWS.check(len(known) * horizon, subject="The forecast")
    least, most = np.full((2, series.max() + 1, X.shape[1]), np.nan)
    np.fmin.at(least, series, X)
    np.fmax.at(most, series, X)
    if changing := [
        name for name, changes in zip(first.features, (least < most).any(axis=0), strict=True) if changes
    ]:
        raise InputError(
            f"The model needs {listing(changing)} for the times that it forecasts; put them in a table for "
            "`foldwise predict` (or model.predict). To forecast from the past alone, select again with "
            "them in drop= (--drop)."
        )
    groups = np.repeat(known, horizon)
    index = np.tile(history.end + 1 + np.arange(horizon), len(known))
    efforts = np.split(history.efforts, np.flatnonzero(np.diff(history.series)) + 1)
    return replace(
        first,
        X=least[groups],
        y=np.zeros(len(groups), dtype=first.y.dtype),
        weights=None,
        groups=None if first.groups is None else groups,
        time=history.step.time(index),
        efforts={name: np.repeat([np.median(part) for part in efforts], horizon) for name in first.efforts},
    )


def naming_columns(rows: Data, schema: Schema) -> dict[str, Any]:
    """The rows' series, times and any effort, under the table's own names."""
    assert rows.time is not None
    columns: dict[str, Any] = {}
    if rows.groups is not None:
        labels = schema.role_formats["groups"].levels
        named = {schema.role_name("groups"): labels}
        if schema.group_columns and (parts := parts_of(labels, len(schema.group_columns))):
            named = dict(zip(schema.group_columns, parts, strict=True))
        columns = {name: np.array(levels)[rows.groups] for name, levels in named.items()}
    columns[schema.role_name("time")] = _as_in_table(rows.time, zoned=schema.role_formats["time"].zoned)
    return columns | dict(rows.efforts)


def _as_in_table(time: NDArray[Any], *, zoned: bool) -> Any:
    """Times marked as UTC if the table's had a zone; or else as dates or whole numbers, if they are such."""
    if zoned:
        import polars as pl

        return pl.Series(time).dt.replace_time_zone("UTC")
    whole = time.astype("M8[D]" if time.dtype.kind == "M" else np.int64)
    return whole if np.array_equal(whole, time) else time
