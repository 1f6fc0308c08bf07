"""A table of polygons as a table of the cells that they cover. Each polygon is its cells' group."""

from dataclasses import replace
from functools import partial

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.notes import Note
from foldwise.core.target_kinds import PRESENCES
from foldwise.geometry.projection import in_grid_system, in_table_system, table_system
from foldwise.maps.dropped_rows import time_codes
from foldwise.maps.raster_grid import RasterGrid
from foldwise.tables import Roles, Table
from foldwise.tables.names import distinct
from foldwise.tables.options import option
from foldwise.tables.roles.usable_rows import usable_rows


def has_polygons(table: Table, roles: Roles, places: Data) -> bool:
    """Whether the rows' coordinates are only the centres of shapes, which are more than points."""
    geometry = table.geometry
    if geometry is None or geometry.all_points or places.coords is None:
        return False
    return np.array_equal(places.coords, geometry.coords(table_system(places)), equal_nan=True)


def as_cell_rows(
    table: Table, roles: Roles, places: Data, grid: RasterGrid, *, prefix: str
) -> tuple[Table, Roles, Data, list[Note]]:
    """The table, roles and places with a row for each cell of each polygon, and notes on that.

    `prefix` opens each polygon's name, to tell it from the polygons of another table.
    """
    import polars as pl

    assert table.geometry is not None and roles.coords is not None
    if roles.question.groups == "same" and roles.time is None:
        raise InputError(
            "Holding out rows within groups would put the cells of one polygon on both sides; leave out "
            f"{option('same_groups')}."
        )
    polygons, cells, xy = _cells(table, places, grid)
    is_cell = cells >= 0
    repeated, disputed = _overlaps(table, roles, polygons, cells)
    names = pl.Series(_polygon_names(table, roles)).gather(polygons)
    polygon_column, cell_column = distinct(["polygon", "cell"], taken=table.names)
    added = [(prefix + names).cast(pl.Categorical).alias(polygon_column)]
    roles = replace(roles, polygon_columns=tuple(filter(None, (polygon_column, roles.id))))
    if roles.id is not None:
        added.append((names + " / " + pl.Series(cells).cast(pl.String)).alias(cell_column))
        roles = replace(roles, id=cell_column)
    assert roles.coords is not None
    centres = [pl.Series(name, axis, nan_to_null=True) for name, axis in zip(roles.coords, xy.T, strict=True)]
    frame = table.frame.drop(pl.selectors.by_name(table.geometry.name))[polygons]
    expanded = replace(
        table,
        frame=frame.with_columns(*centres, *added),
        row_numbers=table.row_numbers[polygons],
        origins=polygons,
        excluded=repeated | disputed,
        added=(*table.added, *(column.name for column in added)),
        geometry=None,
        signed=tuple(roles.coords),
    )
    roles = replace(
        roles,
        groups=roles.groups or polygon_column,
        drop=(*roles.drop, *roles.polygon_columns),
    )
    covering = np.unique(polygons[is_cell])
    notes = [Note("polygons-as-cells", polygons=len(covering), cells=int(is_cell.sum()), name=polygon_column)]
    if points := int((~is_cell & (grid.cells(in_grid_system(xy, places, grid.crs)) >= 0)).sum()):
        notes.append(Note("polygons-as-points", count=points))
    if repeated.any():
        notes.append(Note("dropped-in-overlaps", count=int(repeated.sum())))
    if disputed.any():
        rows = np.unique(expanded.row_numbers[disputed]).tolist()
        notes.append(Note("dropped-in-disputes", count=int(disputed.sum()), target=roles.target, rows=rows))
    return expanded, roles, replace(places, X=xy[:, :0], y=np.zeros(len(xy)), coords=xy), notes


def _cells(table: Table, places: Data, grid: RasterGrid) -> tuple[Ints, Ints, Floats]:
    """Each new row's polygon, cell and coordinates. A shape that covers none has -1, and a point on it."""
    from foldwise.maps.shape_cells import covered_cells

    geometry = table.geometry
    assert geometry is not None
    in_system = partial(geometry.in_system, crs=table_system(places))
    covered = covered_cells(
        np.where(geometry.is_point, None, geometry.shapes),  # type: ignore[call-overload]
        grid,
        lambda xy: in_grid_system(in_system(xy), places, grid.crs),
        degrees=places.lonlat if geometry.crs is None else geometry.crs.is_geographic,
    )
    polygons = np.repeat(np.arange(len(table)), [max(1, len(cells)) for cells in covered])
    cells = np.concatenate([cells if len(cells) else [-1] for cells in covered])
    xy = geometry.inner_points(table_system(places))[polygons]
    centres = grid.centres(*np.divmod(cells[cells >= 0], grid.width))
    xy[cells >= 0] = in_table_system(centres, grid.crs, places, what="The raster")
    return polygons, cells, xy


def _polygon_names(table: Table, roles: Roles) -> list[str]:
    """Each polygon's id, or else its row's number."""
    if roles.id is None:
        return [str(number) for number in table.row_numbers]
    ids = usable_rows(table, Roles(features=()), {"id": roles.id}).ids
    assert ids is not None
    return list(ids)


def _overlaps(table: Table, roles: Roles, polygons: Ints, cells: Ints) -> tuple[Bools, Bools]:
    """The rows that repeat a cell of the same time and target, and those whose targets disagree on a cell.

    A repeated cell stays with the polygon of fewest cells, so sorting the table seldom moves it.
    """
    import polars as pl

    labels = np.zeros(len(table))
    is_complete = np.ones(len(table), dtype=bool)
    if roles.target is not None and not (target := table.column(roles.target)).absent.all():
        labels = target.numbers()
        is_complete = ~target.absent
    for name in filter(None, (roles.groups, roles.time, roles.weights, roles.effort)):
        is_complete &= ~table.column(name).absent
    rows = np.flatnonzero((cells >= 0) & is_complete[polygons])
    first_cells = cells[np.searchsorted(polygons, polygons[rows])]
    rows = rows[np.lexsort([first_cells, np.bincount(polygons)[polygons[rows]]])]
    claims = pl.DataFrame(
        {
            "cell": cells[rows],
            "time": time_codes(table, roles)[polygons[rows]],
            "label": labels[polygons[rows]],
        }
    )
    label = pl.col("label")
    repeated, disputed = np.zeros((2, len(cells)), dtype=bool)
    if roles.kind != PRESENCES:  # background doesn't deny a presence
        disputed[rows] = claims.select((label.min() != label.max()).over("cell", "time")).to_series()
    repeated[rows] = claims.select(~pl.struct(pl.all()).is_first_distinct()).to_series()
    return repeated & ~disputed, disputed
