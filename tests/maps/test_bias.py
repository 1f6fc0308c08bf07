"""Background that is drawn in proportion to a layer of effort."""

import numpy as np
import polars as pl
import pytest
import rasterio
from scipy.stats import spearmanr

import foldwise as fw

SIDE = 150


def records(rows, columns):
    return pl.DataFrame({"x": 500_050.0 + 100 * columns, "y": 4_999_950.0 - 100 * rows})


@pytest.fixture
def drawn(save_raster, tmp_path):
    """The dataset, and the columns of its background cells."""
    save_raster("layers/rain.tif", np.random.default_rng(0).normal(size=(SIDE, SIDE)))

    def draw(count, bias):
        presences = records(np.arange(30), np.full(30, 140))
        data = fw.Dataset(presences, rasters=tmp_path / "layers", draw_background=count, bias=bias)
        return data, ((data.data.coords[data.data.y == 0, 0] - 500_000) // 100).astype(int)

    return draw


def test_background_follows_a_coarser_layer_that_is_no_predictor(drawn, save_raster):
    effort = np.tile([np.nan, 0, 1, 3, 6], (5, 1))
    data, columns = drawn(1500, save_raster("layers/effort.tif", effort * 1e-4, cell=3000))
    assert data.data.features == ("rain",) and len(columns) == 1500
    assert np.bincount(columns // 30) / 1500 == pytest.approx([0, 0, 0.1, 0.3, 0.6], abs=0.03)
    assert set(drawn(500, save_raster("layers/effort.tif", effort, cell=3000))[1]) <= set(columns)


def test_too_many_cells_would_even_out_the_bias_so_fewer_are_drawn(drawn, save_raster):
    data, columns = drawn(20_000, save_raster("effort.tif", np.tile([1.0, 1, 1, 1, 16], (5, 1)), cell=3000))
    assert len(columns) > 4_000 and np.mean(columns >= 120) == pytest.approx(0.8, abs=0.035)
    assert any("more would even that out" in note for note in data.notes)


def test_area_still_counts_on_a_grid_in_degrees(save_raster):
    grid = {"crs": 4326, "cell": 0.5, "west": 0, "north": 80}
    rain = save_raster("rain.tif", np.random.default_rng(0).normal(size=(160, 160)), **grid)
    effort = save_raster("effort.tif", np.repeat([4.0, 1], 80)[:, None] * np.ones(160), **grid)
    presences = pl.DataFrame({"lon": np.arange(30) + 0.2, "lat": np.full(30, 20.2)})
    data = fw.Dataset(presences, rasters=rain, draw_background=3000, bias=effort).data
    north, south = np.diff(np.sin(np.radians([80, 40, 0]))) * [4, 1]
    assert np.mean(data.coords[data.y == 0, 1] > 40) == pytest.approx(north / (north + south), abs=0.025)


@pytest.mark.parametrize(
    ("effort", "message"),
    [
        (np.tile([-1.0, 1, 1, 1, 1], (5, 1)), "can't be negative"),
        (np.tile([1.0, 1, 1, 1, 0], (5, 1)), "0 or missing under 30 of the 30"),
        (np.ones((2, 5, 5)), "takes one layer"),
    ],
)
def test_a_layer_that_is_no_effort_is_refused(drawn, save_raster, effort, message):
    with pytest.raises(fw.InputError, match=message):
        drawn(100, save_raster("effort.tif", effort, cell=3000))


def test_it_needs_drawn_background(drawn, save_raster):
    with pytest.raises(fw.InputError, match="--draw-background"):
        drawn(None, save_raster("effort.tif", np.ones((5, 5)), cell=3000))


@pytest.mark.slow
def test_the_map_of_biased_records_comes_nearer_the_truth(save_raster, tmp_path):
    rng = np.random.default_rng(0)
    rain, height = rng.normal(size=(2, SIDE, SIDE))
    truth, effort = np.exp(rain), np.exp(-1.2 * height)  # people keep to the valleys
    layers = [save_raster("rain.tif", rain), save_raster("height.tif", height)]
    chance = (truth * effort).ravel()
    presences = records(*np.divmod(rng.choice(SIDE**2, 200, replace=False, p=chance / chance.sum()), SIDE))
    agreement = []
    for bias in (None, save_raster("effort.tif", effort)):
        data = fw.Dataset(presences, rasters=layers, draw_background=2000, bias=bias)
        model = fw.evaluate(data, ["logistic"], cv=2, n_jobs=1).select().fit()
        with rasterio.open(
            model.predict_raster(layers, tmp_path / "map.tif", bands="suitability").path
        ) as made:
            agreement.append(spearmanr(made.read(1).ravel(), truth.ravel()).statistic)
    assert agreement[0] < 0.75 and agreement[1] > 0.95
