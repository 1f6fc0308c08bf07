"""Labelled points that a map's model didn't learn from: a table that is given, or the study's test table."""

import numpy as np

from foldwise.analyses.areas.errors import FEWEST_ROWS, MapErrors, RowsOnMap
from foldwise.analyses.areas.mapped import MapBands, MappedZone
from foldwise.core.data import Data
from foldwise.core.errors import InputError, listing
from foldwise.core.notes import Note
from foldwise.maps.layers import RasterSource
from foldwise.prediction.fitted_model import FittedModel
from foldwise.prediction.written_map import WrittenMap
from foldwise.store.analysed import Analysed
from foldwise.store.record import StudyRecord
from foldwise.workflow.known_rows import refuse_known_rows
from foldwise.workflow.new_rows import read_new_table

_MOST_KNOWN = 0.2  # the share of random points that may have fallen on the study's own cells
_FEWEST_RENAMED = 5  # points of a mapped class, to show that it goes by another name


def given_points(
    record: StudyRecord, analysed: Analysed, model: FittedModel, source: object, rasters: RasterSource | None
) -> tuple[Data, list[Note]]:
    """A table's reference points, and notes on any that are left out."""
    table = read_new_table(analysed, model, source, target=None, rasters=rasters, options=None)
    if table.roles.polygon_columns:
        raise InputError("The reference table holds polygons; give points that were drawn at random.")
    if not model.schema.coord_names:
        raise InputError("The study has no coordinates to place points by; make one whose table has them.")
    if table.roles.coords is None:
        raise InputError(
            f"The reference table lacks the coordinates {listing(model.schema.coord_names)}; give those in "
            "the study's coordinate system, or save the points as a GeoPackage in any system."
        )
    is_known = refuse_known_rows(record, analysed, table, allowed=_MOST_KNOWN)
    labelled = table.read_as(model.schema)
    rows = labelled.take(np.flatnonzero(~is_known))
    if not model.training.kind.all_observed and not np.ptp(rows.y):
        raise InputError("The reference table needs both presences and absences; give a survey with both.")
    notes = table.notes_on_dropped_rows()
    if is_known.any():
        notes.append(Note("reference-known", count=int(is_known.sum())))
    if labelled.classes and labelled.weights is None and not np.ptp(np.bincount(labelled.y, minlength=2)):
        notes.append(Note("reference-equal-classes"))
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


def why_no_reference(points: RowsOnMap, mapped: list[MappedZone | None]) -> Note | None:
    """Why reference points can't correct the map, though enough of them lie on it; None if they can."""
    return _on_renamed_classes(points) or _on_learned_places(points, mapped)


def _on_renamed_classes(points: RowsOnMap) -> Note | None:
    """A class of the map that no point has, while another label takes over a mapped class."""
    known, labels = points.model.classes, points.rows.classes
    if len(labels) == len(known):
        return None
    observed, strata = points.rows.y[points.on_map], points.bands.labels(points.cell_bands[0])
    sizes, is_new = np.bincount(strata), observed >= len(known)
    is_taken_over = (sizes >= _FEWEST_RENAMED) & (np.bincount(strata, is_new) > sizes / 2)
    absent = [known[at] for at in np.setdiff1d(strata, observed)]
    if not (absent and is_taken_over.any()):
        return None
    return Note("areas-other-classes", new=labels[len(known) :], absent=absent)


def _on_learned_places(points: RowsOnMap, mapped: list[MappedZone | None]) -> Note | None:
    """Far more points in the cells of the model's own rows than chance would put there."""
    model = points.model
    if model.training.coords is None:
        return None
    observations = model.training.take(np.flatnonzero(model.training.observed))
    learned = np.unique(RowsOnMap.of(model, points.bands, observations, points.effort).cells)
    by_chance = len(learned) / sum(zone.cells for zone in mapped if zone)
    is_revisit = np.isin(points.cells, learned)
    if is_revisit.mean() <= _MOST_KNOWN + by_chance:
        return None
    return Note("areas-learned-places", count=int(is_revisit.sum()))


def notes_on_new_classes(errors: MapErrors, model: FittedModel) -> list[Note]:
    """Any classes that only the reference points have."""
    new = errors.classes[len(model.classes) :]
    return [Note("reference-new-classes", names=new)] if new else []
