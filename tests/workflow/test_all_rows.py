"""The model of all rows, against scikit-learn fitted to the whole table."""

import pickle
import shutil

import numpy as np
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import foldwise as fw
from foldwise.cli import run

PREDICTORS = ["depth", "cover", "habitat"]


def encoded(estimator):
    encoder = make_column_transformer((OneHotEncoder(), ["habitat"]), remainder="passthrough")
    return make_pipeline(encoder, estimator)


def least_squares(table, weights=None):
    fitted = encoded(LinearRegression())
    return fitted.fit(table[PREDICTORS].to_pandas(), table["mass"], linearregression__sample_weight=weights)


def from_year(table, year, **values):
    late = pl.col("year") >= year
    return table.with_columns(
        pl.when(late).then(pl.lit(value)).otherwise(name).alias(name) for name, value in values.items()
    )


def opened(table, target, model, *, path=None, threshold=None, **study):
    table = table.with_columns(late=pl.col("year") >= 2010)
    data = fw.Dataset(table, target=target, features=PREDICTORS, time="year")
    study = fw.Study(data, path=path, **(study or {"test_column": "late", "test_value": True}))
    selection = study.evaluate(model).select(threshold=threshold)
    study.test(selection)
    return selection


@pytest.mark.slow
def test_it_learns_from_the_test_rows_and_the_gap_with_their_own_categories(survey, tmp_path):
    table = from_year(from_year(survey, 2009, habitat="mud"), 2011, habitat="algae")
    selection = opened(table, "mass", "linear", path=tmp_path / "s", cv="forward:k=3,gap=1")
    assert selection.to_dict()["rows"]["left_out"] == 10
    for source in (selection, fw.open_study(tmp_path / "s")):
        model = pickle.loads(pickle.dumps(source.fit(rows="all")))
        assert model.predict(table) == pytest.approx(
            least_squares(table).predict(table[PREDICTORS].to_pandas())
        )
        assert model.gaps(table) == [] != source.fit().gaps(table)
        assert "all 120 rows" in repr(model) and "10 left out" in model.learned_from


@pytest.mark.slow
def test_it_keeps_its_prediction_intervals(survey, tmp_path):
    table = from_year(survey, 2011, habitat="algae")
    selection = opened(table, "mass", "linear", path=tmp_path / "s", test_size=0.2, cv="forward:k=6")
    model = selection.fit(rows="all")
    low, high = model.predict_interval(table, 0.8).T
    predicted = model.predict(table).clip(0)
    assert ((low <= predicted) & (predicted <= high)).all()
    assert 0.7 < np.mean((low <= table["mass"].to_numpy()) & (table["mass"].to_numpy() <= high)) < 0.98
    assert fw.open_study(tmp_path / "s").fit(rows="all").predict_interval(table, 0.8)[:, 0] == pytest.approx(
        low
    )


def test_a_separate_test_table_counts_a_shared_row_once_and_needs_no_weights(survey):
    data = fw.Dataset(survey[:81], target="mass", features=PREDICTORS, weights="hours")
    study = fw.Study(data, test_data=fw.Dataset(survey[80:], target="mass", features=PREDICTORS))
    selection = study.evaluate("linear").select()
    study.test(selection)
    hours = survey["hours"].to_numpy()[:80]
    truth = least_squares(survey, np.append(hours, np.full(40, hours.mean())))
    assert selection.fit(rows="all").predict(survey) == pytest.approx(
        truth.predict(survey[PREDICTORS].to_pandas())
    )


def test_it_learns_a_class_that_only_the_test_rows_have(survey):
    table, own = from_year(survey, 2011, seen="maybe"), encoded(LogisticRegression(tol=1e-9, max_iter=5000))
    model = opened(table, "seen", {"own": own}).fit(rows="all")
    assert model.classes == ("maybe", "no", "yes")
    truth = own.fit(table[PREDICTORS].to_pandas(), table["seen"]).predict_proba(table[PREDICTORS].to_pandas())
    assert model.predict_proba(table) == pytest.approx(truth, abs=1e-4)


def test_a_threshold_keeps_its_two_classes(survey):
    model = opened(from_year(survey, 2011, seen="maybe"), "seen", "logistic:C=1", threshold=0.2).fit("all")
    assert "but for 10 rows of 'maybe'" in model.learned_from
    assert ((model.predict(survey) == "yes") == (model.predict_proba(survey)[:, 1] >= 0.2)).all()


@pytest.mark.slow
@pytest.mark.parametrize("model", ["baseline", "knn:k=3", "lightgbm:trees=10", "gam", "logistic:with=time"])
def test_built_in_models_take_new_categories_and_classes(survey, model):
    table = from_year(survey, 2011, seen="maybe", habitat="algae")
    proba = opened(table, "seen", model).fit(rows="all").predict_proba(table)
    assert proba.shape == (120, 3) and proba[-10:, 0].mean() > 0.05


@pytest.mark.slow
def test_the_seal_refuses_it_until_the_test(survey, tmp_path):
    data = fw.Dataset(survey, target="mass", features=PREDICTORS)
    selection = fw.Study(data, path=tmp_path / "s").evaluate("linear").select()
    for source in (selection, fw.open_study(tmp_path / "s")):
        with pytest.raises(fw.SealError, match="still sealed"):
            source.fit(rows="all")
        with pytest.raises(fw.InputError, match="'training' or 'all'"):
            source.fit(rows="test")
    assert len(fw.evaluate(data, "linear").select().fit(rows="all").training) == 120


@pytest.mark.slow
def test_the_command_uses_all_rows_after_the_test(survey, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    survey.write_csv("t.csv")

    def predict(*options):
        assert run(["predict", "s", "t.csv", "-o", "out.csv", *options]) == 0
        return pl.read_csv("out.csv")["predicted"].to_numpy(), capsys.readouterr().out

    select = "select t.csv --target mass --features depth,cover,habitat --model linear --study s"
    assert run(select.split()) == 0
    before, said = predict()
    assert "learned from the 96 training rows" in said
    assert run(["predict", "s", "t.csv", "-o", "out.csv", "--rows", "all"]) == 3
    assert run(["test", "s"]) == 0
    after, said = predict()
    assert "learned from all 120 rows (96 training, 24 test)" in said
    assert after == pytest.approx(least_squares(survey).predict(survey[PREDICTORS].to_pandas()))
    assert predict("--rows", "training")[0] == pytest.approx(before)


@pytest.mark.slow
def test_rows_that_the_model_cant_learn_from_leave_the_tested_one(survey, tmp_path):
    opened(from_year(survey, 2011, mass=0.0), "mass", "linear:transform=log", path=tmp_path / "s")
    stored = fw.open_study(tmp_path / "s")
    with pytest.raises(fw.InputError, match="--rows training"):
        stored.fit(rows="all")
    model, said = stored.fit_to_predict(None)
    assert len(model.training) == 100 and "can't learn from all rows" in said and "log1p" in said


def test_format_1_gives_the_rows_that_it_stored(root, tmp_path):
    folder = shutil.copytree(root / "tests/store/format-1", tmp_path / "copy")
    table, model = pl.read_csv(folder / "plots.csv"), fw.open_study(folder / "study").fit(rows="all")
    assert "an earlier foldwise stored" in model.learned_from
    data = fw.Dataset(table, target="status", id="plot", groups="site")
    whole = fw.evaluate(data, "logistic:C=1").select().fit()
    assert model.predict_proba(table) == pytest.approx(whole.predict_proba(table), abs=1e-4)
