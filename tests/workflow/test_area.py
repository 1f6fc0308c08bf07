"""The area of applicability covers all that a model reads, and novelty measures each range."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import foldwise as fw

pytestmark = pytest.mark.slow
PLANAR = {"coords": ("east", "north"), "crs": "planar"}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def selected(table, model, cv=None, **roles):
    evaluation = fw.evaluate(fw.Dataset(table, target="y", **roles), model, cv=cv, n_jobs=1)
    return evaluation.select(learning_curve=False)


def test_places_beyond_the_plots_or_in_a_hole_are_outside_only_if_the_model_reads_them(rng):
    xy = rng.uniform(0, 100, (900, 2))
    xy = xy[np.hypot(*(xy - 50).T) > 25]
    table = pl.DataFrame({"east": xy[:, 0], "north": xy[:, 1], "a": rng.uniform(size=len(xy))})
    table = table.with_columns(y=pl.col("a") + pl.col("east") / 50 + rng.normal(0, 0.1, len(xy)))
    far = pl.DataFrame({"east": [50.0, 125.0], "north": [50.0, 50.0], "a": [0.5, 0.5]})
    model = selected(table[:300], "linear:with=coords", fw.KFold(5), **PLANAR).fit()
    assert model.outside_area(far).all() and model.outside_area(table[300:]).mean() < 0.1
    assert not selected(table[:300], "linear", fw.KFold(5), **PLANAR).fit().outside_area(far).any()


def test_an_unsampled_season_is_outside_and_next_summer_is_not(rng):
    days = np.arange("2015-01-01", "2023-01-01", 5, dtype="M8[D]")
    table = pl.DataFrame({"date": days, "y": rng.normal(size=len(days))})
    month, day = pl.col("date").dt.month(), pl.col("date").dt.ordinal_day()
    last = pl.col("date").dt.year() == 2022
    model = selected(table.filter(month.is_between(5, 9), ~last), "linear:with=time", time="date").fit()
    for kept in (model, replace(model, area=None)):  # the second is as formats 1 and 2 stored it
        assert not kept.outside_area(table.filter(month.is_between(5, 9), last)).any()
        assert kept.outside_area(table.filter(~day.is_between(116, 278), last)).all()  # a step beyond it


def test_a_held_out_cold_tail_makes_no_room_at_the_hot_end(rng):
    site = np.repeat(np.arange(8), 50)
    temp = np.where(site == 0, rng.uniform(-5, 15, 400), rng.uniform(20, 28, 400))
    table = pl.DataFrame({"site": site, "temp": temp, "y": temp + rng.normal(size=400)})
    model = selected(table, "linear", groups="site").fit()
    assert model.outside_area(pl.DataFrame({"temp": [24.0, 29.0, 32.0]})).tolist() == [False, True, True]


def test_a_new_level_of_an_idle_category_is_outside(rng):
    a = rng.normal(size=200)
    table = pl.DataFrame({"a": a, "site": rng.choice(list("pqrs"), 200), "y": 9 * a + rng.normal(size=200)})
    columns = selected(table, "linear").fit().columns(pl.DataFrame({"a": [0.0, 0.0], "site": ["p", "new"]}))
    assert columns["outside_area"].tolist() == [False, True] and columns["novelty"].tolist() == [0, 1]


def test_an_effort_far_from_the_training_efforts_is_outside_but_a_rate_is_not(rng):
    a, hours = rng.normal(size=200), rng.uniform(10, 20, 200)
    table = pl.DataFrame({"a": a, "hours": hours, "y": rng.poisson(hours * np.exp(a / 2))})
    new = pl.DataFrame({"a": [0.0] * 5, "hours": [15.0, 25, 1, 900, 0.25]})
    model = selected(table, "poisson:alpha=0.1", effort="hours").fit()
    assert model.outside_area(new).tolist() == [False, False, False, True, True]


@pytest.mark.parametrize("width", [3, 150])
def test_novelty_is_the_greatest_excess_and_only_far_rows_are_flagged(width, rng):
    X = rng.normal(size=(650, width))
    table = pl.from_numpy(X).with_columns(y=X[:, 0] + rng.normal(size=650))
    model = selected(table[:150], "ridge:alpha=10").fit()
    low, high, fresh = X[:150].min(axis=0), X[:150].max(axis=0), X[150:]
    columns = model.columns(fresh)
    expected = (np.abs(fresh - fresh.clip(low, high)) / (high - low)).max(axis=1)
    np.testing.assert_allclose(columns["novelty"], expected)
    assert list(columns)[-2:] == ["novelty", "dissimilarity"] and columns["outside_area"].mean() <= 0.1
    moved = rng.integers(width, size=500)
    fresh[np.arange(500), moved] = (high + 0.7 * (high - low))[moved]
    assert model.outside_area(fresh).mean() >= 0.9


def test_importance_comes_from_every_fold(rng):
    site = np.repeat(np.arange(8), 300)
    a, b = rng.normal(size=(2, 2400)) * [site < 4, site >= 4]  # each varies in half of the sites
    table = pl.DataFrame({"site": site, "a": a, "b": b, "y": 5 * (a + b) + rng.normal(size=2400)})
    ranked = selected(table, "forest:trees=10,leaf=5", groups="site").importance
    assert ranked[0].value < 1.2 * ranked[1].value and ranked[0].sd > 0


def test_a_cluster_moves_together_along_its_curve(rng):
    warmth = rng.normal(20, 3, 200)
    signs = {"air": 1, "soil": 1, "water": 1, "frost": -1}
    table = pl.DataFrame({name: sign * warmth + rng.normal(0, 0.3, 200) for name, sign in signs.items()})
    selection = selected(table.with_columns(y=3 * warmth + rng.normal(0, 2, 200)), "ridge:alpha=10")
    for name, sign in signs.items():
        curve = selection.response(name)
        assert np.polyfit(curve.values, np.ravel(curve.predicted), 1)[0] == pytest.approx(3 * sign, rel=0.1)


@pytest.mark.parametrize(("middle", "west"), [(180, -180), (0, 0)])
def test_a_longitudes_curve_stays_among_the_points(middle, west, rng):
    east = rng.uniform(-3, 3, 150)
    table = pl.DataFrame({"lon": (middle + east - west) % 360 + west, "lat": rng.uniform(-19, -16, 150)})
    table = table.with_columns(y=40 + 5 * east + rng.normal(size=150))
    curve = selected(table, "linear:with=coords", coords=("lon", "lat")).response("lon")
    np.testing.assert_allclose(np.ravel(curve.predicted), 40 + 5 * (curve.values - middle), atol=1)
    assert np.abs(curve.values - middle).max() < 3
