"""A map opens in a GIS with its place and classes, and leaves nothing behind when it is stopped."""

import sys
from concurrent.futures import CancelledError
from contextlib import contextmanager
from threading import Event
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
import rasterio
from matplotlib.colors import to_hex
from numpy.testing import assert_array_equal

import foldwise as fw
from foldwise.core.atomic_writes import replacing_path
from foldwise.core.colours import class_colours
from foldwise.maps import geotiff
from foldwise.maps.layers import find_layers
from foldwise.prediction.raster_map import CellPredictor

GREEN = np.tile(np.linspace(0, 2.99, 30, dtype="float32"), (20, 1))
CLASSES = ["crop & <hay>", "forêt", "water"]


def fitted(target, model):
    table = pl.DataFrame({"green": GREEN.ravel()[:90], "z": target})
    task = "regression" if model == "linear" else "classification"
    dataset = fw.Dataset(table, target="z", task=task)
    return fw.evaluate(dataset, model, cv=fw.KFold(2), n_jobs=1).select().fit()


def classifier(classes):
    return fitted([classes[int(value)] for value in GREEN.ravel()[:90]], "knn:k=1")


@pytest.fixture(scope="module")
def model():
    return fitted(GREEN.ravel()[:90] + np.sin(np.arange(90)), "linear")


def files_in(folder):
    return sorted(path.name for path in folder.iterdir())


def empty_raster(path, height, width):
    profile = {"count": 1, "dtype": "float32", "nodata": -1, "tiled": True, "sparse_ok": True}
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(1, 0, 5e5, 0, -1, 5e6)}
    rasterio.open(path, "w", height=height, width=width, **profile, **place).close()
    return path


@pytest.mark.parametrize(
    "crs",
    [
        "+proj=ob_tran +o_proj=longlat +o_lon_p=0 +o_lat_p=39.25 +lon_0=18 +datum=WGS84",
        "+proj=eqearth +lon_0=140 +datum=WGS84",
        'LOCAL_CS["the farm",UNIT["metre",1]]',
    ],
)
def test_a_map_keeps_any_system(model, save_raster, tmp_path, crs):
    path = save_raster("in/green.tif", GREEN, cell=0.1, west=0, north=5, crs=crs)
    with (
        rasterio.open(path) as layer,
        rasterio.open(model.predict_raster(path, tmp_path / "map.tif").path) as made,
    ):
        assert made.crs and made.crs == layer.crs
    assert not list(tmp_path.glob(".*"))
    with rasterio.open(
        model.predict_raster(save_raster("green.tif", GREEN), tmp_path / "map.tif").path
    ) as made:
        assert made.crs == "EPSG:32633"


@pytest.mark.parametrize("bands", [None, "predicted"])
@pytest.mark.parametrize("classes", [CLASSES, [10, 20, 300]])
def test_a_class_map_has_names_and_colours(save_raster, tmp_path, bands, classes):
    green = np.where(np.indices(GREEN.shape)[0] == 0, np.nan, GREEN)
    path = (
        classifier(classes)
        .predict_raster(save_raster("green.tif", green), tmp_path / "map.tif", bands=bands)
        .path
    )
    codes = [0, 1, 2] if classes is CLASSES else classes
    assert find_layers(path)[0].categories == dict(zip(codes, map(str, classes), strict=True))
    with rasterio.open(path) as raster:
        assert tuple(to_hex(np.divide(raster.colormap(1)[code], 255)) for code in codes) == class_colours(3)
        assert raster.dtypes[0] == ("uint8" if bands and classes is CLASSES else "float32")
        read = raster.read(1, masked=True)
    assert read.mask[0].all() and not read.mask[1:].any()
    assert_array_equal(read[1:], np.array(codes)[GREEN[1:].astype(int)])
    entries = ElementTree.parse(tmp_path / "map.qml").iterfind(".//paletteEntry")
    style = [(int(entry.get("value")), entry.get("label"), entry.get("color")) for entry in entries]
    assert style == list(zip(codes, map(str, classes), class_colours(3), strict=True))


def test_classes_that_cant_index_a_palette_are_still_named(save_raster, tmp_path):
    made = classifier([-1, 0, 1]).predict_raster(save_raster("green.tif", GREEN), tmp_path / "map.tif")
    assert find_layers(made.path)[0].categories == {-1: "-1", 0: "0", 1: "1"}


def test_an_old_legend_goes_but_a_users_style_stays(model, save_raster, tmp_path):
    green, path = save_raster("in/green.tif", GREEN), tmp_path / "map.tif"
    classifier(CLASSES).predict_raster(green, path)
    model.predict_raster(green, path)
    assert files_in(tmp_path) == ["in", "map.tif"]
    (tmp_path / "map.qml").write_text("<qgis/>")
    classifier(CLASSES).predict_raster(green, path)
    assert (tmp_path / "map.qml").read_text() == "<qgis/>"


def test_every_class_has_its_own_colour_and_none_is_grey():
    colours = class_colours(200)
    assert (
        len(set(colours)) == 200 and min(np.ptp(list(bytes.fromhex(colour[1:]))) for colour in colours) > 60
    )


@pytest.mark.parametrize(
    ("shape", "limit"), [((40_000, 40_000), "1,000,000,000"), ((300, 600_000), "500,000")]
)
def test_a_map_past_the_limit_is_refused(model, tmp_path, shape, limit):
    def never(*_):
        raise AssertionError

    with pytest.raises(fw.InputError, match=f"the limit is {limit}; crop"):
        model.predict_raster(
            empty_raster(tmp_path / "green.tif", *shape), tmp_path / "map.tif", progress=never
        )
    assert files_in(tmp_path) == ["green.tif"]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_stopped_map_writes_no_more_tiles(model, tmp_path, monkeypatch, n_jobs):
    sizes = []

    @contextmanager
    def measured(path):
        with replacing_path(path) as partial:
            try:
                yield partial
            finally:
                sizes.append(partial.stat().st_size)

    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(geotiff, "replacing_path", measured)
    green = empty_raster(tmp_path / "green.tif", 8192, 2048)
    with pytest.raises(KeyboardInterrupt):
        model.predict_raster(green, tmp_path / "map.tif", bands="predicted", n_jobs=n_jobs, progress=stop)
    assert sizes[0] < 20_000  # its 256 empty tiles would take ten times that
    assert files_in(tmp_path) == ["green.tif"]


def test_a_thread_leaves_its_window_when_the_map_is_stopped(model, save_raster):
    predictor, stopped = (
        CellPredictor(model, find_layers(save_raster("green.tif", GREEN)), level=0.9),
        Event(),
    )
    stopped.set()
    with pytest.raises(CancelledError):
        predictor.predict(GREEN[None], np.arange(20.0), np.arange(30.0), stopped)


@pytest.mark.skipif(sys.platform == "win32", reason="there, only an open file is in use")
def test_a_killed_maps_file_is_tidied_but_not_a_running_ones(model, save_raster, tmp_path):
    killed, users = tmp_path / f".{'a1' * 16}.partial", tmp_path / ".thesis.partial"
    for path in (killed, users):
        path.write_text("half")
    with replacing_path(tmp_path / "other.tif") as running:
        with rasterio.open(running, "w", **rasterio.open(save_raster("green.tif", GREEN)).profile) as raster:
            raster.write(GREEN, 1)
        model.predict_raster(tmp_path / "green.tif", tmp_path / "map.tif")
        assert set(tmp_path.glob(".*")) == {running, users}


@pytest.mark.slow
@pytest.mark.parametrize(("crs", "cell", "metres"), [(32633, 100, 100), (3857, 100, 64.3), (4326, 0.01, 715)])
def test_maps_in_the_report_have_a_true_scale(save_raster, crs, cell, metres):
    west, north = {32633: (5e5, 5.5e6), 3857: (1.6e6, 6.446e6), 4326: (15, 50.1)}[
        crs
    ]  # near 50 degrees north
    path = save_raster("green.tif", GREEN, cell=cell, west=west, north=north, crs=crs)
    row, column = np.indices((20, 30)).reshape(2, -1)[:, ::7]
    cover = [CLASSES[int(value)] for value in GREEN[row, column]]
    plots = pl.DataFrame({"x": west + cell * (column + 0.5), "y": north - cell * (row + 0.5), "z": cover})
    dataset = fw.Dataset(plots, target="z", rasters=path, crs=crs)
    selection = fw.evaluate(dataset, "knn:k=1", cv=fw.KFold(2), n_jobs=1).select()
    for name in ("prediction_map", "errors", "map"):
        figure = selection.plot(name)
        axes = figure.axes[0]
        (bar,) = [line for line in axes.lines if line.get_gid() == "scale"]
        (words,) = [
            text.get_text().split() for text in axes.texts if text.get_text().endswith(("0 m", " km"))
        ]
        per_inch = float(words[0]) * {"m": 1, "km": 1000}[words[1]] / np.ptp(bar.get_xdata())
        if name == "prediction_map":
            inches = axes.get_position().width * figure.get_figwidth() / 30
            assert tuple(map(to_hex, axes.images[0].to_rgba(np.arange(3)))) == class_colours(3)
        else:
            dots = [line.get_xdata() for line in axes.lines if line.get_linestyle() == "None"]
            across = np.concatenate([x[:-1] for x in dots] if name == "errors" else dots[: len(dots) // 2])
            inches = np.ptp(across) / 29
        assert inches * per_inch == pytest.approx(metres, rel=0.01), name


@pytest.mark.slow
@pytest.mark.parametrize(("east", "north"), [(1, 1), (-1, -1)])
def test_the_reports_map_has_north_up_and_east_right_however_it_is_stored(save_raster, east, north):
    row, column = np.indices((20, 30))
    height = row + 100.0 * column
    plots = pl.DataFrame(
        {
            "x": 500_050.0 + 100 * column.ravel(),
            "y": 4_999_950.0 - 100 * row.ravel(),
            "z": height.ravel() + 0.5,
        }
    )[::7]
    left, top = 501_500 - 1500 * east, 4_999_000 - 1000 * north
    transform = rasterio.Affine(100 * east, 0, left, 0, 100 * north, top)
    path = save_raster("height.tif", height[::-north, ::east], transform=transform)
    dataset = fw.Dataset(plots, target="z", rasters=path)
    axes = fw.evaluate(dataset, "linear", cv=fw.KFold(2), n_jobs=1).select().plot("prediction_map").axes[0]
    np.testing.assert_allclose(axes.images[0].get_array(), height, atol=10)  # the preview is rounded
    np.testing.assert_allclose(axes.lines[0].get_xdata(), (plots["x"] - 500_000) / 3000, atol=0.001)
