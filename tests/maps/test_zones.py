"""Cells' areas on the ground, and the zones that hold them."""

import geopandas
import numpy as np
import pyproj
import pytest
import shapely

from foldwise.core.errors import InputError
from foldwise.maps.layers import find_layers
from foldwise.maps.rasters import Rasters
from foldwise.maps.zone_sums import zone_members, zone_sums
from foldwise.maps.zones import Zones

EARTH_KM2 = 510_065_621.7


def km2(rasters, zones=None):
    return zone_sums(rasters, zones, lambda cells: cells.km2.sum(keepdims=True), 1)[:, 0]


def on_the_ground(shape, crs):
    outline = geopandas.GeoSeries([shape], crs=crs).segmentize(shape.length / 4000).to_crs(4326)[0]
    return abs(pyproj.Geod(ellps="WGS84").geometry_area_perimeter(outline)[0]) / 1e6


@pytest.mark.parametrize(
    ("crs", "cell", "west", "north"),
    [
        (4326, 0.05, 170, 80),
        (3857, 5000, 0, 1.2e7),
        (32633, 30, 2e5, 5e6),
        (2263, 100, 1e6, 2e5),
        (3031, 4000, -6e5, 6e5),
    ],
)
def test_cells_count_by_their_area_on_the_ellipsoid(save_raster, crs, cell, west, north):
    path = save_raster("map.tif", np.ones((300, 280)), crs=crs, cell=cell, west=west, north=north)
    frame = shapely.box(west, north - 300 * cell, west + 280 * cell, north)
    assert km2(Rasters(find_layers(path))) == pytest.approx([on_the_ground(frame, crs)], rel=2e-4)


def test_the_globe_and_a_zone_over_the_antimeridian(save_raster):
    rasters = Rasters(
        find_layers(save_raster("map.tif", np.ones((180, 360)), crs=4326, cell=1, west=-180, north=90))
    )
    assert km2(rasters) == pytest.approx([EARTH_KM2], rel=1e-4)
    pacific = shapely.Polygon([(170, 10), (-170, 10), (-170, 40), (170, 40)])
    zones = Zones.read(geopandas.GeoDataFrame(geometry=[pacific], crs=4326), None, rasters.grid)
    assert zones.sizes == pytest.approx([20 * 30])
    assert km2(rasters, zones) == pytest.approx([on_the_ground(shapely.box(0, 10, 20, 40), 4326)], rel=1e-4)


@pytest.mark.parametrize(("cell", "rows", "north"), [(30, 6, 90), (4, 46, 92)])
def test_coarse_cells_and_those_on_the_poles_add_up_to_the_globe(save_raster, cell, rows, north):
    path = save_raster("map.tif", np.ones((rows, 360 // cell)), crs=4326, cell=cell, west=0, north=north)
    assert km2(Rasters(find_layers(path))) == pytest.approx([EARTH_KM2], rel=2e-4)


def test_zones_hold_the_cells_whose_centres_they_cover(save_raster):
    rasters = Rasters(find_layers(save_raster("map.tif", np.ones((300, 40)))))
    ring = (
        shapely.Point(502_000, 4_974_000)
        .buffer(1900)
        .difference(shapely.Point(502_000, 4_974_000).buffer(700))
    )
    islands = [shapely.Point(500_000, 4_999_000).buffer(820), shapely.Point(503_000, 4_975_000).buffer(1510)]
    frame = geopandas.GeoDataFrame(
        {"zone": ["ring", "islands", "islands"]}, geometry=[ring, *islands], crs=32633
    )
    zones, cells = Zones.read(frame.to_crs(4326), None, rasters.grid), np.arange(300 * 40)
    centres = rasters.grid.centres(*np.divmod(cells, 40))
    expected = [
        np.flatnonzero(shapely.contains_xy(shape, *centres.T)) for shape in (ring, shapely.union_all(islands))
    ]
    assert zones.names == ["ring", "islands"]
    assert [sorted(rows) for rows in zone_members(rasters, zones, cells)] == [list(rows) for rows in expected]
    assert km2(rasters, zones) == pytest.approx([len(rows) / 100 for rows in expected], rel=1e-3)


def test_a_border_through_the_centres_gives_each_cell_to_one_side(save_raster):
    rasters = Rasters(find_layers(save_raster("map.tif", np.ones((10, 10)))))
    x, y = (499_900, 500_450, 501_100), (4_998_900, 4_999_450, 5_000_100)
    boxes = [shapely.box(x[i], y[j], x[i + 1], y[j + 1]) for i, j in np.ndindex(2, 2)]
    zones = Zones.read(geopandas.GeoDataFrame(geometry=boxes, crs=32633), None, rasters.grid)
    assert sorted(np.concatenate(zone_members(rasters, zones, np.arange(100)))) == list(range(100))


def test_what_is_no_polygon_or_has_no_name_is_refused(save_raster):
    path = save_raster("map.tif", np.ones((10, 10)))
    grid, point = find_layers(path)[0].grid, shapely.Point(500_500, 4_999_500)
    for zones in (path, geopandas.GeoDataFrame(geometry=[point], crs=32633)):
        with pytest.raises(InputError, match="must be polygons"):
            Zones.read(zones, None, grid)
    unnamed = geopandas.GeoDataFrame({"park": ["a", None]}, geometry=[point.buffer(200)] * 2, crs=32633)
    with pytest.raises(InputError, match="Polygon 2 of the zones has no 'park'"):
        Zones.read(unnamed, "park", grid)
