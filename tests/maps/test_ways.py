"""However a field is written, it gives the values of a plain read, and the same map."""

import numpy as np
import polars as pl
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.warp import transform as reproject

import foldwise as fw

from .ways import FIELD, Way

CELLS = np.argwhere(np.ones(FIELD.shape))


def plain_read(path, way, lonlat):
    with rasterio.open(path) as raster:
        at = way.bands - 1
        values = raster.read(way.bands, masked=True).astype(float).filled(np.nan)
        if way.gaps == "alpha":
            values[raster.read(raster.count) == 0] = np.nan
        x, y = np.array(reproject("EPSG:4326", raster.crs, *lonlat.T))
        if raster.crs.is_geographic:
            x = (x - raster.bounds.left) % 360 + raster.bounds.left
        row, column = np.array(rasterio.transform.rowcol(raster.transform, x, y), dtype=int)
        return values[row, column] * raster.scales[at] + raster.offsets[at]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60))
def test_one_field_written_in_many_ways(tmp_path, seed):
    way = Way.from_seed(seed)
    paths, lonlat = way.write(tmp_path), way.points(CELLS)
    expected = plain_read(paths[0], way, lonlat)
    assert_array_equal(expected, FIELD.ravel(), str(way))
    table = pl.DataFrame({"lon": lonlat[:, 0], "lat": lonlat[:, 1], "z": np.nan_to_num(2 * expected + 1)})
    dataset = fw.Dataset(table, target="z", rasters=paths, features=[way.name, "other"])
    read = dataset.data.X[:, dataset.data.features.index(way.name)]
    assert_array_equal(read, expected[~np.isnan(expected)], str(way))

    model = fw.evaluate(dataset, "linear", cv=fw.KFold(2), n_jobs=1).select().fit()
    made = model.predict_raster(paths, tmp_path / "map.tif", bands="predicted", n_jobs=1)
    with rasterio.open(made.path) as raster:
        x, y = rasterio.transform.xy(raster.transform, *np.indices(raster.shape).reshape(2, -1))
        truth = 2 * way.field_at(x, y, raster.crs) + 1
        assert_allclose(raster.read(1).ravel(), truth, atol=1e-3, err_msg=str(way))
    assert made.cells >= len(read)
