"""A table of points, with its predictors read from rasters and any background drawn from them."""

from dataclasses import dataclass, replace
from functools import partial
from hashlib import blake2b
from typing import Any

import numpy as np

from foldwise.core import limits
from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.checks import check_count
from foldwise.core.data import Data
from foldwise.core.derived import RasterLayers
from foldwise.core.derived.derivation import RoleValues
from foldwise.core.errors import InputError, listing
from foldwise.core.notes import Note
from foldwise.core.target_kinds import PRESENCES
from foldwise.geometry.points import Points, tree
from foldwise.geometry.projection import in_grid_system, in_table_system
from foldwise.maps import cell_samples
from foldwise.maps.band_reader import FillValues
from foldwise.maps.domain import coordinate_columns, read_study_area
from foldwise.maps.gdal import gdal_settings
from foldwise.maps.layers import Layer, check_names
from foldwise.maps.raster_grid import RasterGrid
from foldwise.maps.rasters import Rasters
from foldwise.tables import ReadOptions, Roles, Table, read_table
from foldwise.tables.cells.column import whole
from foldwise.tables.coordinates import axis, beyond_degrees, definition, find_reference, in_degrees
from foldwise.tables.files.reading import as_written
from foldwise.tables.names import find, find_all, words
from foldwise.tables.options import option
from foldwise.tables.roles.target import read_target

TARGET = "presence"
_PRESENCE_NAMES = {"presence", "present", "occ", "occurrence", "occurrencestatus", "pa", "pb", "detected"}
_ABSENCES = {"0", "false", "no", "absent", "absence", "background"}
_SPECIES_NAMES = {"species", "spid", "sp", "taxon", "scientificname", "speciesname"}
_FEW_VALUES = 30
_FILLED = 0.03  # of the background


@dataclass(frozen=True, eq=False, kw_only=True)
class RasterTable:
    table: Table
    roles: Roles
    rasters: Rasters  # the layers that are predictors
    domain: Floats
    drawn: int  # the last rows
    notes: list[Note]


def with_blank_layers(
    source: object, options: ReadOptions, roles: Roles, layers: list[Layer], draw: int | None
) -> tuple[Table, Roles]:
    """With an empty column for each layer, and for the target of a draw, so that roles can name them."""
    import polars as pl

    check_names(layers)
    table, names = (
        as_written(read_table(source, replace(options, categorical=()))),
        [each.name for each in layers],
    )
    roles_own = [
        str(name) for name in (roles.target, roles.groups, roles.time, *(roles.coords or ())) if name
    ]
    if both := find_all(roles_own, names):
        raise InputError(
            f"{next(iter(both))!r} is both a layer and a column with a role; leave that raster out, or "
            "rename it."
        )
    replaced = list(find_all(names, table.names).values())
    if draw is not None:
        check_count(option("draw_background"), draw, least=10)
        limits.ROWS.check(draw, subject="The background")
        _check_only_presences(table, roles)
        roles = replace(roles, target=roles.target or TARGET, kind=PRESENCES)
        names += [] if find(str(roles.target), table.names) else [str(roles.target)]
    frame = table.frame.drop(pl.selectors.by_name(replaced))
    frame = frame.hstack(
        [pl.Series(name, [None], dtype=pl.Float64).new_from_index(0, len(frame)) for name in names]
    )
    notes = [Note("layers-replace-columns", names=replaced)] if replaced else []
    table = replace(
        table,
        frame=frame,
        added=(*table.added, *names),
        layout_notes=(*table.layout_notes, *notes),
        framing=table.framing.keep([name for name in table.names if name not in replaced]),
    )
    categorical = (*table.options.categorical, *table.column_names(options.categorical))
    return replace(table, options=replace(table.options, categorical=categorical)), roles


def read_layers(table: Table, roles: Roles, layers: list[Layer], draw: int | None, area: Any) -> RasterTable:
    """From `with_blank_layers`, with its roles resolved."""
    import polars as pl

    roles, used, notes = _with_predictors(table, _with_coords(table, roles, layers), layers, draw)
    rasters = Rasters(used, FillValues.of(table.options, table.decimal))
    rasters.check_fills()
    roles, places, on_system = _places(table, roles, rasters.grid)
    if area is not None:
        rasters = replace(rasters, within=read_study_area(area, rasters.grid.crs, places))
    domain = cell_samples.domain_of(rasters, places)
    assert places.coords is not None
    cells = rasters.grid.cells(in_grid_system(places.coords, places, rasters.grid.crs))
    layer_columns = RasterLayers(rasters.names, partial(_values_under, rasters))
    values = replace(places, derivations=(layer_columns,)).with_derived(rasters.names).X.T
    excluded, on_rows = _unusable(table, roles, places, cells, values, rasters, drawing=draw is not None)
    notes = [*on_system, *rasters.notes, *notes, *on_rows]
    frame = table.frame.drop(pl.selectors.by_name([each.name for each in layers if each not in used]))
    frame = frame.with_columns(
        pl.Series(name, own, nan_to_null=True) for name, own in zip(rasters.names, values, strict=True)
    )
    categorical = (*table.options.categorical, *(each.name for each in used if each.categorical))
    options = replace(table.options, categorical=[name for name in categorical if name in frame.columns])
    table, read = replace(table, frame=frame, excluded=excluded, options=options), len(table)
    if draw is not None:
        notes += _on_species(table)
        table = _with_background(table, roles, places, rasters, draw)
        _check_filler(table, rasters, read)
        notes.append(Note("background-drawn", count=len(table) - read, asked=draw))
    notes += _on_whole_numbers(table, rasters)
    table = _with_category_names(table, used)
    return RasterTable(
        table=table, roles=roles, rasters=rasters, domain=domain, drawn=len(table) - read, notes=notes
    )


def _with_category_names(table: Table, layers: list[Layer]) -> Table:
    import polars as pl

    columns = []
    for layer in (layer for layer in layers if layer.categories):
        values = table.frame[layer.name].to_numpy()
        labels = pl.Series(layer.name, layer.labels(np.nan_to_num(values)))
        columns.append(labels.set(pl.Series(np.isnan(values)), None))
    return replace(table, frame=table.frame.with_columns(columns)) if columns else table


def _values_under(rasters: Rasters, rows: RoleValues) -> Floats:
    """The layers' values in the cell under each row."""
    assert rows.coords is not None
    with gdal_settings():
        return rasters.at(rasters.grid.cells(in_grid_system(rows.coords, rows, rasters.grid.crs)))


def _check_only_presences(table: Table, roles: Roles) -> None:
    likely = [name for name in table.names if "".join(words(name)) in _PRESENCE_NAMES]
    for name in filter(None, [find(roles.target, table.names)]) if roles.target else likely:
        column = table.column(name, expect="text")
        labels = [*column.levels, "blanks"] if column.absent.any() else list(column.levels)
        mixed = len(labels) == 2 or (len(labels) > 2 and (roles.target or name.casefold() == TARGET))
        if mixed or labels[0].casefold() in _ABSENCES:
            raise InputError(
                f"Background is drawn for a table of presences, but {name!r} holds {listing(labels)}; "
                f"keep only the presences, or leave out {option('draw_background')} and set "
                f"{option('target', name)}."
            )


def _with_coords(table: Table, roles: Roles, layers: list[Layer]) -> Roles:
    if roles.coords is not None:
        return roles
    taken = {roles.target, *(each.name for each in layers)}
    if not (found := coordinate_columns([name for name in table.names if name not in taken])):
        raise InputError(f"Rasters are read at each row's coordinates; name those with {option('coords')}.")
    return replace(roles, coords=tuple(found))


def _with_predictors(
    table: Table, roles: Roles, layers: list[Layer], draw: int | None
) -> tuple[Roles, list[Layer], list[Note]]:
    """Only layers predict, unless others are named: a map has no value for the table's own columns."""
    predictors = roles.predictors(table.names)
    used = [each for each in layers if each.name in predictors]
    if not used:
        raise InputError(f"No layer is left among the predictors; name some in {option('features')}.")
    names = {each.name for each in layers}
    own = [name for name in predictors if name not in names]
    if roles.features is None:
        notes = []
        if own and roles.target:
            notes.append(Note("only-layers-predict", columns=own, can_be_named=draw is None))
        return replace(roles, drop=(*roles.drop, *own)), used, notes
    if draw is not None and (own := [name for name in own if name not in (roles.coords or ())]):
        raise InputError(f"Drawn background has no value for {listing(own)}; name only layers as features.")
    return roles, used, []


def _places(table: Table, roles: Roles, grid: RasterGrid) -> tuple[Roles, Data, list[Note]]:
    """The rows' coordinates. Unless they or `crs` say otherwise, they are in the rasters' system."""
    names, notes = roles.coords or (), []
    xy = table.coordinates(names)
    degrees = grid.crs is not None and in_degrees(grid.crs)
    unnamed = [axis(name) for name in names] != ["lon", "lat"]
    if roles.crs is None and unnamed and grid.crs is not None and degrees == (beyond_degrees(xy) is None):
        roles = replace(roles, crs=definition(grid.crs))
        notes = [Note("coords-in-raster-system", names=names, system=grid.crs.name)]
    elif roles.crs is None and unnamed and degrees and beyond_degrees(xy[:, ::-1]) is None:
        raise InputError(
            f"{listing(names)} look like latitude and longitude, in that order; give x first, as in "
            f"coords={names[::-1]} (--coords {names[1]},{names[0]})."
        )
    reference = find_reference(xy, names, roles.crs, table.row_numbers)
    places = Data(X=xy[:, :0], y=np.zeros(len(xy)), features=(), coords=xy)
    return roles, replace(places, lonlat=reference.lonlat, crs=reference.crs), notes


def _unusable(
    table: Table, roles: Roles, places: Data, cells: Ints, values: Floats, rasters: Rasters, *, drawing: bool
) -> tuple[Bools, list[Note]]:
    """The rows to leave out, and why. A map has only the cells with every layer, so only those are scored."""
    assert places.coords is not None
    located, gaps = np.isfinite(places.coords).all(axis=1), np.isnan(values)
    empty = gaps.any(axis=0) & (cells >= 0)
    lacking = [name for name, gap in zip(rasters.names, gaps, strict=True) if gap[empty].any()]
    outside = located & (cells < 0)
    usable = (cells >= 0) & ~empty
    if not usable.any() and not gaps.all():
        raise InputError(
            f"No row lies on a cell with every layer: {listing(lacking)} had no data under them. "
            "Fill the gaps, or leave out the rasters that have them."
        )
    if not usable.any():
        (west, south), (east, north) = np.fmin.reduce(places.coords), np.fmax.reduce(places.coords)
        raise InputError(
            f"No row lies on a cell with values: the rows span x {west:.7g} to {east:.7g} and y {south:.7g} "
            f"to {north:.7g}, and the rasters {rasters.grid}. Check {option('crs')}, and that x comes first."
        )
    notes = []
    if outside.any():
        notes.append(Note("dropped-outside-rasters", count=int(outside.sum())))
    if empty.any() and gaps[:, empty].all():
        has_area = rasters.within is not None
        notes.append(Note("dropped-on-empty-cells", count=int(empty.sum()), has_area=has_area))
    elif empty.any():
        notes.append(Note("dropped-on-gaps", count=int(empty.sum()), layers=lacking))
    if roles.kind == PRESENCES and not drawing:
        usable &= _presences(table, roles)
    repeated = _repeats(table, roles, cells, usable)
    if not (count := int(repeated.sum())):
        return outside | empty, notes
    if roles.kind != PRESENCES:
        return outside | empty, [*notes, Note("kept-in-same-cell", count=count)]
    note = Note("dropped-in-same-cell", count=count, left=int(usable.sum()) - count)
    return outside | empty | repeated, [*notes, note]


def _repeats(table: Table, roles: Roles, cells: Ints, usable: Bools) -> Bools:
    """The usable rows that share a cell and a time with another that stands for them."""
    rows = np.flatnonzero(usable)
    # Sorting the table must not change whose id, group or weight is kept.
    if deciding := [name for name in (roles.weights, roles.groups, roles.id) if name]:
        rows = rows[np.lexsort([table.column(name, expect="text").values[rows] for name in deciding])]
    visits = np.column_stack([cells, _times(table, roles)])
    repeated = usable.copy()
    repeated[rows[np.unique(visits[rows], axis=0, return_index=True)[1]]] = False
    return repeated


def _times(table: Table, roles: Roles) -> Ints:
    """A whole number for each row, which depends on its time alone."""
    if roles.time is None:
        return np.zeros(len(table), dtype=np.int64)
    return np.nan_to_num(table.column(roles.time, expect="date").numbers(), nan=np.inf).view(np.int64)


def _presences(table: Table, roles: Roles) -> Bools:
    present = np.zeros(len(table), dtype=bool)
    if roles.target is not None:
        column = table.column(roles.target).checked()
        known = np.flatnonzero(~column.absent)
        target = read_target(column.take(known), "classification", roles.positive)
        present[known] = target.y == target.positive
    return present


def _with_background(table: Table, roles: Roles, places: Data, rasters: Rasters, count: int) -> Table:
    """The table with drawn cells after its presences, each with a value for every role."""
    import polars as pl

    assert places.coords is not None and roles.coords is not None and table.excluded is not None
    grid, cells = rasters.grid, cell_samples.draw_cells(rasters, count, places)
    xy = in_table_system(grid.centres(*np.divmod(cells, grid.width)), grid.crs, places, what="The raster")
    with gdal_settings():
        drawn: dict[str, Any] = dict(zip(rasters.names, rasters.at(cells), strict=True))
    own: dict[str, Any] = dict(zip(roles.coords, places.coords.T, strict=True))
    drawn |= dict(zip(roles.coords, xy.T, strict=True))
    own[str(roles.target)], drawn[str(roles.target)] = (
        np.ones(len(table), np.int64),
        np.zeros(len(cells), np.int64),
    )
    if roles.id is not None:
        own[roles.id] = table.column(roles.id, expect="text").plain().tolist()
        drawn[roles.id] = [f"background {cell}" for cell in cells.tolist()]
    lenders = _lenders(table, roles, places)
    if groups := [name for name in (roles.groups, *roles.group_columns) if name]:
        near, far = (Points.of(each, lonlat=places.lonlat).xyz for each in (places.coords[lenders], xy))
        drawn |= {name: table.frame[name].gather(lenders[tree(near).query(far)[1]]) for name in groups}
    if roles.time is not None:
        visits = np.column_stack([np.ascontiguousarray(places.coords).view(np.int64), _times(table, roles)])
        drawn[roles.time] = table.frame[roles.time].gather(lenders[_dealt(visits[lenders], cells)])
    if roles.weights is not None:  # a nearby presence's weight would cancel the correction that it makes
        own[roles.weights] = table.column(roles.weights, expect="number").checked().numbers()
        drawn[roles.weights] = np.full(len(cells), np.sort(own[roles.weights][lenders]).mean())
    presences = table.frame.with_columns(
        pl.Series(name, each, nan_to_null=True) for name, each in own.items()
    )
    return replace(
        table,
        frame=pl.concat([presences, pl.DataFrame(drawn)], how="diagonal"),
        row_numbers=np.append(table.row_numbers, table.row_numbers[-1] + 1 + np.arange(len(cells))),
        marks=roles.target,
        excluded=np.pad(table.excluded, (0, len(cells))),
        framing=table.framing.keep([name for name in table.names if name not in own]),
    )


def _lenders(table: Table, roles: Roles, places: Data) -> Ints:
    """The presences that drawn rows take their roles from, in an order that the table's has no say in."""
    assert places.coords is not None and table.excluded is not None
    kept = ~table.excluded & np.isfinite(places.coords).all(axis=1)
    complete = kept.copy()
    for name in filter(None, (roles.groups, roles.time, roles.weights, *roles.group_columns)):
        complete &= ~table.column(name).absent
    rows = np.flatnonzero(complete if complete.any() else kept)
    return rows[np.lexsort([_times(table, roles)[rows], *places.coords[rows].T])]


def _dealt(visits: Ints, cells: Ints) -> Ints:
    """For each cell one of the visits, as if at random, so that every period's background covers the area.

    Both are hashed onto a ring, where a cell takes the next visit. Adding a record then moves few cells.
    """
    visit_hashes, cell_hashes = (
        np.array([int.from_bytes(blake2b(row.tobytes(), digest_size=7).digest()) for row in rows])
        for rows in (visits, cells)
    )
    order = np.argsort(visit_hashes, kind="stable")
    return order[np.searchsorted(visit_hashes[order], cell_hashes) % len(order)]


def _check_filler(table: Table, rasters: Rasters, presences: int) -> None:
    """A sea of zeros would pass for habitat that the species shuns, and flatter every score."""
    values = table.frame[list(rasters.names)].to_numpy()
    alike = np.where(np.ptp(values, axis=1) == 0, values[:, 0], np.nan)
    found, counts = np.unique(alike[presences:][~np.isnan(alike[presences:])], return_counts=True)
    if (
        len(rasters.layers) < 2
        or not len(found)
        or (part := counts.max() / (len(table) - presences)) < _FILLED
    ):
        return
    value = f"{found[counts.argmax()]:g}"
    if (
        float(value) not in alike[:presences][table.usable()[:presences]]
        and value not in table.options.literal
    ):
        raise InputError(
            f"{part:.0%} of the cells, and no presence, have {value} in every layer, which may mean no "
            f"data; if so, outline the land with {option('study_area')}, or blank that value everywhere "
            f"with {option('missing', value)}. If it is real, set {option('literal', value)}."
        )


def _on_species(table: Table) -> list[Note]:
    named = [
        table.column(name, expect="text") for name in table.names if "".join(words(name)) in _SPECIES_NAMES
    ]
    if not named or len((column := min(named, key=lambda each: len(each.levels))).levels) < 2:
        return []
    return [Note("several-species", name=column.name, count=len(column.levels))]


def _on_whole_numbers(table: Table, rasters: Rasters) -> list[Note]:
    values = {
        name: table.frame[name].drop_nulls().to_numpy()
        for name in rasters.names
        if not table.is_categorical(name)
    }
    few = [name for name, own in values.items() if whole(own) and 2 < len(np.unique(own)) <= _FEW_VALUES]
    return [Note("layers-of-whole-numbers", names=few)] if few else []
