"""The final model's map at a glance, as JSON values."""

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats
from foldwise.evidence.summaries import listed
from foldwise.geometry.points import some_of
from foldwise.geometry.projection import in_grid_system, metres_per_unit, system_of
from foldwise.maps.gdal import gdal_settings
from foldwise.maps.rasters import Rasters
from foldwise.prediction.fitted_model import PREDICTION_LEVEL, FittedModel
from foldwise.prediction.raster_map import CellPredictor
from foldwise.results.evidence import PredictionMap

_SIDE, _PLACES = 160, 300


def map_preview(model: FittedModel, layers: Rasters) -> PredictionMap:
    """Evenly spaced cells of what `predict_raster` would write."""
    training = model.training
    shown = list(model.columns_for(training.take(np.arange(1)), only=()))
    band = shown[1 + training.positive] if len(shown) == 3 else shown[0]  # of two classes, a probability
    predictor = CellPredictor(model, layers.layers, level=PREDICTION_LEVEL, bands=[band, "outside_area"])
    rasters, grid = predictor.rasters, predictor.rasters.grid
    step = max(1.0, max(grid.height, grid.width) / _SIDE)
    shape = max(1, round(grid.height / step)), max(1, round(grid.width / step))
    with gdal_settings():
        (values, outside), _ = predictor.predict(
            np.array(list(rasters.coarse(shape))), *rasters.spaced(shape)
        )
    assert training.coords is not None
    rows = training.coords[training.observed]
    places = grid.positions(in_grid_system(rows[some_of(len(rows), _PLACES)], training, grid.crs))
    y, x = (places / [grid.height, grid.width]).T
    a, b, _, d, e, _ = grid.transform[:6]
    aspect = np.hypot(b, e) * grid.height / (np.hypot(a, d) * grid.width)
    if grid.crs is not None and grid.crs.is_geographic:
        middle = grid.centres(np.array([grid.height / 2]), np.array([grid.width / 2]))[0, 1]
        aspect /= max(np.cos(np.radians(middle)), 0.2)
    corners = grid.centres(np.array([0, grid.height - 1]), np.array([0, grid.width - 1]))
    cell = metres_per_unit(corners, system_of(grid.crs, training), (a, d))
    if e > 0:  # the first row is the southernmost
        values, outside, y = values[::-1], outside[::-1], 1 - y
    if a < 0:  # the first column is the easternmost
        values, outside, x = values[:, ::-1], outside[:, ::-1], 1 - x
    return PredictionMap(
        band=band,
        values=listed(values, digits=2)
        if band != "predicted" or not training.classes
        else listed(_positions(values, predictor)),
        outside=["".join(np.where(row == 1, "x", "-")) for row in outside],
        aspect=float(aspect),
        width=float((cell or np.hypot(a, d)) * grid.width),
        in_metres=cell is not None,
        x=listed(x),
        y=listed(y),
    )


def _positions(coded: NDArray[np.float32], predictor: CellPredictor) -> Floats:
    """Each code's position among the classes."""
    return np.where(np.isnan(coded), np.nan, np.searchsorted(list(predictor.codes.values()), coded))
