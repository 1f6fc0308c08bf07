"""Tables whose columns already have types: pandas and polars frames, and Parquet."""

import json
import re
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from foldwise.core import limits
from foldwise.core.errors import InputError, to_install
from foldwise.core.framing import ColumnType, Framing
from foldwise.core.notes import Note
from foldwise.tables.cells.numbers import decimal_mark_in
from foldwise.tables.coordinates import WGS84
from foldwise.tables.geometry_column import GeometryColumn
from foldwise.tables.names import distinct
from foldwise.tables.options import ReadOptions
from foldwise.tables.table import Table


def check_size(rows: int, columns: int) -> None:
    limits.ROWS.check(rows, subject="The table")
    limits.COLUMNS.check(columns, subject="The table")
    limits.CELLS.check(rows * columns, subject="The table")


def from_frame(source: Any, options: ReadOptions) -> Table:
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame):
        check_size(*source.shape)
        types = {name: kind for name, dtype in source.schema.items() if (kind := _polars_type(dtype))}
        enums = {
            name: tuple(dtype.categories)
            for name, dtype in source.schema.items()
            if isinstance(dtype, pl.Enum)
        }
        return replace(_table(source, options), framing=Framing("polars", types, enums, tuple(enums)))
    from narwhals.dependencies import is_pandas_dataframe

    if not is_pandas_dataframe(source):
        raise InputError(
            f"A table is a path, or a pandas or polars frame, not {type(source).__name__}; "
            "for NumPy arrays use Dataset.from_arrays(X, y)."
        )
    check_size(*source.shape)
    names = distinct(str(name) for name in source.columns)
    frame = pl.DataFrame({name: _from_pandas(source.iloc[:, at]) for at, name in enumerate(names)})
    types = {
        name: kind for name, dtype in zip(names, source.dtypes, strict=True) if (kind := _pandas_type(dtype))
    }
    coded = {
        name: dtype for name, dtype in zip(names, source.dtypes, strict=True) if dtype.name == "category"
    }
    ordered = tuple(name for name, dtype in coded.items() if dtype.ordered)
    categories = {
        name: tuple(dtype.categories.astype("string"))
        for name, dtype in coded.items()
        if dtype.ordered or not dtype.categories.is_monotonic_increasing
    }
    geometry = None
    if (active := getattr(source, "active_geometry_name", None)) in list(source.columns):
        geometry = GeometryColumn(str(active), np.asarray(source.geometry), source.crs)
    framing = Framing("pandas", types, categories, ordered)
    return replace(_table(frame, options), framing=framing, geometry=geometry)


def read_parquet(file: BinaryIO, name: str, options: ReadOptions) -> Table:
    try:
        scan = pl.scan_parquet(file)
        check_size(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        frame = scan.collect()
        metadata = pl.read_parquet_metadata(file)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{name!r} is a damaged Parquet file; save or copy it again.") from error
    geometry = None
    if "geo" in metadata:
        frame, geometry = _with_geometry(frame, json.loads(metadata["geo"]))
    from_pandas = json.loads(metadata.get("pandas", "{}"))
    saved = from_pandas.get("index_columns", [])
    # The name outlasts the metadata, in a file that other software has written again.
    index = tuple(
        name for name in frame.columns if name in saved or re.fullmatch(r"__index_level_\d+__", name)
    )
    return _with_ranks(replace(_table(frame, options), index=index, geometry=geometry), file, from_pandas)


def _with_ranks(table: Table, file: BinaryIO, from_pandas: dict[str, Any]) -> Table:
    """The table with the order of its ordered categories. polars reads its own, and pyarrow pandas'."""
    types = table.frame.schema
    ranks = {name: tuple(dtype.categories) for name, dtype in types.items() if isinstance(dtype, pl.Enum)}
    ordered = [
        column["field_name"]
        for column in from_pandas.get("columns", [])
        if (column.get("metadata") or {}).get("ordered") and types.get(column["field_name"]) == pl.Categorical
    ]
    if ordered and find_spec("pyarrow") is None:
        table = replace(table, layout_notes=(Note("order-not-read", names=ordered),))
    elif ordered:
        columns = import_module("pyarrow.parquet").read_table(file, columns=ordered)
        ranks |= {name: tuple(columns[name].combine_chunks().dictionary.to_pylist()) for name in ordered}
    return replace(table, framing=Framing("polars", dict.fromkeys(ranks, "category"), ranks, tuple(ranks)))


def _with_geometry(frame: pl.DataFrame, geo: dict[str, Any]) -> tuple[pl.DataFrame, GeometryColumn]:
    """A GeoParquet file's shapes. In the frame they become text, as a GeoDataFrame's do."""
    try:
        import pyproj
        import shapely
    except ImportError:
        raise InputError(f"A GeoParquet file needs the geo extra; {to_install('geo')}.") from None
    shapes = {}
    for name, about in geo["columns"].items():
        if about["encoding"] != "WKB":
            raise InputError(
                f"The shapes in {name!r} are not stored as WKB; save the file with that encoding."
            )
        shapes[name] = shapely.from_wkb(np.array(frame[name].to_list(), dtype=object))
        text = shapely.to_wkt(shapes[name], rounding_precision=-1).tolist()
        frame = frame.with_columns(pl.Series(name, text, dtype=pl.String))
    name = geo["primary_column"]
    crs = geo["columns"][name].get("crs", WGS84)  # null means unknown
    return frame, GeometryColumn(name, shapes[name], crs and pyproj.CRS.from_user_input(crs))


def _table(frame: pl.DataFrame, options: ReadOptions) -> Table:
    return Table(
        frame=frame,
        row_numbers=np.arange(1, frame.height + 1),
        options=options,
        decimal=options.decimal or decimal_mark_in(frame),
    )


def _polars_type(dtype: pl.DataType) -> ColumnType | None:
    if dtype in (pl.Categorical, pl.Enum):
        return "category"
    if dtype.is_integer():
        return "integer"
    return "boolean" if dtype == pl.Boolean else None


def _pandas_type(dtype: Any) -> ColumnType | None:
    if dtype.name == "category":
        return "numbered category" if dtype.categories.dtype.kind in "iuf" else "category"
    if dtype.name == "object":
        return "object"
    if dtype.kind in "iu":
        return "integer"
    return "boolean" if dtype.kind == "b" else None


def _from_pandas(column: Any) -> pl.Series:
    """A pandas column as a polars one, through NumPy because polars needs pyarrow to convert text."""
    kind = column.dtype.kind
    if kind == "M":
        from pandas import to_datetime

        times = pl.Series(to_datetime(column, utc=True).dt.tz_convert(None).to_numpy(dtype="datetime64[us]"))
        return times if to_datetime(column).dt.tz is None else times.dt.replace_time_zone("UTC")
    if kind == "m":
        return pl.Series(column.to_numpy(dtype="timedelta64[us]"))
    if kind in "biuf" and isinstance(column.dtype, np.dtype):
        return pl.Series(column.to_numpy(copy=True), nan_to_null=True)
    if kind == "f":
        return pl.Series(column.to_numpy(dtype=float, na_value=np.nan), nan_to_null=True)
    text = pl.Series(column.astype("string").to_numpy(dtype=object, na_value=None).tolist(), dtype=pl.String)
    return text.cast(pl.Categorical) if column.dtype.name == "category" else text
