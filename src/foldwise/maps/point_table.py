"""A table whose predictors are read from rasters, at each row's place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from foldwise.core import limits
from foldwise.core.arrays import Floats
from foldwise.core.checks import check_count
from foldwise.core.data import Data
from foldwise.core.derived import RasterLayers
from foldwise.core.derived.derivation import RoleValues
from foldwise.core.errors import InputError, listing
from foldwise.core.notes import Note
from foldwise.core.target_kinds import PRESENCES
from foldwise.geometry.projection import in_grid_system
from foldwise.maps import cell_samples
from foldwise.maps.background import check_filler, with_background
from foldwise.maps.band_reader import FillValues
from foldwise.maps.bias import BiasLayer
from foldwise.maps.cell_rows import as_cell_rows, has_polygons
from foldwise.maps.domain import coordinate_columns, read_study_area
from foldwise.maps.dropped_rows import unusable_rows
from foldwise.maps.gdal import gdal_settings
from foldwise.maps.layers import Layer, check_names
from foldwise.maps.occurrences import TARGET, check_one_species, check_only_presences, counted_as_zero
from foldwise.maps.raster_grid import RasterGrid
from foldwise.maps.rasters import Rasters
from foldwise.tables import ReadOptions, Roles, Table, read_table
from foldwise.tables.cells.column import whole
from foldwise.tables.coordinates import axis, beyond_degrees, definition, find_reference, in_degrees
from foldwise.tables.files.reading import as_written
from foldwise.tables.names import find, find_all
from foldwise.tables.options import option

_FEW_VALUES = 30


@dataclass(frozen=True, eq=False, kw_only=True)
class RasterTable:
    table: Table
    roles: Roles
    rasters: Rasters  # the layers that are predictors
    domain: Floats
    drawn: int  # the last rows
    notes: list[Note]


def with_blank_layers(
    source: object, options: ReadOptions, roles: Roles, layers: Sequence[Layer], draw: int | None
) -> tuple[Table, Roles]:
    """The table with an empty column for each layer, and for a draw's target, so that roles can name them."""
    import polars as pl

    check_names(layers)
    table, names = (
        as_written(read_table(source, replace(options, categorical=()))),
        [layer.name for layer in layers],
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
        check_only_presences(table, roles)
        if roles.question.groups == "same":
            raise InputError(
                "A drawn cell belongs to no group, so a model of the same groups would learn made-up ones "
                f"and have no map; leave out {option('same_groups')}."
            )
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


def read_layers(
    table: Table,
    roles: Roles,
    layers: Sequence[Layer],
    draw: int | None,
    area: Any,
    *,
    bias: Layer | None,
    polygon_prefix: str,
) -> RasterTable:
    """Fill in a table from `with_blank_layers`, whose roles are resolved, and draw any background."""
    import polars as pl

    if draw is not None:
        check_one_species(table, roles)
    roles, used, notes = _with_predictors(table, _with_coords(table, roles, layers), layers, draw)
    rasters = Rasters(used, FillValues.of(table.options, table.decimal))
    rasters.check_fills()
    roles, places, on_system = _places(table, roles, rasters.grid)
    if places.lonlat and rasters.grid.crs is None:  # its longitudes may run from 0 to 360
        rasters = replace(rasters, layers=[replace(layer, grid=layer.grid.in_wgs84()) for layer in used])
    if area is not None:
        rasters = replace(rasters, within=read_study_area(area, rasters.grid.crs, places))
    if has_polygons(table, roles, places):
        table, roles, places, on_polygons = as_cell_rows(
            table, roles, places, rasters.grid, prefix=polygon_prefix
        )
        notes += on_polygons
    if draw is not None:
        is_zero, on_zeros = counted_as_zero(table)
        table = replace(table, excluded=~table.usable() | is_zero)
        notes += on_zeros
    domain = cell_samples.domain_of(rasters, places)
    assert places.coords is not None
    cells = rasters.grid.cells(in_grid_system(places.coords, places, rasters.grid.crs))
    layer_columns = RasterLayers(rasters.names, partial(_values_under, rasters))
    values = replace(places, derivations=(layer_columns,)).with_derived(rasters.names).X.T
    excluded, on_rows = unusable_rows(table, roles, places, cells, values, rasters, drawing=draw is not None)
    notes = [*on_system, *rasters.notes, *notes, *on_rows]
    frame = table.frame.drop(pl.selectors.by_name([layer.name for layer in layers if layer not in used]))
    frame = frame.with_columns(
        pl.Series(name, own, nan_to_null=True) for name, own in zip(rasters.names, values, strict=True)
    )
    categorical = (*table.options.categorical, *(layer.name for layer in used if layer.categorical))
    options = replace(table.options, categorical=[name for name in categorical if name in frame.columns])
    table, read = replace(table, frame=frame, excluded=excluded, options=options), len(table)
    if draw is not None:
        # The coordinates' own cells are about to give way to numbers.
        x, y = roles.coords or ()
        notes += dict.fromkeys([*table.column(x, expect="x").notes, *table.column(y, expect="y").notes])
        bias_values = None if bias is None else BiasLayer(Rasters([bias], rasters.fills), rasters.grid)
        if bias_values is not None:
            notes += bias_values.notes_on_presences(cells[table.usable()])
        table = with_background(table, roles, places, rasters, draw, bias_values)
        check_filler(table, rasters, read)
        bias_name = None if bias is None else bias.name
        notes.append(Note("background-drawn", count=len(table) - read, asked=draw, bias=bias_name))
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


def _with_coords(table: Table, roles: Roles, layers: Sequence[Layer]) -> Roles:
    if roles.coords is not None:
        return roles
    taken = {roles.target, *(layer.name for layer in layers)}
    if not (recognised := coordinate_columns([name for name in table.names if name not in taken])):
        raise InputError(f"Rasters are read at each row's coordinates; name those with {option('coords')}.")
    return replace(roles, coords=tuple(recognised))


def _with_predictors(
    table: Table, roles: Roles, layers: Sequence[Layer], draw: int | None
) -> tuple[Roles, list[Layer], list[Note]]:
    """The roles with the layers as predictors, unless others are named: a map has no other columns."""
    predictors = roles.predictors(table.names)
    used = [layer for layer in layers if layer.name in predictors]
    if not used:
        raise InputError(f"No layer is left among the predictors; name some in {option('features')}.")
    names = {layer.name for layer in layers}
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


def _on_whole_numbers(table: Table, rasters: Rasters) -> list[Note]:
    values = {
        name: table.frame[name].drop_nulls().to_numpy()
        for name in rasters.names
        if not table.is_categorical(name)
    }
    few = [name for name, own in values.items() if whole(own) and 2 < len(np.unique(own)) <= _FEW_VALUES]
    return [Note("layers-of-whole-numbers", names=few)] if few else []
