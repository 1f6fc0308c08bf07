"""A frame's index, geometry and types mean the same however it arrives; adopted coordinates are declared."""

import json
from datetime import date

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import foldwise as fw
from foldwise.cli import run
from foldwise.maps.domain import read_domain

RNG = np.random.default_rng(0)
PLACES = RNG.uniform((12, 45), (16, 48), (12, 2)).repeat(8, axis=0) + RNG.normal(0, 0.03, (96, 2))
PLAIN = pd.DataFrame({"lon": PLACES[:, 0], "lat": PLACES[:, 1], "a": RNG.normal(size=96)})
PLAIN["y"] = PLAIN["a"] + PLAIN["lat"] + RNG.normal(0, 0.1, 96)
POINTS = gpd.GeoDataFrame(PLAIN, geometry=gpd.points_from_xy(*PLACES.T), crs=4326)
BARE = POINTS.drop(columns=["lon", "lat"])


@pytest.fixture(params=["frame", "GeoParquet"])
def given(request, tmp_path):
    def save(frame):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.parquet"
        frame.to_parquet(path)
        return path

    return save if request.param == "GeoParquet" else lambda frame: frame


@pytest.mark.parametrize("name", [None, "order"])
def test_a_saved_index_is_no_predictor(tmp_path, name):
    frame = PLAIN.sort_values("y").reset_index(drop=True).sample(frac=1, random_state=0).rename_axis(name)
    frame.to_parquet(tmp_path / "a.parquet")
    saved, direct = (fw.Dataset(each, target="y").training().data for each in (tmp_path / "a.parquet", frame))
    assert saved.features == direct.features == ("lon", "lat", "a")
    assert_array_equal(saved.X, direct.X)
    if name:
        assert_array_equal(fw.Dataset(tmp_path / "a.parquet", target="y", time=name).data.time, frame.index)


@pytest.mark.parametrize("dtype", ["date32[pyarrow]", "date64[pyarrow]", "timestamp[s, tz=UTC][pyarrow]"])
def test_arrow_dates(dtype):
    days = pd.to_datetime([date(2020, 2, 28), None, date(1600, 3, 1)], utc=True)
    frame = pd.DataFrame(
        {"day": pd.Series(days if "tz" in dtype else days.date).astype(dtype), "a": [1, 2, 3]}
    )
    assert_array_equal(
        fw.Dataset(frame, time="day").data.time, np.array(["2020-02-28", "1600-03-01"], "M8[us]")
    )


@pytest.mark.parametrize("frame", [POINTS, BARE], ids=["with columns", "without"])
def test_points_are_the_coordinates(given, frame):
    declared = fw.Study(fw.Dataset(PLAIN, target="y", coords=("lon", "lat")))
    study = fw.Study(fw.Dataset(given(frame), target="y"))
    assert (study.data.features, study.data.lonlat) == (("a",), True)
    assert_array_equal(study.data.coords, declared.data.coords)
    assert study.evaluate("linear").scores().score == declared.evaluate("linear").scores().score


@pytest.mark.parametrize("crs", [32633, 3857, "ESRI:54009"])
def test_points_bring_their_system(given, crs):
    data = fw.Dataset(given(BARE.to_crs(crs)), target="y")
    expected = fw.diagnostics.distances(PLACES, lonlat=True).sample
    assert BARE.to_crs(crs).crs == data.data.crs and data.data.features == ("a",)
    assert_allclose(fw.diagnostics.distances(data).sample, expected, rtol=0.005)


def test_polygons_missing_shapes_and_no_system(given):
    plots = BARE.to_crs(32633)
    centres = plots.get_coordinates().to_numpy()
    plots.geometry = plots.buffer(20)
    plots.loc[0, "geometry"] = None
    assert_allclose(fw.Dataset(given(plots), target="y").data.coords, centres[1:])
    with pytest.raises(fw.InputError, match="degrees or distances"):
        fw.Dataset(given(BARE.set_crs(None, allow_override=True)), target="y")
    plain = fw.Dataset(given(BARE), target="y", adopt_coords=False).data
    assert (plain.coords, plain.features) == (None, ("a",))
    assert_allclose(read_domain(given(BARE.to_crs(32633)), fw.Dataset(POINTS, target="y")), PLACES)


@pytest.mark.slow
@pytest.mark.parametrize("names", [["lon", "lat"], ["geometry_x", "geometry_y"]])
def test_new_points_in_another_system_get_the_same_predictions(given, names):
    data = fw.Dataset(POINTS if "lon" in names else BARE, target="y", features=["a", *names])
    model = fw.evaluate(data, "linear").select().fit()
    design = np.column_stack([np.ones(96), PLAIN["a"], PLACES])
    expected = design @ np.linalg.lstsq(design, PLAIN["y"])[0]
    for new in (BARE, BARE.to_crs(3857), POINTS.to_crs(32633)):
        assert_allclose(model.predict(given(new)), expected, rtol=1e-7)


@pytest.mark.slow
def test_the_commands_select_test_and_predict_with_geoparquet(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    BARE[:72].to_parquet("a.parquet")
    BARE[72:].to_crs(32633).to_parquet("b.parquet")
    words = "select a.parquet --target y --features a,geometry_y --model linear --test-data b.parquet --test"
    assert run([*words.split(), "--study", "s", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert run(["predict", "s", "b.parquet", "-o", "out.csv", "--rows", "training"]) == 0
    written = pd.read_csv("out.csv")
    assert result["cv"]["scheme"] == "knndm" and written["geometry"][0].startswith("POINT")
    assert np.sqrt(np.mean((written["predicted"] - written["y"]) ** 2)) == pytest.approx(
        result["test"]["score"]
    )
    assert result["test"]["score"] < 0.2


@pytest.mark.slow
@pytest.mark.parametrize("more", ["", "--cv blocks", "--features a,lat"])
def test_coordinates_adopted_by_name_are_as_if_declared(tmp_path, monkeypatch, capsys, more):
    PLAIN.to_csv(tmp_path / "a.csv", index=False)
    (PLAIN if "features" in more else PLAIN[["a"]]).to_csv(tmp_path / "new.csv", index=False)
    outputs = []
    for at, coords in enumerate(["", "--coords lon,lat"]):
        (tmp_path / str(at)).mkdir()
        monkeypatch.chdir(tmp_path / str(at))
        options = f"../a.csv --target y {coords} {more}"
        assert run(f"select {options} --model linear --model knn:k=3 --test --json --jobs 1".split()) == 0
        result = json.loads(capsys.readouterr().out) | {"command": None}
        result["notes"] = [each for each in result["notes"] if "--no-coords" not in each]
        assert run(["predict", "a-y.study", "../new.csv", "-o", "out.csv"]) == 0
        assert run(f"split {options} -o sets.csv".split()) == 0
        capsys.readouterr()
        outputs.append([result, *(pd.read_csv(name).to_json() for name in ("out.csv", "sets.csv"))])
    assert outputs[0] == outputs[1]
    assert "lon" not in outputs[0][0]["features"]
