"""With rasters, a polygon is the cells that it covers, and their group."""

import geopandas
import numpy as np
import polars as pl
import pytest
import shapely
from pyproj import Transformer
from sklearn.model_selection import PredefinedSplit

import foldwise as fw
from foldwise.cli import run

SIDE = 60
ROW, COLUMN = np.indices((SIDE, SIDE)).reshape(2, -1)
X, Y = 500_050.0 + 100 * COLUMN, 4_999_950.0 - 100 * ROW


@pytest.fixture(autouse=True)
def _grid(save_raster, tmp_path, monkeypatch):
    """The layer `height` holds each cell's own number, and a half."""
    monkeypatch.chdir(tmp_path)
    save_raster("layers/height.tif", np.arange(0.5, SIDE**2).reshape(SIDE, SIDE))


def box(left, top, right, bottom):
    """In columns and rows."""
    return shapely.box(500_000 + 100 * left, 5e6 - 100 * bottom, 500_000 + 100 * right, 5e6 - 100 * top)


def disc(column, row, radius):
    return shapely.Point(500_000 + 100 * column, 5e6 - 100 * row).buffer(100 * radius)


def inside(shape):
    return np.flatnonzero(shapely.contains_xy(shape, X, Y)).tolist()


def frame(shapes, crs=32633, **columns):
    columns = {"cover": [f"class {at % 2}" for at in range(len(shapes))]} | columns
    return geopandas.GeoDataFrame(columns, geometry=list(shapes), crs=crs)


def read(table, **options):
    dataset = fw.Dataset(table, **{"target": "cover", "rasters": "layers"} | options)
    rows = dataset.row_numbers(np.arange(len(dataset)))
    cells = {int(row): sorted(dataset.data.X[rows == row, 0].astype(int).tolist()) for row in np.unique(rows)}
    return cells, dataset


SHAPES = [
    disc(10.2, 10.3, 7.1).difference(disc(10.2, 10.3, 3.1)),
    disc(10.2, 10.3, 3.1),
    shapely.MultiPolygon([box(30, 2, 34, 5), disc(50.3, 50.1, 2.7)]),
    disc(59.1, 20.2, 4.3),  # partly off the grid
    shapely.Polygon([(502_010, 4_997_000), (503_020, 4_996_130), (503_020, 4_997_000), (502_010, 4_996_130)]),
]


@pytest.mark.parametrize("crs", [32633, 4326, 3857, "+proj=laea +lat_0=44 +lon_0=13 +ellps=WGS84", None])
def test_the_cells_are_those_whose_centres_are_inside(crs):
    shapes = frame(SHAPES).to_crs(crs) if crs else frame(SHAPES, None)
    cells, dataset = read(shapes)
    assert cells == {row: inside(shape) for row, shape in enumerate(SHAPES, 1)}
    assert dataset.data.groups.tolist() == (dataset.row_numbers(np.arange(len(dataset))) - 1).tolist()
    numbers = dataset.data.X[:, 0].astype(int)
    centres = Transformer.from_crs(32633, crs or 32633, always_xy=True).transform(X[numbers], Y[numbers])
    np.testing.assert_allclose(dataset.data.coords, np.column_stack(centres), rtol=1e-9)


def test_small_missing_distant_and_thin_shapes():
    ring = box(5.1, 5.1, 7.9, 7.9).difference(box(5.2, 5.2, 7.8, 7.8))  # it holds no centre
    line = shapely.LineString([(X[600], Y[600]), (X[603], Y[603])])
    shapes = [
        box(1.1, 1.1, 1.3, 1.3),
        None,
        box(70, 0, 75, 5),
        ring,
        line,
        shapely.MultiPoint([(X[9], Y[9]), (X[29], Y[29])]),
    ]
    cells, dataset = read(frame([*shapes, shapely.Point(X[40] + 9, Y[40]), shapely.Polygon()]))
    assert cells.pop(4)[0] in {*inside(box(5, 5, 8, 8))} - {*inside(box(6, 6, 7, 7))}
    assert cells == {1: [61], 5: [600, 601, 602, 603], 6: [9, 29], 7: [40]}
    notes = " ".join(dataset.notes)
    assert "Read 3 shapes at one point" in notes and "1 row outside" in notes and "2 rows without a" in notes


def test_an_overlap_counts_once_or_if_its_classes_differ_not_at_all():
    shapes = [box(0, 0, 4, 4), box(3, 0, 9, 4), box(8, 0, 12, 4), box(0, 0, 12, 4)]
    table = frame(shapes, cover=["reed", "reed", "water", None])
    expected = [inside(shape) for shape in (shapes[0], box(4, 0, 8, 4), box(9, 0, 12, 4))]
    cells, dataset = read(table)
    assert list(cells.values()) == expected and list(read(table[::-1])[0].values()) == expected[::-1]
    assert "Dropped 8 rows where shapes overlap and disagree on 'cover'" in " ".join(dataset.notes)
    by_year = read(table[:3].assign(year=[2001, 2002, 2003]), time="year")[0]
    assert list(by_year.values()) == [inside(shape) for shape in shapes[:3]]
    with pytest.raises(fw.InputError, match="Every cell lies in shapes that disagree"):
        read(frame([shapes[0]] * 2))


@pytest.mark.parametrize("west", [-180, 0])
@pytest.mark.parametrize(
    ("shape", "longitudes"),
    [
        (shapely.box(-2, 0, 2, 1), [-1.5, -0.5, 0.5, 1.5]),
        (shapely.box(178, 0, 182, 1), [-179.5, -178.5, 178.5, 179.5]),
        (shapely.box(178, 0, -178, 1), [-179.5, -178.5, 178.5, 179.5]),
    ],
)
def test_a_polygon_over_the_edge_of_a_world_grid(save_raster, west, shape, longitudes):
    values = np.tile((west + 180.5 + np.arange(360)) % 360 - 180, (10, 1))
    save_raster("world.tif", values, cell=1, west=west, north=5, crs=4326)
    data = fw.Dataset(frame([shape, shapely.box(9, 0, 10, 1)], 4326), "cover", rasters="world.tif").data
    assert sorted(data.X[data.y == 0, 0]) == longitudes


def test_too_many_cells_are_refused_before_any_is_read(save_raster):
    save_raster("fine.tif", np.zeros((2_400, 2_400), "uint8"), cell=2.5, compress="deflate")
    with pytest.raises(fw.InputError, match="5,760,000 cells, and the limit is 5,000,000"):
        read(frame([box(0, 0, 30, 60), box(30, 0, 90, 60)]), rasters="fine.tif")


def test_stated_coordinates_are_read_as_points():
    table = frame(SHAPES[:2], east=X[:2], north=Y[:2])
    assert read(table, coords=["east", "north"])[0] == {1: [0], 2: [1]}


def fields(first=0, count=30):
    corners = [(6 * (at % 10), 10 * (at // 10)) for at in range(first, first + count)]
    shapes = [box(left, top, left + 2 + left % 4, top + 3) for left, top in corners]
    names = [f"field {at}" for at in range(first, first + count)]
    return frame(shapes, name=names, farm=np.arange(count) // 2)


@pytest.mark.slow
@pytest.mark.parametrize("options", ["", "--id name", "--groups farm", "--cv kfold:k=4", "--cv blocks"])
def test_folds_and_the_test_keep_a_polygon_whole_and_held_out_names_it(options):
    table = fields()
    table.to_file("fields.gpkg")
    select = f"select fields.gpkg --target cover --rasters layers --model knn:k=3 --study s {options} --test"
    assert run([*select.split(), "--no-learning-curve"]) == 0 == run(["held-out", "s", "-o", "out.csv"])
    lines = pl.read_csv("out.csv", schema_overrides={"split": pl.String})
    assert lines.group_by("row").agg(pl.col("split").n_unique())["split"].max() == 1
    assert "test" in lines["split"] and lines["split"].n_unique() > 3
    polygons = table.iloc[lines["row"].to_list()]
    assert shapely.contains_xy(polygons.geometry.values, lines["geometry_x", "geometry_y"].to_numpy()).all()
    assert lines["observed"].to_list() == polygons["cover"].tolist()
    names = polygons["name"].tolist() if "--id" in options else (lines["row"] + 1).to_list()
    assert lines["polygon"].to_list() == names


@pytest.mark.slow
def test_test_tables_and_new_tables_of_polygons_are_cells_too():
    fields().to_file("fields.gpkg")
    tested, new = fields(30, 10), fields(40, 10)
    tested.to_crs(4326).to_file("tested.geojson")
    new.to_crs(3857).to_file("new.shp")
    select = (
        "select fields.gpkg --target cover --rasters layers --model knn:k=3 --study s --no-learning-curve"
    )
    assert run([*select.split(), "--test-data", "tested.geojson", "--test"]) == 0
    study = fw.open_study("s")
    result = study.to_dict()
    assert result["test"]["rows"] == len(inside(tested.union_all())) and result["test_caveats"] == []
    assert study.score("new.shp", rasters="layers")["rows"] == len(inside(new.union_all()))
    assert run(["predict", "s", "new.shp", "--rasters", "layers", "-o", "out.csv"]) == 0
    written = pl.read_csv("out.csv")
    for name, shape in zip(new["name"], new.geometry, strict=True):
        assert written.filter(name=name)["height"].floor().to_list() == inside(shape)
    assert written["predicted"].to_list() == study.fit().predict(written.select("height")).tolist()


@pytest.mark.slow
def test_a_study_with_ids_keeps_its_test_polygons_when_more_are_drawn():
    def tested(table):
        study = fw.Study(fw.Dataset(table, "cover", id="name", rasters="layers"), path="s")
        final = study.test(study.select(["baseline"], learning_curve=False), reopen=True)
        return set(final.predictions().to_dict()["polygon"])

    assert tested(fields()) <= tested(fields(0, 40)[::-1])
    with pytest.raises(fw.InputError, match="Rows 1 and 2 share the id"):
        read(fields(), id="farm")


def test_polygons_of_presences_take_drawn_background():
    data = fw.Dataset(fields()[["geometry"]], rasters="layers", draw_background=200).data
    assert sorted(data.X[data.y == 1, 0] - 0.5) == inside(fields().union_all()) and np.sum(data.y == 0) == 200


@pytest.mark.slow
@pytest.mark.parametrize("cv", [None, "forward:k=2", "timeblocks:k=3", "kfold:k=3", "blocks", "holdout"])
def test_no_folds_within_the_same_groups_cut_a_polygon(cv):
    table = fields(count=60).assign(farm=np.arange(60) % 3, year=2000 + np.arange(60) // 6)
    dataset = read(table, groups="farm", same_groups=True, time="year")[1]
    if cv and not cv.startswith(("forward", "timeblocks")):
        with pytest.raises(fw.InputError, match="would cut polygons"):
            fw.evaluate(dataset, "knn:k=1", cv=cv)
        return
    polygons = dataset.row_numbers(np.arange(len(dataset)))
    fw.evaluate(dataset, "knn:k=1", cv=PredefinedSplit(polygons % 2), n_jobs=1)  # the user's own are taken
    for train, held_out in fw.evaluate(dataset, "knn:k=1", cv=cv, n_jobs=1).folds:
        assert not {*polygons[train]} & {*polygons[held_out]}


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("class", 14),
        ("CODE_18", 14),
        ("Land cover ID", 14),
        ("vegType", 14),
        ("class_size", 0),
        ("n_class", 0),
    ],
)
def test_uneven_codes_under_the_name_of_a_class_are_classes(name, classes):
    codes = [111, 112, 121, 211, 231, 242, 311, 312, 313, 321, 324, 411, 511, *[512] * 17]
    assert len(read(fields().assign(**{name: codes}), target=name)[1].data.classes) == classes


@pytest.mark.slow
@pytest.mark.parametrize("wave", [0, 8])
def test_the_cells_of_one_polygon_are_no_patch_of_errors(wave):
    table = fields(count=60)
    across = (table.centroid.x - 500_000) / 6000
    table["mass"] = np.random.default_rng(0).normal(size=60) + wave * np.sin(2 * np.pi * across)
    selection = fw.evaluate(read(table, target="mass")[1], "linear", cv=fw.KFold(5), n_jobs=1).select()
    codes = [finding["code"] for finding in selection.to_dict()["findings"]]
    assert ("error-runs-in-space" in codes) == bool(wave)
