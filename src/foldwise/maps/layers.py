"""The layers that raster files hold, and their names."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats
from foldwise.core.errors import InputError, listing, unknown
from foldwise.maps import netcdf
from foldwise.maps.categories import category_names, has_class_colours
from foldwise.maps.gdal import address_of, described_bands, open_raster, unreadable
from foldwise.maps.raster_grid import RasterGrid
from foldwise.tables import Schema
from foldwise.tables.cells.column import label_text
from foldwise.tables.coordinates import WGS84, on_earth
from foldwise.tables.names import find_all, folded

SUFFIXES = (".tif", ".tiff", ".asc", ".img", ".nc", ".grd", ".jp2", ".bil", ".sdat", ".vrt")
MAP_TAG = "FOLDWISE"  # marks our own maps, which must not become predictors
_STOCK_NAME = re.compile(r"(band|layer|lyr)[ _.]?\d+", re.IGNORECASE)  # what programs call an unnamed band
_ALPHA_CELLS = 500_000  # that are enough to tell transparency from data
_ALPHA_BLOCKS = 2_000  # the most that are searched for those


@dataclass(frozen=True, kw_only=True)
class Layer:
    """One band of a raster."""

    name: str
    path: Path
    address: str  # that GDAL opens
    band: int
    grid: RasterGrid
    alpha: int | None  # the band that is 0 where the file has no data
    missing_values: tuple[float, ...] = ()  # that a NetCDF variable declares besides its no-data
    categorical: bool
    categories: Mapping[float, str] = field(default_factory=dict)  # their names, by value
    whole_numbers: bool  # it is stored as integers
    striped: bool  # it is stored in whole rows, not tiles

    def labels(self, values: Floats) -> NDArray[np.str_]:
        """The name of each value's category, or else its digits."""
        held, positions = np.unique(values, return_inverse=True)
        names = [self.categories.get(value) or label_text(value) for value in held.tolist()]
        return np.array(names)[positions]


RasterSource: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str] | Layer]


def names_a_raster(path: Path) -> bool:
    return _file_and_choices(path)[0].suffix.lower() in SUFFIXES


def find_layers(source: RasterSource) -> list[Layer]:
    """The layers of a file, a folder or a list of either. In a folder, foldwise's maps are passed over."""
    layers = []
    for given in [source] if isinstance(source, str | os.PathLike) else source:
        if isinstance(given, Layer):
            layers.append(given)
            continue
        if not isinstance(given, str | os.PathLike):
            raise InputError(f"Rasters are given by their paths, not as a {type(given).__name__}; save them.")
        path, choices = _file_and_choices(Path(given).expanduser())
        if not path.exists():
            raise InputError(f"There is no raster file or folder {str(path)!r}; check the path.")
        if not path.is_dir():
            layers += _layers_in(path, choices, unless_map=False)
            continue
        for file in sorted(path.iterdir()):
            if file.suffix.lower() in SUFFIXES and not file.name.startswith("."):
                layers += _layers_in(file, [], unless_map=True)
    if not layers:
        raise InputError(
            f"No rasters were found; name files, or a folder of files ending in {listing(SUFFIXES)}."
        )
    shared = _repeated(layer.name for layer in layers if _STOCK_NAME.fullmatch(layer.name))
    files = {layer.path for layer in layers if folded(layer.name) in shared}
    return [
        replace(layer, name=f"{layer.path.stem}_{layer.band}")
        if layer.path in files and _STOCK_NAME.fullmatch(layer.name)
        else layer
        for layer in layers
    ]


def check_names(layers: Sequence[Layer]) -> None:
    seen: dict[str, Layer] = {}
    for layer in layers:
        if (other := seen.setdefault(folded(layer.name), layer)) is not layer:
            raise InputError(
                f"{str(other.path)!r} and {str(layer.path)!r} both give a layer named {layer.name!r}; "
                "rename one, or name only the files that you need."
            )


def as_trained(layers: Sequence[Layer], schema: Schema) -> list[Layer]:
    """The layers, with categories by name if that is how the training rows had them, and else by value."""
    features = {
        layer: feature
        for feature, layer in find_all(schema.features, [layer.name for layer in layers]).items()
    }
    return [
        _with_known_labels(layer, schema.levels.get(features[layer.name], ()))
        if layer.name in features
        else layer
        for layer in layers
    ]


def _with_known_labels(layer: Layer, levels: Collection[str]) -> Layer:
    known = set(map(folded, levels))
    by_name = sum(folded(name) in known for name in layer.categories.values())
    if by_name > sum(label_text(float(value)) in known for value in layer.categories):
        return layer
    if known and not any(re.fullmatch(r"[-+]?[\d.,]+|true|false", level) for level in known):
        raise InputError(
            f"The model knows {layer.name!r} by the categories {listing(levels)}, and "
            f"{layer.path.name!r} gives none of its values those names; keep its .aux.xml or .vat.dbf file "
            "beside it, or name them in a GIS."
        )
    return replace(layer, categories={})


def _file_and_choices(path: Path) -> tuple[Path, list[str]]:
    """The file that a path names, and any NetCDF variables and steps, as in climate.nc:rain:time=2020-07."""
    name, *choices = path.name.split(":")
    if not choices or path.exists() or not name.lower().endswith(".nc"):
        return path, []
    return path.with_name(name), choices


def _layers_in(path: Path, choices: Sequence[str], *, unless_map: bool) -> list[Layer]:
    with open_raster(address := address_of(path)) as raster:
        if unless_map and MAP_TAG in raster.tags():
            return []
        if raster.driver == "netCDF":
            return _netcdf_layers(netcdf.variables(raster), path, choices)
        if not raster.count:
            raise InputError(f"The raster {path.name!r} has no band of its own; save its layers as GeoTIFFs.")
        if not _is_placed(raster):
            raise _unplaced(path)
        return _bands(raster, path, address, raster.indexes, stem=path.stem, crs=raster.crs)


def _netcdf_layers(variables: Mapping[str, str], path: Path, choices: Sequence[str]) -> list[Layer]:
    from rasterio.crs import CRS

    steps = dict(choice.split("=", 1) for choice in choices if "=" in choice)
    wanted = [choice for choice in choices if "=" not in choice]
    if strange := [name for name in wanted if name not in variables]:
        raise unknown("variable", strange[0], variables)
    mapped = []
    for name, address in variables.items():
        with open_raster(address) as raster:
            if _is_placed(raster) and not raster.transform.is_identity:  # the axes' bounds are variables too
                mapped.append(name)
    if not mapped or {*wanted} - {*mapped}:
        raise _unplaced(path)
    layers = []
    axes = set[str]()
    for name in wanted or mapped:
        with open_raster(variables[name]) as raster:
            netcdf.check_axis_order(raster, path)
            axes.update(netcdf.axes(raster))
            bands = netcdf.chosen_bands(raster, path, steps)
            crs = raster.crs or (CRS.from_epsg(WGS84) if netcdf.on_longitude_and_latitude(raster) else None)
            stem = name if len(mapped) > 1 else path.stem
            layers += _bands(raster, path, variables[name], bands, stem=stem, crs=crs)
    if strange := sorted(steps.keys() - axes):
        raise unknown("axis", strange[0], sorted(axes))
    return layers


def _is_placed(raster: Any) -> bool:
    """Whether a raster has a place. Control points and curved grids give it one only after warping."""
    return not raster.transform.is_identity or bool(raster.crs)


def _unplaced(path: Path) -> InputError:
    return InputError(
        f"The raster {path.name!r} doesn't say where it is on a regular grid; georeference or warp "
        "it in a GIS."
    )


def _bands(
    raster: Any, path: Path, address: str, bands: Sequence[int], *, stem: str, crs: Any
) -> list[Layer]:
    from pyproj import CRS
    from rasterio.errors import RasterioError

    system = CRS.from_wkt(crs.to_wkt(version="WKT2_2019")) if crs else None
    grid = RasterGrid(
        crs=system if system and on_earth(system) else None,
        transform=raster.transform,
        height=raster.height,
        width=raster.width,
        stated_crs=crs,
    )
    described = dict(enumerate(described_bands(raster), 1))
    titles = {band: described[band].findtext("Description", "").strip() for band in bands}
    try:
        alpha = _alpha_band(raster, titles)
    except RasterioError:
        raise unreadable(path) from None
    bands = [band for band in bands if band != alpha]
    repeated = _repeated(titles.values())
    layers = []
    for band in bands:
        title = "" if folded(titles[band]) in repeated else titles[band]
        packed = (raster.scales[band - 1], raster.offsets[band - 1]) != (1, 0)
        names = {} if packed else category_names(described[band], path)
        names.pop(raster.nodatavals[band - 1], None)
        layers.append(
            Layer(
                name=stem if len(bands) == 1 else title or f"{stem}_{band}",
                path=path,
                address=address,
                band=band,
                grid=grid,
                alpha=alpha,
                missing_values=netcdf.missing_values(raster, band),
                categorical=bool(names) or has_class_colours(described[band]),
                categories=names,
                whole_numbers="int" in raster.dtypes[band - 1],
                striped=raster.block_shapes[band - 1][1] >= raster.width,
            )
        )
    return layers


def _alpha_band(raster: Any, titles: Mapping[int, str]) -> int | None:
    """The number of the band that holds transparency, if any.

    GDAL calls the last of any four byte bands alpha unless told otherwise, so that one's values are checked.
    """
    band = next((at for at, colour in enumerate(raster.colorinterp, 1) if colour.name == "alpha"), None)
    if band is None or (raster.count, raster.dtypes[band - 1]) != (4, "uint8"):
        return band
    if titles[band] and not _STOCK_NAME.fullmatch(titles[band]):
        return band if folded(titles[band]) in ("alpha", "mask") else None
    height, width = raster.block_shapes[band - 1]
    across = -(-raster.width // width)
    blocks = across * -(-raster.height // height)
    opaque = visible = 0
    for block in np.random.default_rng(0).choice(blocks, min(blocks, _ALPHA_BLOCKS), replace=False):
        values = raster.read(band, window=raster.block_window(band, *divmod(int(block), across)))
        opaque += int(np.count_nonzero(values == 255))
        visible += int(np.count_nonzero(values))
        if visible > _ALPHA_CELLS:
            break
    return band if 2 * opaque > visible else None


def _repeated(names: Iterable[str]) -> set[str]:
    return {name for name, count in Counter(map(folded, names)).items() if count > 1}
