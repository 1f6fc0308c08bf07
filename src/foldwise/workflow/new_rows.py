"""Scoring a stored model on a new table of labelled rows, which must hold none of its study's own."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError, SealError
from foldwise.inference.agreement import estimate_holds
from foldwise.maps.layers import RasterSource, find_layers
from foldwise.report.notes import sentences
from foldwise.results.result import TestDict
from foldwise.store.analysed import Analysed
from foldwise.store.copied_rows import CopiedRows
from foldwise.store.record import StudyRecord
from foldwise.store.row_hashes import TableValues
from foldwise.tables.options import ReadOptions
from foldwise.tables.roles.declared import Roles
from foldwise.workflow.dataset import Dataset, dataset_of
from foldwise.workflow.opening import NO_FORECASTS, score_rows
from foldwise.workflow.reading import read_labelled

if TYPE_CHECKING:
    from foldwise.prediction.fitted_model import FittedModel

_FEWEST_IN_PLACE = 20  # training rows that must all lie where they did, for a table to be the study's own


def score_new_table(
    record: StudyRecord,
    analysed: Analysed,
    model: "FittedModel",
    source: object,
    *,
    target: str | None,
    rasters: RasterSource | None,
    options: ReadOptions | None,
) -> TestDict:
    """The model's scores on the table, and whether the selection's estimate holds there."""
    layers = () if rasters is None else find_layers(rasters)
    roles = _roles(analysed, model.schema.effort)
    table = dataset_of(
        read_labelled(source, analysed.schema(), roles, layers, target=target, options=options)
    )
    _refuse_known_rows(record, analysed, table)
    if not len(rows := model.to_score(table.read_as(model.schema))):
        raise InputError(NO_FORECASTS)
    scores = score_rows(analysed, model, rows, within_units=True)[0]
    scores["notes"] = [*sentences(table.notes_on_dropped_rows()), *scores["notes"]]
    return {**scores, "holds": estimate_holds(scores, analysed.result), "opened": record.opened}


def _roles(analysed: Analysed, offset: str | None) -> Roles:
    stated = analysed.result["roles"]
    return Roles(
        groups=stated["groups"],
        group_columns=analysed.schema().group_columns,
        time=stated["time"],
        coords=None if stated["coords"] is None else tuple(stated["coords"]),
        crs=stated["crs"],
        weights=stated["weights"],
        effort=stated["effort"] or offset,
    )


def _refuse_known_rows(record: StudyRecord, analysed: Analysed, table: Dataset) -> None:
    """Refuse any row of the study: a model has learned from it, or it is a test row, or lies beside one."""
    rows, schema = table.read_extending(analysed.schema())
    values = _values(rows, schema.role_formats["groups"].levels if "groups" in schema.role_formats else ())
    if len(sealed := _copies(_further_values(analysed), values)) and record.is_sealed:
        raise SealError(
            f"{_named(table, sealed)} among the study's sealed rows, and scoring them would be a look at the "
            "test; use `foldwise test`, or give only rows that the study doesn't have."
        )
    training = analysed.model().training
    groups = analysed.schema().role_formats.get("groups")
    learned = _copies([_values(training, () if groups is None else groups.levels, observed=True)], values)
    if not len(learned):
        learned = _in_place(analysed, table, rows)
    if len(known := np.union1d(learned, sealed)):
        raise InputError(
            f"{_named(table, known)} in the study already, and a score on rows that a model was fitted or "
            "tested on says nothing new; give only the rows that have come since."
        )


def _further_values(analysed: Analysed) -> list[TableValues]:
    """The test rows with those left out, and alone: coarse rows are known only by coming as a whole set."""
    further = analysed.further_rows()
    if further is None:
        return []
    parts = [further.data]
    if further.is_test is not None and not further.is_test.all():
        parts.append(further.data.take(np.flatnonzero(further.is_test)))
    return [_values(part, further.groups, observed=True) for part in parts]


def _copies(known: list[TableValues], values: TableValues) -> Ints:
    """The new rows that are in any of these sets of the study's."""
    is_copy = np.zeros(len(next(iter(values.values()))[0]), dtype=bool)
    for rows in known:
        if len(next(iter(rows.values()))[0]):
            is_copy |= CopiedRows.of(rows, values, None).test
    return np.flatnonzero(is_copy)


def _in_place(analysed: Analysed, table: Dataset, rows: Data) -> Ints:
    """The training rows of a table that is the study's own with more below, however coarse its values are."""
    none = np.empty(0, dtype=np.intp)
    try:
        positions = analysed.training_cells().stored.positions
    except InputError:  # the study kept no positions
        return none
    if len(positions) < _FEWEST_IN_PLACE or not np.isin(positions, table.kept).all():
        return none
    at, training = np.searchsorted(table.kept, positions), analysed.model().training
    is_same = np.array_equal(rows.y[at], training.y) and np.array_equal(
        rows.X[at], training.X, equal_nan=True
    )
    return at if is_same else none


def _values(rows: Data, groups: tuple[str, ...], *, observed: bool = False) -> TableValues:
    """All that tells a row from others. With `observed`, only of the rows that are observations."""
    if observed and not rows.kind.all_observed:
        rows = rows.take(np.flatnonzero(rows.observed))
    values: dict[str, tuple[Floats, Sequence[Any] | None]] = {
        "target": (rows.y.astype(np.float64), rows.classes or None)
    }
    for at, name in enumerate(rows.features):
        values[f"predictor {name}"] = rows.X[:, at], rows.levels.get(name)
    if rows.time is not None:
        values["time"] = (
            rows.time.view(np.int64).astype(np.float64) if rows.time.dtype.kind == "M" else rows.time,
            None,
        )
    if rows.coords is not None:
        values |= {"x": (rows.coords[:, 0], None), "y": (rows.coords[:, 1], None)}
    if rows.groups is not None and rows.groups.max(initial=0) < len(groups):
        values["groups"] = rows.groups.astype(np.float64), groups
    return values


def _named(table: Dataset, rows: Ints) -> str:
    first = table.row_numbers(rows[:1])[0]
    if len(rows) == 1:
        return f"Row {first} is"
    return f"{len(rows):,} of the {len(table):,} rows, starting with row {first}, are"
