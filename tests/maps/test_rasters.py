"""Layers are read as their files mean them, and cells are drawn by area."""

import numpy as np
import pytest
import rasterio
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyproj import Transformer

import foldwise as fw
from foldwise.core.data import Data
from foldwise.maps import rasters as module
from foldwise.maps.band_reader import FillValues
from foldwise.maps.cell_samples import draw_cells
from foldwise.maps.layers import find_layers
from foldwise.maps.rasters import Rasters
from foldwise.report.notes import worded

NUMBERED = np.arange(40 * 60, dtype="float32").reshape(40, 60)
PLANAR = Data(X=np.empty((0, 0)), y=np.empty(0), features=())


def whole(rasters):
    values = np.full((len(rasters.layers), rasters.grid.height, rasters.grid.width), -1.0)
    for (rows, columns), part in zip(rasters.windows(), rasters.read(rasters.windows()), strict=True):
        values[:, rows, columns] = part
    return values


def test_layers_are_named_by_stem_or_description(save_raster, tmp_path):
    save_raster("in/rain.TIF", NUMBERED)
    save_raster("in/bio.tif", np.array([NUMBERED] * 2), edit=lambda it: it.set_band_description(1, "heat"))
    save_raster("in/height.asc", NUMBERED, driver="AAIGrid")
    (tmp_path / "in/._rain.tif").write_text("what macOS leaves on a memory stick")
    rasters = Rasters(find_layers(tmp_path / "in"))
    assert rasters.names == ("heat", "bio_2", "height", "rain") and not rasters.notes
    assert (whole(rasters) == NUMBERED).all()


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize(
    "kind", ["declared", "nan", "code", "stated", "extreme", "largest", "mask", "scaled"]
)
def test_no_data_in_all_its_forms(save_raster, kind, aligned):
    gap = NUMBERED % 7 == 0
    fill = {"declared": -1, "nan": np.nan, "code": -9999, "stated": -99.9, "extreme": -3.4e38, "scaled": -1}
    values, how = np.where(gap, fill.get(kind, 5), NUMBERED).astype("float32"), {}
    if kind in ("declared", "scaled"):
        values, how = values.astype("int16"), {"nodata": -1}
    if kind == "largest":
        values = np.where(gap, 65535, NUMBERED).astype("uint16")
    if kind == "mask":
        how = {"edit": lambda it: it.write_mask(~gap)}
    if kind == "scaled":
        how["edit"] = lambda it: (setattr(it, "scales", [0.1]), setattr(it, "offsets", [-273.0]))
    paths = [save_raster("a.tif", values, **how)] + [
        save_raster("b.tif", np.ones((90, 120)), cell=50)
    ] * aligned
    found = whole(Rasters(find_layers(paths), FillValues.of(fw.ReadOptions(missing=[-99.9]))))[0]
    expected = np.where(gap, np.nan, NUMBERED * np.float64(0.1) - 273 if kind == "scaled" else NUMBERED)
    if aligned:
        expected = np.vstack([np.kron(expected, np.ones((2, 2))), np.full((10, 120), np.nan)])
    np.testing.assert_allclose(found, expected)


def test_another_system_is_aligned_by_the_cell_that_holds_each_centre(save_raster):
    coarse = save_raster("a.tif", NUMBERED.astype("int16"), cell=0.002, west=14.99, north=45.16, crs=4326)
    rasters = Rasters(find_layers([coarse, save_raster("b.tif", np.ones((300, 70)), cell=40)]))
    assert "Aligned 'a' to the grid of 'b'" in worded(rasters.notes[0])
    row, column = np.indices((300, 70))
    lon, lat = Transformer.from_crs(32633, 4326, always_xy=True).transform(
        500_020 + 40 * column, 4_999_980 - 40 * row
    )
    down, across = (45.16 - lat) // 0.002, (lon - 14.99) // 0.002
    expected = np.where(down < 40, down * 60 + across, np.nan)
    assert 0.3 < np.isnan(expected).mean() < 0.6
    np.testing.assert_array_equal(whole(rasters)[0], expected)


def test_a_half_cell_shift_is_another_grid_and_needs_a_system(save_raster):
    first, shifted = save_raster("a.tif", NUMBERED), save_raster("b.tif", NUMBERED, west=500_060, crs=None)
    assert (
        Rasters(find_layers([first, save_raster("c.tif", NUMBERED, west=500_000.01, crs=None)])).notes == []
    )
    with pytest.raises(fw.InputError, match="'b' has no coordinate system"):
        Rasters(find_layers([first, shifted]))
    found = whole(Rasters(find_layers([save_raster("a.tif", NUMBERED, crs=None), shifted])))
    assert np.isnan(found[1][:, 0]).all() and (found[1][:, 1:] == NUMBERED[:, :-1]).all()


@pytest.mark.slow
@settings(suppress_health_check=list(HealthCheck), max_examples=12)
@given(
    st.integers(0, 99), st.booleans(), st.sampled_from([1_000, 2**17]), st.floats(-0.3, 0.3), st.booleans()
)
def test_points_read_what_rasterio_samples(save_raster, monkeypatch, seed, tiled, at_once, shear, south_up):
    monkeypatch.setattr(module, "_VALUES_AT_ONCE", at_once)
    rng = np.random.default_rng(seed)
    values = rng.random((300, 530), dtype="float32")
    transform = rasterio.Affine(10, shear, 1000, shear, 10 if south_up else -10, 5000)
    path = save_raster("a.tif", values, transform=transform, tiled=tiled)
    rasters, xy = Rasters(find_layers(path)), rng.uniform([500, 1500], [7000, 8500], (200, 2))
    with rasterio.open(path) as raster:
        expected = np.ma.concatenate(list(raster.sample(xy, masked=True))).filled(np.nan)
    np.testing.assert_array_equal(rasters.at(rasters.grid.cells(xy))[0], expected)
    assert (whole(rasters) == values).all()


def test_longitudes_may_run_from_0_to_360(save_raster):
    path = save_raster("a.tif", np.tile(np.arange(360.0), (180, 1)), cell=1, west=0, north=90, crs=4326)
    rasters = Rasters(find_layers(path))
    assert rasters.at(rasters.grid.cells(np.array([[-0.5, 0], [10.5, 0], [190.5, 0]]))).tolist() == [
        [359, 10, 190]
    ]


def test_cells_are_drawn_by_area_and_only_where_there_are_values(save_raster):
    values = np.ones((180, 360))
    values[90:] = np.nan
    rasters = Rasters(find_layers(save_raster("a.tif", values, cell=1, west=-180, north=90, crs=4326)))
    for count, drawn in ((2_000, 2_000), (10_000, 10_000), (30_000, 32_400 * 2 / np.pi)):
        cells = draw_cells(rasters, count, PLANAR)
        latitude = 89.5 - cells // 360
        assert len(set(cells)) == pytest.approx(drawn, rel=0.01) and latitude.min() > 0
        assert np.mean(latitude > 30) == pytest.approx(
            0.5, abs=0.025
        )  # a third of the cells is half the area
        assert np.mean(latitude > 60) == pytest.approx(1 - np.sin(np.pi / 3), abs=0.02)


def test_the_draw_doesnt_depend_on_how_the_file_is_stored(save_raster, monkeypatch):
    values = np.ones((300, 600), dtype="uint8")
    striped = draw_cells(Rasters(find_layers(save_raster("a.tif", values))), 500, PLANAR)
    monkeypatch.setattr(module, "_VALUES_AT_ONCE", 2**16)
    tiled = Rasters(find_layers(save_raster("b.tif", values, tiled=True)))
    assert len(tiled.windows()) == 6 and (draw_cells(tiled, 500, PLANAR) == striped).all()
