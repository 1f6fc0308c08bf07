"""The vector files of a GIS, such as shapefiles, GeoPackages and GeoJSON, read by GDAL."""

import codecs
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import BadZipFile, ZipFile

from foldwise.core.errors import InputError, listing, to_install, unknown
from foldwise.tables.geometry_column import GeometryColumn
from foldwise.tables.names import distinct
from foldwise.tables.options import ReadOptions
from foldwise.tables.table import Table

_SUFFIXES = (".gpkg", ".geojson", ".json", ".shp", ".fgb", ".kml", ".gdb")


def is_vector(path: Path) -> bool:
    """Whether a path names a vector file, a zip file that holds one, or a layer of either."""
    file = file_and_layer(path)[0]
    return file.suffix.lower() in _SUFFIXES or bool(_zipped(file)) or _is_gzipped(file)


def read_shapes(path: Path) -> tuple[Any, Any]:
    """A vector file's shapes without their fields, and their coordinate system."""
    with _layer_of(path) as (source, layer):
        about, shapes, _ = _read(source, layer, columns=[])
    return shapes, about["crs"]


def read_vector(path: Path, options: ReadOptions) -> Table:
    """A row for each feature: its fields, and its shape both as text and as the table's geometry."""
    import polars as pl

    from foldwise.tables.files.frames import check_size, from_frame

    file = file_and_layer(path)[0]
    with _layer_of(path) as (source, layer):
        import pyogrio
        import pyproj
        import shapely

        info = pyogrio.read_info(source, layer=layer)
        if info["driver"] == "ESRI Shapefile" and not len(info["fields"]):  # a .dbf has at least one
            raise _unreadable(file)
        check_size(info["features"], len(info["fields"]))
        encoding = _encoding(source, layer, info, options)
        about, shapes, fields = _read(source, layer, encoding=encoding, datetime_as_string=True)
    *names, geometry_name = distinct([*about["fields"], "geometry"])
    columns = [_series(*field) for field in zip(names, fields, about["dtypes"], strict=True)]
    text = shapely.to_wkt(shapes, rounding_precision=-1).tolist()
    frame = pl.DataFrame([*columns, pl.Series(geometry_name, text, dtype=pl.String)])
    crs = pyproj.CRS.from_user_input(about["crs"]) if about["crs"] else None
    return replace(from_frame(frame, options), geometry=GeometryColumn(geometry_name, shapes, crs), path=file)


def file_and_layer(path: Path) -> tuple[Path, str | None]:
    """The file that a path names, and any layer that follows its name, as in park.gpkg:boundary."""
    name, colon, layer = path.name.partition(":")
    if colon and Path(name).suffix.lower() in (*_SUFFIXES, ".zip") and not path.exists():
        return path.with_name(name), layer
    return path, None


def _is_gzipped(file: Path) -> bool:
    return file.suffix.lower() == ".gz" and Path(file.stem).suffix.lower() in _SUFFIXES


def _zipped(file: Path) -> list[str]:
    """The vector files and geodatabase folders in a zip file, without the hidden copies that macOS adds."""
    members: list[PurePosixPath] = []
    if file.suffix.lower() == ".zip":
        with suppress(OSError, BadZipFile), ZipFile(file) as archive:
            members = [PurePosixPath(name) for name in archive.namelist()]
    members = [member.parent if member.parent.suffix.lower() == ".gdb" else member for member in members]
    members = [member for member in members if not member.name.startswith(".")]
    # Beside a table, a .json is more likely its metadata.
    return sorted({str(member) for member in members if member.suffix.lower() in {*_SUFFIXES} - {".json"}})


@contextmanager
def _layer_of(path: Path) -> Iterator[tuple[str, str]]:
    """GDAL's names for the file and for the layer that a path means. Its errors become the user's."""
    file, wanted = file_and_layer(path)
    if not file.exists():
        raise InputError(f"There is no file {str(file)!r}; check its name and folder.")
    if _is_gzipped(file):
        raise InputError(f"{file.name!r} is a packed file of shapes; unpack it, and name {file.stem!r}.")
    try:
        import pyogrio
        import pyproj  # noqa: F401
        import shapely
    except ImportError:
        raise InputError(f"{file.name!r} needs the geo extra; {to_install('geo')}.") from None
    sources = [f"/vsizip/{{{file.resolve()}}}/{member}" for member in _zipped(file)] or [str(file.resolve())]
    try:
        layers = [
            (source, name)
            for source in sources
            for name, geometry in pyogrio.list_layers(source)
            if geometry is not None
        ]
        yield _chosen(layers, wanted, file)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, shapely.errors.GEOSException):
        raise _unreadable(file) from None


def _unreadable(file: Path) -> InputError:
    return InputError(
        f"{file.name!r} can't be read as a map; give a whole GeoPackage, GeoJSON or shapefile, which needs "
        "its .shx and .dbf beside it."
    )


def _chosen(layers: list[tuple[str, str]], wanted: str | None, file: Path) -> tuple[str, str]:
    names = [name for _, name in layers]
    if not layers:
        raise InputError(f"{file.name!r} has no layer of shapes; give one that has, or save it as CSV.")
    if wanted is None and len(layers) > 1:
        raise InputError(
            f"{file.name!r} has the layers {listing(names)}; say which to use, as in "
            f"{f'{file}:{names[0]}'!r}."
        )
    if wanted is not None and wanted not in names:
        raise unknown("layer", wanted, names)
    if names.count(wanted or names[0]) > 1:
        raise InputError(f"{file.name!r} has several layers named {wanted!r}; unpack it, and name one file.")
    return layers[names.index(wanted or names[0])]


def _read(source: str, layer: str, **how: Any) -> tuple[dict[str, Any], Any, Any]:
    """What GDAL says of a layer, its shapes in two dimensions, and its fields."""
    import pyogrio
    import shapely

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Measured")  # as with heights, only x and y are wanted
        about, _, shapes, fields = pyogrio.raw.read(source, layer=layer, force_2d=True, **how)
    return about, shapely.from_wkb(shapes, on_invalid="fix"), fields


def _encoding(source: str, layer: str, info: dict[str, Any], options: ReadOptions) -> str | None:
    """The encoding to read a shapefile's text in. Other formats, and a .cpg file, state their own."""
    if info["driver"] != "ESRI Shapefile":
        return None
    if options.encoding:
        try:
            return codecs.lookup(options.encoding).name
        except LookupError:
            raise unknown("encoding", options.encoding, ["utf-8", "cp1252", "cp1250"]) from None
    if info["encoding"] == "UTF-8":
        return None
    import pyogrio

    about, _, _, fields = pyogrio.raw.read(source, layer=layer, read_geometry=False, encoding="ISO-8859-1")
    texts = [*about["fields"], *(text for field in fields if field.dtype == object for text in field)]
    try:
        " ".join(filter(None, texts)).encode("latin-1").decode()
    except UnicodeError:
        return "cp1252"
    return "UTF-8"


def _series(name: str, values: Any, declared: str) -> Any:
    """A field as a polars column. GDAL gives whole numbers and flags as floats if any is missing."""
    import polars as pl

    if values.dtype == object:
        return pl.Series(name, [None if cell is None else str(cell) for cell in values], dtype=pl.String)
    column = pl.Series(name, values, nan_to_null=True)
    if declared == "bool":
        return column.cast(pl.Boolean)
    return column.cast(pl.Int64) if str(declared).startswith("int") else column
