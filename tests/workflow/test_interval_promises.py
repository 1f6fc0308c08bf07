"""A prediction interval holds for each kind of row that gets one, and the others are told why they don't."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import foldwise as fw
from foldwise.cli import run


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def fit(rows, model="linear", **roles):
    data = fw.Dataset(rows, target="y", task="regression", **roles)
    return fw.evaluate(data, [model], n_jobs=1).select().fit()


def share_held(model, rows):
    low, high = model.predict_interval(rows).T
    return np.mean((low <= rows["y"].to_numpy()) & (rows["y"].to_numpy() <= high))


def withheld(model, rows):
    return {note.code: note.arguments["count"] for note in model.notes_on_intervals(model.schema.read(rows))}


def lake(rng, n, missing=0.0):
    heat, depth = rng.normal(size=(2, n))
    y = 12 * heat + depth + rng.normal(0, 2, n)
    return pl.DataFrame({"heat": np.where(rng.random(n) < missing, np.nan, heat), "depth": depth, "y": y})


def test_a_gap_that_no_held_out_row_had_gets_no_interval(rng):
    model, new = fit(lake(rng, 200)), lake(rng, 100, missing=0.3)
    lacking = new["heat"].is_nan().to_numpy()
    assert (np.isnan(model.predict_interval(new)) == lacking[:, None]).all()
    assert np.isfinite(model.predict(new)).all()
    assert withheld(model, new) == {"no-interval-for-gaps": lacking.sum()}


def test_a_gap_that_held_out_rows_had_gets_an_interval_of_its_own(rng):
    model = fit(lake(rng, 1500, missing=0.08))
    gappy, complete = lake(rng, 2000, missing=1), lake(rng, 2000)
    assert 0.85 < share_held(model, gappy) < 0.96 and 0.85 < share_held(model, complete) < 0.95
    assert np.median(np.ptp(model.predict_interval(complete), axis=1)) == pytest.approx(
        2 * 2 * 1.645, rel=0.15
    )


def test_weighted_means_are_held_whatever_their_weight(rng):
    def rows(count):
        x, fish = rng.normal(size=count), np.ceil(rng.lognormal(1.5, 1.3, count))
        return pl.DataFrame({"x": x, "fish": fish, "y": 12 * x + rng.normal(0, 6, count) / np.sqrt(fish)})

    model, new = fit(rows(1000), weights="fish"), rows(6000)
    for some in (new.filter(pl.col("fish") < 3), new.filter(pl.col("fish") > 10), new.drop("fish")):
        assert 0.86 < share_held(model, some) < 0.95
    blank = new.with_columns(fish=pl.lit(None, pl.Float64))
    assert_allclose(model.predict_interval(blank), model.predict_interval(new.drop("fish")))


def sites(rng, numbers, visits=8):
    site = np.repeat(numbers, visits)
    x, effect = rng.normal(size=len(site)), rng.normal(0, 3, len(numbers)).repeat(visits)
    names = [f"s{number}" for number in site]
    return pl.DataFrame({"site": names, "x": x, "y": x + effect + rng.normal(size=len(site))})


def test_a_new_category_gets_no_interval(rng):
    model, new = fit(sites(rng, np.arange(20)), "ridge"), sites(rng, np.array([3, 77]))
    assert np.isnan(model.predict_interval(new)[:, 0]).tolist() == [False] * 8 + [True] * 8
    assert withheld(model, new) == {"no-interval-for-category": 8}


def test_a_new_category_gets_one_if_every_held_out_row_had_one(rng):
    def rows(numbers):
        return sites(rng, numbers, visits=4).with_columns(observer="site")

    model = fit(rows(np.arange(60)), "ridge", groups="site", features=["observer", "x"])
    assert 0.82 < share_held(model, rows(np.arange(100, 400))) < 0.98


@pytest.mark.slow
def test_the_test_counts_only_the_rows_that_were_given_one(rng, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    test = lake(rng, 200, missing=0.4)
    lake(rng, 300).write_csv("lake.csv")
    test.fill_nan(None).write_csv("test.csv")

    def command(words):
        assert run(words.split()) == 0
        return " ".join("".join(capsys.readouterr()).split())

    said = command("select lake.csv --target y --model linear --test-data test.csv --study s --test --jobs 1")
    study = fw.open_study("s")
    model, counted = study.fit(rows="training"), study.to_dict()["test"]["prediction_intervals"]
    given = test.filter(np.isfinite(model.predict_interval(test)[:, 0]))
    assert counted["withheld"] == len(test) - len(given) >= test["heat"].is_nan().sum() > 50
    assert counted["coverage"] == pytest.approx(share_held(model, given))
    assert f"held {counted['held']} of the {len(given)} rows given one" in said
    for words in (said, command("predict s test.csv -o out.csv")):
        assert f"no prediction interval for {test['heat'].is_nan().sum()} rows" in words


def test_rows_outside_the_area_never_look_surer(rng):
    x = rng.uniform(0, 4, 600)
    model = fit(pl.DataFrame({"x": x, "y": 5 * x + rng.normal(size=600) * (0.1 + x)}))
    columns = model.columns(pl.DataFrame({"x": np.linspace(-0.5, 4, 4000)}))
    width, outside = columns["high"] - columns["low"], columns["outside_area"]
    assert np.isfinite(width[outside]).sum() > 10 and np.nanmin(width[outside]) >= width[~outside].mean()


@pytest.mark.parametrize("model", ["linear", "kriging:range=2,nugget=0.1"])
def test_rows_far_beyond_what_the_model_reads_get_none_and_ordinary_rows_keep_theirs(rng, model):
    def rows(n):
        east, north = rng.uniform(0, 10, (2, n))
        return lake(rng, n).with_columns(east=east, north=north)

    fitted, new = fit(rows(200), model, coords=("east", "north"), crs="planar"), rows(300)
    assert np.isfinite(fitted.predict_interval(new)).mean() > 0.98
    hotter, away = new.with_columns(pl.col("heat") + 15), new.with_columns(pl.col("east") + 13)
    assert withheld(fitted, hotter) == {"no-interval-for-far-rows": 300}
    assert np.isnan(fitted.columns(hotter)["low"]).all() and np.isfinite(fitted.predict(hotter)).all()
    assert np.isnan(fitted.predict_interval(away)).mean() == pytest.approx(int(model != "linear"), abs=0.02)


@pytest.mark.parametrize(("effect", "levels"), [(0, [0.5, 0.9]), (3, [0.5])])
def test_a_few_years_that_differ_give_only_a_low_level(rng, effect, levels):
    x, shift = rng.normal(size=120), effect * np.repeat([0, 1, -1, 2], 30)
    rows = pl.DataFrame({"year": np.arange(2020, 2024).repeat(30), "x": x})
    model = fit(rows.with_columns(y=x + shift + rng.normal(size=120)), time="year")
    assert [level for level in (0.5, 0.9, 0.99) if not model.why_no_interval(level)] == levels


def test_years_count_too_where_the_folds_hold_out_groups(rng):
    year, site = np.divmod(np.arange(200), 40)
    x, shift = rng.normal(size=200), 3 * np.array([0, 1, -1, 2, -2])[year]
    rows = pl.DataFrame({"year": 2020 + year, "site": site, "x": x, "y": x + shift + rng.normal(size=200)})
    assert "independent periods" in fit(rows, time="year", groups="site").why_no_interval()


def test_a_falling_level_may_pass_zero(rng):
    year = np.arange(1980, 2021)
    level, new = 4.4 - 0.1 * (year - 1980) + rng.normal(0, 0.1, 41), pl.DataFrame({"year": [2030]})
    assert level.min() > 0
    here, raised = (
        fit(
            pl.DataFrame({"year": year, "y": level + datum}), "linear:with=time", time="year"
        ).predict_interval(new)
        for datum in (0, 10)
    )
    assert here[0, 0] < -0.6 < here[0, 1]
    assert_allclose(here, raised - 10, atol=1e-5)


def test_a_mass_just_under_100_is_not_capped(rng):
    x = rng.normal(size=60)
    mass = 4 * x + rng.normal(0, 8, 60)
    mass += 99 - mass.max()
    kilos, pounds = (
        fit(pl.DataFrame({"x": x, "y": mass * unit})).predict_interval([[2.0]], 0.95) / unit
        for unit in (1, 2.2)
    )
    assert kilos[0, 1] > 100
    assert_allclose(kilos, pounds, rtol=1e-5)


def test_skewed_sizes_stay_above_zero(rng):
    x = rng.normal(size=300)
    model = fit(pl.DataFrame({"x": x, "y": np.exp(x + rng.normal(size=300))}))
    columns = model.columns(x[:, None])
    assert columns["low"][~columns["outside_area"]].min() == 0


@pytest.mark.parametrize("expected", [1.0, 1.5, 2.0, 2.5, 3.0])
def test_small_counts_are_held(rng, expected):
    from scipy.stats import poisson

    x = rng.normal(size=1000)
    model = fit(pl.DataFrame({"x": x, "y": rng.poisson(np.exp(0.3 + 0.8 * x))}), "poisson")
    low, high = model.predict_interval([[(np.log(expected) - 0.3) / 0.8]])[0]
    assert low.is_integer() and high.is_integer()
    assert poisson.cdf(high, expected) - poisson.cdf(low - 1, expected) > 0.85


def clustered(rng, count):
    """Unlike clusters on a ring, and each row's cluster."""
    cluster = np.arange(count).repeat(30)
    angle, n = 2 * np.pi * cluster / count, len(cluster)
    east, north = 30_000 * np.array([np.cos(angle), np.sin(angle)]) + rng.normal(0, 300, (2, n))
    x = rng.normal(size=n)
    y = 2 * x + rng.normal(0, 2, count)[cluster] + rng.normal(0, 0.5, n)
    rows = pl.DataFrame({"east": east, "north": north, "x": x, "y": y})
    return fw.Dataset(rows, target="y", coords=("east", "north"), crs="planar"), cluster


@pytest.mark.parametrize("count", [2, 3, 4, 6, 8, 9])
def test_the_default_folds_keep_a_few_clusters_whole(rng, count):
    data, cluster = clustered(rng, count)
    held_out = sorted(rows.tolist() for _, rows in fw.KNNDM().folds(data))
    assert held_out == [np.flatnonzero(cluster == number).tolist() for number in range(count)]


@pytest.mark.slow
@pytest.mark.parametrize("count", [4, 6, 8])
def test_a_study_of_few_clusters_tests_whole_ones_and_says_how_little_they_show(rng, count):
    data, cluster = clustered(rng, count)
    study = fw.Study(data)
    selection = study.evaluate(["linear"], n_jobs=1).select()
    tested = study._division.seal.sets == 1
    assert set(cluster[tested]).isdisjoint(cluster[~tested])
    training = len(set(cluster[~tested]))
    findings = {finding["code"]: finding["evidence"] for finding in selection.findings}
    assert findings["few-clusters"] == {"clusters": training} and selection.estimate.units == training
    assert f"9 spatial clusters, and the folds held out {training}" in selection.fit().why_no_interval()
    assert f"lie in only {count - training} spatial cluster" in selection.to_dict()["test_caveats"][0]


def test_folds_that_are_told_to_cut_the_clusters_still_count_them(rng):
    selection = fw.evaluate(clustered(rng, 4)[0], ["linear"], cv=10, n_jobs=1).select()
    assert selection.estimate.units == 4 and selection.fit().why_no_interval()


def test_one_patch_in_a_wide_domain_is_not_taken_for_clusters(rng):
    places = rng.uniform(0, 10, (200, 2))
    data = fw.Dataset.from_arrays(places, rng.normal(size=200), coords=places, crs="planar")
    assert fw.KNNDM(domain=rng.uniform(0, 100, (500, 2))).folds(data).n_splits == 10


@pytest.mark.slow
def test_a_narrow_species_is_told_that_its_map_is_likely_better(rng):
    from sklearn.metrics import roc_auc_score

    def rows(presences):
        places = np.vstack([rng.normal(30, 3, (presences, 2)), rng.uniform(0, 100, (1000, 2))])
        heat, rain = places.T
        seen = np.repeat([1, 0], [presences, 1000])
        return pl.DataFrame({"east": heat, "north": rain, "heat": heat, "rain": rain, "seen": seen})

    roles = {"coords": ("east", "north"), "crs": "planar", "presence_background": True}
    data = fw.Dataset(rows(80), target="seen", **roles)
    selection = fw.evaluate(data, ["gam"], n_jobs=1).select()
    fresh, estimate = rows(1000), selection.estimate
    truth = roc_auc_score(fresh["seen"], selection.fit().predict_proba(fresh)[:, 1])
    codes = {finding["code"] for finding in selection.findings}
    assert estimate.low < estimate.value < truth <= estimate.high
    assert "presences-in-small-part" in codes and "domain-out-of-reach" not in codes

    study = fw.Study(data)
    selection = study.evaluate(["gam"], n_jobs=1).select()
    test = study.test(selection)
    truth = roc_auc_score(fresh["seen"], selection.fit().predict_proba(fresh)[:, 1])
    assert test.low < test.score < truth <= test.high
