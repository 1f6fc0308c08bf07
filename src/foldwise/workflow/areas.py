"""From a study and its map to a table of areas: which model made the map, and which rows can correct it."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foldwise.analyses.areas.change import change_by_zone
from foldwise.analyses.areas.errors import MapErrors, RowsOnMap
from foldwise.analyses.areas.estimates import ZoneEstimate, estimate_zone
from foldwise.analyses.areas.lines import PER_KM2, change_lines, class_lines, number_line
from foldwise.analyses.areas.mapped import MapBands, MappedZone
from foldwise.core.data import Data
from foldwise.core.errors import InputError, unknown
from foldwise.core.notes import Note
from foldwise.maps.layers import RasterSource
from foldwise.maps.raster_grid import RasterGrid
from foldwise.maps.rasters import Rasters
from foldwise.maps.zone_sums import zone_members
from foldwise.prediction.fitted_model import FittedModel
from foldwise.prediction.intervals import check_level
from foldwise.prediction.written_map import WrittenMap
from foldwise.report.notes import sentences, worded
from foldwise.results.areas import AreaLine, AreasDict, AreaUnit
from foldwise.results.result import strict
from foldwise.running import RunSettings
from foldwise.store.analysed import Analysed
from foldwise.store.record import StudyRecord
from foldwise.tables.options import option
from foldwise.workflow.opening import final_model
from foldwise.workflow.reference_points import (
    given_points,
    notes_on_new_classes,
    tested_points,
    why_no_reference,
)

if TYPE_CHECKING:
    from foldwise.maps.zones import Zones

WHOLE_MAP = "all"
_MUCH_OUTSIDE = 0.05  # of the area
_MUCH_UNMAPPED = 0.05
_MUCH_UNSHARED = 0.001


@dataclass(frozen=True, kw_only=True)
class AreasRequest:
    """The arguments of a stored study's `areas`."""

    map: str | os.PathLike[str]
    zones: object
    zone_name: str | None
    change: str | os.PathLike[str] | None
    reference: object
    rasters: RasterSource | None
    per: AreaUnit
    level: float
    n_jobs: int | None

    def __post_init__(self) -> None:
        check_level(self.level)
        if self.per not in PER_KM2:
            raise unknown("unit of area", self.per, PER_KM2)
        if self.zone_name is not None and self.zones is None:
            raise InputError(
                f"{option('zone_name')} is a field of the zones; give those as {option('zones')}."
            )
        if self.rasters is not None and self.reference is None:
            raise InputError(
                f"The rasters are read at reference points; give those as {option('reference')}, or leave "
                f"out {option('rasters')}."
            )
        if self.reference is not None and self.change is not None:
            raise InputError(
                "Reference points of one date say nothing of a change; give either "
                f"{option('reference')} or {option('change')}."
            )

    def read_zones(self, grid: RasterGrid) -> "Zones | None":
        from foldwise.maps.zones import Zones

        return None if self.zones is None else Zones.read(self.zones, self.zone_name, grid)


def measure_areas(record: StudyRecord, analysed: Analysed, request: AreasRequest) -> AreasDict:
    written = WrittenMap.open(request.map)
    other = None if request.change is None else WrittenMap.open(request.change)
    model = _model_of(written, record, analysed)
    if other is None:
        lines, notes = _estimated(record, analysed, model, written, request)
    else:
        lines, notes = _changed(model, written, other, request)
    if not model.training.kind.all_observed:
        notes.insert(0, Note("areas-suitable"))
    return strict(
        AreasDict(
            target=model.training.target,
            map=written.name,
            change=None if other is None else other.name,
            of_classes=bool(model.classes),
            level=request.level,
            per=request.per,
            lines=lines,
            notes=sentences(notes),
        )
    )


def _model_of(written: WrittenMap, record: StudyRecord, analysed: Analysed) -> FittedModel:
    is_of_all_rows = written.is_of_all_rows and not record.is_sealed
    model = final_model(record, analysed, "all" if is_of_all_rows else "training")
    if model.fingerprint != written.fingerprint:
        raise InputError(
            f"{written.name!r} was made by another model than this study's, whose errors say nothing of it; "
            "name the study that made it, or make it again with `foldwise predict`."
        )
    return model


def _estimated(
    record: StudyRecord, analysed: Analysed, model: FittedModel, written: WrittenMap, request: AreasRequest
) -> tuple[list[AreaLine], list[Note]]:
    training = model.training
    reference: Data | None
    if request.reference is None:
        reference, notes = tested_points(record, analysed, model, written)
    else:
        reference, notes = given_points(record, analysed, model, request.reference, request.rasters)
    bands = MapBands.of(written, training, probabilities=reference is None)
    zones = request.read_zones(bands.rasters.grid)
    mapped = bands.by_zone(zones)
    _check_overlap(sum(zone.km2 for zone in mapped if zone), zones)
    errors = _errors(analysed, model, bands, written, request, reference, mapped)
    estimates, counts = _by_zone(errors, bands.rasters, zones, mapped, request.level)
    lines = []
    for name, zone, outcome, count in zip(_names(zones), mapped, estimates, counts, strict=True):
        estimate, reason = (None, worded(outcome)) if isinstance(outcome, Note) else (outcome, None)
        if training.classes:
            classes = training.classes if isinstance(errors, Note) else errors.classes
            own = list(class_lines(zone, estimate, training, classes))
        else:
            own = [number_line(zone, estimate, request.per)]
        lines += [{"zone": name, **line, "rows": count, "reason": reason} for line in own]
    notes += [*_on_unmapped(zones, mapped), *_on_outside(mapped)]
    if isinstance(errors, MapErrors) and any(isinstance(estimate, ZoneEstimate) for estimate in estimates):
        weights = analysed.result["roles"]["weights"]
        method = Note("areas-from-held-out", weights=weights)
        if reference is not None:
            weights = None if reference.weights is None else weights
            method = Note("areas-from-reference", by_class=bool(training.classes), weights=weights)
        notes = [method, *notes_on_new_classes(errors, model), *notes]
    return lines, notes


def _by_zone(
    errors: MapErrors | Note,
    rasters: Rasters,
    zones: "Zones | None",
    mapped: list[MappedZone | None],
    level: float,
) -> tuple[list[ZoneEstimate | Note], list[int | None]]:
    """Each zone's estimate or why it has none, and how many rows lie in it."""
    if isinstance(errors, Note):
        return [errors] * len(mapped), [None] * len(mapped)
    members = zone_members(rasters, zones, errors.cells)
    estimates = [
        Note("areas-no-cells")
        if zone is None
        else estimate_zone(zone, errors, rows, rasters.grid.width, level)
        for zone, rows in zip(mapped, members, strict=True)
    ]
    return estimates, [len(rows) for rows in members]


def _errors(
    analysed: Analysed,
    model: FittedModel,
    bands: MapBands,
    written: WrittenMap,
    request: AreasRequest,
    reference: Data | None,
    mapped: list[MappedZone | None],
) -> MapErrors | Note:
    """The errors that correct the map, or why there are none."""
    if reference is None and (reason := _why_not_own_rows(analysed, model)):
        return reason
    on_map = RowsOnMap.of(model, bands, model.training if reference is None else reference, written.effort)
    rasters = analysed.result["rasters"] if request.reference is None else request.rasters
    if reason := on_map.why_no_errors(from_rasters=rasters is not None):
        return reason
    if reference is not None:
        return why_no_reference(on_map, mapped) or on_map.as_reference()
    return on_map.held_out(RunSettings(seed=model.seed, n_jobs=request.n_jobs, on_threads=True))


def _why_not_own_rows(analysed: Analysed, model: FittedModel) -> Note | None:
    training, rasters = model.training, analysed.result["rasters"]
    if not training.kind.all_observed:
        return Note("areas-presences")
    if rasters and rasters["polygons"]:
        return Note("areas-polygons")
    if training.coords is None:
        return Note("areas-no-coords")
    if training.known_groups is not None:
        return Note("areas-same-groups")
    # Where the predictors are weak, nothing else shows that the rows were picked by their class.
    if training.classes and training.weights is None and np.ptp(np.bincount(training.y.astype(np.intp))) <= 1:
        return Note("areas-equal-classes")
    return None


def _changed(
    model: FittedModel, written: WrittenMap, other: WrittenMap, request: AreasRequest
) -> tuple[list[AreaLine], list[Note]]:
    if other.fingerprint != written.fingerprint:
        raise InputError(
            f"{other.name!r} was made by another model than {written.name!r}, so they would differ even "
            "where nothing changed; make both with the same study and --rows."
        )
    first, second = (MapBands.of(made, model.training, probabilities=False) for made in (written, other))
    zones = request.read_zones(Rasters([first.rasters.layers[0], second.rasters.layers[0]]).grid)
    changes = change_by_zone(first, second, zones)
    shared = sum(change.km2 for change in changes)
    if not shared and zones is None:
        raise InputError(f"{written.name!r} and {other.name!r} share no cell; give two maps of one region.")
    _check_overlap(shared, zones)
    lines: list[AreaLine] = [
        {"zone": name, **line}
        for name, change in zip(_names(zones), changes, strict=True)
        for line in change_lines(change, model.training, request.per)
    ]
    notes = [Note("change-as-mapped", has_outside=first.has_outside or second.has_outside)]
    for bands in (first, second):
        own = sum(zone.km2 for zone in bands.by_zone(request.read_zones(bands.rasters.grid)) if zone)
        if own - shared > _MUCH_UNSHARED * own:
            notes.append(Note("change-unshared", name=bands.name, km2=own - shared))
    return lines, notes


def _check_overlap(km2: float, zones: "Zones | None") -> None:
    if not km2:
        raise InputError(
            "The map has no cell with a prediction; make it again."
            if zones is None
            else "No zone holds a cell with a prediction; check the zones' coordinate system."
        )


def _names(zones: "Zones | None") -> list[str]:
    return [WHOLE_MAP] if zones is None else list(zones.names)


def _on_unmapped(zones: "Zones | None", mapped: list[MappedZone | None]) -> list[Note]:
    if zones is None:
        return []
    names = [
        name
        for name, size, zone in zip(zones.names, zones.sizes, mapped, strict=True)
        # An outline misses some cells' centres by chance.
        if zone and size - zone.cells > max(_MUCH_UNMAPPED * size, size**0.5)
    ]
    return [Note("areas-partly-mapped", names=names, part=_MUCH_UNMAPPED)] if names else []


def _on_outside(mapped: list[MappedZone | None]) -> list[Note]:
    zones = [zone for zone in mapped if zone]
    part = sum(zone.outside_km2 or 0 for zone in zones) / sum(zone.km2 for zone in zones)
    return [Note("areas-outside", part=part)] if part > _MUCH_OUTSIDE else []
