"""Every route to a prediction gives the validated model's answer, or stops and says why."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import foldwise as fw
from foldwise.cli import run
from foldwise.store.folder import digest_of


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("foldwise.report.page.render", lambda *values: "")


def select(data, model, path=None):
    return fw.Study(data, test_size=0, path=path).evaluate([model], cv=2).select(learning_curve=False)


def command(words):
    return run(words.split())


@pytest.mark.slow
@settings(max_examples=20)
@given(
    seed=st.integers(0, 999),
    model=st.sampled_from(
        ["knn:k=3", "forest:trees=3,leaf=2", "ridge:alpha=1,transform=log", "logistic:C=1"]
    ),
    comma=st.booleans(),
    code=st.sampled_from([None, "255", "-7", "nd"]),
    categories=st.sampled_from([("1", "2", "10"), ("clay", "+ve", "sand")]),
    unit=st.sampled_from(["", " mm"]),
)
def test_all_routes_predict_alike_under_any_reading_options(
    tmp_path_factory, seed, model, comma, code, categories, unit
):
    rng, folder, n = np.random.default_rng(seed), tmp_path_factory.mktemp("routes"), 70
    kind = rng.integers(3, size=n)
    clean = pd.DataFrame(
        {"rain": rng.integers(1000, 3000, n).astype(float), "depth": rng.normal(9, 2, n).round(2)}
    )
    clean["kind"] = np.array(categories, dtype=object)[kind]
    signal = clean["rain"] / 1000 + clean["depth"] + 3 * kind
    clean["y"] = (
        np.where(signal > signal.median(), "hi", "lo") if model == "logistic:C=1" else signal.round(2)
    )
    clean.loc[::6, "depth"] = np.nan

    def write(rows, name):
        def spell(text):
            return text.translate(str.maketrans(",.", ".,")) if comma else text

        cells = rows.assign(
            rain=[spell(f"{each:,.0f}" if comma else f"{each:.0f}") + unit for each in rows["rain"]],
            depth=[(code or "") if np.isnan(each) else spell(f"{each}") for each in rows["depth"]],
            y=[spell(f"{each}") for each in rows["y"]],
        )
        cells.to_csv(folder / name, sep=";" if comma else ",", index=False)
        return folder / name

    options = {
        "decimal": "comma" if comma else None,
        "missing": [code] if code else [],
        "categorical": ["kind"],
    }
    live = select(fw.Dataset(write(clean[:60], "old.csv"), "y", **options), model, folder / "study").fit()
    new, file = clean[60:].drop(columns="y"), write(clean[60:], "new.csv")
    # The same model from the table as its author meant it, which needs no options.
    expected = select(fw.Dataset(clean[:60], "y", categorical=["kind"]), model).fit().columns(new)

    assert run(["predict", str(folder / "study"), str(file), "-o", str(folder / "out.parquet")]) == 0
    found = [pl.read_parquet(folder / "out.parquet").to_dict()]
    for each in (live, pickle.loads(pickle.dumps(live)), fw.open_study(folder / "study").fit()):
        found += [
            each.columns(rows) for rows in (file, new, pl.DataFrame(new.to_dict("list")), new.to_numpy())
        ]
    for columns in found:
        for name, values in expected.items():
            assert list(columns[name]) == (
                pytest.approx(list(values)) if values.dtype.kind == "f" else list(values)
            )


def test_a_row_without_predictors_gets_no_prediction_and_keeps_its_place(survey):
    survey.select("depth", "cover", "seen").write_csv("old.csv")
    Path("new.csv").write_text("plot,depth,cover\na,5,50\nb,,\n,,\nc,NA,NA\nTotal,6,40\n")
    assert command("select old.csv --target seen --model logistic:C=1 --study study") == 0
    assert command("predict study new.csv -o out.csv") == 0
    written = pl.read_csv("out.csv")
    blank = [False, True, True, True, False]
    assert written["predicted"].is_null().to_list() == written["outside_area"].to_list() == blank
    assert written["probability_yes"].is_null().to_list() == blank
    own = select(fw.Dataset(survey, "mass", features=["depth"]), Ridge()).fit()  # which refuses NaN
    assert np.isnan(own.predict([[np.nan], [5.0]])).tolist() == [True, False]
    assert np.isnan(own.predict([[np.nan]])).all()


def test_a_blank_tick_box_is_a_category():
    ticked = np.arange(40) % 2 == 0
    table = pl.DataFrame({"burnt": [("x" if each else None) for each in ticked], "y": 3.0 * ticked + 0.5})
    model = select(fw.Dataset(table, "y"), "linear").fit()
    assert model.predict(table[:2]) == pytest.approx([3.5, 0.5])


def test_a_wild_value_of_an_unimportant_predictor_is_outside_the_area():
    for seed in range(20):  # until shuffling the noise happens to help
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(80, 2))
        selection = select(fw.Dataset.from_arrays(X, 5 + X[:, 0] + rng.normal(0, 0.3, 80)), "linear")
        if selection.importance[-1].value <= 0:
            break
    assert selection.importance[-1].value <= 0
    assert selection.fit().outside_area([[0, 0], [0, 1e5]]).tolist() == [False, True]


def test_arrays_hold_the_users_own_values():
    frame = pd.DataFrame({"kind": [1, 2, 3] * 20, "y": [0.0, 10, 50] * 20})
    model = select(fw.Dataset(frame, "y", task="regression", categorical=["kind"]), "linear").fit()
    assert model.predict(frame[["kind"]][:3].to_numpy()) == pytest.approx([0, 10, 50], abs=1e-9)


def test_masked_cells_are_missing(survey):
    model = select(fw.Dataset(survey, "mass", features=["depth", "cover"]), "linear").fit()
    masked = np.ma.masked_equal([[5.0, -9876.0]], -9876.0)
    assert model.predict(masked) == model.predict([[5.0, np.nan]])


@pytest.mark.parametrize(
    ("target", "name"), [("seen", "logistic:C=1"), ("mass", "ridge:alpha=1,transform=log")]
)
def test_the_estimator_gives_the_models_own_answers_for_the_training_frame(survey, target, name):
    frame = pd.DataFrame(survey.to_dict(as_series=False)).assign(zone=lambda rows: rows["year"] % 3 * 10)
    X = frame[["depth", "habitat", "zone"]]
    model = select(fw.Dataset(frame, target, features=list(X), categorical=["zone"]), name).fit()
    assert (model.estimator.predict(X) == model.predict(X)).all()
    found = partial_dependence(model.estimator, X, ["depth"], grid_resolution=3)
    answer = (lambda rows: model.predict_proba(rows)[:, 1]) if model.classes else model.predict
    by_hand = [answer(X.assign(depth=each)).mean() for each in found["grid_values"][0]]
    assert found["average"][0] == pytest.approx(by_hand)
    assert model.estimator[-1] is model.estimator.named_steps["model"]


def test_ones_own_estimator_reads_columns_by_name_too(survey):
    model = select(fw.Dataset(survey, "mass", features=["depth", "year"]), Ridge()).fit()
    assert type(model.estimator.inner) is Ridge
    assert (model.estimator.predict(survey["year", "depth"]) == model.predict(survey)).all()


def test_a_stored_pipeline_keeps_its_output_setting(survey):
    first = make_column_transformer(
        (StandardScaler(), ["cover"]), remainder="passthrough", verbose_feature_names_out=False
    )
    second = make_column_transformer(("passthrough", ["depth"]))
    pipeline = make_pipeline(first, second, LinearRegression()).set_output(transform="pandas")
    frame = pd.DataFrame(survey.select("depth", "cover", "mass").to_dict(as_series=False))
    study = fw.Study(fw.Dataset(frame, "mass"), path="study")
    live = study.evaluate(pipeline, cv=2).select().fit()
    assert fw.open_study("study").fit().predict(frame) == pytest.approx(live.predict(frame))


def test_a_refit_that_gives_another_model_is_refused_before_the_test_is_opened(survey):
    fw.Study(fw.Dataset(survey, "mass", features=["depth"]), path="study").evaluate(Ridge(2), cv=2).select()
    manifest = json.loads(Path("study/study.json").read_text())
    del manifest["checksum"]
    manifest["selection"]["recipe"]["estimator"]["settings"]["alpha"] = 2_000  # as a changed default would
    Path("study/study.json").write_text(json.dumps({**manifest, "checksum": digest_of(manifest)}))
    for use in (fw.open_study("study").fit, fw.open_study("study").test):
        with pytest.raises(fw.InputError, match="doesn't give the predictions"):
            use()
    assert fw.open_study("study").to_dict()["opened"] == 0


def test_predict_never_writes_over_a_study_or_its_tables_nor_under_a_false_name(survey):
    for name, rows in (("old", survey[:80]), ("held", survey[80:]), ("new", survey[:5])):
        rows.select("depth", "mass").write_csv(f"{name}.csv")
    assert command("select old.csv --target mass --model linear --test-data held.csv --study study") == 0
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    stored = next(Path("study/files").glob("train-*"))
    for name in ("study/study.json", stored, "old.csv", "held.csv", "map.tif"):
        assert command(f"predict study new.csv -o {name}") == 2
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert command("predict study new.csv -o study/predictions.csv") == 0


def test_only_analysing_fits_and_it_does_so_once(survey):
    fits, fit = [], Ridge.fit

    class Counted(Ridge):
        def fit(self, X, y, sample_weight=None):
            fits.append(len(y))
            return fit(self, X, y)

    data = fw.Dataset(survey, "mass", features=["depth", "cover"], groups="site")
    evaluation = fw.evaluate(data, Counted(), cv=3)
    selection = evaluation.select()
    line = repr(selection)
    assert "Counted" in line and len(selection.to_polars()) == 1
    assert len(fits) == 3
    selection.analyse()
    analysed = len(fits)
    assert "Random folds" in str(selection) and repr(selection) == line
    selection.report("page.html"), selection.to_dict(), selection.fit().outside_area(survey)
    assert len(fits) == analysed > 3
