"""Forward selection, against scikit-learn's selector, plain refitting and a known truth."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import foldwise as fw
from foldwise.cli import run
from foldwise.models import list_candidates, named_models
from foldwise.running import RunSettings
from foldwise.selection.forward.trials import Trials

pytestmark = pytest.mark.slow

RIDGE = "ridge:alpha=1,select=forward"


def wide_table(seed, slopes=(), *, rows=120, columns=150):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    table = pl.DataFrame(X, schema=[f"x{at}" for at in range(columns)])
    return table.with_columns(y=X[:, : len(slopes)] @ np.array(slopes) + rng.normal(size=rows))


def test_each_split_chooses_and_predicts_as_scikit_learn_does():
    table = wide_table(0, (0.8, 1.5, 0.6), rows=90, columns=6)
    data, X, y = fw.Dataset(table, target="y"), table.drop("y").to_numpy(), table["y"].to_numpy()
    held_out = fw.evaluate(data, [RIDGE], cv=fw.KFold(3)).held_out
    ridge = make_pipeline(StandardScaler(), Ridge(alpha=1))
    for split, (train, validation) in enumerate(held_out.folds):
        rows = data.data.take(train)
        count = len(held_out.candidates[0].settled(rows).features)
        selector = SequentialFeatureSelector(
            ridge, n_features_to_select=count, scoring="neg_mean_squared_error", cv=fw.KFold(3).folds(rows)
        )
        expected = make_pipeline(selector, ridge).fit(X[train], y[train]).predict(X[validation])
        assert count > 1
        assert held_out.blocks[0].predicted[0, held_out.folds.layout.span(split)] == pytest.approx(expected)


@settings(max_examples=12)
@given(
    seed=st.integers(0, 1000),
    alpha=st.sampled_from([0.01, 3, 500]),
    roles=st.sampled_from([{}, {"weights": "trust"}, {"time": "year", "weights": "trust"}]),
    option=st.sampled_from(["", ",offset=hours", ",transform=log1p"]),
    n_chosen=st.integers(0, 4),
)
def test_ridges_updates_equal_refitting(birds, seed, alpha, roles, option, n_chosen):
    rng = np.random.default_rng(seed)
    table = birds.with_columns(
        pl.when(pl.Series(rng.random(150) > 0.1)).then(pl.col("wind", "habitat")),
        rare=pl.Series(rng.choice(["a", "b", "c"], 150, p=[0.6, 0.39, 0.01])),
        once=pl.Series(np.arange(150) == seed % 150) * 0.1 + 0.7,
        copy=pl.col("elev") / 3,
    )
    features = tuple(rng.permutation(["elev", "wind", "habitat", "rare", "once", "copy"]).tolist())
    data = fw.Dataset(table, target="count", features=features, **roles)
    model = f"ridge:alpha={alpha},select=forward{option}" + (",with=time" if "time" in roles else "")
    data = fw.evaluate(data, [model.replace(",select=forward", "")], cv=3).held_out
    (candidate,) = list_candidates(named_models([model]), data.data, 30)
    trials = Trials(candidate, data.data, data.folds, RunSettings())
    (fast, _), (slow, failures) = (
        tried.of([candidate], features[:n_chosen], features[n_chosen:])[0]
        for tried in (trials, replace(trials, settings=RunSettings(fast=False)))
    )
    assert vars(trials)["_ridge"] is not None and not failures
    assert fast.predicted == pytest.approx(slow.predicted, rel=1e-6, abs=1e-8)


def test_on_noise_the_estimate_is_no_better_than_the_baseline_though_the_search_is():
    gains = []
    for seed in range(5):
        result = fw.evaluate(fw.Dataset(wide_table(seed), target="y"), [RIDGE], cv=5).select().to_dict()
        scores = result["estimate"]["value"], result["forward"]["steps"][0]["inner"]
        gains.append(result["baseline"]["score"] - np.array(scores))
        assert not result["baseline"]["beaten"]
    estimated, flattered = np.mean(gains, axis=0)
    assert estimated < 0 < flattered


def test_it_finds_the_real_predictors_and_the_model_needs_only_those(tmp_path, capsys):
    table = wide_table(1, (0.8, 1.5, 1.1), rows=200)
    table.write_csv(tmp_path / "wide.csv")
    options = ["--target", "y", "--model", RIDGE, "--jobs", "1", "--study", str(tmp_path / "s"), "--test"]
    assert run(["select", str(tmp_path / "wide.csv"), *options]) == 0
    assert "Forward selection kept 3 of 150 predictors" in capsys.readouterr().out
    stored = fw.open_study(tmp_path / "s")
    result = stored.to_dict()
    forward = result["forward"]
    assert result["selected"]["features"] == forward["kept"] == ["x1", "x2", "x0"]
    assert [forward["times_kept"][name] for name in forward["kept"]] == [10, 10, 10]
    assert np.argmin([step["held_out"] for step in forward["steps"]]) == 2
    assert [entry["feature"] for entry in result["importance"]] == forward["kept"]
    assert "forward" in stored.plots
    for rows in ("training", "all"):
        assert stored.fit(rows).predict(table["x0", "x1", "x2"]) == pytest.approx(
            stored.fit(rows).predict(table)
        )


def test_the_inner_folds_ask_the_same_question():
    """Nearest neighbours can look a site up by its `tag`, which is of no use for a new site."""
    rng, site = np.random.default_rng(0), np.repeat(np.arange(24), 8)
    x, (tag, effect) = rng.normal(size=192), rng.normal(size=(2, 24))[:, site]
    table = pl.DataFrame({"site": site, "tag": tag, "x": x, "y": 1.2 * x + 1.5 * effect})

    def first(**roles):
        data = fw.Dataset(table, target="y", features=["tag", "x"], **roles)
        held_out = fw.evaluate(data, ["knn:k=4,select=forward"], cv=4).held_out
        return {
            held_out.candidates[0].settled(held_out.data.take(train)).features[0]
            for train, _ in held_out.folds
        }

    assert (first(), first(groups="site")) == ({"tag"}, {"x"})


def test_held_out_targets_have_no_say():
    table, folds = wide_table(2, columns=20), [(np.arange(80), np.arange(80, 120))]
    leaky = table.with_columns(y=pl.when(pl.int_range(120) < 80).then("y").otherwise(100 * pl.col("x7")))
    ours, theirs = (
        fw.evaluate(fw.Dataset(rows, target="y"), [RIDGE], cv=folds).held_out.blocks[0].predicted
        for rows in (table, leaky)
    )
    assert ours == pytest.approx(theirs, rel=1e-9)


@pytest.mark.parametrize(
    ("model", "target", "roles"),
    [
        ("logistic:C=1", "seen", {"presence_background": True}),
        ("negbin:alpha=0.01", "count", {"effort": "hours", "groups": "site"}),
        ("lightgbm:trees=30,extra_trees=false", "mass", {"weights": "trust"}),
        ("gam:alpha=1,with=time", "mass", {"time": "year"}),
    ],
)
def test_any_built_in_model_selects(model, target, roles, birds):
    table = birds.with_columns(idle=np.random.default_rng(0).normal(size=150))
    data = fw.Dataset(table, target=target, features=["idle", "elev"], **roles)
    selection = fw.evaluate(data, [f"{model},select=forward"], cv=4, n_jobs=1).select()
    assert selection.to_dict()["forward"]["kept"] == list(selection.fit().features) == ["elev"]


def test_a_blend_keeps_only_its_members_predictors():
    table = wide_table(3, (1.5,), columns=12).with_columns(y=pl.col("y") + 2 * pl.col("x1").abs())
    models = [RIDGE, "knn:k=10,features=x1", "blend"]
    selection = fw.evaluate(fw.Dataset(table, target="y"), models, cv=4).select()
    assert (selection.name, selection.fit().features) == ("blend", ("x0", "x1"))


@pytest.mark.parametrize(
    ("model", "message"),
    [("baseline:select=forward", "no predictors"), ("ridge:select=backward", "=forward")],
)
def test_refusals(model, message, birds):
    with pytest.raises(fw.InputError, match=message):
        fw.evaluate(fw.Dataset(birds, target="mass"), [model])


@pytest.mark.parametrize("model", [RIDGE, "linear ~ x0"])
def test_a_forecast_takes_neither_selection_nor_a_formula(model):
    table = wide_table(0, columns=2).with_row_index("year", 1900)
    with pytest.raises(fw.InputError, match="leave out the horizon"):
        fw.evaluate(fw.Dataset(table, target="y", time="year", horizon=2), [model])
