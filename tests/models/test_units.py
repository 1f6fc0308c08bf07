"""The units of weights, predictors and the target don't change what a built-in model scores."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial import Polynomial

import foldwise as fw
from foldwise.models import built_ins

SMALLER = {"forest": ":trees=10", "boosting": ":trees=10", "lightgbm": ":trees=10"}
MODELS = [
    *(
        (name + SMALLER.get(name, ""), task)
        for name, entry in built_ins().items()
        for task in ("classification", "regression")
        if entry.task in (None, task)
        and name not in ("kriging", "localkriging", "logkriging", "maxent")  # see their own tests
        and name not in ("persistence", "climatology", "autoregression")  # they need a series
    ),
    ("linear:degree=3", "regression"),
    ("ridge:degree=3", "regression"),
]


def survey(seed, task):
    rng = np.random.default_rng(seed)
    depth, year = rng.lognormal(size=90), rng.integers(1990, 2020, 90) * 1.0
    y = np.exp(np.sin(year / 5) + np.log(depth) / 2 + rng.normal(size=90) / 3)
    return pl.DataFrame(
        {
            "depth": depth,
            "cohort": year,
            "soil": rng.choice(["clay", "sand"], 90),
            "w": rng.uniform(0.2, 3, 90),
            "y": y if task == "regression" else np.where(y > np.median(y), "yes", "no"),
        }
    )


def scores(table, model):
    return fw.evaluate(fw.Dataset(table, target="y", weights="w"), model, cv=3).scores().score


@pytest.mark.slow
@pytest.mark.parametrize(("model", "task"), MODELS)
@settings(max_examples=4)
@given(st.integers(0, 999), st.floats(-9, 9), st.floats(-9, 9), st.floats(-1e6, 1e6), st.booleans())
def test_weights_and_predictors_may_be_in_any_units(model, task, seed, weight, factor, shift, category):
    table = survey(seed, task).drop([] if category else ["soil"])
    if model == "negbin":
        table = table.with_columns((pl.col("y") * 10).round())
    changed = table.with_columns(
        pl.col("w") * 10**weight, pl.col("depth") * 10**factor, (pl.col("cohort") + shift) * 10**-factor
    )
    assert scores(changed, model) == pytest.approx(scores(table, model), rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["forest:trees=20", "boosting:trees=20"])
@pytest.mark.parametrize("column", ["depth", "y"])
@pytest.mark.parametrize(("factor", "shift"), [(1e-9, 0), (1, 1e9)])
def test_trees_take_tiny_values_and_large_offsets(model, column, factor, shift):
    table = survey(0, "regression").with_columns(w=1.0)
    found = scores(table.with_columns(pl.col(column) * factor + shift), model)
    assert found / (factor if column == "y" else 1) == pytest.approx(scores(table, model), rel=1e-4)


@pytest.mark.parametrize("model", ["forest:trees=20", "boosting:trees=20", "lightgbm:trees=20"])
def test_one_wild_value_costs_trees_no_detail(model):
    table = survey(0, "regression").with_columns(w=1.0)
    largest = pl.col("depth") == pl.col("depth").max()
    wild = table.with_columns(depth=pl.when(largest).then(1e25).otherwise("depth"))
    assert scores(wild, model) == pytest.approx(scores(table, model), rel=0.02)


@pytest.mark.slow
def test_a_stored_study_keeps_the_units(tmp_path):
    table = survey(0, "regression").with_columns(pl.col("w") * 1e-5)
    for model in ("ridge:alpha=30", "forest:trees=5"):
        study = fw.Study(fw.Dataset(table, target="y", weights="w"), path=tmp_path / model[:5])
        live = study.evaluate(model).select().fit().predict(table)
        assert fw.open_study(tmp_path / model[:5]).fit().predict(table) == pytest.approx(live)
        assert np.corrcoef(live, table["y"])[0, 1] > 0.4


@pytest.mark.parametrize("features", [["cohort"], ["cohort", "soil"]])
def test_a_polynomials_coefficients_are_in_the_predictors_own_units(features):
    table = survey(0, "regression")
    truth = Polynomial([2, -0.3, 0.05, 0.001], domain=[2004, 2006]).convert()
    sandy = (table["soil"] == "sand").to_numpy() * ("soil" in features)
    table = table.with_columns(y=truth(table["cohort"].to_numpy()) + 4 * sandy)
    found = fw.evaluate(fw.Dataset(table, target="y", features=features), "linear:degree=3").select()
    terms = {each["term"]: each["value"] for each in found.coefficients["terms"]}
    expected = dict(zip(["(intercept)", "cohort", "cohort^2", "cohort^3"], truth.coef, strict=True))
    assert terms == pytest.approx(expected | {"soil: sand vs clay": 4} if sandy.any() else expected, rel=1e-6)


def test_a_built_in_grid_is_widened_past_a_winner_at_its_edge():
    rng = np.random.default_rng(0)
    common, small = rng.normal(size=(2, 200))
    table = pl.DataFrame({"a": common, "b": common + 1e-3 * small, "y": small + rng.normal(size=200) / 10})
    data = fw.Dataset(table, target="y")
    widened = fw.evaluate(data, "ridge").select()
    assert widened.params["alpha"] < 1e-4
    assert widened.score == pytest.approx(fw.evaluate(data, "linear").select().score, rel=0.02)
    assert "edge-of-grid" not in [each["code"] for each in widened.findings]
    assert len(fw.evaluate(data, "ridge:alpha=0.01,0.1,1").names) == 3
