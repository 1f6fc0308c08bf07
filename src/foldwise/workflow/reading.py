"""From a source and the roles that a user states to a table whose columns can fill them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from foldwise.core.arrays import Floats
from foldwise.core.errors import InputError, listing
from foldwise.core.notes import Note
from foldwise.maps.bias import without_bias
from foldwise.maps.layers import Layer, as_trained
from foldwise.maps.point_table import read_layers, with_blank_layers
from foldwise.maps.rasters import Rasters
from foldwise.tables import ReadOptions, Roles, Schema, Table, read_table
from foldwise.tables.names import distinct, find
from foldwise.tables.options import option
from foldwise.tables.roles.adopting import adopt_roles
from foldwise.tables.roles.combined_groups import SEPARATOR, group_columns, with_combination, with_labels

_NEW = "new "  # so that polygon 1 of a test table is not polygon 1 of the training table


@dataclass(frozen=True, eq=False, kw_only=True)
class TableWithRoles:
    """A table, its roles in its own spelling, and whatever rasters have added to it."""

    table: Table
    roles: Roles
    notes: list[Note]
    rasters: Rasters | None = None  # the layers that are predictors
    domain: Floats | None = None
    drawn: int = 0  # the last rows are this many cells of background
    bias: str | None = None  # the name of the layer that they were drawn in proportion to


def read_with_roles(
    source: object,
    options: ReadOptions,
    roles: Roles,
    *,
    groups: object = None,
    adopt_coords: bool | None = None,
    layers: Sequence[Layer] = (),
    draw: int | None = None,
    bias: Layer | None = None,
    study_area: Any = None,
    polygon_prefix: str = "",
) -> TableWithRoles:
    """Read a table, settle its groups and coordinates, and add any layers and drawn background."""
    if bias is not None:
        layers = without_bias(layers, bias, draw)
    if layers:
        table, roles = with_blank_layers(source, options, roles, layers, draw)
    elif draw is not None or study_area is not None:
        raise InputError(
            f"A draw of background, or a study area, needs rasters; name them with {option('rasters')}."
        )
    else:
        table = read_table(source, options)
    table, roles, notes = adopt_roles(*_with_groups(table, roles, groups), adopt_coords)
    if not layers:
        return TableWithRoles(table=table, roles=roles, notes=notes)
    sampled = read_layers(table, roles, layers, draw, study_area, bias=bias, polygon_prefix=polygon_prefix)
    if sampled.roles.polygon_columns:  # the shapes' centres are not the coordinates after all
        notes = [note for note in notes if note.code != "geometry-adopted"]
    return TableWithRoles(
        table=sampled.table,
        roles=sampled.roles,
        notes=[*notes, *sampled.notes],
        rasters=sampled.rasters,
        domain=sampled.domain,
        drawn=sampled.drawn,
        bias=None if bias is None else bias.name,
    )


def read_labelled(
    source: object,
    schema: Schema,
    roles: Roles,
    layers: Sequence[Layer],
    *,
    target: str | None,
    options: ReadOptions | None,
) -> TableWithRoles:
    """A table with a target, read as the training rows were, with those of their roles that it can fill."""
    if layers and options is not None:  # the schema knows them, and they may be layers
        options = replace(options, categorical=())
    table = schema.open_test_table(source, target or schema.target, options)
    if target is None and not find(schema.target, table.names):
        raise InputError(
            f"The labelled table has no column {schema.target!r}; rename a column or, to score or test "
            f"it, name its target with target= (--test-target). It has {listing(table.names)}."
        )

    def if_present(name: str | None) -> str | None:
        return name if name and find(name, table.names) else None

    located = _coordinate_roles(table, schema, roles.crs)
    layers = as_trained(layers, schema) if located.coords else ()
    names = [*table.names, *(layer.name for layer in layers)]
    has_parts = roles.group_columns and all(map(if_present, roles.group_columns))
    stated = replace(
        located,
        target=target or schema.target,
        features=tuple(name for name in schema.features if find(name, names)) or None,
        task="classification" if schema.classes else "regression",
        time=if_present(roles.time),
        weights=if_present(roles.weights),
        effort=if_present(roles.effort),
    )
    groups = roles.group_columns if has_parts else if_present(roles.groups)
    return read_with_roles(
        table, ReadOptions(), stated, groups=groups, adopt_coords=False, layers=layers, polygon_prefix=_NEW
    )


def read_unlabelled(
    source: object, schema: Schema, layers: Sequence[Layer], options: ReadOptions | None
) -> Table:
    """Every row of a table to predict for, with any layers read as they are for a test table."""
    table = schema.open(source, options)
    if not layers:
        return table
    table = schema.located(table)
    layers = as_trained(layers, schema)
    sampled = read_with_roles(table, ReadOptions(), _coordinate_roles(table, schema), layers=layers)
    return replace(sampled.table, excluded=None)


def _coordinate_roles(table: Table, schema: Schema, crs: str | int | None = None) -> Roles:
    """The training rows' coordinates and their system, if the table has those columns."""
    if not schema.coord_names or not all(find(name, table.names) for name in schema.coord_names):
        return Roles()
    return Roles(
        coords=schema.coord_names, crs=crs or schema.crs or ("lonlat" if schema.lonlat else "planar")
    )


def _with_groups(table: Table, roles: Roles, groups: object) -> tuple[Table, Roles]:
    """The table with the groups as one column, which is made if they are the combinations of several."""
    parts = group_columns(groups, table)
    if roles.question.groups == "same":  # a model may read them
        table = with_labels(table, parts)
    if len(parts) < 2:
        return table, replace(roles, groups=next(iter(parts), None))
    (name,) = distinct([SEPARATOR.join(parts)], taken=table.names)
    return with_combination(table, name, parts), replace(roles, groups=name, group_columns=parts)
