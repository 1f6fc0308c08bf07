"""Labelled points that a map's model didn't learn from: a table that is given, or the study's test table."""

import numpy as np

from foldwise.analyses.areas.errors import FEWEST_ROWS, RowsOnMap
from foldwise.analyses.areas.mapped import MapBands
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.notes import Note
from foldwise.maps.layers import RasterSource
from foldwise.prediction.fitted_model import FittedModel
from foldwise.prediction.written_map import WrittenMap
from foldwise.store.analysed import Analysed
from foldwise.store.record import StudyRecord
from foldwise.workflow.known_rows import refuse_known_rows
from foldwise.workflow.new_rows import read_new_table

_MOST_KNOWN = 0.2  # the share of random points that may have fallen on the study's own cells


def given_points(
    record: StudyRecord, analysed: Analysed, model: FittedModel, source: object, rasters: RasterSource | None
) -> tuple[Data, list[Note]]:
    """A table's reference points, and notes on any that are left out."""
    table = read_new_table(analysed, model, source, target=None, rasters=rasters, options=None)
    if table.roles.coords is None or table.roles.polygon_columns:
        raise InputError(
            "The reference table holds polygons, or no coordinates; give points, with coordinates named as "
            "in the study's table."
        )
    is_known = refuse_known_rows(record, analysed, table, allowed=_MOST_KNOWN)
    rows = table.read_as(model.schema).take(np.flatnonzero(~is_known))
    if not model.training.kind.all_observed and not np.ptp(rows.y):
        raise InputError("The reference table needs both presences and absences; give a survey with both.")
    notes = table.notes_on_dropped_rows()
    if is_known.any():
        notes.append(Note("reference-known", count=int(is_known.sum())))
    return rows, notes


def tested_points(
    record: StudyRecord, analysed: Analysed, model: FittedModel, written: WrittenMap
) -> tuple[Data | None, list[Note]]:
    """The study's separate test table if it can serve as reference points, or else any reason why not."""
    if not analysed.has_test_table:
        return None, []
    if not record.recorded_test(analysed):
        return None, [Note("reference-sealed")]
    if written.is_of_all_rows:
        return None, [Note("reference-learned")]
    rows, rasters = analysed.test_rows(), analysed.result["rasters"]
    assert rows is not None
    if rows.coords is None or (rasters and rasters["test_polygons"]):
        return None, [Note("reference-not-points")]
    bands = MapBands.of(written, model.training, probabilities=False)
    if len(RowsOnMap.of(model, bands, rows, written.effort).on_map) < FEWEST_ROWS:
        return None, [Note("reference-few", least=FEWEST_ROWS)]
    is_survey = rasters and rasters["drawn"] and np.ptp(rows.y)
    if not (model.training.kind.all_observed or is_survey):
        return None, [Note("reference-no-absences")]
    return rows, []
