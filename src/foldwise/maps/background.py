"""Background drawn from rasters, as further rows of a table of presences."""

from dataclasses import replace
from hashlib import blake2b
from typing import Any

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.geometry.points import Points, tree
from foldwise.geometry.projection import in_table_system
from foldwise.maps import cell_samples
from foldwise.maps.bias import BiasLayer
from foldwise.maps.dropped_rows import time_codes
from foldwise.maps.gdal import gdal_settings
from foldwise.maps.rasters import Rasters
from foldwise.tables import Roles, Table
from foldwise.tables.options import option

_FILLED = 0.03  # of the background


def with_background(
    table: Table, roles: Roles, places: Data, rasters: Rasters, count: int, bias: BiasLayer | None
) -> Table:
    """The table with drawn cells after its presences, each with a value for every role."""
    import polars as pl

    assert places.coords is not None and roles.coords is not None and table.excluded is not None
    grid, cells = rasters.grid, cell_samples.draw_cells(rasters, count, places, bias)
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
        near, far = (Points.of(coords, lonlat=places.lonlat).xyz for coords in (places.coords[lenders], xy))
        drawn |= {name: table.frame[name].gather(lenders[tree(near).query(far)[1]]) for name in groups}
    if roles.time is not None:
        visits = np.column_stack(
            [np.ascontiguousarray(places.coords).view(np.int64), time_codes(table, roles)]
        )
        drawn[roles.time] = table.frame[roles.time].gather(lenders[_dealt(visits[lenders], cells)])
    if roles.weights is not None:  # a nearby presence's weight would cancel the correction that it makes
        own[roles.weights] = table.column(roles.weights, expect="number").checked().numbers()
        drawn[roles.weights] = np.full(len(cells), np.sort(own[roles.weights][lenders]).mean())
    presences = table.frame.with_columns(
        pl.Series(name, values, nan_to_null=True) for name, values in own.items()
    )
    return replace(
        table,
        frame=pl.concat([presences, pl.DataFrame(drawn)], how="diagonal"),
        row_numbers=np.append(table.row_numbers, table.row_numbers[-1] + 1 + np.arange(len(cells))),
        origins=None
        if table.origins is None
        else np.append(table.origins, table.origins[-1] + 1 + np.arange(len(cells))),
        marks=roles.target,
        signed=tuple(roles.coords),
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
    return rows[np.lexsort([time_codes(table, roles)[rows], *places.coords[rows].T])]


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


def check_filler(table: Table, rasters: Rasters, presences: int) -> None:
    """A sea of zeros would pass for habitat that the species shuns, and flatter every score."""
    values = table.frame[list(rasters.names)].to_numpy()
    alike = np.where(np.ptp(values, axis=1) == 0, values[:, 0], np.nan)
    distinct, counts = np.unique(alike[presences:][~np.isnan(alike[presences:])], return_counts=True)
    if (
        len(rasters.layers) < 2
        or not len(distinct)
        or (part := counts.max() / (len(table) - presences)) < _FILLED
    ):
        return
    value = f"{distinct[counts.argmax()]:g}"
    if (
        float(value) not in alike[:presences][table.usable()[:presences]]
        and value not in table.options.literal
    ):
        raise InputError(
            f"{part:.0%} of the cells, and no presence, have {value} in every layer, which may mean no "
            f"data; if so, outline the land with {option('study_area')}, or blank that value everywhere "
            f"with {option('missing', value)}. If it is real, set {option('literal', value)}."
        )
