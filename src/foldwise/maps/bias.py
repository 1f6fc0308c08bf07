"""A layer of sampling effort, which drawn background follows so that it shares the records' bias."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.errors import InputError, listing
from foldwise.core.notes import Note
from foldwise.maps.gdal import gdal_settings
from foldwise.maps.layers import Layer, find_layers
from foldwise.maps.raster_grid import RasterGrid
from foldwise.maps.rasters import Rasters
from foldwise.tables.options import option

_MOST_UNSEARCHED = 0.25  # of the presences


def bias_layer(source: str | os.PathLike[str]) -> Layer:
    layers = find_layers(source)
    if len(layers) > 1:
        names = listing([layer.name for layer in layers])
        raise InputError(
            f"The bias takes one layer, and {str(source)!r} has {names}; save the effort by itself."
        )
    return layers[0]


def without_bias(layers: Sequence[Layer], bias: Layer, draw: int | None) -> list[Layer]:
    """The predictors' layers. The bias may lie in their folder, and says nothing of habitat."""
    if draw is None:
        raise InputError(
            f"{option('bias')} shapes drawn background; ask for some with {option('draw_background')}."
        )
    return [layer for layer in layers if layer.name != bias.name or not layer.path.samefile(bias.path)]


@dataclass(frozen=True, eq=False)
class BiasLayer:
    """The sampling effort under the cells of the predictors' grid."""

    source: Rasters
    grid: RasterGrid

    def __post_init__(self) -> None:
        own = self.source.grid
        if bool(own.crs) != bool(self.grid.crs) and not own.same_as(self.grid):
            raise InputError(
                f"Only one of the bias layer {self.name!r} and the predictors has a coordinate system, and "
                "their grids differ, so they can't be aligned; assign the other one in a GIS."
            )
        self.source.check_fills()

    @property
    def name(self) -> str:
        return self.source.names[0]

    def at(self, rows: Ints, columns: Ints) -> Floats:
        """The sampling effort at cells given as to `RasterGrid.cells_under`, with 0 for no-data."""
        cells = self.source.grid.cells_under(self.grid, rows, columns)
        values: Floats = np.nan_to_num(self.source.at(cells.ravel())[0]).reshape(cells.shape)
        if values.min(initial=0) < 0:
            raise InputError(
                f"The bias layer {self.name!r} goes down to {values.min():g}, and effort can't be negative; "
                f"give the effort and not its logarithm, or if that is no-data, set {option('missing')}."
            )
        return values

    def notes_on_presences(self, cells: Ints) -> list[Note]:
        """A record shows that somebody looked, so the layer should be above 0 in the presences' `cells`."""
        with gdal_settings():
            count = int(np.sum(self.at(*np.divmod(cells, self.grid.width)) == 0))
        if count > _MOST_UNSEARCHED * len(cells):
            raise InputError(
                f"The bias layer {self.name!r} is 0 or missing under {count:,} of the {len(cells):,} "
                "presences, so it is not the effort that found them; smooth it, or give one that covers them."
            )
        return [Note("presences-without-bias", count=count, name=self.name)] if count else []
