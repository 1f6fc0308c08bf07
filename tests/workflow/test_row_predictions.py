"""Predictions by row, against scikit-learn on the same folds."""

import shutil

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor

import foldwise as fw
from foldwise.cli import run

PREDICTORS = ["depth", "cover"]
SELECT = "select t.csv --target mass --features depth,cover --id plot --groups site --model linear --study s"


@pytest.fixture
def gappy(survey):
    """Rows without a target are dropped, so positions among the usable rows are not the table's."""
    return survey.with_columns(mass=pl.when(pl.int_range(120) % 7 > 0).then("mass"))


def test_each_line_is_its_own_rows_held_out_prediction(gappy):
    data = fw.Dataset(gappy, target="mass", features=PREDICTORS, id="plot")
    evaluation = fw.evaluate(data, {"own": LinearRegression()}, cv=KFold(4))
    lines, usable = evaluation.select().predictions().to_polars(), gappy.drop_nulls()
    assert lines.columns[:5] == ["row", "plot", "split", "observed", "predicted"]
    truth = cross_val_predict(LinearRegression(), usable[PREDICTORS], usable["mass"], cv=KFold(4))
    assert lines["predicted"].to_numpy() == pytest.approx(truth)
    assert_frame_equal(lines.rename({"observed": "mass"})[gappy.columns], gappy[lines["row"]])
    assert lines["split"].unique().sort().to_list() == [1, 2, 3, 4]
    assert_frame_equal(evaluation.predictions("own").to_polars(), lines)


def test_classes_have_labels_probabilities_and_the_threshold(survey):
    data = fw.Dataset(survey.rename({"hours": "split"}), target="seen", features=PREDICTORS)
    study = fw.Study(data)
    selection = study.evaluate({"own": LogisticRegression()}, cv="kfold:k=3,repeats=2").select(threshold=0.3)
    held_out, test = selection.predictions().to_polars(), study.test(selection).predictions().to_polars()
    assert (len(held_out), len(test)) == (2 * 96, 24) and {*held_out["row"]} | {*test["row"]} == {*range(120)}
    for lines in (held_out, test):
        assert ((lines["predicted"] == "yes") == (lines["probability_yes"] >= 0.3)).all()
        assert lines["split_2"].to_list() == survey["hours"][lines["row"]].to_list()
    trained = survey[held_out["row"].unique()]
    truth = LogisticRegression().fit(trained[PREDICTORS], trained["seen"]).predict_proba(test[PREDICTORS])
    assert test["probability_no"].to_numpy() == pytest.approx(truth[:, 0], abs=1e-4)


def test_arrays_and_unlisted_splits(survey):
    X, y = survey[PREDICTORS].to_numpy()[:30], survey["mass"].to_numpy()[:30]
    data = fw.Dataset.from_arrays(X, y, id=np.arange(30) + 100)
    evaluation = fw.evaluate(data, {"knn": KNeighborsRegressor(1)}, cv="lpo:p=8")
    lines = evaluation.predictions("knn").to_polars()
    assert (lines["id"] == lines["row"] + 100).all()
    squares = (lines["share"] * (lines["observed"] - lines["predicted"]) ** 2).sum() / 30
    assert squares == pytest.approx(evaluation.scores("mse").score[0])


def test_a_candidate_must_be_named(survey):
    evaluation = fw.evaluate(fw.Dataset(survey, target="mass", features=PREDICTORS), "knn:k=1,2")
    with pytest.raises(fw.InputError, match=r"name one, such as 'knn \(k="):
        evaluation.predictions("knn")
    with pytest.raises(fw.InputError, match="forest"):
        evaluation.predictions("forest")


@pytest.mark.slow
def test_the_command_adds_the_test_rows_only_once_they_are_opened(gappy, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = gappy.with_columns(plot=pl.format("1.{}", pl.int_range(1, 121)))  # 1.1 and 1.10 differ
    table.write_csv("t.csv")

    def held_out(*options):
        assert run(["held-out", "s", "-o", "out.csv", *options]) == 0
        return pl.read_csv("out.csv", schema_overrides={"plot": pl.String, "split": pl.String})

    assert run([*SELECT.split(), "--categorical", "plot"]) == 0
    before, rows = held_out(), fw.open_study("s").to_dict()["rows"]
    assert before.columns == ["row", "plot", "split", "observed", "predicted", "site"]
    assert (
        before["row"].n_unique() == rows["train"] and "until this model is tested" in capsys.readouterr().out
    )
    assert run(["test", "s"]) == 0
    after = held_out("--data", "t.csv")
    assert_frame_equal(after.rename({"observed": "mass"})[table.columns], table[after["row"]])
    test = after.filter(split="test")
    assert len(test) == rows["test"] and not {*test["site"]} & {*before["site"]}
    error = ((test["observed"] - test["predicted"]) ** 2).mean() ** 0.5
    assert error == pytest.approx(fw.open_study("s").to_dict()["test"]["score"])
    table.reverse().write_csv("sorted.csv")
    assert run(["held-out", "s", "-o", "out.csv", "--data", "sorted.csv"]) == 2
    assert run(["held-out", "s", "-o", "t.csv"]) == 2


@pytest.mark.slow
@pytest.mark.parametrize("edit", ["insert", "delete", "tied", "gap"])
def test_a_table_whose_rows_have_moved_is_not_joined(tmp_path, edit):
    rows = np.arange(60)
    table = pl.DataFrame({"year": 1960 + rows, "x": rows % 2 * 1.0, "y": rows % 2 + rows // 20 / 2})
    table = table.with_columns(remark=pl.format("r{}", pl.int_range(60)))
    table.write_csv(tmp_path / "t.csv")
    study = fw.Study(
        fw.Dataset(tmp_path / "t.csv", target="y", features=["x"], time="year"), path=tmp_path / "s"
    )
    study.test(study.evaluate("linear").select())
    edited = {
        "insert": pl.concat([table[:55], table[54:]]),
        "delete": table[:-1],
        "tied": table.with_columns(table["remark"][[2, 1, 0, *rows[3:].tolist()]]),
        "gap": table.with_columns(y=pl.when(pl.col("year") != 1970).then("y")),
    }
    stored = fw.open_study(tmp_path / "s")
    assert stored.predictions(table.with_columns(more=1)).to_polars()["remark"][-1] == "r59"
    with pytest.raises(fw.InputError, match="not those that the study was made from"):
        stored.predictions(edited[edit])


def test_a_separate_test_table_has_its_own_positions_and_ids(survey, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    survey[:90].write_csv("t.csv")
    survey[90:].write_csv("later.csv")
    assert run([*SELECT.split(), "--test-data", "later.csv", "--test"]) == 0
    test = fw.open_study("s").predictions("t.csv").to_polars().filter(split="test")
    assert test["row"].to_list() == [*range(30)] and test["plot"].to_list() == survey["plot"][90:].to_list()


def test_format_1_is_told_how_to_get_them(root, tmp_path, capsys):
    folder = shutil.copytree(root / "tests/store/format-1/study", tmp_path / "copy")
    assert run(["held-out", str(folder), "-o", str(tmp_path / "out.csv")]) == 2
    assert "`foldwise select` again" in capsys.readouterr().err
