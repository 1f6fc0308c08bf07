"""Groups by several columns: each combination of their values is one group."""

from collections.abc import Sequence
from dataclasses import replace

from foldwise.tables.files.reading import as_written
from foldwise.tables.names import find
from foldwise.tables.options import texts
from foldwise.tables.table import Table

SEPARATOR = " / "


def group_columns(groups: object, table: Table) -> tuple[str, ...]:
    """The groups' columns, from a name, several names, or "site,plot" unless a column is called that."""
    names = texts(groups)
    if len(names) == 1 and not find(names[0], table.names):
        names = tuple(name.strip() for name in names[0].split(","))
    return tuple(dict.fromkeys(map(table.column_name, names)))


def with_combination(table: Table, name: str, parts: Sequence[str]) -> Table:
    """The table with a column of labels such as "north / 3", blank where any part is."""
    import polars as pl

    assert table.positions is None
    labels = pl.DataFrame(
        pl.Series(str(at), table.column(part, expect="text").plain().tolist(), dtype=pl.String)
        for at, part in enumerate(parts)
    )
    labels = labels.select(
        pl.all().str.replace(r"^(-?\d+)\.0+$", "$1")
    )  # pandas writes 2 as 2.0 beside a blank
    combined = labels.select(pl.concat_str(pl.all(), separator=SEPARATOR)).to_series().cast(pl.Categorical)
    return replace(table, frame=table.frame.with_columns(combined.alias(name)), added=(*table.added, name))


def parts_of(labels: Sequence[str], count: int) -> list[tuple[str, ...]] | None:
    """The `count` columns that these labels were combined from; None if a part has the separator in it."""
    parts = [label.split(SEPARATOR) for label in labels]
    return list(zip(*parts, strict=True)) if all(len(label) == count for label in parts) else None


def with_labels(table: Table, columns: Sequence[str]) -> Table:
    """The table with these columns as labels. Plots 1.1 and 1.10 then differ, as the numbers don't."""
    if any(table.frame[name].dtype.is_float() for name in columns):
        table = as_written(table)
    options = replace(table.options, categorical=(*table.options.categorical, *columns))
    return replace(table, options=options)
