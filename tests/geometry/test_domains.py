import json
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyogrio
import pyproj
import pytest
import rasterio
import shapely
from numpy.testing import assert_allclose, assert_array_equal

import foldwise as fw
from foldwise.core.errors import InputError
from foldwise.maps.domain import read_domain
from foldwise.splitters.spatial import KNNDM, NNDM
from foldwise.workflow.dataset import Dataset

WEST, SOUTH, SIDE = 450_000, 5_000_000, 40_000
SQUARE = shapely.box(WEST, SOUTH, WEST + SIDE, SOUTH + SIDE)
TO_DEGREES = pyproj.Transformer.from_crs(32633, 4326, always_xy=True)
GRID = (np.indices((50, 50)).reshape(2, -1).T + 0.5) * SIDE / 50 + (WEST, SOUTH)


def plots(crs=32633):
    rng = np.random.default_rng(0)
    xy = rng.uniform(5000, 35_000, (12, 2)).repeat(10, axis=0) + rng.normal(0, 500, (120, 2)) + (WEST, SOUTH)
    east, north = TO_DEGREES.transform(*xy.T) if crs == "lonlat" else xy.T
    frame = pl.DataFrame({"east": east, "north": north, "z": rng.normal(size=120), "a": rng.normal(size=120)})
    return Dataset(frame, target="z", coords=("east", "north"), crs=crs)


def save(path, shapes, crs):
    wkb = shapely.to_wkb(np.array(shapes))
    pyogrio.raw.write(path, wkb, [], [], geometry_type=shapes[0].geom_type, crs=f"EPSG:{crs}")
    return path


def test_a_splitter_takes_arrays_frames_and_files_alike(tmp_path):
    data, frame = plots(), pl.DataFrame({"id": range(2500), "y": GRID[:, 1], "x": GRID[:, 0]})
    frame.write_csv(tmp_path / "grid.csv")
    domains = [GRID, frame, pd.DataFrame(frame.to_dict()), tmp_path / "grid.csv", str(tmp_path / "grid.csv")]
    assert len({KNNDM(domain=domain).folds(data).details["w"] for domain in domains}) == 1


def test_a_domain_table_is_read_like_any_other_and_by_the_datasets_names(tmp_path):
    (tmp_path / "grid.txt").write_text("x;North;east\n1;5000000,5;450000,25\n2;5000001,5;450001,25\n")
    assert_array_equal(read_domain(tmp_path / "grid.txt", plots())[0], [450_000.25, 5_000_000.5])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("decimalLatitude,decimalLongitude", "{1},{0}"),
        ("depth;lat;lon", "3;{1};{0}"),
        ("north,east", "{1},{0}"),
    ],
)
def test_a_splitter_and_a_study_read_a_domain_table_by_its_names(tmp_path, header, line):
    data, path = plots("lonlat"), tmp_path / "grid.csv"
    degrees = np.column_stack(TO_DEGREES.transform(*GRID[::7].T))
    path.write_text("\n".join([header, *(line.format(*point) for point in degrees.tolist())]))
    assert KNNDM(domain=path).folds(data).details == KNNDM(domain=degrees).folds(data).details
    study = fw.Study(data, domain=path)
    expected = KNNDM(domain=degrees).folds(study).details
    assert KNNDM(domain=path).folds(study).details == study.evaluate("baseline").folds.details == expected


def test_nndm_on_one_polygon_is_nndm_on_points_spread_over_it():
    data = plots()
    by_polygon, by_points = (NNDM(domain=domain).folds(data) for domain in (SQUARE, GRID))
    assert by_polygon.details["median_radius"] == pytest.approx(by_points.details["median_radius"], rel=0.05)
    assert by_polygon.train_sizes.mean() == pytest.approx(by_points.train_sizes.mean(), rel=0.02)
    assert by_polygon.train_sizes.mean() < 115


@pytest.mark.parametrize("crs", [32633, "lonlat"])
@pytest.mark.parametrize("kind", ["projected", "degrees", "raster"])
def test_maps_in_any_system_cover_the_same_ground(tmp_path, kind, crs):
    # The square without its north-east quarter.
    shape = SQUARE - shapely.box(WEST + SIDE / 2, SOUTH + SIDE / 2, WEST + SIDE, SOUTH + SIDE)
    if kind == "raster":
        cells, path = np.ones((100, 100), dtype="int16"), tmp_path / "map.tif"
        cells[:50, 50:] = -1
        layout = {"transform": rasterio.Affine(400, 0, WEST, 0, -400, SOUTH + SIDE), "crs": "EPSG:32633"}
        with rasterio.open(
            path, "w", width=100, height=100, count=1, dtype="int16", nodata=-1, **layout
        ) as out:
            out.write(cells, 1)
    elif kind == "degrees":
        path = save(
            tmp_path / "map.geojson",
            [shapely.transform(shape, TO_DEGREES.transform, interleaved=False)],
            4326,
        )
    else:
        path = save(tmp_path / "map.gpkg", [shape], 32633)
    x, y = read_domain(path, plots(crs)).T
    x, y = TO_DEGREES.transform(x, y, direction="INVERSE") if crs == "lonlat" else (x, y)
    assert shapely.contains_xy(shape.buffer(50), x, y).all()
    assert_allclose([x.mean(), y.mean()], shape.centroid.coords[0], atol=600, rtol=0)


def test_a_polygon_in_degrees_is_covered_by_area():
    latitude = read_domain(shapely.box(0, 0, 40, 90), plots("lonlat"))[:, 1]
    assert np.mean(latitude > 30) == pytest.approx(0.5, abs=0.02)


def test_lines_and_points_are_domains_too(tmp_path):
    road = shapely.LineString([(WEST, SOUTH), (WEST + 100, SOUTH)])
    assert_allclose(read_domain(road, plots()).mean(axis=0), [WEST + 50, SOUTH])
    path = save(tmp_path / "places.gpkg", list(shapely.points(GRID[:9])), 32633)
    assert_allclose(read_domain(path, plots()), GRID[:9])


def test_bad_domains_are_refused(tmp_path):
    (tmp_path / "broken.gpkg").write_text("not a map")
    (tmp_path / "broken.tif").write_text("not a map")
    (tmp_path / "empty.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": []}))
    for domain, message in [
        (tmp_path / "absent.gpkg", "no domain file"),
        (tmp_path / "broken.gpkg", "can't be read as a map"),
        (tmp_path / "broken.tif", "can't be read as a raster"),
        (tmp_path / "empty.geojson", "no shape"),
        (save(tmp_path / "degrees.gpkg", [shapely.box(14, 45, 15, 46)], 4326), "give its EPSG code"),
        ([(14.5, 45.2)], "look like degrees"),
        (np.ones((4, 3)), "3 columns"),
        (pl.DataFrame({"a": [1], "b": [2], "c": [3]}), "not clear which"),
    ]:
        with pytest.raises(InputError, match=message):
            read_domain(domain, plots("planar"))


def test_without_the_geo_extra_a_map_gets_the_remedy(monkeypatch, tmp_path):
    monkeypatch.delitem(sys.modules, "foldwise.geometry.shapes", raising=False)
    for library in ("rasterio", "pyogrio"):
        monkeypatch.setitem(sys.modules, library, None)
    (tmp_path / "land.tif").touch()
    (tmp_path / "land.gpkg").touch()
    for domain in (tmp_path / "land.gpkg", tmp_path / "land.tif"):
        with pytest.raises(InputError, match=r'pip install "\.\[geo\]"'):
            read_domain(domain, plots())
