"""Effort: the hours, area or trap nights behind each count.

A model with an effort is fitted to the rate, weighted by the effort, and predicts a rate times the effort.
For Poisson regression that is the usual offset of log(effort). A Dataset's `effort` is each model's `offset`.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.errors import InputError, unknown
from foldwise.models.model import Model
from foldwise.tables.names import words

_LOGARITHM = re.compile(r"(log|ln)(e|2|10|1p)?(effort|offset|exposure|area|hours?|days?|nights?|time|pop)?")


def predicting_rates(models: Mapping[str, Model], effort: str | None, data: Data) -> dict[str, Model]:
    """The models, each with the table's effort unless it names its own."""
    for column in filter(None, (effort, *effort_columns(models.values()))):
        _check_not_logged(column)
    if effort is None:
        return dict(models)
    rated = {}
    for name, model in models.items():
        if model.transform:
            raise InputError(
                f"The model {name!r} has a transform, but with an effort every model predicts a rate; leave "
                "out its transform, or use 'poisson'."
            )
        # An effort that the Dataset lists among its features is a predictor too.
        features = model.features or (data.features if effort in data.features else ())
        rated[name] = replace(model.limited_to(features), offset=model.offset or effort)
    return rated


def _check_not_logged(column: str) -> None:
    """R's offsets are logarithms, and those of efforts above 1 would pass every check of their values."""
    if any(map(_LOGARITHM.fullmatch, words(column))):
        raise InputError(
            f"Is the effort {column!r} a logarithm? Give a column of the effort itself, such as hours, whose "
            "log is taken for you. If it is no logarithm, rename the column."
        )


def effort_columns(models: Iterable[Model]) -> tuple[str, ...]:
    """The columns of effort that these models name."""
    return tuple(dict.fromkeys(model.offset for model in models if model.offset))


def effort_in(data: Data, column: str | None) -> Floats | None:
    """Each row's effort in this column, checked; None without a column."""
    if column is None:
        return None
    if column in data.efforts:
        values = data.efforts[column]
    elif column in data.features:
        values = data.X[:, data.features.index(column)]
    else:
        raise unknown("column", column, [*data.efforts, *data.features])
    if bad := int(np.sum(~(np.isfinite(values) & (values > 0)))):
        raise InputError(
            f"The effort {column!r} must be a positive number in every row, and in {bad:,} it is not; "
            "give the effort itself, not its log, and remove rows without any."
        )
    return values


def as_rates(data: Data, column: str | None) -> tuple[NDArray[Any], Floats | None]:
    """The target and weights to fit: with an effort, each row's rate, and its weight times its effort."""
    effort = effort_in(data, column)
    if effort is None:
        return data.y, data.weights
    return data.y / effort, effort if data.weights is None else effort * data.weights


def with_only_effort(data: Data, column: str | None) -> Data:
    """The rows with just this column among their efforts."""
    effort = effort_in(data, column)
    return replace(data, efforts={} if column is None or effort is None else {column: effort})
