import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent

# Test workers share the cores, and thread pools only slow tables this small.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"):
    os.environ.setdefault(variable, "1")
threadpool_limits(1)
# As in the command: collecting the libraries' many small objects is slow and frees little.
gc.set_threshold(100_000)


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's data, which is not part of the project."""
    folder = Path(os.environ.get("FOLDWISE_REFERENCE", ROOT.parent / "shared"))
    if not (folder / "data").is_dir():
        reason = "needs the reference data; set FOLDWISE_REFERENCE to its folder"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return folder


@pytest.fixture
def tmp_path(tmp_path):
    """A study counts the openings of those beside it, so no test's folder may sit beside another's."""
    (tmp_path / "own").mkdir()
    return tmp_path / "own"


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture
def save_raster(tmp_path):
    """Writes (rows, columns) or (bands, rows, columns), by default in 100 m cells of UTM zone 33."""
    import rasterio

    def save(name, values, *, cell=100, west=500_000, north=5_000_000, crs=32633, edit=None, **profile):
        path, values = tmp_path / name, values.reshape(-1, *values.shape[-2:])
        path.parent.mkdir(exist_ok=True)
        profile = {"transform": rasterio.Affine(cell, 0, west, 0, -cell, north), "driver": "GTiff", **profile}
        count, height, width = values.shape
        shape = {"count": count, "height": height, "width": width, "dtype": values.dtype}
        with rasterio.open(
            path, "w", crs=f"EPSG:{crs}" if isinstance(crs, int) else crs, **shape, **profile
        ) as raster:
            raster.write(values)
            if edit:
                edit(raster)
        return path

    return save


@pytest.fixture
def landscape(save_raster, tmp_path, monkeypatch):
    """A made-up species: records.csv, and the rasters of `present` and a warmer `future`. Gives the truth."""
    import numpy as np
    import polars as pl
    from pyproj import Transformer
    from scipy.ndimage import gaussian_filter

    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    wet, warm, ground = (gaussian_filter(rng.normal(size=(110, 130)), 3) for _ in range(3))
    rain, heat = (
        (900 + 200 * wet / wet.std()).astype("float32"),
        (12 + 3 * warm / warm.std()).astype("float32"),
    )
    soil = (np.digitize(ground, np.quantile(ground, [0.3, 0.7])) * 10 + 10).astype("int16")
    truth = np.exp(-(((heat - 14) / 2) ** 2) + (rain - 900) / 250) * np.where(soil == 20, 1, 0.3)
    rain[:20, :30], truth[:20, :30] = -9999, np.nan  # the sea
    for folder, warming in (("present", 0), ("future", 7)):
        save_raster(f"{folder}/rain.tif", rain, nodata=-9999)
        save_raster(f"{folder}/temperature.tif", heat + warming)
        save_raster(f"{folder}/soil.tif", soil)
    chance = np.nan_to_num(truth).ravel().astype(float)
    row, column = np.divmod(rng.choice(truth.size, 120, replace=False, p=chance / chance.sum()), 130)
    to_degrees = Transformer.from_crs(32633, 4326, always_xy=True)
    lon, lat = to_degrees.transform(500_030 + 100 * column, 4_999_970 - 100 * row)
    pl.DataFrame({"longitude": lon, "latitude": lat}).write_csv("records.csv")
    return truth
