"""Intervals for single predictions hold fresh rows, and are the same by every route."""

import json
import pickle
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import foldwise as fw
from foldwise.cli import run
from foldwise.inference.conformal import Conformal

RELEASED = Path(__file__).parent.parent / "released/format-1"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fit(columns, model="linear", cv=None, **roles):
    data = fw.Dataset(pl.DataFrame(columns), target="y", task="regression", **roles)
    return fw.evaluate(data, {"model": model}, cv=cv, n_jobs=1).select().fit()


def held(model, columns, level=0.9):
    low, high = model.predict_interval(pl.DataFrame(columns), level).T
    return (low <= columns["y"]) & (columns["y"] <= high)


def command(capsys, words):
    code = run(words.split())
    return code, " ".join("".join(capsys.readouterr()).split())


def test_they_follow_the_spread_and_the_skew_at_any_level(rng):
    def rows(n):
        x = rng.uniform(-1, 1, n)
        return {"x": x, "other": rng.normal(size=n), "y": x + np.exp(1.5 * x) * (rng.exponential(size=n) - 1)}

    model, fresh = fit(rows(2000)), rows(10_000)
    for level in (0.5, 0.9, 0.99):
        assert held(model, fresh, level).mean() == pytest.approx(level, abs=(1 - level) / 15 + 0.01)
    # The errors have a sharp lower edge, so a spread that is a tenth too small costs several points.
    assert min(part.mean() for part in np.split(held(model, fresh)[np.argsort(fresh["x"])], 5)) > 0.8
    ends = np.column_stack([np.sort(model.training.X[:, 0])[[200, -200]], [0, 0]])
    below, above = np.abs(model.predict_interval(ends).T - model.predict(ends))
    assert (above > 1.3 * below).all() and above[1] > 5 * above[0]
    assert (np.diff([model.predict_interval(ends, each) * [-1, 1] for each in (0.5, 0.9)], axis=0) > 0).all()


@pytest.mark.slow
@pytest.mark.parametrize("n", [9, 20, 45])
def test_few_rows_still_give_the_level(rng, n):
    def rows(n):
        x = rng.normal(size=n)
        return {"x": x, "y": x + rng.normal(size=n)}

    shares = []
    for _ in range(40):
        model, new = fit(rows(n)), rows(200)
        given = np.isfinite(model.predict_interval(pl.DataFrame(new))[:, 0])
        shares.append((given.mean(), held(model, new)[given].mean()))
    share_given, share_held = np.mean(shares, axis=0)
    assert share_given > 0.9 and 0.87 < share_held < 0.95


@pytest.mark.parametrize("percent", [80, 90, 95])
def test_independent_errors_get_the_conformal_rank(rng, percent):
    for n in range(19, 200, 5):  # the level times n + 1 is often whole
        conformal = Conformal.of(
            rng.normal(size=n), held=np.zeros(n, bool), weights=np.ones(n), units=np.arange(n)
        )
        rank = -(-percent * (n + 1) // 100)
        assert conformal.stretch(percent / 100) == np.sort(conformal.scores)[rank - 1]


def test_a_log_model_gets_the_lognormal_quantiles_to_the_end_of_its_rows(rng):
    x = rng.uniform(0, 4, 2000)
    model = fit({"x": x, "y": np.exp(x + rng.normal(size=2000))}, fw.Model("linear", transform="log"))
    at = np.array([[0.5], [2.0], [4.0]])
    assert_allclose(np.log(model.predict_interval(at)), at + np.array([-1.645, 1.645]), atol=0.55)


def test_counts_stay_above_zero_and_follow_a_greater_effort(rng):
    def rows(n, hours):
        x, hours = rng.normal(size=n), rng.uniform(*hours, n)
        return {"x": x, "hours": hours, "y": rng.poisson(hours * np.exp(x))}

    model = fit(rows(1500, (0.5, 5)), fw.Model("poisson", offset="hours"))
    usual, long = rows(3000, (0.5, 5)), rows(3000, (20, 30))
    assert np.nanmin(model.predict_interval(pl.DataFrame(usual))) == 0
    assert 0.87 < held(model, usual).mean() < 0.96 and held(model, long).mean() > 0.85
    low, high = model.predict_interval(pl.DataFrame({"x": [0.0], "hours": [400.0]}))[0]
    assert 250 < low < 380 and 420 < high < 550  # Poisson gives 367 to 433


def test_they_follow_a_trend_past_100(rng):
    def rows(years):
        return {
            "year": years,
            "x": rng.normal(size=len(years)),
            "y": years - 1925 + rng.normal(size=len(years)),
        }

    past, future = rows(np.repeat(np.arange(1960.0, 2020), 5)), rows(np.repeat(np.arange(2020.0, 2035), 50))
    model = fit(past, fw.Model("linear", grid={"with": ["time"]}), time="year")
    assert held(model, future).mean() > 0.85
    assert np.ptp(model.predict_interval(pl.DataFrame(future)), axis=1).max() < 12


def test_forecasts_for_a_few_stations_get_them(rng):
    east, x = np.tile([0.0, 500, 900], 200), rng.normal(size=600)
    columns = {"day": np.arange(600) // 3, "e": east, "n": east**0.5, "x": x, "y": x + rng.normal(size=600)}
    assert 0.86 < held(fit(columns, time="day", coords=("e", "n")), columns).mean() < 0.95


def test_a_percentage_stays_within_its_range_where_the_model_does_not(rng):
    x = rng.normal(size=400)
    model = fit({"x": x, "y": np.clip(50 + 40 * x + rng.normal(0, 10, 400), 0, 100)})
    bounds = model.predict_interval(np.linspace(x.min(), x.max(), 50)[:, None])
    assert (bounds.min(), bounds.max()) == (0, 100) and (bounds[:, 0] <= bounds[:, 1]).all()


def test_a_large_group_counts_as_one(rng):
    def rows(sizes, noise):
        site = np.repeat(np.arange(len(sizes)), sizes)
        x = rng.normal(size=len(site))
        return {"site": site, "x": x, "y": x + rng.normal(size=len(site)) * np.repeat(noise, sizes)}

    model = fit(rows([2000] + [10] * 40, [0.05] + [1] * 40), groups="site")
    assert 0.86 < held(model, rows([10] * 300, [1] * 300)).mean() < 0.95


@pytest.mark.slow
def test_they_hold_for_new_groups_that_a_model_could_memorise(rng):
    def rows(groups):
        site = np.repeat(np.arange(groups), 12)
        x, effect = rng.normal(size=(2, groups))[:, site]
        return {"site": site, "x": x, "y": x + effect + rng.normal(0, 0.2, len(site))}

    model = fw.Model("knn", grid={"k": [5]})
    assert (
        0.87 < np.mean([held(fit(rows(15), model, groups="site"), rows(60)).mean() for _ in range(20)]) < 0.97
    )


def test_the_level_holds_by_weight_too(rng):
    x, matters = rng.normal(size=2000), np.arange(2000) % 20 == 0
    columns = {"x": x, "y": x + rng.normal(size=2000) * np.where(matters, 10, 1), "w": 1e-4 + matters}
    widths = np.ptp(fit(columns, weights="w").predict_interval(x[:, None]), axis=1)
    assert np.median(widths) == pytest.approx(20 * 1.645, rel=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("cv", ["loo", "lpo:p=2", "kfold:k=2", "kfold:k=5,repeats=3", "holdout"])
@pytest.mark.parametrize("model", ["baseline", "knn"])
def test_any_folds_give_them(rng, cv, model):
    x = rng.normal(size=3250)
    y = x + rng.normal(size=3250)
    fitted = fit(
        {"x": x[:250], "y": y[:250]}, fw.Model(model, grid={"k": [9]} if model == "knn" else None), cv
    )
    assert 0.82 < held(fitted, {"x": x[250:], "y": y[250:]}).mean() < 0.97


def test_they_scale_with_the_target_and_vanish_with_the_errors(rng):
    x = rng.normal(size=200)
    y = np.exp(x / 2) * rng.gamma(4, size=200)
    small, large = (fit({"x": x, "y": y * unit}).predict_interval(x[:, None]) / unit for unit in (1e-9, 1e9))
    assert_allclose(small, large, rtol=1e-4)
    assert_allclose(fit({"x": x, "y": 2 * x}).predict_interval([[1.0]]), [[2, 2]], atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("models", [["poisson:offset=hours"], ["ridge", "knn", "blend"], ["ridge:with=time"]])
def test_every_route_agrees_and_the_test_counts_what_they_held(survey, capsys, models):
    roles = {"time": "year"} if "with" in models[0] else {"groups": "site"}
    features = ["depth", "cover", "habitat"]
    study = fw.Study(fw.Dataset(survey, target="fish", features=features, **roles), path="study")
    selection = study.evaluate(models, n_jobs=1).select()
    blank = survey[:1].with_columns(pl.lit(None).alias(name) for name in [*features, "year"])
    new = pl.concat([survey, blank])
    new.write_csv("new.csv")
    copy, bounds = pickle.loads(pickle.dumps(selection.fit())), selection.fit().predict_interval(new, 0.8)
    assert np.isnan(bounds[-1]).all() and (bounds[:-1, 1] > bounds[:-1, 0]).all()
    for model in (copy, pickle.loads(pickle.dumps(selection.fit())), fw.open_study("study").fit()):
        assert_allclose(model.predict_interval(new, level=0.8), bounds)
    assert_allclose(copy.predict_interval(new[5:6], 0.8), bounds[5:6])
    assert "80% of values" in command(capsys, "predict study new.csv -o out.csv --level 0.8")[1]
    assert_allclose(pl.read_csv("out.csv").select("low", "high").to_numpy(), bounds)

    command(capsys, "predict study new.csv -o out.csv")
    sealed = pl.read_csv("out.csv")[:-1].filter(study._division.seal.sets == 1)
    inside = sealed.select(pl.col("fish").is_between("low", "high").sum()).item()
    sentence = f"90% prediction intervals held {inside} of the {len(sealed)} rows"
    assert sentence in command(capsys, "test study")[1] and sentence in Path("study/report.html").read_text(
        "utf-8"
    )
    assert (
        json.loads(command(capsys, "test study --json")[1])["test"]["prediction_intervals"]["held"] == inside
    )

    command(capsys, "predict study new.csv -o out.csv --level 0.8")
    refitted = fw.open_study("study").fit(rows="all").predict_interval(new, 0.8)
    assert_allclose(pl.read_csv("out.csv").select("low", "high").to_numpy(), refitted)
    assert np.nanmedian(np.ptp(refitted, axis=1) / np.ptp(bounds, axis=1)) == pytest.approx(1, abs=0.25)


def test_too_few_groups_get_the_reason_and_still_their_predictions(survey, capsys):
    survey.filter(pl.col("site").str.slice(1).cast(int) < 8).write_csv("few.csv")
    select = "select few.csv --target mass --groups site --features depth --model linear --study study --test"
    reason = (
        "at least 9 groups, and the folds held out 6; add more groups, or ask for a level of 0.85 or less"
    )
    assert reason in command(capsys, select)[1]
    code, said = command(capsys, "predict study few.csv -o out.csv")
    assert (
        code == 0
        and reason in said
        and pl.read_csv("out.csv").columns[-4:] == ["predicted", "outside_area", "novelty", "dissimilarity"]
    )
    model = fw.open_study("study").fit()
    with pytest.raises(fw.InputError, match=reason):
        model.predict_interval("few.csv")
    assert np.isfinite(model.predict_interval("few.csv", 0.85)).all()
    for level in (0, 1, 90, np.nan):
        with pytest.raises(fw.InputError, match="between 0 and 1"):
            model.predict_interval("few.csv", level)


@pytest.mark.slow
def test_a_released_study_is_told_how_to_get_them(capsys, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, "copy"))
    code, said = command(capsys, "predict classes/study later.csv -o out.csv --level 0.9")
    assert code == 2 and "holds classes" in said
    predict = "predict weights/study later.csv -o out.csv"
    code, said = command(capsys, predict)
    assert code == 0 and "run `foldwise select` on it again" in said
    options = json.loads(Path("commands.json").read_text())["weights"]
    assert command(capsys, f"select survey.csv {options} --study weights/study --jobs 1 --replace")[0] == 0
    command(capsys, predict)
    assert pl.read_csv("out.csv").select((pl.col("low") < pl.col("high")).all()).item()


@pytest.mark.slow
def test_memory_does_not_grow_with_training_rows_times_new_rows(rng):
    x = rng.normal(size=2000)
    model, new = fit({"x": x, "y": x + rng.normal(size=2000)}), rng.normal(size=(100_000, 1))
    model.predict_interval(new[:1])
    tracemalloc.start()
    model.predict_interval(new)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * len(new)  # bytes; a matrix would take 16,000 for each
