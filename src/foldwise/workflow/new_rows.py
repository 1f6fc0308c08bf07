"""Scoring a stored model on a new table of labelled rows, which must hold none of its study's own."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.notes import Note
from foldwise.inference.agreement import estimate_holds
from foldwise.maps.layers import RasterSource, find_layers
from foldwise.report.notes import sentences
from foldwise.results.result import TestDict
from foldwise.store.analysed import Analysed
from foldwise.store.record import StudyRecord
from foldwise.tables.options import ReadOptions
from foldwise.tables.roles.declared import Roles
from foldwise.workflow.dataset import Dataset, dataset_of
from foldwise.workflow.known_rows import refuse_known_rows
from foldwise.workflow.opening import NO_FORECASTS, score_rows
from foldwise.workflow.reading import read_labelled

if TYPE_CHECKING:
    from foldwise.prediction.fitted_model import FittedModel

_USUALLY_OUTSIDE = 0.1  # the most of ordinary fresh rows that lie outside the area
_LIKE_EFFORT = 1.5  # the ratio of mean efforts up to which errors are of a like size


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
    table = read_new_table(analysed, model, source, target=target, rasters=rasters, options=options)
    refuse_known_rows(record, analysed, table)
    rows = table.read_as(model.schema)
    if not len(scored := model.to_score(rows)):
        raise InputError(NO_FORECASTS)
    scores = score_rows(analysed, model, scored, within_units=True)[0]
    other_basis = list(_other_basis(analysed, rows))
    caveats = [*_easier_question(analysed, model.training, rows), *other_basis]
    if (outside := int(model.area_check.outside(rows).sum())) > _USUALLY_OUTSIDE * len(rows):
        caveats.append(Note("scored-outside-area", count=outside, rows=len(rows)))
    scores["notes"] = [*sentences(table.notes_on_dropped_rows()), *scores["notes"], *sentences(caveats)]
    holds = None if other_basis else estimate_holds(scores, analysed.result)
    return {**scores, "holds": holds, "opened": record.opened}


def read_new_table(
    analysed: Analysed,
    model: "FittedModel",
    source: object,
    *,
    target: str | None,
    rasters: RasterSource | None,
    options: ReadOptions | None,
) -> Dataset:
    """A labelled table, read as the study's own was."""
    layers = () if rasters is None else find_layers(rasters)
    roles = _roles(analysed, model.schema.effort)
    return dataset_of(read_labelled(source, analysed.schema(), roles, layers, target=target, options=options))


def _other_basis(analysed: Analysed, rows: Data) -> Iterator[Note]:
    """Why a score on these rows would differ from the estimate, even if the model were as good as ever."""
    model = analysed.model()
    training, candidate = model.training, model.fitted.candidate
    if training.weights is not None and rows.weights is None and training.kind.all_observed:
        yield Note("scored-without-weights", name=analysed.result["roles"]["weights"])
    usual, effort = candidate.effort_in(training), candidate.effort_in(rows)
    if usual is not None and effort is not None:
        ratio = float(effort.mean() / usual.mean())
        if not 1 / _LIKE_EFFORT <= ratio <= _LIKE_EFFORT:
            yield Note("scored-at-other-effort", ratio=ratio)


def _easier_question(analysed: Analysed, learned: Data, rows: Data) -> Iterator[Note]:
    """The rows that are not new in the way that the estimate's are."""
    in_known_groups = at_known_dates = 0
    if learned.whole_groups is not None and rows.groups is not None:
        in_known_groups = int(np.isin(rows.groups, learned.whole_groups).sum())
    if analysed.result["question"]["dates"] == "later" and learned.time is not None and rows.time is not None:
        at_known_dates = int(np.sum(rows.time <= learned.time.max()))
    if in_known_groups:
        yield Note("scored-in-known-groups", count=in_known_groups, rows=len(rows))
    if at_known_dates:
        yield Note("scored-at-known-dates", count=at_known_dates, rows=len(rows))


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
