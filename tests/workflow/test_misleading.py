"""Ways in which a whole analysis could mislead, each with its right answer."""

import numpy as np
import polars as pl
import pytest

import foldwise as fw
from foldwise.cli import run
from foldwise.report.methods import paragraph


def islands(centre, west):
    """Depth rises eastwards across the meridian `centre`; longitudes are written from `west`."""
    rng = np.random.default_rng(0)
    east, lat = rng.uniform(-10, 10, (2, 150))
    lon = (centre + east - west) % 360 + west
    return pl.DataFrame({"lon": lon, "lat": lat, "z": rng.random(150), "depth": east + rng.normal(size=150)})


@pytest.mark.parametrize("centre", [0, 180])
def test_the_spelling_of_longitudes_changes_no_model_and_no_prediction(centre):
    tables = [islands(centre, west) for west in (-180, 0)]
    datasets = [fw.Dataset(each, "depth", coords=("lon", "lat")) for each in tables]
    selections = [fw.evaluate(each, "linear:with=coords", cv="kfold").select() for each in datasets]
    assert [each.score for each in selections] == pytest.approx([selections[0].score] * 2)
    assert selections[0].score < 1.2
    found = [selection.fit().predict(table) for selection in selections for table in tables]
    assert np.ptp(found, axis=0).max() < 1e-9


def test_a_longitude_among_the_predictors_is_read_as_the_training_rows_spell_it():
    data = fw.Dataset(islands(180, 0), "depth", features=["lon", "lat"], coords=("lon", "lat"))
    model = fw.evaluate(data, "linear", cv="kfold").select().fit()
    assert model.predict(islands(180, -180)) == pytest.approx(model.predict(islands(180, 0)))
    rows = np.array([[-175.0, 0.0]])
    assert model.predict(rows) == pytest.approx([5], abs=0.5) and rows[0, 0] == -175


def test_choosing_by_a_cost_tunes_the_threshold_for_it():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3_000, 1))
    data = fw.Dataset.from_arrays(x, rng.random(3_000) < 1 / (1 + np.exp(2 - 2 * x[:, 0])))
    evaluation = fw.evaluate(data, "logistic:C=1", cv=3)
    tuned, fixed = evaluation.select("cost:fp=1,fn=10"), evaluation.select("cost:fp=1,fn=10", threshold=0.5)
    assert tuned.threshold == pytest.approx(1 / 11, abs=0.04)
    assert tuned.score < fixed.score / 2


def series():
    """Its first times are wild, and a forecast never validates them."""
    rng, time = np.random.default_rng(0), np.arange(1_500)
    x = rng.normal(size=len(time))
    return pl.DataFrame({"day": time, "x": x, "y": x + rng.normal(size=len(time)) + 8.0 * (time < 30)})


def test_random_folds_are_scored_on_the_rows_of_the_estimate():
    result = fw.evaluate(fw.Dataset(series(), "y", time="day"), "linear").select().to_dict()
    assert result["random_folds"]["score"] == pytest.approx(1, abs=0.08)


def test_a_slow_forecast_is_inspected_on_its_longest_training_set():
    evaluation = fw.evaluate(fw.Dataset(series(), "y", time="day"), "forest:trees=5,leaf=200")
    result = evaluation.select().to_dict()
    *_, (train, _) = evaluation.folds
    rows = series()[train]
    best_possible = np.sqrt(np.var((rows["y"] - rows["x"]).to_numpy()))
    assert result["candidates"][0]["metrics"]["rmse"]["train_mean"] == pytest.approx(best_possible, rel=0.1)


def test_a_category_that_is_always_new_has_no_importance():
    rng, plot = np.random.default_rng(0), np.arange(400) // 10
    x = rng.normal(size=400)
    table = {
        "site": plot // 2,
        "name": [f"p{each}" for each in plot],
        "x": x,
        "y": x + rng.normal(size=40)[plot],
    }
    data = fw.Dataset(pl.DataFrame(table), "y", groups="site", features=["name", "x"])
    found = {each.feature: each.value for each in fw.evaluate(data, "ridge:alpha=1").select().importance}
    assert found["name"] == pytest.approx(0, abs=1e-12) and found["x"] > 0.3


def test_coverage_counts_rows_and_a_stored_weighted_share_is_called_that():
    table = series().with_columns(weight=pl.col("day") % 7 + 1).drop("day")
    study = fw.Study(fw.Dataset(table, "y", weights="weight"))
    final = study.test(study.evaluate("linear").select())
    result = final.to_dict()
    held = result["test"]["prediction_intervals"]
    assert held["coverage"] == held["held"] / result["test"]["rows"]
    assert "by weight." not in paragraph(result).partition("prediction intervals")[2]
    assert "% by weight" not in repr(final) and "The baseline scores" in repr(final)
    held["coverage"] -= 0.02
    assert "of the test observations by weight" in paragraph(result)


def test_a_far_forecast_and_a_missing_time_are_pointed_out(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    series().write_csv("a.csv")
    pl.DataFrame({"day": [1_510, 9_000, None], "x": 0.0}).write_csv("new.csv")
    options = "--target y --time day --model linear:with=time --study s --jobs 1"
    assert run(["select", "a.csv", *options.split()]) == 0
    assert run(["predict", "s", "new.csv", "-o", "out.csv"]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert "1 of them are further ahead" in said and "'day' is missing in 1 of 3" in said


def test_time_in_two_columns_gets_the_right_remedy():
    with pytest.raises(fw.InputError, match="combine 'day', 'x' into dates"):
        fw.Dataset(series(), "y", time="day,x")
