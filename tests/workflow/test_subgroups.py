"""Scores by subgroup against scikit-learn's, their finding, and the sealed rows' having no say in either."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.model_selection import KFold, cross_val_predict

import foldwise as fw
from foldwise.cli import run
from foldwise.findings.subgroups import failed_subgroups

PREDICTORS = ["depth", "cover"]


def regions(seed, *, count=4, rows=240, reversed_in=None, signal=2.0):
    rng = np.random.default_rng(seed)
    x, region = rng.normal(size=rows), np.arange(rows) % count
    y = np.where(region == reversed_in, -signal, signal) * x + rng.standard_t(4, rows)
    return pl.DataFrame({"x": x, "region": [f"r{each}" for each in region], "y": y})


def chosen(table, **roles):
    return fw.evaluate(fw.Dataset(table, target="y", **roles), "linear", cv=5).select()


def test_they_are_the_scores_of_each_subgroups_held_out_rows(survey):
    data = fw.Dataset(survey, target="mass", features=PREDICTORS, weights="hours")
    found = fw.evaluate(data, {"own": LinearRegression()}, cv=KFold(4)).select().scores_by("Habitat")
    y, weights = survey["mass"].to_numpy(), survey["hours"].to_numpy()
    assert found.to_polars()["value"].to_list() == ["reef", "sand", "weed"] and "reef" in repr(found)
    for key, estimator in {"score": LinearRegression(), "baseline": DummyRegressor()}.items():
        truth = cross_val_predict(estimator, survey[PREDICTORS], y, cv=4, params={"sample_weight": weights})
        for each in found.to_records():
            rows = (survey["habitat"] == each["value"]).to_numpy()
            expected = root_mean_squared_error(y[rows], truth[rows], sample_weight=weights[rows])
            assert (each[key], each["rows"]) == (pytest.approx(expected), rows.sum())
            assert each["low"] < each["score"] < each["high"]


def test_a_ranking_metric_is_averaged_over_splits_and_needs_both_classes(survey):
    data = fw.Dataset(survey, target="seen", features=PREDICTORS)
    selection = fw.evaluate(data, "logistic:C=1", cv="kfold:k=2,repeats=2").select("auc")
    reef = selection.predictions().to_polars().filter(habitat="reef")
    splits = reef.sort("split").partition_by("split")
    areas = [roc_auc_score(each["observed"], each["probability_yes"]) for each in splits]
    truth = np.average(areas, weights=[len(each) for each in splits])
    first = selection.scores_by("habitat").to_records()[0]
    assert (first["score"], first["baseline"]) == pytest.approx((truth, 0.5))
    assert all(each["score"] is None and each["reason"] for each in selection.scores_by("seen").to_records())


def test_measurements_become_ranges_and_blanks_a_subgroup(survey):
    table = survey.with_columns(hours=pl.when(pl.int_range(120) >= 20).then(pl.int_range(120) / 8))
    data = fw.Dataset(table, target="mass", features=PREDICTORS, groups="site")
    selection = fw.evaluate(data, "linear").select()
    hours = selection.scores_by("hours").to_polars()
    assert hours["rows"].to_list() == [20] * 6
    assert (hours["value"][0], hours["value"][-1]) == ("2.5 to 4.875", "(missing)")
    years, sites = (selection.scores_by(name).to_polars() for name in ("year", "site"))
    assert years["value"][0] == "2000" and {*years["unit"]} == {"group"}
    assert len(sites) == 20 and {*sites["unit"]} == {"row"} and not sites["low"].has_nulls()


def test_arrays_and_unlisted_splits(survey):
    X, y = survey[PREDICTORS].to_numpy()[:40], survey["mass"].to_numpy()[:40]
    data = fw.Dataset.from_arrays(X, y, columns={"half": np.arange(40) % 2})
    selection = fw.evaluate(data, "knn:k=2,scale=false", cv="lpo:p=8").select("mse")
    assert selection.scores_by("half").to_polars()["score"].mean() == pytest.approx(selection.score)


def test_the_intervals_hold_the_true_score():
    """The true RMSE is that of t-distributed noise with 4 degrees of freedom: the root of 2."""
    found = pl.concat(
        [chosen(regions(seed), drop="region").scores_by("region").to_polars() for seed in range(15)]
    )
    assert ((found["low"] < 2**0.5) & (found["high"] > 2**0.5)).mean() > 0.85


def test_a_failed_category_is_found_unasked():
    findings = {each["code"]: each for each in chosen(regions(0, reversed_in=2)).findings}
    assert [each["value"] for each in findings["fails-a-subgroup"]["evidence"]["subgroups"]] == ["r2"]


@pytest.mark.slow
@pytest.mark.parametrize("signal", [0, 0.3])
def test_noise_in_many_subgroups_rarely_raises_the_finding(signal):
    selections = (
        chosen(regions(seed, count=25, rows=600, signal=signal), drop="region") for seed in range(25)
    )
    raised = [
        list(failed_subgroups(each.choice, [each._examination.division.subgroups("region")]))
        for each in selections
    ]
    assert sum(map(len, raised)) <= 1


def test_the_command_shows_them_and_refuses_an_unknown_column_at_once(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    regions(1, count=8, rows=400, reversed_in=5).write_csv("t.csv")
    select = "select t.csv --target y --drop region --model linear --study s --by"
    assert run([*select.split(), "regoin"]) == 2 and "region" in capsys.readouterr().err
    assert run([*select.split(), "region"]) == 0
    out, page = capsys.readouterr().out, (tmp_path / "s/report.html").read_text("utf-8")
    assert "The 6 worst of 8" in out and "[fails-a-subgroup]" in out
    assert "RMSE by region" in page and all(f">r{each}<" in page for each in range(8))
    assert "region" in fw.open_study("s").predictions().to_polars().columns


@pytest.mark.slow
def test_rewriting_the_sealed_rows_changes_nothing_before_the_test(survey, tmp_path, monkeypatch, capsys):
    late = pl.col("year") >= 2010
    rewritten = survey.with_columns(
        pl.when(late).then(value).otherwise(name).alias(name)
        for name, value in {"mass": pl.col("mass") * 9, "habitat": pl.lit("mud"), "hours": 99.5}.items()
    )
    select = "select t.csv --target mass --drop fish,seen,site --id plot --time year --model linear --study s"
    seen = []
    for name, table in (("first", survey), ("second", rewritten)):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        table.write_csv("t.csv")
        assert run([*select.split(), "--by", "habitat", "--by", "hours", "--json"]) == 0
        result = json.loads(capsys.readouterr().out)
        survey.write_csv("new.csv")
        assert run(["held-out", "s", "-o", "held.csv", "--data", "t.csv"]) == 0
        assert run(["predict", "s", "new.csv", "-o", "out.csv"]) == 0
        files = [(tmp_path / name / each).read_bytes() for each in ("held.csv", "out.csv", "s/report.html")]
        seen.append((result, capsys.readouterr().out, files))
    assert seen[0] == seen[1] and len(seen[0][0]["scores_by"]) == 2 and seen[0][0]["rows"]["test"] == 20
