"""Predictors from rasters, and maps whose cells equal `predict` on a table."""

import signal
from pathlib import Path

import geopandas
import numpy as np
import polars as pl
import pytest
import rasterio
import shapely
from pyproj import Transformer

import foldwise as fw
from foldwise.cli import run
from foldwise.maps import rasters
from foldwise.report.notes import sentences

LAYERS = ("rain", "soil", "temperature")
DRAW = {"rasters": "present", "draw_background": 600, "categorical": ["soil"]}


def cells(folder="present"):
    """Every cell as a row, read without foldwise."""
    row, column = np.indices((110, 130)).reshape(2, -1)
    table = {"x": 500_050.0 + 100 * column, "y": 4_999_950.0 - 100 * row}
    lon, lat = Transformer.from_crs(32633, 4326, always_xy=True).transform(table["x"], table["y"])
    for name in LAYERS:
        with rasterio.open(f"{folder}/{name}.tif") as raster:
            table[name] = raster.read(1, masked=True).astype(float).filled(np.nan).ravel()
    return pl.DataFrame({**table, "lon": lon, "lat": lat}, nan_to_null=True)


def plots(kind):
    table = cells().drop_nulls().sample(150, seed=0)
    mass = (
        pl.col("rain") / 100 + pl.col("temperature") + (pl.col("soil") == 20) * 4 + (pl.col("x") / 900).sin()
    )
    target = {
        "number": mass,
        "words": mass.qcut(3, labels=["low", "mid", "high"]).cast(pl.String),
        "codes": (mass > 22) * 7,
    }
    return table.select("lon", "lat", target=target[kind])


def bands(path):
    with rasterio.open(path) as raster:
        return dict(zip(raster.descriptions, raster.read().reshape(raster.count, -1), strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(
    ("kind", "model"),
    [
        ("number", "kriging"),
        ("number", "lightgbm:with=coords"),
        ("words", "knn:k=5"),
        ("codes", "logistic"),
        ("", None),
    ],
)
def test_a_maps_cells_equal_predict_on_a_table(landscape, monkeypatch, kind, model, jobs):
    monkeypatch.setattr(rasters, "_VALUES_AT_ONCE", 9_000)
    data = (
        fw.Dataset(plots(kind), "target", rasters="present", categorical=["soil"])
        if kind
        else fw.Dataset("records.csv", **DRAW)
    )
    fitted, seen = fw.evaluate(data, model, cv=3).select().fit(), []
    made = fitted.predict_raster(
        "future", "map.tif", level=0.8, n_jobs=jobs, progress=lambda *step: seen.append(step[1:])
    )
    table = cells("future")
    land, columns, found = (
        table["rain"].is_not_null().to_numpy(),
        fitted.columns(table.drop_nulls(), level=0.8),
        bands("map.tif"),
    )
    assert tuple(found) == tuple(columns) == made.bands and ("low" in found) == (kind == "number")
    if kind == "words":
        columns["predicted"] = np.searchsorted(fitted.classes, columns["predicted"])
        assert made.notes[0] == "In the band 'predicted', 0 is 'high', 1 is 'low', 2 is 'mid'."
    for name, values in columns.items():
        np.testing.assert_allclose(
            found[name][land], values.astype(float), rtol=2e-7, atol=1e-12, err_msg=name
        )
        assert np.isnan(found[name][~land]).all()
    assert (made.cells, made.no_data, made.outside) == (13_700, 600, columns["outside_area"].sum())
    assert len(seen) > 3 and seen[-1] == (14_300, 14_300)
    with rasterio.open("map.tif") as raster, rasterio.open("future/rain.tif") as source:
        assert (raster.crs, raster.transform) == (source.crs, source.transform) and np.isnan(raster.nodata)
        assert raster.profile["tiled"] and raster.compression.name == "deflate"


@pytest.fixture
def model(landscape):
    return fw.evaluate(fw.Dataset("records.csv", **DRAW), "maxent", cv=2).select().fit()


@pytest.mark.slow
@pytest.mark.parametrize("tiled", [False, True])
def test_a_map_of_many_tiles(model, save_raster, monkeypatch, tiled):
    monkeypatch.setattr(rasters, "_VALUES_AT_ONCE", 3 * 2**16)
    rng, shape = np.random.default_rng(0), (530, 600)
    values = {
        "rain": rng.normal(900, 200, shape),
        "soil": rng.choice([10, 20, 99], shape) * 1.0,
        "temperature": rng.normal(12, 3, shape),
    }
    names = lambda it: setattr(it, "descriptions", [name.upper() for name in values])  # noqa: E731
    stack = save_raster("stack.tif", np.array(list(values.values())), tiled=tiled, edit=names)
    made = model.predict_raster(stack, "map.tif", bands="suitability")
    expected = model.predict_proba(pl.DataFrame({name: each.ravel() for name, each in values.items()}))[:, 1]
    np.testing.assert_allclose(bands("map.tif")["suitability"], expected, rtol=2e-7, atol=1e-30)
    assert made.outside is None and f"{np.sum(values['soil'] == 99):,} cells" in made.notes[0]


def test_a_map_is_written_whole_or_not_at_all(model):
    resource = pytest.importorskip("resource")
    size = model.predict_raster("present", "map.tif").path.stat().st_size
    before, files, limits = (
        Path("map.tif").read_bytes(),
        set(Path().iterdir()),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )

    def interrupt(*step):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model.predict_raster("future", "map.tif", progress=interrupt)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    for room in (100, size // 3, size - 500):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(fw.InputError, match="can't be written"):
                model.predict_raster("present", "map.tif")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert Path("map.tif").read_bytes() == before and set(Path().iterdir()) == files


def test_a_map_never_replaces_a_layer_or_becomes_one(model):
    with pytest.raises(fw.InputError, match="one of the rasters"):
        model.predict_raster("present", "present/rain.tif")
    Path("present/map.tif.ovr").write_text("of an older map")
    for _ in range(2):
        model.predict_raster("present", "present/map.tif")
    assert (
        fw.Dataset("records.csv", **DRAW).data.features == LAYERS and not Path("present/map.tif.ovr").exists()
    )


def test_what_a_map_lacks_is_named(model):
    layers = ["present/rain.tif", "present/soil.tif"]
    with pytest.raises(fw.InputError, match="needs 'temperature', which the rasters lack"):
        model.predict_raster(layers, "map.tif")
    with pytest.raises(fw.InputError, match="did you mean 'suitability'"):
        model.predict_raster("present", "map.tif", bands=["suitable"])
    model.predict_raster(layers, "map.tif", at={"temperature": 14})
    expected = model.predict_proba(cells().drop_nulls().with_columns(temperature=14))[:, 1]
    assert bands("map.tif")["suitability"][~np.isnan(bands("map.tif")["predicted"])] == pytest.approx(
        expected
    )


@pytest.mark.parametrize(("coords", "crs"), [(("lon", "lat"), None), (("x", "y"), None), (("x", "y"), 32633)])
def test_layers_are_read_at_the_rows_in_any_system(landscape, coords, crs):
    table = cells().sample(400, seed=1).with_row_index("mass")
    dataset = fw.Dataset(
        table.select(*coords, "mass", observer=pl.lit("A")), "mass", rasters="present", crs=crs
    )
    np.testing.assert_array_equal(dataset.data.X, table[LAYERS].drop_nulls().to_numpy())
    assert f"Dropped {table['rain'].null_count()} rows on cells without data in 'rain'." in dataset.notes
    assert "('observer') are not" in " ".join(dataset.notes) and len(dataset.data.domain) == 2_000


def test_records_off_the_rasters_at_sea_or_repeated_are_counted(landscape):
    records, sea = pl.read_csv("records.csv"), cells()[:2].select(longitude="lon", latitude="lat")
    far = pl.DataFrame({"longitude": [0.0, 170, 15, None], "latitude": [0.0, -80, 44, None]})
    dataset = fw.Dataset(pl.concat([far, sea, records, records[:5] + 1e-6]), **DRAW)
    data, notes = dataset.data, " ".join(dataset.notes)
    assert np.bincount(data.y).tolist() == [600, 120] and not np.isnan(data.X).any()
    assert data.levels == {"soil": ("10", "20", "30")} and data.kind.name == "presences"
    for said in (
        "3 rows outside the rasters",
        "2 rows on cells without data in 'rain'",
        "5 presences in the same cell",
        "1 row without a coordinate",
    ):
        assert said in notes


def test_drawn_rows_take_the_roles_of_their_nearest_presence(landscape):
    records = pl.read_csv("records.csv").with_row_index("tag")
    east = pl.col("longitude") > 15.12
    records = records.with_columns(
        site=(pl.col("latitude") * 100).floor(),
        set=pl.when(east).then(pl.lit("test")).otherwise(pl.lit("a")),
    )
    data = fw.Dataset(records, groups="site", id="tag", **DRAW)
    assert np.corrcoef(data.data.groups, data.data.coords[:, 1])[0, 1] > 0.9
    tested = fw.Study(data, test_column="set")._division.seal.sets != 0
    assert np.mean(tested == (data.data.coords[:, 0] > 15.12)) > 0.93


def test_a_study_keeps_its_seal_when_records_are_added(landscape):
    records = pl.read_csv("records.csv").with_row_index("tag")
    first = fw.Study(fw.Dataset(records[:100], id="tag", **DRAW), path="study")._division
    again = fw.Study(fw.Dataset(records, id="tag", **DRAW), path="study", seed=1)._division
    assert (np.delete(again.seal.sets, range(100, 120)) == first.seal.sets).all()


@pytest.mark.slow
def test_a_survey_and_new_points_are_read_from_the_same_rasters(landscape):
    table = cells().with_columns(truth=pl.Series(landscape.ravel())).drop_nulls().sample(300, seed=0)
    table.select(longitude="lon", latitude="lat", seen=(pl.col("truth") > 0.3) * 1).write_csv("survey.csv")
    select = "select records.csv --rasters present --draw-background 600 --categorical soil --model maxent"
    assert run(f"{select} --test-data survey.csv --test-target seen --test --study s".split()) == 0
    stored = fw.open_study("s")
    assert stored.to_dict()["test"]["score"] > 0.9 and stored.to_dict()["test"]["rows"] > 280
    predict = "predict s survey.csv --rasters present --rows training -o out.csv"
    assert run(predict.split()) == 0
    assert pl.read_csv("out.csv")["suitability"].to_numpy() == pytest.approx(
        stored.fit().predict_proba(table)[:, 1]
    )


@pytest.mark.slow
def test_on_the_grids_of_new_south_wales(shared, tmp_path):
    records = pl.read_csv(shared / "data/disdat/NSWtrain_po.csv").filter(spid="nsw52").select("x", "y")
    grids = shared / "data/nsw_grids"
    data = fw.Dataset(records, rasters=grids, draw_background=2_000, categorical=["vegsys"])
    made = (
        fw.evaluate(data, "maxent")
        .select()
        .fit()
        .predict_raster(grids, tmp_path / "map.tif", bands="suitability")
    )
    assert made.cells == 242_856 and data.data.y.sum() == 161


def test_a_survey_says_which_rows_it_lost(landscape):
    survey = (
        cells()
        .drop_nulls()
        .sample(60, seed=0)
        .select(longitude="lon", latitude="lat", presence=(pl.col("soil") == 20) * 1)
    )
    data = fw.Dataset("records.csv", **DRAW)
    lost = pl.concat([survey, survey[:7].with_columns(-pl.col("latitude"))])
    notes = fw.Study(data, test_data=data.read_test_table(lost))._division.notes
    assert "From the test table, dropped 7 rows outside the rasters." in sentences(notes)


def test_a_study_area_limits_the_background_the_records_and_the_domain(landscape):
    area = geopandas.GeoSeries([shapely.box(14.9, 45.0, 15.08, 45.12)], crs=4326).to_crs(3857)
    area.to_file("area.gpkg")
    inside = pl.read_csv("records.csv").filter(pl.col("longitude") < 15.08, pl.col("latitude") < 45.12)
    for given in ("area.gpkg", area):
        data = fw.Dataset("records.csv", study_area=given, **DRAW).data
        assert (np.vstack([data.coords, data.domain]).max(axis=0) < [15.0805, 45.1205]).all()
        assert abs(data.y.sum() - len(inside)) <= 2 and (data.y == 0).sum() == 600


def test_scores_by_a_column_that_the_background_lacks(landscape):
    records = pl.read_csv("records.csv").with_columns(
        side=pl.when(pl.col("longitude") > 15.08).then(pl.lit("east")).otherwise(pl.lit("west"))
    )
    selection = fw.evaluate(fw.Dataset(records, **DRAW), "maxent").select(by="side")
    (found,) = selection.to_dict()["scores_by"]
    assert [(each["value"], each["score"] > 0.7) for each in found["subgroups"]] == [
        ("east", True),
        ("west", True),
    ]


def test_the_record_kept_in_a_cell_doesnt_depend_on_the_order(landscape):
    records = pl.read_csv("records.csv")
    records = pl.concat([records, records + 1e-6]).with_row_index("tag")
    kept = [set(fw.Dataset(each, id="tag", **DRAW).ids) for each in (records, records.reverse())]
    assert kept[0] == kept[1]


def test_a_layer_in_other_units_is_named(model, save_raster):
    save_raster("future/temperature.tif", np.full((110, 130), 120, dtype="uint16"))
    made = model.predict_raster("future", "map.tif")
    assert (
        made.outside == made.cells and "'temperature' is beyond its training range in 100%" in made.notes[0]
    )


def test_rasters_from_0_to_360_give_longitudes_like_the_tables(save_raster):
    rng = np.random.default_rng(0)
    path = save_raster("noise.tif", rng.random((50, 50)), cell=0.2, west=200, north=25, crs=4326)
    records = pl.DataFrame({"lon": rng.uniform(-160, -155, 40), "lat": rng.uniform(15, 25, 40)})
    data = fw.Dataset(
        records, rasters=path, draw_background=300, study_area=shapely.box(-160, 15, -155, 25)
    ).data
    assert -160 < data.coords[:, 0].min() < data.coords[:, 0].max() < -155 and len(data) > 330


@pytest.mark.parametrize("marks", [[0, 0], [1, None], ["absent", "absent"], ["PRESENT", "ABSENT"]])
def test_a_draw_takes_no_absence_or_unknown_for_a_presence(landscape, marks):
    records = pl.read_csv("records.csv").with_columns(occ=pl.Series(marks * 60))
    for target in ("occ", None):
        with pytest.raises(fw.InputError, match="keep only the presences"):
            fw.Dataset(records, target, **DRAW)


def test_rows_are_scored_only_on_cells_that_the_map_has(landscape):
    table = cells().sample(400, seed=0)
    data = fw.Dataset(table.select("lon", "lat", mass="x"), "mass", rasters="present")
    assert len(data) == len(table.drop_nulls()) < 400 and not np.isnan(data.data.X).any()
    assert any("without data in 'rain'" in note for note in data.notes)
    with pytest.raises(fw.InputError, match="every layer: 'rain'"):
        fw.Dataset(table.filter(pl.col("rain").is_null()).select("lon", "lat"), rasters="present")


def test_weights_that_correct_for_effort_match_the_presences_to_drawn_background(landscape):
    table = cells().drop_nulls().with_columns(east=pl.col("x") > pl.col("x").median())
    records = pl.concat(
        [table.filter("east").sample(360, seed=0), table.filter(~pl.col("east")).sample(60, seed=0)]
    )
    records = records.select("lon", "lat", w=1 / (1 + 5 * pl.col("east")))
    data = fw.Dataset(records, weights="w", **DRAW).data
    east = data.coords[:, 0] > table["lon"].median()
    for rows in (data.y == 0, data.y == 1):
        assert np.average(east[rows], weights=data.weights[rows]) == pytest.approx(0.5, abs=0.06)
        assert data.weights[rows].mean() == pytest.approx(120 / 420)


def test_a_site_revisited_keeps_a_presence_and_background_in_every_year(landscape):
    sites = pl.read_csv("records.csv")
    records = pl.concat([sites.with_columns(year=year) for year in (2011, 2012, 2012, 2013)])
    forward, backward = (fw.Dataset(rows, time="year", **DRAW).data for rows in (records, records.reverse()))
    assert (forward.time[forward.y == 0] == backward.time[backward.y == 0]).all()
    for data in (forward, backward):
        assert np.unique(data.time[data.y == 1], return_counts=True)[1].tolist() == [120] * 3
        assert np.unique(data.time[data.y == 0], return_counts=True)[1] == pytest.approx([200] * 3, abs=60)
    marked = fw.Dataset(records.with_columns(late=pl.col("year") == 2013), time="year", **DRAW)
    sets = fw.Study(marked, test_column="late", test_value=True)._division.seal.sets
    assert ((sets != 0) == (marked.data.time == 2013)).all()


def test_where_later_presences_lie_leaves_no_hole_in_earlier_background(landscape):
    records = pl.read_csv("records.csv")
    late = pl.col("longitude") > pl.col("longitude").median()
    data = fw.Dataset(records.with_columns(year=2011 + late), time="year", **DRAW).data
    drawn = data.y == 0
    assert abs(np.corrcoef(data.time[drawn], data.coords[drawn, 0])[0, 1]) < 0.15


@pytest.mark.slow
def test_predictions_by_row_have_their_coordinates_as_numbers(landscape):
    table = plots("number")
    table.write_csv("plots.csv")
    study = fw.Study(fw.Dataset("plots.csv", "target", rasters="present"), path="study")
    selection = study.evaluate("linear").select()
    study.test(selection)
    for source in (selection, fw.open_study("study")):
        lines = source.predictions().to_polars()
        assert lines["lon", "lat"].rows() == table[lines["row"]]["lon", "lat"].rows()


def test_negative_predictions_of_an_amount_are_counted(landscape, capsys):
    table = cells().drop_nulls()
    cut = table["temperature"].median()
    warm = table.filter(pl.col("temperature") > cut).sample(60, seed=0)
    warm.select("temperature", richness=pl.col("temperature") - cut + 1e-4).write_csv("plots.csv")
    table.select("temperature").write_csv("new.csv")
    assert (
        run(
            [
                "select",
                "plots.csv",
                "--target",
                "richness",
                "--model",
                "linear",
                "--jobs",
                "1",
                "--study",
                "s",
            ]
        )
        == 0
    )
    assert run(["predict", "s", "new.csv", "-o", "out.csv"]) == 0
    count = (table["temperature"] < cut - 1e-4).sum()
    assert f"below 0 in {count:,} of" in " ".join(capsys.readouterr().out.split())
    made = fw.open_study("s").fit().predict_raster("present", "map.tif", progress=False)
    assert f"below 0 in {(cells()['temperature'] < cut - 1e-4).sum():,} of" in " ".join(made.notes)
