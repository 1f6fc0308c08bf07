"""A map that `predict_raster` wrote, opened again."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.geometry.projection import system_of
from foldwise.maps.gdal import open_raster
from foldwise.maps.layers import MAP_TAG, Layer, find_layers
from foldwise.tables.options import option


@dataclass(frozen=True, eq=False, kw_only=True)
class WrittenMap:
    """A map on disk: its bands by name, and what its tags say of the model that made it."""

    name: str
    bands: Mapping[str, Layer]
    fingerprint: str
    is_of_all_rows: bool
    effort: float | None  # that every cell was given

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "WrittenMap":
        file = Path(path).expanduser()
        if file.is_dir():
            raise InputError(f"{str(path)!r} is a folder; give the .tif that `foldwise predict` wrote.")
        layers = find_layers(file)
        with open_raster(layers[0].address) as raster:
            tags, titles = raster.tags(), raster.descriptions
        if MAP_TAG not in tags or "fingerprint" not in tags:
            raise InputError(
                f"{file.name!r} doesn't say which model made it, so this study's errors can't correct it; "
                "make the map with `foldwise predict` and this study."
            )
        bands = {titles[layer.band - 1]: layer for layer in layers}
        if "predicted" not in bands:
            raise InputError(
                f"{file.name!r} has no band 'predicted'; make the map again, with that among its --bands."
            )
        return cls(
            name=file.name,
            bands=bands,
            fingerprint=tags["fingerprint"],
            is_of_all_rows=tags.get("rows") == "all",
            effort=float(tags["effort"]) if "effort" in tags else None,
        )

    def layers(self, names: Sequence[str], training: Data) -> list[Layer]:
        """These bands. If the map declares no coordinate system, they are in the table's."""
        grid = self.bands["predicted"].grid
        if (crs := system_of(grid.crs, training)) is None:
            raise InputError(
                f"Neither {self.name!r} nor the study has a coordinate system, so the cells' areas are not "
                f"known; assign the rasters one in a GIS, or select with {option('crs')}."
            )
        return [replace(self.bands[name], grid=replace(grid, crs=crs)) for name in names]
