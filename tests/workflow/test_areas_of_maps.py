"""`areas` on a made-up landscape whose every cell is known."""

import json
from types import SimpleNamespace

import geopandas
import numpy as np
import polars as pl
import pytest
import rasterio
import shapely
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict

import foldwise as fw
from foldwise.cli import run

pytestmark = pytest.mark.slow

SIDE, CELL_KM2 = 100, 0.01 / 0.9996**2
WEST, EAST = (shapely.box(x, 4_990_000, x + 5000, 5_000_000) for x in (500_000, 505_000))


def zones(**shapes):
    return geopandas.GeoDataFrame({"name": list(shapes)}, geometry=list(shapes.values()), crs=32633)


@pytest.fixture
def land(save_raster, tmp_path, monkeypatch):
    """The east has 3 more of `carbon` than its rain explains."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("foldwise.report.page.render", lambda *values: "")
    rng = np.random.default_rng(0)
    rain, (row, column) = rng.normal(size=(SIDE, SIDE)), np.indices((SIDE, SIDE))
    save_raster("now/rain.tif", rain)
    save_raster("later/rain.tif", rain - 0.5)
    carbon = 20 + 4 * rain + 3 * (column >= 50) + rng.normal(size=rain.shape)
    cover = np.array(["bare", "grass", "wood"])[np.digitize(carbon + rng.normal(0, 2, rain.shape), [16, 25])]
    columns = {"x": 500_050.0 + 100 * column, "y": 4_999_950.0 - 100 * row, "carbon": carbon, "cover": cover}
    cells = pl.DataFrame({name: values.ravel() for name, values in columns.items()})

    def study(table, target, model, *, test_data=None, test=True, at=None, bands=None, **roles):
        data = fw.Dataset(table, target, **{"rasters": "now", **roles})
        test_data = None if test_data is None else data.read_test_table(test_data)
        made = fw.Study(data, path=f"{target}.study", cv=2, test_data=test_data)
        selection = made.select([model], n_jobs=1, learning_curve=False)
        if test:
            made.test(selection)
        stored = fw.open_study(f"{target}.study")
        fitted = stored.fit_to_predict(None)[0]
        for folder in ("now", "later"):
            fitted.predict_raster(folder, f"{folder}.tif", at=at, bands=bands, n_jobs=1)
        return stored

    return SimpleNamespace(cells=cells, sample=cells.sample(300, seed=1), study=study, rain=rain, rng=rng)


def band(path):
    with rasterio.open(path) as raster:
        return raster.read(raster.descriptions.index("predicted") + 1).astype(float)


def holds(line, truth):
    return line["low"] < truth < line["high"]


def test_zones_are_corrected_by_their_own_errors(land, capsys):
    land.study(land.sample, "carbon", "linear")
    corner = shapely.box(500_000, 4_999_000, 501_000, 5_000_000)
    sea = shapely.box(0, 0, 1, 1)
    zones(west=WEST, east=EAST, corner=corner, sea=sea).to_file("zones.gpkg")
    assert (
        run(["areas", "carbon.study", "now.tif", "--zones", "zones.gpkg", "--per", "ha", "-o", "out.csv"])
        == 0
    )
    west, east, corner, sea = pl.read_csv("out.csv").to_dicts()
    carbon = land.cells["carbon"].to_numpy().reshape(SIDE, SIDE)
    for line, half in ((west, np.s_[:, :50]), (east, np.s_[:, 50:])):
        assert line["km2"] == pytest.approx(5000 * CELL_KM2, rel=1e-4)
        assert line["mapped"] == pytest.approx(band("now.tif")[half].mean())
        assert holds(line, carbon[half].mean()) and not holds(line, line["mapped"])
        assert line["high"] - line["low"] == pytest.approx(2 * 1.98 / line["rows"] ** 0.5, rel=0.2)
        assert line["total_high"] == pytest.approx(line["high"] * line["km2"] * 100)
    assert west["rows"] + east["rows"] == 300
    assert corner["estimate"] is None and corner["total"] == pytest.approx(
        corner["mapped"] * corner["km2"] * 100
    )
    assert (sea["km2"], sea["mapped"]) == (0, None)
    assert (
        "only the mapped figure for 'corner', with no interval: fewer than 20 rows" in capsys.readouterr().out
    )
    assert run(["areas", "carbon.study", "now.tif", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == fw.open_study("carbon.study").areas("now.tif").to_dict()


def test_sealed_rows_have_no_say_and_another_models_map_is_refused(land, save_raster):
    stored = land.study(land.sample, "carbon", "linear", test=False)
    assert stored.areas("now.tif").to_records()[0]["rows"] == 240
    stored.test()
    stored.fit("all").predict_raster("now", "all.tif")
    assert [stored.areas(name).to_records()[0]["rows"] for name in ("now.tif", "all.tif")] == [240, 300]
    with pytest.raises(fw.InputError, match="another model than 'now"):
        stored.areas("now.tif", change="all.tif")
    with pytest.raises(fw.InputError, match="doesn't say which model"):
        stored.areas(save_raster("foreign.tif", land.rain))
    with pytest.raises(fw.InputError, match="No zone holds a cell"):
        stored.areas("now.tif", zones=zones(far=shapely.box(0, 0, 1, 1)))
    stored.fit().predict_raster("now", "low.tif", bands="low")
    with pytest.raises(fw.InputError, match="no band 'predicted'"):
        stored.areas("low.tif")
    land.study(land.cells.sample(300, seed=2), "cover", "logistic")
    with pytest.raises(fw.InputError, match="another model than this study's"):
        stored.areas("now.tif")


@pytest.mark.parametrize("bands", [None, "predicted"])
def test_class_areas_and_their_change(land, bands):
    stored = land.study(land.sample, "cover", "logistic", bands=bands)
    before, after = band("now.tif"), band("later.tif")
    lines = stored.areas("now.tif").to_records()
    for code, line in enumerate(lines):
        assert line["km2"] == pytest.approx(np.sum(before == code) * CELL_KM2, rel=1e-4)
        assert holds(line, (land.cells["cover"] == line["class"]).sum() * CELL_KM2)
    assert sum(line["estimate"] for line in lines) == pytest.approx(SIDE**2 * CELL_KM2, rel=1e-4)
    assert "other conditions" in stored.areas("later.tif").to_records()[0]["reason"]
    change = stored.areas("now.tif", change="later.tif", zones=zones(west=WEST)).to_polars()
    was, becomes = (values[:, :50] == 2 for values in (before, after))
    expected = [np.sum(cells) * CELL_KM2 for cells in (was & becomes, was & ~becomes, ~was & becomes)]
    wood = change.filter(pl.col("class") == "wood")
    assert wood["change"].to_list() == ["kept", "lost", "gained"]
    assert wood["km2"].to_list() == pytest.approx(expected, rel=1e-4)


def test_a_clipped_map_and_a_numbers_change(land, capsys):
    stored = land.study(land.sample, "carbon", "linear")
    zones(west=WEST).to_crs(4326).to_file("west.geojson")
    assert run(["predict", "carbon.study", "later", "-o", "west.tif", "--study-area", "west.geojson"]) == 0
    assert "5,000 cells lie beyond the study area" in capsys.readouterr().out
    assert np.isnan(band("west.tif")[:, 50:]).all()
    assert np.array_equal(band("west.tif")[:, :50], band("later.tif")[:, :50])
    change = stored.areas("now.tif", change="west.tif")
    assert change.to_records()[2]["mapped"] == pytest.approx(
        (band("later.tif") - band("now.tif"))[:, :50].mean()
    )
    clipped = stored.areas("west.tif", zones=zones(west=WEST, both=WEST | EAST))
    assert "Over 5% of 'both' has no prediction. The figures are for the rest." in clipped.notes
    assert "Left out 50.0 km² that only 'now.tif'" in change.notes[-1]
    with pytest.raises(fw.InputError, match="No cell of the study area"):
        stored.fit().predict_raster("now", "none.tif", study_area=shapely.box(0, 0, 1, 1))


def test_measured_predictors_may_differ_from_the_rasters_but_not_shift(land):
    measured = land.cells.with_columns(rain=land.rain.ravel() + land.rng.normal(0, 0.1, SIDE**2))
    table = measured.drop("cover").sample(300, seed=1)
    stored = land.study(table, "carbon", "linear", rasters=None, coords=("x", "y"), crs=32633)
    assert holds(stored.areas("now.tif").to_records()[0], land.cells["carbon"].mean())
    assert "other conditions" in stored.areas("later.tif").to_records()[0]["reason"]


@pytest.mark.parametrize("weighted", [False, True])
def test_an_uneven_sample_needs_its_weights(land, weighted):
    parts = land.cells.with_columns(stands_for=pl.when(pl.col("x") < 505_000).then(1).otherwise(5))
    table = pl.concat(
        [parts.filter(stands_for=1).sample(400, seed=0), parts.filter(stands_for=5).sample(80, seed=0)]
    )
    stored = land.study(table, "carbon", "linear", weights="stands_for" if weighted else None)
    (line,) = stored.areas("now.tif").to_records()
    assert holds(line, land.cells["carbon"].mean()) if weighted else "not spread over it" in line["reason"]


@pytest.mark.parametrize(("step", "reason"), [(0, "picked by class"), (5, "biased sample")])
def test_rows_that_were_picked_by_their_class_get_no_interval(land, step, reason):
    parts = land.cells.partition_by("cover")
    table = pl.concat(part.sample(100 + step * at, seed=0) for at, part in enumerate(parts))
    assert reason in land.study(table, "cover", "logistic").areas("now.tif").to_records()[0]["reason"]


def test_a_slight_lean_matters_if_the_errors_follow_it(land):
    cells = land.cells.with_columns(carbon=pl.col("carbon") + (pl.col("x") - 505_000) / 300)
    chances = np.linspace(0.7, 1.3, SIDE)[np.arange(SIDE**2) % SIDE] / SIDE**2
    table = cells[land.rng.choice(SIDE**2, 1500, replace=False, p=chances)]
    (line,) = land.study(table, "carbon", "linear").areas("now.tif").to_records()
    assert "not spread over it" in line["reason"]


def test_a_place_counts_once_however_often_it_was_measured(land):
    east = land.sample.filter(pl.col("x") > 505_000)
    table = pl.concat([land.sample, east, east, east]).with_columns(
        pl.col("carbon") + land.rng.normal(0, 0.1, 300 + 3 * len(east))
    )
    (line,) = land.study(table, "carbon", "linear").areas("now.tif").to_records()
    assert holds(line, land.cells["carbon"].mean())


def test_a_count_is_never_estimated_below_zero_nor_from_zeros_alone(land):
    counts = land.rng.poisson(np.where(land.sample["x"] < 505_000, 0, land.sample["carbon"] / 5))
    counts[np.flatnonzero((land.sample["x"] < 505_000) & (land.sample["y"] < 4_995_000))[0]] = 1
    stored = land.study(land.sample.with_columns(carbon=counts), "carbon", "poisson")
    north, south = (shapely.box(500_000, y, 505_000, y + 5000) for y in (4_995_000, 4_990_000))
    zeros, rare = stored.areas("now.tif", zones=zones(north=north, south=south)).to_records()
    assert "every row there is 0" in zeros["reason"]
    assert 0 == rare["low"] <= rare["estimate"] < rare["high"]


@pytest.mark.parametrize("groups", [None, "plot"])
def test_rows_of_one_plot_count_once(land, groups):
    plots = land.sample[:25].with_row_index("plot").with_columns(pl.col("carbon") + land.rng.normal(0, 5, 25))
    table = pl.concat([plots] * 8).with_columns(pl.col("x", "y", "carbon") + land.rng.uniform(-0.5, 0.5, 200))
    (line,) = land.study(table, "carbon", "linear", groups=groups).areas("now.tif").to_records()
    rain = land.rain[((5e6 - plots["y"]) // 100).cast(int), ((plots["x"] - 5e5) // 100).cast(int)]
    errors = cross_val_predict(LinearRegression(), rain[:, None], plots["carbon"], cv=25) - plots["carbon"]
    assert line["high"] - line["low"] == pytest.approx(2 * 2.06 * errors.std() / 25**0.5, rel=0.2)


def test_errors_are_put_on_the_maps_effort(land):
    hours = land.rng.uniform(5, 20, 300)
    table = land.sample.with_columns(hours=hours, carbon=pl.col("carbon") * hours)
    stored = land.study(table, "carbon", "linear", effort="hours", at={"hours": 2})
    west, _ = stored.areas("now.tif", zones=zones(west=WEST, east=EAST)).to_records()
    assert holds(west, 2 * land.cells.filter(pl.col("x") < 505_000)["carbon"].mean())
    assert west["high"] - west["low"] < 1


def test_rows_of_several_dates_get_no_interval(land):
    stored = land.study(
        land.sample.with_columns(year=2000 + np.arange(300) % 10), "carbon", "linear", time="year"
    )
    assert "several dates" in stored.areas("now.tif").to_records()[0]["reason"]


@pytest.mark.parametrize("design", ["random", "stratified"])
def test_reference_points_give_olofssons_estimate_where_polygons_give_none(land, design):
    patches = land.sample[:90]
    squares = shapely.buffer(shapely.points(patches["x", "y"].to_numpy()), 30)
    polygons = geopandas.GeoDataFrame({"cover": patches["cover"]}, geometry=squares, crs=32633)
    others = land.cells.with_columns(rain=land.rain.ravel()).join(patches, on=["x", "y"], how="anti")
    points = others.sample(400, seed=3)
    if design == "stratified":  # as many from each tail of the map as from its middle
        strata = others.with_columns(part=np.digitize(others["rain"], [-1.5, 0.9])).partition_by("part")
        points = pl.concat(part.sample(130, seed=3) for part in strata)
    shapes = shapely.points(points["x", "y"].to_numpy())
    reference = geopandas.GeoDataFrame({"cover": points["cover"]}, geometry=shapes, crs=32633)
    stored = land.study(polygons, "cover", "logistic", test_data=reference, test=False)
    sealed = stored.areas("now.tif")
    assert "training polygons" in sealed.to_records()[0]["reason"] and "`foldwise test`" in sealed.notes[0]
    counts = np.array(stored.test().error_matrix.counts)
    lines = stored.areas("now.tif").to_polars()
    shares, sizes = counts / counts.sum(axis=1, keepdims=True), counts.sum(axis=1, keepdims=True)
    km2 = lines["km2"].to_numpy()
    margin = stats.t.ppf(0.975, counts.sum() - 1) * np.sqrt(km2**2 @ (shares * (1 - shares) / (sizes - 1)))
    assert lines["estimate"].to_numpy() == pytest.approx(km2 @ shares)
    sides = np.diff(lines["low", "estimate", "high"].to_numpy())
    assert sides.min(axis=1) == pytest.approx(margin, rel=0.1) and (sides.max(axis=1) < 1.3 * margin).all()


def test_a_class_that_no_reference_point_has_is_estimated_at_zero(land):
    points = land.cells.join(land.sample, on=["x", "y"], how="anti").sample(300, seed=3)
    reference = points.with_columns(pl.col("cover").replace("bare", "grass"))
    bare = land.study(land.sample, "cover", "logistic", test_data=reference).areas("now.tif").to_records()[0]
    assert bare["low"] == bare["estimate"] == 0 < bare["high"] < bare["km2"]


def test_points_that_are_labelled_later_correct_the_map_of_their_own_date(land):
    stored = land.study(land.sample, "carbon", "linear")
    later = land.cells.with_columns(pl.col("carbon") + 1)  # where the rain alone would take 2 away
    areas = stored.areas("later.tif", reference=later.sample(200, seed=4), rasters="later")
    assert holds(areas.to_records()[0], later["carbon"].mean())
    wrong_date = stored.areas("later.tif", reference=later.sample(200, seed=4), rasters="now")
    assert "other conditions" in wrong_date.to_records()[0]["reason"]


def test_the_studys_own_rows_are_no_reference_points(land):
    stored = land.study(land.sample, "carbon", "linear", test=False)
    with pytest.raises(fw.SealError):
        stored.areas("now.tif", reference=land.sample, rasters="now")
    stored.test()
    with pytest.raises(fw.InputError, match="in the study already"):
        stored.areas("now.tif", reference=land.sample, rasters="now")
    others = land.cells.join(land.sample, on=["x", "y"], how="anti").sample(100, seed=0)
    areas = stored.areas("now.tif", reference=pl.concat([others, land.sample[:5]]), rasters="now")
    assert areas.to_records()[0]["rows"] == 100 and "Left out 5 reference points" in areas.notes[1]


def test_the_training_plots_measured_again_are_no_reference_points(land):
    stored = land.study(land.sample, "carbon", "knn")
    again = land.sample.with_columns(pl.col("carbon").round(1))
    (line,) = stored.areas("now.tif", reference=again, rasters="now").to_records()
    assert line["estimate"] is None and "300 reference points lie in the cells that" in line["reason"]


def test_reference_points_need_the_studys_classes_and_coordinates(land):
    stored = land.study(land.sample, "cover", "logistic")
    points = land.cells.join(land.sample, on=["x", "y"], how="anti").sample(200, seed=3)
    cover = pl.col("cover")

    def areas(reference):
        return stored.areas("now.tif", reference=reference, rasters="now")

    for names in ({"wood": "forest"}, {"bare": "0", "grass": "1", "wood": "2"}):
        line = areas(points.with_columns(cover.replace(names))).to_records()[0]
        assert line["estimate"] is None and "label them with the study's classes" in line["reason"]
    ponds = areas(points.with_columns(cover=pl.when(pl.int_range(200) >= 9).then(cover).fill_null("pond")))
    assert ponds.to_records()[3]["estimate"] > 0 and "Only the reference points have 'pond'" in ponds.notes[1]
    assert "by their true class" in areas(points.group_by("cover").head(25)).notes[1]
    with pytest.raises(fw.InputError, match="lacks the coordinates 'x', 'y'"):
        areas(points.rename({"x": "e", "y": "n"}))


def test_presences_give_the_suitable_area_and_a_survey_the_occupied_one(land):
    cells = land.cells.select("x", "y", presence=(pl.col("cover") == "wood").cast(int))
    records = cells.filter(presence=1).sample(100, seed=0)
    survey = cells.join(records, on=["x", "y"], how="anti").sample(400, seed=0)
    stored = land.study(records, "presence", "logistic", draw_background=500, test_data=survey, test=False)
    (line,) = stored.areas("now.tif").to_records()
    assert line["km2"] == pytest.approx(band("now.tif").sum() * CELL_KM2, rel=1e-4)
    assert "presences don't say" in line["reason"]
    stored.test()
    (line,) = stored.areas("now.tif").to_records()
    assert holds(line, cells["presence"].sum() * CELL_KM2) and not holds(line, line["km2"])
    other = cells.join(pl.concat([records, survey]), on=["x", "y"], how="anti").sample(400, seed=1)
    (line,) = stored.areas("now.tif", reference=other, rasters="now").to_records()
    assert line["rows"] == 400 and holds(line, cells["presence"].sum() * CELL_KM2)


def test_a_test_table_from_elsewhere_leaves_the_models_own_rows(land):
    cells = land.cells.with_columns(rain=land.rain.ravel()).drop("cover")
    elsewhere = cells.sample(50, seed=5).with_columns(pl.col("x") + 30_000, pl.col("rain", "carbon") + 0.1)
    roles = {"rasters": None, "coords": ("x", "y"), "crs": 32633}
    areas = land.study(cells.sample(300, seed=1), "carbon", "linear", test_data=elsewhere, **roles).areas(
        "now.tif"
    )
    assert holds(areas.to_records()[0], cells["carbon"].mean()) and "is not used" in areas.notes[1]
