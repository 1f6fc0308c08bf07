"""Scores on rows that no fold saw: a new table's, and those that the model of all rows learns from."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import foldwise as fw
from foldwise.cli import run

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def without_pages(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("foldwise.report.page.render", lambda *values: "")


def lakes(years, seed=0, shift=0.0):
    rng = np.random.default_rng(seed)
    site, year = np.indices((24, len(years))).reshape(2, -1)
    heat = rng.normal(15, 3, len(site)).round(2)
    oxygen = (14 - 0.35 * heat + shift + rng.normal(0, 0.3, len(site))).round(2)
    table = pl.DataFrame({"site": site, "year": np.array(years)[year], "heat": heat, "oxygen": oxygen})
    return table.with_columns(visit=pl.format("{}-{}", "site", "year"), w=1 + pl.col("site") % 3)


def study_of(table, *, test=True, target="oxygen", models=("linear",), **roles):
    study = fw.Study(fw.Dataset(table, target, **{"features": ["heat"]} | roles), path="study")
    selection = study.select(models, learning_curve=False)
    if test:
        study.test(selection)
    return fw.open_study("study")


@pytest.mark.parametrize("roles", [{}, {"weights": "w"}, {"groups": "site", "time": "year"}])
def test_the_scores_are_those_of_the_predictions(roles):
    stored, new = study_of(lakes(range(2010, 2020)), **roles), lakes([2020], seed=1, shift=0.1)
    manifest = Path("study/study.json").read_bytes()
    scores, model = stored.score(new), stored.fit("all")
    errors, weights = new["oxygen"].to_numpy() - model.predict(new), new["w"] if "weights" in roles else None
    low, high = model.predict_interval(new).T
    assert scores.score == pytest.approx(np.sqrt(np.average(errors**2, weights=weights)))
    assert scores.bias == pytest.approx(np.average(errors, weights=weights))
    mean = np.average(model.training.y, weights=model.training.weights)
    assert scores.baseline == pytest.approx(np.sqrt(np.average((new["oxygen"] - mean) ** 2, weights=weights)))
    assert (
        scores["prediction_intervals"]["held"]
        == new["oxygen"].is_between(pl.Series(low), pl.Series(high)).sum()
    )
    assert scores.low < scores.score < scores.high and scores.holds
    assert scores.keys() == stored.to_dict()["test"].keys()
    assert Path("study/study.json").read_bytes() == manifest


def test_the_command_says_that_a_changed_season_breaks_the_estimate(capsys):
    stored = study_of(lakes(range(2010, 2020)), time="year")
    new = lakes([2020], seed=1, shift=-2)
    new.with_columns(oxygen=pl.when(pl.col("site") > 1).then("oxygen")).write_csv("new.csv")
    assert run(["score", "study", "new.csv"]) == 0
    said = capsys.readouterr().out
    assert "doesn't hold" in said and "too high" in said and "Dropped 2 rows" in said
    assert run(["score", "study", "new.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == stored.score("new.csv").to_dict()


def test_classes_get_the_bias_of_their_probability():
    def with_classes(table):
        return table.with_columns(
            state=pl.when(pl.col("oxygen") > 8.7).then(pl.lit("rich")).otherwise(pl.lit("poor"))
        )

    stored = study_of(with_classes(lakes(range(10))), target="state", models=["logistic"])
    new = with_classes(lakes([10, 11], seed=1, shift=1))
    rich = (new["state"] == "rich").mean() - stored.fit("all").predict_proba(new)[:, 1].mean()
    assert stored.score(new).bias == pytest.approx(rich) and rich > 0.2


@pytest.mark.parametrize("test", [False, True])
@pytest.mark.parametrize("coarse", [False, True])
def test_no_row_of_the_study_is_scored(test, coarse):
    def written(table):
        return table.with_columns(pl.col("heat").round() // 3, pl.col("oxygen").round()) if coarse else table

    table, new = written(lakes(range(10))), written(lakes([10, 11], seed=1))
    stored = study_of(table, test=test, task="regression")
    is_test = ~np.isin(np.arange(len(table)), stored.predictions(test=False).to_polars()["row"])
    with pytest.raises(fw.InputError if test else fw.SealError):
        stored.score(table.filter(is_test).reverse(), rows="training")
    with pytest.raises(fw.FoldwiseError, match="starting with row"):
        stored.score(pl.concat([table, new]))
    if not coarse:
        with pytest.raises(fw.InputError, match="is in the study already"):
            stored.score(pl.concat([new, table.filter(~is_test)[5]]))
        with pytest.raises(fw.FoldwiseError, match="Row"):
            stored.score(pl.concat([new, table.filter(is_test)[5]]))
    assert stored.score(new).holds and fw.open_study("study").to_dict()["opened"] == test


def test_a_study_of_format_1_scores_new_rows(root):
    shutil.copytree(root / "tests/store/format-1", "old")
    stored, table = fw.open_study("old/study"), pl.read_csv("old/plots.csv")
    new = table.with_columns(pl.col("depth") + np.random.default_rng(0).normal(size=len(table)) * 5)
    wrong = np.mean(stored.fit("all").predict(new) != new["status"].to_numpy())
    assert stored.score(new).metrics["error"] == pytest.approx(wrong)


@pytest.mark.parametrize("column", ["oxygen", "heat"])
@pytest.mark.parametrize("part", [1, 2])
def test_a_slip_among_the_test_or_left_out_rows_is_named_and_not_learned(column, part):
    roles, table = {"groups": "site", "time": "year", "features": ["heat"]}, lakes(range(2010, 2022))
    row = int(np.argmax(fw.Study(fw.Dataset(table, "oxygen", **roles))._division.seal.sets == part))
    table[row, column] *= 100
    table.write_csv("lakes.csv")
    stored, new = study_of("lakes.csv", **roles), lakes(range(2022, 2030), seed=1)
    (finding,) = (finding for finding in stored.to_dict()["findings"] if finding["code"] == "wild-rows")
    assert finding["evidence"] == {"rows": [row + 2], "count": 1}
    model = stored.fit_to_predict(None)[0]
    assert len(model.training) == len(table) - 1 and f"row {row + 2}" in model.learned_from
    assert np.sqrt(np.mean((model.predict(new) - new["oxygen"].to_numpy()) ** 2)) < 0.34


def test_rows_left_out_are_scored_only_once_the_test_is_opened():
    stored = study_of(lakes(range(2010, 2022)), test=False, groups="site", time="year")
    assert stored.to_dict()["further"] is None
    result = stored.test().to_dict()
    (beside,) = result["further"]["left_out"]
    assert (beside["part"], beside["rows"], beside["holds"]) == ("beside", result["rows"]["left_out"], True)


def test_a_season_that_is_added_is_scored_before_it_is_learned(capsys):
    roles, table = {"time": "year", "id": "visit"}, lakes(range(2010, 2020))
    tested = study_of(table, **roles)
    model, test = tested.fit(), tested.to_dict()["test"]
    for shift, holds in ((-2, False), (0, True)):  # and again once it is corrected
        season = lakes([2020], seed=1, shift=shift)
        result = study_of(pl.concat([table, season]), test=False, **roles).to_dict()
        (later,) = result["further"]["left_out"]
        errors = model.predict(season) - season["oxygen"].to_numpy()
        assert (result["test"], later["part"], later["holds"]) == (test, "later", holds)
        assert later["score"] == pytest.approx(np.sqrt(np.mean(errors**2)))
        assert ("left-out-rows-disagree" in [finding["code"] for finding in result["findings"]]) != holds
        season.write_csv("season.csv")
        assert run(["predict", "study", "season.csv", "-o", "out.csv"]) == 0
        assert ("should lie" in capsys.readouterr().out) == holds


def test_a_separate_test_table_is_learned_from_only_on_request():
    data = fw.Dataset(lakes(range(10)), "oxygen", features=["heat"])
    study = fw.Study(data, test_data=data.read_test_table(lakes([10], seed=1)), path="study")
    study.test(study.select("linear"))
    stored = fw.open_study("study")
    assert [len(stored.fit_to_predict(rows)[0].training) for rows in (None, "all")] == [240, 264]


def test_a_survey_neither_removes_nor_joins_the_background(landscape):
    data = fw.Dataset("records.csv", rasters="present", draw_background=500, adopt_coords=True)
    background = data.table.frame[-500:]
    survey = background[:300].select("longitude", "latitude", presence=(pl.col("rain") > 1_100).cast(int))
    study = fw.Study(data, test_data=data.read_test_table(survey), path="study")
    selection = study.select("maxent", learning_curve=False)
    study.test(selection)
    tested, of_all = (np.bincount(selection.fit(rows).training.y) for rows in ("training", "all"))
    assert tested[0] == 500 and (of_all - tested).tolist() == [0, survey["presence"].sum()]
    later = background[300:].select("longitude", "latitude", presence=(pl.col("rain") > 1_100).cast(int))
    assert fw.open_study("study").score(later, rasters="present").score > 0.6


def test_a_season_of_wild_rows_counts_in_the_score():
    roles, table = {"time": "year", "id": "visit"}, lakes(range(2010, 2020))
    model = study_of(table, **roles).fit()
    season = lakes([2020], seed=1).with_columns(pl.col("oxygen") * (1 + 9 * (pl.col("site") % 2)))
    (later,) = study_of(pl.concat([table, season]), test=False, **roles).to_dict()["further"]["left_out"]
    errors = model.predict(season) - season["oxygen"].to_numpy()
    assert later["score"] == pytest.approx(np.sqrt(np.mean(errors**2))) and later["holds"] is False


def test_rows_that_match_by_chance_are_scored():
    def fish(seed, n):
        rng = np.random.default_rng(seed)
        length = rng.integers(100, 400, n)
        return pl.DataFrame({"heat": length, "oxygen": (length + rng.normal(0, 30, n)).round()})

    table = fish(0, 200)
    stored, matched = study_of(table), 0
    for seed in range(1, 6):
        new = fish(seed, 150)
        matched += len(new.join(table, on=table.columns))
        assert stored.score(new)["rows"] == 150
    assert matched >= 3


def test_a_copy_is_known_by_columns_that_the_model_does_not_read():
    def coarse(table):
        return table.with_columns(pl.col("heat") // 4, pl.col("oxygen").round())

    table, new = coarse(lakes(range(10))), coarse(lakes([10], seed=1))
    stored = study_of(table, task="regression", id="visit")
    with pytest.raises(fw.InputError, match="3 of the 27 rows, starting with row 25"):
        stored.score(pl.concat([new, table[:3]]))


@pytest.mark.parametrize("roles", [{}, {"groups": "site"}, {"time": "year"}])
def test_sealed_rows_with_other_values_are_no_way_round_the_seal(roles):
    table = lakes(range(10))
    stored = study_of(table, test=False, **roles)
    is_test = fw.Study(fw.Dataset(table, "oxygen", features=["heat"], **roles))._division.seal.sets == 1
    again = table.filter(is_test).with_columns(pl.col("oxygen") + 0.001)
    if roles:
        again = again.with_columns(pl.col("heat") + 0.001)
    with pytest.raises(fw.SealError):
        stored.score(again)


@pytest.mark.parametrize(
    ("roles", "years", "said", "holds"),
    [
        ({"weights": "w"}, [20], "weighted by 'w'", None),
        ({"groups": "site"}, [20], "one that the model learned from", True),
        ({"time": "year"}, [3], "no later than", True),
    ],
)
def test_a_score_on_another_basis_than_the_estimate_says_so(roles, years, said, holds):
    scores = study_of(lakes(range(10)), **roles).score(lakes(years, seed=1).drop("w", "visit"))
    assert said in " ".join(scores["notes"]) and scores.holds is holds


def test_longer_surveys_are_not_said_to_break_the_estimate():
    def surveys(seed, hours):
        rng = np.random.default_rng(seed)
        heat, effort = rng.normal(size=200), hours * rng.uniform(0.5, 1.5, 200)
        return pl.DataFrame({"heat": heat, "hours": effort, "n": rng.poisson(effort * np.exp(1 + heat / 2))})

    stored = study_of(surveys(0, 1), target="n", models=["poisson"], effort="hours")
    assert [stored.score(surveys(1, hours)).holds for hours in (1, 8)] == [True, None]


def test_rows_outside_the_area_are_counted_beside_the_score():
    stored, new = study_of(lakes(range(10))), lakes([10], seed=1)
    assert not stored.score(new)["notes"]
    hotter = new.with_columns(pl.col("heat") + 30 * (pl.col("site") < 9))
    assert "9 of the 24 rows, which are unlike" in " ".join(stored.score(hotter)["notes"])


@pytest.mark.parametrize(("target", "model"), [("state", "logistic"), ("oxygen", "knn")])
def test_a_slip_in_a_predictor_is_not_learned_though_no_error_shows_it(target, model):
    table = lakes(range(12)).with_columns(state=pl.col("oxygen") > 8.7)
    roles = {"features": ["heat", "w"]}
    is_test = fw.Study(fw.Dataset(table, target, **roles))._division.seal.sets == 1
    row = int(np.argmax(is_test & table["state"].to_numpy()))
    table[row, "heat"] *= 100
    table.write_csv("lakes.csv")
    stored = study_of("lakes.csv", target=target, models=[model], **roles)
    (finding,) = (finding for finding in stored.to_dict()["findings"] if finding["code"] == "wild-rows")
    assert finding["evidence"] == {"rows": [row + 2], "count": 1} and "for 'heat'" in finding["message"]
    new = lakes(range(20), seed=1).with_columns(state=pl.col("oxygen") > 8.7)
    tested, of_all = (stored.score(new, rows=rows).score for rows in ("training", "all"))
    assert of_all < 1.1 * tested


def test_a_long_survey_is_not_wild_but_a_slip_in_its_effort_is():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"heat": rng.normal(size=100), "hours": 1.0, "n": rng.poisson(5, 100)})
    roles = {"target": "n", "features": ["heat"], "effort": "hours"}
    long, slip = np.flatnonzero(fw.Study(fw.Dataset(table, **roles))._division.seal.sets == 1)[:2].tolist()
    table[long, "hours"], table[long, "n"], table[slip, "hours"] = 200, 1_150, 200
    table.write_csv("counts.csv")
    further = study_of("counts.csv", models=["poisson"], **roles).to_dict()["further"]
    assert [wild["row"] for wild in further["wild"]] == [slip + 2]
