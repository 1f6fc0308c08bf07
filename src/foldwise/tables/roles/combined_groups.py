"""Groups by several columns: each combination of their values is one group."""

from collections.abc import Sequence
from dataclasses import replace

from foldwise.tables.names import find
from foldwise.tables.options import texts
from foldwise.tables.table import Table


def group_columns(groups: object, table: Table) -> tuple[str, ...]:
    """From a name, several names, or "site,plot" unless a column is called just that."""
    names = texts(groups)
    if len(names) == 1 and not find(names[0], table.names):
        names = tuple(name.strip() for name in names[0].split(","))
    return tuple(dict.fromkeys(map(table.column_name, names)))


def with_combination(table: Table, name: str, parts: Sequence[str]) -> Table:
    """With a column of labels such as "north / 3", blank where any part is."""
    import polars as pl

    assert table.positions is None
    labels = pl.DataFrame(
        pl.Series(str(at), table.column(part, expect="text").plain().tolist(), dtype=pl.String)
        for at, part in enumerate(parts)
    )
    combined = labels.select(pl.concat_str(pl.all(), separator=" / ")).to_series().cast(pl.Categorical)
    return replace(table, frame=table.frame.with_columns(combined.alias(name)), added=(*table.added, name))
