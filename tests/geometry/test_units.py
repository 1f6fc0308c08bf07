"""Distances are metres on the ground and areas are true, whatever the coordinate system."""

import re

import numpy as np
import polars as pl
import pyogrio
import pyproj
import pytest
import rasterio
import shapely
from numpy.testing import assert_allclose, assert_array_equal

import foldwise as fw
from foldwise.maps.domain import read_domain
from foldwise.splitters import parse

RNG = np.random.default_rng(0)
NEW_YORK, PARIS = (RNG.uniform(-0.2, 0.2, (80, 2)) + each for each in [(-73.8, 40.8), (2.4, 48.8)])
NORTH_OF_50 = (np.sin(np.radians(75)) - np.sin(np.radians(50))) / np.sin(np.radians(75))


def moved(xy, source, target):
    return np.column_stack(pyproj.Transformer.from_crs(source, target, always_xy=True).transform(*xy.T))


def at(xy, crs="lonlat"):
    values = np.random.default_rng(1).normal(size=(len(xy), 2))
    return fw.Dataset.from_arrays(values[:, :1], values[:, 1], coords=xy, crs=crs)


def save(path, shape, crs, layer=None):
    wkb = shapely.to_wkb(np.array([shape]))
    pyogrio.raw.write(path, wkb, [], [], layer=layer, geometry_type=shape.geom_type, crs=f"EPSG:{crs}")
    return path


def save_raster(path, bounds, crs):
    transform = rasterio.transform.from_bounds(*bounds, 100, 100)
    with rasterio.open(
        path, "w", width=100, height=100, count=1, dtype="uint8", transform=transform, crs=crs
    ) as out:
        out.write(np.ones((100, 100), dtype="uint8"), 1)
    return path


@pytest.mark.parametrize(
    ("degrees", "crs"),
    [
        (NEW_YORK, 4326),
        (NEW_YORK, 32618),
        (NEW_YORK, 3857),
        (NEW_YORK, 2263),
        (PARIS, 4807),
        (PARIS * (1, 1.8), 4807),
    ],
    ids=["degrees", "UTM", "Web Mercator", "feet", "grads", "over 90 grads"],
)
def test_distances_are_metres_on_the_ground(degrees, crs):
    data, pairs = at(moved(degrees, 4326, crs), crs), np.indices((80, 80))
    true = pyproj.Geod(ellps="WGS84").inv(*degrees[pairs[0]].T, *degrees[pairs[1]].T)[2]
    for radius in ("5km", 5000):
        folds = fw.Buffered(radius).folds(data)
        assert folds.description.endswith("5 km")
        for train, (row,) in folds:
            assert true[row, train].min() > 4970 and np.delete(true[row], train).max() < 5030
    found = fw.diagnostics.distances(data, domain=moved(degrees[:9] + 0.01, 4326, crs))
    assert found.to_dict()["unit"] == "m" and found.domain.max() < 1500
    assert_allclose(found.sample, np.sort(true, axis=1)[:, 1], rtol=0.006)


@pytest.mark.parametrize("kind", ["file", "raster", "geometry"])
@pytest.mark.parametrize("crs", [3857, 4807, 4326])
def test_a_domain_is_covered_by_true_area(tmp_path, crs, kind):
    box = shapely.box(*moved(np.array([[5.0, 0], [40, 75]]), 4326, crs).ravel())
    data = at(moved(PARIS, 4326, crs), crs)
    if kind != "geometry":
        box = (
            save(tmp_path / "a.gpkg", box, crs)
            if kind == "file"
            else save_raster(tmp_path / "a.tif", box.bounds, f"EPSG:{crs}")
        )
    latitude = moved(read_domain(box, data), crs, 4326)[:, 1]
    assert np.mean(latitude > 50) == pytest.approx(NORTH_OF_50, abs=0.01)


@pytest.mark.parametrize(
    "text", ["blocks:size={}", "buffered:{}", "nndm:phi={}", "blocks:size=12km,buffer={}"]
)
def test_a_distance_may_have_a_unit(text):
    spellings = (8046.72, "5mi", "8.04672 km", "26400ft", "8046.72m")
    folds = [parse(text.format(each)).folds(at(PARIS)) for each in spellings]
    for each in folds[1:]:
        assert_array_equal(each.train_sizes, folds[0].train_sizes)
        assert each.description == folds[0].description


def test_a_unit_needs_to_know_the_coordinates_own():
    with pytest.raises(fw.InputError, match="units are not known; give their EPSG code"):
        fw.Buffered("5km").folds(at(PARIS, "planar"))


@pytest.mark.parametrize("rows_per_site", [1, 4])
def test_blocks_that_gather_no_neighbours_are_refused_with_a_size_that_works(rows_per_site):
    data = at(PARIS.repeat(rows_per_site, axis=0))
    with pytest.raises(fw.InputError, match=r"Blocks of 0\.5 m .* in metres") as refusal:
        fw.SpatialBlocks(size=0.5).folds(data)
    advised = re.search(r"size=[^,]+", str(refusal.value))[0]
    assert parse(f"blocks:{advised}").folds(data).details["blocks"] < 40


def test_default_blocks_gather_neighbours_without_autocorrelation():
    assert 10 <= fw.SpatialBlocks().folds(at(PARIS)).details["blocks"] < 40


@pytest.mark.parametrize("splitter", [fw.KNNDM, fw.NNDM])
def test_a_domain_in_other_units_is_refused_with_its_distance(splitter):
    xy = moved(NEW_YORK, 4326, 32618)
    gap = np.linalg.norm(xy[:, None] - xy / 1000, axis=2).min()
    with pytest.raises(fw.InputError, match=f"{gap:,.0f} units from the nearest row"):
        splitter(domain=xy / 1000).folds(at(xy, "planar"))
    with pytest.raises(fw.InputError, match=r"5,9\d\d km|6,\d\d\d km"):
        fw.Study(at(PARIS), domain=PARIS[:, ::-1])


def test_a_domain_that_reaches_far_beyond_the_rows_is_a_finding():
    def codes(domain):
        selection = fw.evaluate(at(PARIS), "linear", domain=domain).select()
        return {each["code"]: each["evidence"] for each in selection.findings}

    assert codes(shapely.box(-2, 44, 7, 52))["domain-out-of-reach"]["median_domain"] > 200_000
    assert "domain-out-of-reach" not in codes(shapely.box(2.2, 48.6, 2.6, 49)) | codes(None)


@pytest.mark.parametrize("crs", [4326, 3460])
def test_an_uncut_polygon_goes_the_short_way_over_the_antimeridian(tmp_path, crs):
    rows = RNG.uniform((177, -19), (182, -15), (60, 2))
    path = save(tmp_path / "fiji.geojson", shapely.box(176, -20, -178, -14), 4326)
    lon = moved(read_domain(path, at(moved(rows, 4326, crs), crs)), crs, 4326)[:, 0] % 360
    assert_allclose(np.percentile(lon, [0, 50, 100]), [176, 179, 182], atol=0.1)


@pytest.mark.parametrize("edge", [170, 180])
def test_a_polygon_around_most_of_the_globe_stays_so(edge):
    lon = read_domain(shapely.box(-edge, 0, edge, 60), at(PARIS))[:, 0]
    assert_allclose(np.percentile(lon, [25, 75]), [-edge / 2, edge / 2], atol=3)


def test_several_layers_get_a_question_whose_answer_works(tmp_path):
    path = save(tmp_path / "maps.gpkg", shapely.box(0, 40, 1, 41), 4326, "county")
    save(path, shapely.box(2, 48, 3, 49), 4326, "park")
    with pytest.raises(fw.InputError, match=r"'county'.* 'park'") as question:
        read_domain(path, at(PARIS))
    assert read_domain(str(question.value).split("'")[-2], at(PARIS))[:, 0].max() < 1
    assert_allclose(read_domain(f"{path}:park", at(PARIS)).mean(axis=0), [2.5, 48.5], atol=0.01)
    with pytest.raises(fw.InputError, match="did you mean 'park'"):
        read_domain(f"{path}:parc", at(PARIS))


@pytest.mark.parametrize("crs", ["planar", 32618])
def test_a_raster_on_a_local_grid_is_in_the_tables_coordinates(tmp_path, crs):
    xy = moved(NEW_YORK, 4326, 32618)
    path = save_raster(
        tmp_path / "a.tif", (*xy.min(axis=0), *xy.max(axis=0)), 'LOCAL_CS["site",UNIT["metre",1]]'
    )
    middle = (xy.min(axis=0) + xy.max(axis=0)) / 2
    assert_allclose(read_domain(path, at(xy, crs)).mean(axis=0), middle, rtol=0, atol=300)


def test_a_domains_headings_may_carry_units():
    frame = pl.DataFrame({"Northing (m)": [5e6], "Easting (m)": [4e5]})
    assert read_domain(frame, at(PARIS * 1e4, "planar")).tolist() == [[4e5, 5e6]]
