"""Forecasts with a horizon, against brute force and on simulated series whose truth is known."""

import json
import pickle
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, PoissonRegressor

import foldwise as fw
from foldwise.cli import run

NULLS = ["persistence", "climatology"]
QUICK = [*NULLS, "autoregression:alpha=30"]


def month(number):
    return date(1990 + number // 12, number % 12 + 1, 1)


def panel(series=3, steps=96, memory=0.7, season=2.0, seed=0):
    """Monthly autoregressions around a season, each with its own level, and a rain that adds to them."""
    rng = np.random.default_rng(seed)
    y = lfilter([1], [1, -memory], rng.normal(size=(series, steps)))
    y += season * np.sin(2 * np.pi * (np.arange(steps) / 12 + rng.random((series, 1))))
    return pl.DataFrame(
        {
            "site": np.repeat([f"s{number}" for number in range(series)], steps),
            "when": [month(number) for number in range(steps)] * series,
            "y": (y + 5 * np.arange(series)[:, None] - 3).ravel(),
        }
    )


def ragged(table):
    """With gaps, and one series that starts late."""
    kept = np.random.default_rng(1).random(len(table)) > 0.15
    return table.filter(kept).filter((pl.col("site") != "s1") | (pl.col("when") > month(30)))


def dataset(table, horizon=4, **roles):
    return fw.Dataset(table, "y", time="when", groups="site", horizon=horizon, **roles)


def held_out(evaluation, name):
    """With each forecast's origin, in months from the start."""
    steps = (pl.col("when").dt.year() - 1990) * 12 + pl.col("when").dt.month() - 1
    return evaluation.predictions(name).to_polars().with_columns(origin=steps - pl.col("lead"))


def by_hand(table, line, null):
    past = table.filter(pl.col("site") == line["site"], pl.col("when") <= month(line["origin"])).sort("when")
    if null == "persistence":
        return past["y"][-1]
    in_season = past.filter(pl.col("when").dt.month() == line["when"].month)
    return (in_season if len(in_season) else past)["y"].mean()


@pytest.mark.parametrize("null", NULLS)
def test_the_null_models_are_what_their_names_say(null):
    table = ragged(panel(steps=60)).sample(fraction=1, shuffle=True, seed=0)
    lines = held_out(fw.evaluate(dataset(table), null), null)
    assert set(lines["lead"]) == {1, 2, 3, 4}
    for line in lines[::7].to_dicts():
        assert line["predicted"] == pytest.approx(by_hand(table, line, null), abs=1e-9)


def with_everything(kind):
    rng, table = np.random.default_rng(2), ragged(panel())
    table = table.with_columns(rain=rng.gamma(2, size=len(table)), hours=rng.uniform(1, 3, len(table)))
    signal = table["y"] / 5 + table["rain"] / 4
    targets = {
        "number": signal,
        "positive": np.exp(signal),
        "counts": rng.poisson(np.exp(signal) * table["hours"]),
        "classes": (signal + rng.normal(size=len(table)) > 1).cast(int),
    }
    return table.with_columns(y=targets[kind])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["number", "positive", "counts", "classes"])
def test_nothing_after_an_origin_is_used(kind):
    """Every later target is rewritten, and no earlier origin's forecast moves."""
    table, cut = with_everything(kind), 72
    own = {"classes": "logistic:C=1", "positive": fw.Model("autoregression", transform="log")}
    models = {name: name for name in (*NULLS, "autoregression", "blend")}
    models |= {"trees": "lightgbm:trees=25", "own": own.get(kind, LinearRegression())}
    roles = {"effort": "hours"} if kind == "counts" else {"drop": ["hours"]}
    is_later, y = pl.col("when") > month(cut), pl.col("y")
    other = 1 - y if kind == "classes" else y.reverse() + 1
    rewritten = table.with_columns(y=pl.when(is_later).then(other).otherwise(y))
    first, second = (fw.evaluate(dataset(rows, **roles), models, n_jobs=1) for rows in (table, rewritten))
    assert first.names == second.names
    column = "probability_1" if kind == "classes" else "predicted"
    # A blend of one member is only that candidate again, and is never chosen.
    is_blended = all(len(run.held_out.candidates[-1].members) > 1 for run in (first, second))
    assert is_blended or kind == "positive"
    for name in first.names if is_blended else first.names[:-1]:
        ours, theirs = held_out(first, name), held_out(second, name)
        is_early = ours["origin"] <= cut
        assert (ours.filter(is_early)["when"] > month(cut)).any()
        # The linear engines take each split's sums from those of all rows, and round accordingly.
        rounding = 1e-6 if name.startswith(("own", "blend")) else 0
        assert (ours[column] - theirs[column]).filter(is_early).abs().max() <= rounding, name
        assert not np.array_equal(ours[column], theirs[column]), name


@pytest.mark.parametrize("kind", ["number", "positive", "counts"])
def test_later_values_do_not_move_the_limits_on_the_default_blend(kind):
    """A downpour makes some members forecast wildly, and the later values widen the target's range."""
    table, cut = with_everything(kind).drop("hours"), 72
    table = table.with_columns(rain=pl.when(when=month(cut + 1)).then(2_000).otherwise("rain"))
    rewritten = table.with_columns(y=pl.col("y") * pl.when(pl.col("when") > month(cut)).then(3).otherwise(1))
    first, second = (fw.evaluate(dataset(rows), n_jobs=1) for rows in (table, rewritten))
    assert first.names == second.names and first.names[-1] == "blend"
    for name in first.names:
        ours, theirs = (held_out(run, name).filter(pl.col("origin") <= cut) for run in (first, second))
        assert ours["predicted"].to_numpy() == pytest.approx(theirs["predicted"].to_numpy(), rel=1e-9), name


def test_persistence_does_not_spoil_the_blend_before_weights_can_be_learned():
    evaluation = fw.evaluate(dataset(panel(season=20), 6), n_jobs=1)
    errors = {
        name: held_out(evaluation, name)
        .filter(split=1)
        .select(pl.col("observed") - pl.col("predicted"))
        .std()
        for name in ("persistence", "blend")
    }
    assert errors["blend"].item() < errors["persistence"].item() / 6


def test_no_predictor_after_the_forecast_time_is_used():
    table = with_everything("number").drop("hours")
    rain = pl.when(pl.col("when") > month(72)).then(-pl.col("rain")).otherwise("rain")
    ours, theirs = (
        held_out(fw.evaluate(dataset(rows), QUICK[2]), "autoregression").filter(pl.col("when") <= month(72))
        for rows in (table, table.with_columns(rain=rain))
    )
    assert len(ours) > 100 and np.array_equal(ours["predicted"], theirs["predicted"])


@pytest.mark.slow
def test_the_test_forecasts_are_those_that_a_user_would_have_made():
    """They come from the model of the training rows, given each newer observation as it arrived."""
    table = ragged(panel())
    study = fw.Study(dataset(table))
    selection = study.evaluate(QUICK[2]).select()
    final = study.test(selection)
    lines, model = final.predictions().to_polars(), selection.fit()
    last = table.filter(pl.col("when") < lines["when"].min())["when"].max()
    origin = pl.col("when").dt.offset_by(pl.format("-{}mo", "lead"))
    assert lines.select(origin.min()).item() == last
    for (known,), part in lines.group_by(origin.alias("origin")):
        moved = model.with_observations(table.filter(pl.col("when") <= known))
        assert moved.predict(part["site", "when"]) == pytest.approx(part["predicted"].to_numpy(), abs=1e-9)
    test = final.to_dict()["test"]
    assert (test["rows"], test["forecasts"]) == (study.rows["test"], len(lines))
    assert final.score == pytest.approx(np.sqrt(((lines["observed"] - lines["predicted"]) ** 2).mean()))


def test_each_fold_trains_only_on_what_its_origins_knew():
    evaluation = fw.evaluate(dataset(ragged(panel())), NULLS)
    ahead, folds = evaluation.held_out.data.ahead, evaluation.folds
    assert folds.n_splits == 5 and folds.purpose == "forecasts 1 to 4 months ahead"
    for train, validation in folds:
        assert ahead.index[train].max() <= ahead.origin[validation].min()
    # A surprise spoils every forecast across it, so a unit holds whole times and is a horizon or more long.
    index, units = ahead.index[folds.layout.rows], folds.units[folds.layout.rows]
    assert len(set(zip(index, units, strict=True))) == len(set(index)) >= 4 * len(set(units))


@pytest.fixture(scope="module")
def long_run():
    table = panel(series=8, steps=300)
    return table, fw.evaluate(dataset(table, 6), QUICK).select()


@pytest.mark.slow
def test_the_errors_and_intervals_by_lead_are_near_the_least_possible(long_run):
    _, selection = long_run
    least = np.sqrt(np.cumsum(0.49 ** np.arange(6)))
    by_lead = selection.scores_by("lead").to_records()
    assert [lead["value"] for lead in by_lead] == list("123456")
    assert [lead["score"] for lead in by_lead] == pytest.approx(least, rel=0.08)
    assert all(lead["score"] < lead["baseline"] == lead["nulls"]["climatology"] for lead in by_lead[:3])
    forecasts = selection.fit().forecast().to_polars()
    widths = forecasts.group_by("lead").agg(width=(pl.col("high") - pl.col("low")).mean()).sort("lead")
    assert widths["width"].to_numpy() == pytest.approx(2 * 1.645 * least, rel=0.12)


@pytest.mark.slow
def test_it_says_how_far_ahead_it_is_useful(long_run):
    result = long_run[1].to_dict()
    assert result["baseline"]["model"] == "climatology" and result["baseline"]["beaten"]
    assert result["forecast"]["useful_leads"][:2] == [1, 2]
    assert [table["column"] for table in result["scores_by"]] == ["lead", "site"]
    assert "clearly better than both persistence and climatology 1 to" in str(long_run[1])
    assert {"forecasts", "leads"} <= set(long_run[1].plots) and "time" not in long_run[1].plots


@pytest.mark.slow
def test_a_random_walk_has_persistence_as_its_baseline_and_is_not_beaten():
    for seed in range(4):
        walks = fw.evaluate(dataset(panel(memory=1, season=0, seed=seed)), n_jobs=1).select()
        assert "persistence" in walks.baseline.rule and walks.baseline.beats is False
        assert walks.to_dict()["forecast"]["useful_leads"] == []
        assert "ignores every predictor" not in str(walks) and "`with`" not in str(walks)


@pytest.mark.slow
def test_intervals_follow_the_series_and_the_season():
    table = panel(series=4, steps=240, memory=0, season=0)
    size = pl.when(pl.col("when").dt.month() <= 6).then(1).otherwise(4) * pl.when(site="s0").then(
        10
    ).otherwise(1)
    table = table.with_columns(y=(pl.col("y") - pl.col("y").mean().over("site")) * size)
    forecasts = fw.evaluate(dataset(table, 12), QUICK).select().fit().forecast().to_polars()
    ratio = forecasts.select((pl.col("high") - pl.col("low")) / (2 * 1.645 * size)).to_series()
    # The truth differs up to 40-fold. The first quiet month after noisy ones is still too wide.
    by_half_year = np.median(ratio.to_numpy().reshape(8, 6), axis=1)
    assert ratio.min() > 0.6 and by_half_year.min() > 0.8 and by_half_year.max() < 1.6


def test_a_blend_that_loses_to_persistence_gives_way_to_it():
    walk = fw.evaluate(dataset(panel(1, 240, memory=1, season=0, seed=1), 12), n_jobs=1)
    scores = dict(zip(walk.names, walk.scores().score, strict=True))
    assert scores["persistence"] < scores["blend"] and walk.select().name == "persistence"


def test_first_values_that_nearly_agree_do_not_swamp_the_fit():
    table = panel(1, 120, memory=1, season=0)
    table[1, "y"] = table[0, "y"] + 1e-4
    last, trees = fw.evaluate(dataset(table), ["persistence", "lightgbm:trees=25"], n_jobs=1).scores().score
    assert trees < 1.5 * last


def test_the_worse_null_model_is_not_called_the_baseline():
    verdict = str(fw.evaluate(dataset(panel(memory=0)), "persistence").select())
    assert "This is the baseline" not in verdict and "(climatology), scores" in verdict


def test_the_better_null_model_is_not_compared_with_itself():
    verdict = str(fw.evaluate(dataset(panel(1, memory=0.6, season=0)), NULLS).select())
    assert "This is the baseline, " in verdict and "One that" not in verdict


def test_forecast_and_predict_agree(long_run):
    table, selection = long_run
    model = selection.fit()
    forecasts = model.forecast(0.8).to_polars()
    assert forecasts.columns[:4] == ["site", "when", "lead", "predicted"] and len(forecasts) == 8 * 6
    assert forecasts["when"][:6].to_list() == [month(300 + lead) for lead in range(6)]
    some = forecasts.reverse()[::5]
    assert model.predict(some["site", "when"]).tolist() == some["predicted"].to_list()
    assert model.predict_interval(some["site", "when"], 0.8) == pytest.approx(some["low", "high"].to_numpy())
    assert pickle.loads(pickle.dumps(model)).forecast(0.8).to_polars().equals(forecasts)
    assert model.with_observations(table).forecast(0.8).to_polars().equals(forecasts)


@pytest.mark.parametrize(
    ("site", "when", "words"),
    [
        ("s0", month(306), "7 months ahead, which is beyond the horizon of 6"),
        ("s0", month(299), "not in the future"),
        ("s0", None, "'when' is missing"),
        ("new", month(300), "without a past"),
    ],
)
def test_a_row_that_cannot_be_forecast_is_refused(long_run, site, when, words):
    with pytest.raises(fw.InputError, match=words):
        long_run[1].fit().predict(pl.DataFrame({"site": ["s1", site], "when": [month(300), when]}))


def test_newer_observations_move_the_origin():
    table = panel()
    model = fw.evaluate(dataset(table.filter(pl.col("when") < month(80))), "persistence").select().fit()
    newer = table.filter(pl.col("when") >= month(80))
    unmeasured = pl.DataFrame({"site": "s0", "when": month(96), "y": None}, schema=table.schema)
    newcomer = pl.DataFrame({"site": "s9", "when": month(95), "y": 7.0})
    forecasts = model.with_observations(pl.concat([newer, unmeasured, newcomer])).forecast().to_polars()
    first = forecasts.filter(lead=1)
    assert set(first["when"]) == {month(96)} and first["site"].to_list() == ["s0", "s1", "s2", "s9"]
    assert first["predicted"].to_list() == pytest.approx([*table.filter(when=month(95))["y"], 7])
    assert first["outside_area"].to_list() == [False, False, False, True]
    assert model.forecast().to_polars()["when"].min() == month(80)
    with pytest.raises(fw.InputError, match="more than one row for the month"):
        model.with_observations(pl.concat([newer, newer[:1]]))


def test_a_series_that_stopped_is_marked():
    table = panel().filter((pl.col("site") != "s0") | (pl.col("when") < month(60)))
    forecasts = fw.evaluate(dataset(table), QUICK).select().fit().forecast()
    assert forecasts.to_polars().filter("outside_area")["site"].to_list() == ["s0"] * 4
    assert "In 1 of the series" in forecasts.notes[1]


@pytest.mark.slow
def test_a_predictor_that_is_known_ahead_is_used():
    """On a random walk, only its change since the origin says anything."""
    table = panel(memory=1, season=0, steps=150)
    table = table.with_columns(release=np.random.default_rng(3).normal(size=len(table)))
    selection = fw.evaluate(
        dataset(table.with_columns(y=pl.col("y") + 5 * pl.col("release")), 2), QUICK
    ).select()
    assert selection.score < 1.25 * np.sqrt(1.5)
    assert [finding["code"] for finding in selection.to_dict()["findings"]] == ["predictors-known-ahead"]
    model, rows = selection.fit(), pl.DataFrame({"site": "s0", "when": month(150), "release": [0.0, 1.0]})
    assert np.diff(model.predict(rows)) == pytest.approx(5, rel=0.15)
    with pytest.raises(fw.InputError, match="needs 'release' for the times"):
        model.forecast()


def test_what_never_changes_in_a_series_needs_no_table():
    table = panel().with_columns(depth=pl.col("site").str.tail(1).cast(float) + 0.5, lon=10.1, lat=50.2)
    data = dataset(table.with_columns(pl.col("lon", "lat") + pl.col("depth")), coords=["lon", "lat"])
    model = fw.evaluate(data, QUICK[2]).select().fit()
    assert model.features == ("depth",) and any("'lon', 'lat' are not used" in note for note in data.notes)
    forecasts = model.forecast().to_polars().join(table["site", "depth"].unique(), on="site")
    assert model.predict(forecasts["site", "when", "depth"]).tolist() == forecasts["predicted"].to_list()


@pytest.mark.slow
def test_counts_stay_counts_and_follow_their_effort():
    rng, table = np.random.default_rng(0), panel(series=6, steps=120)
    rate, hours = np.exp((table["y"] - table["y"].mean()) / 6).to_numpy(), rng.uniform(1, 8, len(table))
    table = table.with_columns(y=rng.poisson(rate * hours), hours=hours)
    evaluation = fw.evaluate(
        dataset(table, effort="hours"), {"blend": "blend", "own": PoissonRegressor(), "a": "autoregression"}
    )
    assert all(evaluation.predictions(name).to_polars()["predicted"].min() > 0 for name in evaluation.names)
    model = evaluation.select().fit()
    forecasts = model.forecast().to_polars()
    assert forecasts["hours"][0] == table.filter(site="s0")["hours"].median()
    bounds = forecasts["low", "high"].to_numpy()
    assert bounds.min() == 0 and np.array_equal(bounds, bounds.round())
    doubled = forecasts.select("site", "when", pl.col("hours") * 2)
    assert model.predict(doubled) == pytest.approx(2 * forecasts["predicted"].to_numpy())


@pytest.mark.slow
def test_two_classes_get_the_probabilities_of_their_chain():
    stays = np.random.default_rng(0).random((10, 200)) < 0.85
    is_wet = np.cumsum(~stays, axis=1) % 2 == 1
    table = panel(10, 200).with_columns(y=np.where(is_wet.ravel(), "wet", "dry"))
    selection = fw.evaluate(dataset(table, 3), QUICK).select()
    forecasts = selection.fit().forecast().to_polars()
    truth = 0.5 + (is_wet[:, -1:] - 0.5) * 0.7 ** np.arange(1, 4)
    assert np.abs(forecasts["probability_wet"].to_numpy() - truth.ravel()).mean() < 0.06
    assert selection.baseline.beats and "low" not in forecasts.columns


def test_a_row_without_weight_is_no_part_of_the_past():
    table = panel().with_columns(trust=(pl.col("when") != month(95)).cast(float) + (pl.col("site") == "s1"))
    model = fw.evaluate(dataset(table, weights="trust"), "persistence").select().fit()
    last = [
        table.filter(site=f"s{site}", when=month(step))["y"].item() for site, step in enumerate((94, 95, 94))
    ]
    assert model.forecast().to_polars().filter(lead=1)["predicted"].to_list() == pytest.approx(last)


def test_baseline_stands_for_both_nulls_and_a_dummy_still_predicts_the_mean():
    evaluation = fw.evaluate(dataset(panel()), {"baseline": "baseline", "mean": DummyRegressor()})
    assert evaluation.names == [*NULLS, "mean"]
    lines = held_out(evaluation, "mean").filter(split=5)
    assert lines["predicted"].n_unique() == 1 and lines["predicted"][0] == pytest.approx(2, abs=0.5)


def with_last_value(table):
    return table.with_columns(
        before=pl.col("y").shift().over("site"), rain=np.sin(np.arange(len(table)) ** 2)
    )


@pytest.mark.parametrize(
    "made",
    [
        pl.col("y").shift(),
        pl.col("y").shift(12),
        pl.col("y").shift().rolling_mean(3).round(2),
        pl.col("y").shift(2).exp(),
    ],
    ids=str,
)
def test_without_a_horizon_the_targets_own_past_gets_a_finding(made):
    table = with_last_value(panel()).with_columns(before=made.over("site"))
    result = fw.evaluate(fw.Dataset(table, "y", time="when"), "linear").select().to_dict()
    (finding,) = (finding for finding in result["findings"] if finding["code"] == "own-past")
    assert finding["evidence"]["predictors"] == ["before"]
    assert any("add --horizon N --groups site" in note for note in result["notes"])


def test_with_a_horizon_the_targets_recent_past_is_left_out():
    table = with_last_value(panel()).with_columns(last_year=pl.col("y").shift(12).over("site"))
    assert fw.Study(dataset(table)).data.features == ("rain", "last_year")


def test_gaps_do_not_hide_the_targets_past_and_naming_it_gets_a_finding():
    table = ragged(with_last_value(panel(memory=1, season=0)))
    assert fw.Study(dataset(table)).data.features == ("rain",)
    named = fw.evaluate(dataset(table, features=["before"]), QUICK[2]).select()
    assert named.findings[0]["code"] == "own-past"


def test_a_predictor_that_only_moves_with_the_season_is_not_the_targets_past():
    wave = (2 * np.pi * (pl.col("when").dt.month() + 0.3) / 12).sin()
    table = panel(memory=0, season=0).with_columns(y=pl.col("y") / 10 + wave, light=wave.shift().over("site"))
    assert fw.Study(dataset(table)).data.features == ("light",)


def test_columns_that_repeat_the_date_are_left_out():
    when = pl.col("when").dt
    table = panel().with_columns(
        year=when.year(), month=when.strftime("%b"), day=when.ordinal_day(), fenced=when.year() > 1993
    )
    assert fw.Study(dataset(table)).data.features == ("fenced",)
    assert fw.Study(dataset(table, features=["year"])).data.features == ("year",)


def test_a_leak_and_a_slip_are_found_in_the_tables_own_rows():
    leaky = fw.evaluate(dataset(panel().with_columns(twice=2 * pl.col("y"))), QUICK[2]).select()
    assert leaky.findings[0]["code"] == "target-leak"
    slip = panel().with_columns(y=pl.when(site="s1", when=month(60)).then(8_765).otherwise("y"))
    finding = fw.evaluate(dataset(slip), "climatology").select().findings[0]
    assert (finding["code"], finding["evidence"]["rows"]) == ("few-rows-carry-the-loss", ["row 157"])


def test_a_season_that_was_never_observed_is_marked():
    is_summer = pl.col("when").dt.month().is_between(5, 9)
    model = fw.evaluate(dataset(panel(steps=180).filter(is_summer), 12), QUICK).select().fit()
    forecasts = model.forecast().to_polars().with_columns(winter=~is_summer)
    assert forecasts["winter"].sum() == 3 * 7
    assert forecasts["outside_area"].equals(forecasts["winter"])
    assert forecasts["low"].is_null().equals(forecasts["winter"])


def test_a_wild_newer_observation_is_marked(long_run):
    newer = pl.DataFrame({"site": ["s0", "s1"], "when": month(300), "y": [-2.0, 8_765]})
    forecasts = long_run[1].fit().with_observations(newer).forecast()
    assert set(forecasts.to_polars().filter("outside_area")["site"]) == {"s1"}
    assert "Check it for a slip" in forecasts.notes[1]


def test_series_that_several_columns_name_keep_those_columns():
    table = pl.concat([panel(seed=seed).with_columns(species=pl.lit(name)) for seed, name in enumerate("ab")])
    data = fw.Dataset(table, "y", time="when", groups=["site", "species"], horizon=1)
    model = fw.evaluate(data, "persistence").select().fit()
    forecasts = model.forecast().to_polars()
    both = forecasts.join(table.filter(when=month(95)), on=["site", "species"])
    assert len(both) == 6 and both["predicted"].to_list() == pytest.approx(both["y"].to_list())
    assert model.predict(forecasts["site", "species", "when"]).tolist() == forecasts["predicted"].to_list()


def test_times_without_a_step_are_not_told_of_a_horizon():
    days = np.cumsum(np.random.default_rng(0).lognormal(3, 1.2, 96).round() + 1)
    table = with_last_value(panel(1)).with_columns(
        when=pl.Series([month(0) + timedelta(day) for day in days])
    )
    notes = fw.evaluate(fw.Dataset(table, "y", time="when", drop=["before"]), "linear").to_dict()["notes"]
    assert not any("--horizon" in note for note in notes)
    with pytest.raises(fw.InputError, match="no regular step"):
        dataset(table)


def test_field_dates_may_wander_within_their_step():
    table = panel()
    days = np.random.default_rng(0).integers(0, 28, len(table))
    wandering = table.with_columns(pl.col("when") + pl.duration(days=pl.Series(days)))
    ours, theirs = (fw.Study(dataset(rows)).evaluate(QUICK[2]).select().fit() for rows in (table, wandering))
    ours, theirs = ours.forecast().to_polars(), theirs.forecast().to_polars()
    assert ours["predicted"].equals(theirs["predicted"]) and ours["when"].equals(
        theirs["when"].dt.month_start()
    )


def test_intervals_widen_when_a_steady_series_grows_erratic():
    growths = []
    for seed in range(8):
        table = panel(1, 120, memory=0, season=0, seed=seed).with_columns(
            pl.col("y") + 3, when=pl.int_range(120)
        )
        model = fw.evaluate(dataset(table[:100], 1), "climatology").select().fit()
        erratic = model.with_observations(table[100:].with_columns(pl.col("y") * 2))
        before, after = (one.forecast().to_records()[0] for one in (model, erratic))
        growths.append((after["high"] - after["low"]) / (before["high"] - before["low"]))
    assert 1.4 < np.mean(growths) < 2.2  # the truth is 2, which a longer erratic spell would approach


@pytest.mark.parametrize("blank", ["y", "hours", "trust", "site", "when"])
def test_newer_rows_that_lack_a_role_are_dropped_as_training_rows_are(blank):
    table = with_everything("counts").drop("rain").with_columns(trust=1.0)
    is_newer, is_last = pl.col("when") >= month(90), pl.col("when") == month(95)
    data = dataset(table.filter(~is_newer), effort="hours", weights="trust")
    model, newer = fw.evaluate(data, "persistence").select().fit(), table.filter(is_newer)
    forecasts = model.with_observations(newer.with_columns(pl.when(~is_last).then(blank))).forecast()
    assert forecasts.to_polars().equals(
        model.with_observations(newer.filter(~is_last)).forecast().to_polars()
    )
    assert forecasts.notes[1].startswith(f"Dropped {len(newer.filter(is_last))} row")


def test_times_with_a_zone_are_forecast_as_the_same_instants(tmp_path):
    hours = pl.datetime_range(date(2024, 6, 1), date(2024, 6, 6), "1h", time_zone="Asia/Kolkata", eager=True)
    table = panel(1, len(hours)).with_columns(when=hours)
    model = fw.evaluate(dataset(table[:-2], 2), "persistence").select().fit()
    forecasts = model.forecast()
    assert forecasts.to_polars()["when"].to_list() == hours[-2:].to_list()
    assert "2024-06-05 16:30 UTC" in forecasts.notes[0]
    forecasts.to_csv(tmp_path / "next.csv")
    assert model.columns(tmp_path / "next.csv")["lead"].tolist() == [1, 2]


def test_a_weekday_that_was_never_observed_is_marked():
    table = panel(1).with_columns(when=np.busday_offset("2024-01-01", np.arange(96)))
    forecasts = fw.evaluate(dataset(table, 7), "persistence").select().fit().forecast().to_polars()
    is_weekend = forecasts["when"].dt.weekday() > 5
    assert forecasts["outside_area"].equals(is_weekend) and forecasts["low"].is_null().equals(is_weekend)


def test_the_last_rows_of_a_growing_population_are_not_taken_for_slips():
    growth = pl.col("y") / 30 + 0.12 * pl.int_range(96).over("site")
    study = fw.Study(dataset(panel(2, memory=0, season=0).with_columns(y=growth.exp()), 3))
    selection = study.evaluate("autoregression:alpha=30,transform=log").select()
    assert study.test(selection).to_dict()["further"]["wild_count"] == 0
    assert selection.fit("all").forecast().to_polars()["when"].min() == month(96)


@pytest.mark.slow
def test_one_new_step_is_checked_against_the_first_leads_score(tmp_path):
    table = panel(series=20, steps=71, memory=1, season=0)
    is_new = pl.col("when") == month(70)
    study = fw.Study(dataset(table.filter(~is_new), 12), path=tmp_path / "s", test_size=0)
    selection = study.evaluate("persistence").select()
    selection.analyse()
    stored, first = fw.open_study(tmp_path / "s"), selection.scores_by("lead").to_records()[0]
    usual = stored.score(table.filter(is_new))
    assert usual["holds"] and usual["at_these_leads"]["value"] == pytest.approx(first["score"])
    noise = np.random.default_rng(5).normal(0, 2.3, 20)
    noisy = stored.score(table.filter(is_new).with_columns(pl.col("y") + noise))
    assert noisy["score"] < selection.estimate.high and noisy["holds"] is False


def test_intervals_that_failed_their_test_are_not_promised_to_hold(tmp_path, capsys):
    table = panel(memory=0, season=0).with_columns(pl.col("y") - pl.col("y").mean().over("site"))
    table = table.with_columns(pl.col("y") * pl.when(pl.col("when") > month(76)).then(2.5).otherwise(1))
    study = fw.Study(dataset(table, 12), path=tmp_path / "s")
    test = study.test(study.evaluate("climatology").select()).to_dict()["test"]
    assert test["holds"] and run(["forecast", str(tmp_path / "s"), "-o", str(tmp_path / "next.csv")]) == 0
    printed = " ".join("".join(capsys.readouterr()).split())
    assert (
        f"held only {test['prediction_intervals']['coverage']:.0%}" in printed and "should lie" not in printed
    )


REFUSALS = {
    "name that column with time=": lambda table: fw.Dataset(table, "y", horizon=3),
    "at least 1, but it is 0": lambda table: dataset(table, 0),
    "rows 1 and 97 are both in that of 1990-01-01.*groups='site'": lambda table: fw.Dataset(
        table, "y", time="when", horizon=3
    ),
    "two observed classes": lambda table: dataset(table.with_columns(y="site")),
    "too few to learn forecasts 1 to 50 months": lambda table: fw.evaluate(dataset(table, 50)),
    "too few to learn forecasts 1 to 1,000,000,000": lambda table: fw.evaluate(dataset(table, 10**9)),
    "'y' never changes after 1990-06-01": lambda table: fw.evaluate(
        dataset(table.with_columns(y=pl.when(when=month(4)).then(pl.col("y") ** 2).otherwise(0)))
    ),
    "validated from rolling origins": lambda table: fw.evaluate(dataset(table), cv=fw.KFold(5)),
    "can't be shuffled apart": lambda table: fw.Study(dataset(table)).select(permutations=19),
    "how many steps to look ahead": lambda table: fw.evaluate(fw.Dataset(table, "y"), "persistence"),
    "without a horizon": lambda table: (
        fw.evaluate(fw.Dataset(table, "y"), "linear").select().fit().forecast()
    ),
    "has its own offset": lambda table: fw.evaluate(
        dataset(table.with_columns(hours=2.0)), fw.Model("poisson", offset="hours")
    ),
    "must follow all of its training rows": lambda table: fw.Study(
        dataset(table.with_columns(set=pl.col("when") == month(50))), test_column="set", test_value=True
    ).evaluate(),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_refusals_say_what_to_do(words):
    with pytest.raises(fw.InputError, match=words):
        REFUSALS[words](panel())


@pytest.mark.slow
def test_the_commands_from_a_sealed_study_to_a_new_season(tmp_path, monkeypatch, capsys):
    def command(line, code=0):
        assert run(line.split()) == code
        return " ".join("".join(capsys.readouterr()).split())

    def forecast(options=""):
        printed = command(f"forecast s -o out.csv {options}")
        return printed, pl.read_csv("out.csv", try_parse_dates=True)

    monkeypatch.chdir(tmp_path)
    table = panel(steps=112)
    known, newer = table.filter(pl.col("when") < month(100)), table.filter(pl.col("when") >= month(100))
    known.write_csv("known.csv")
    newer.write_csv("newer.csv")
    models = " ".join(f"--model {name}" for name in QUICK)
    printed = command(f"select known.csv --target y --time when --groups site --horizon 4 --study s {models}")
    assert "Validation RMSE by lead" in printed and "foldwise forecast s" in printed
    printed, forecasts = forecast()
    assert "still sealed" in printed and forecasts["when"].min() == month(80)
    assert "forecasts of 60 sealed rows" in command("test s")
    printed, forecasts = forecast()
    assert "all 300 rows" in printed and forecasts["when"].min() == month(100)
    # The final model is the one that all the rows would have given.
    whole = fw.evaluate(dataset(known), QUICK[2]).select().fit().forecast().to_polars()
    assert forecasts["predicted"].to_numpy() == pytest.approx(whole["predicted"].to_numpy())
    page = (tmp_path / "s/report.html").read_text("utf-8")
    assert 'id="plot-forecasts"' in page and f"start from {month(99)}" in page
    assert "beyond the horizon" in command("predict s newer.csv -o out.csv", 2)
    assert forecast("--observed newer.csv")[1]["when"].min() == month(112)
    scores = json.loads(command("score s newer.csv --json"))
    assert (scores["rows"], scores["forecasts"]) == (36, 3 * (12 * 4 - 6)) and 0.8 < scores["score"] < 1.8
    assert "in the study already" in command("score s known.csv", 2)


@pytest.mark.slow
def test_a_slip_in_the_test_rows_is_not_forecast_from():
    is_slip = (pl.col("site") == "s0") & (pl.col("when") == month(94))
    table = panel().with_columns(y=pl.when(is_slip).then(8_765).otherwise("y"))
    study = fw.Study(dataset(table, 1))
    selection = study.evaluate(QUICK[2]).select()
    assert study.test(selection).to_dict()["further"]["wild_count"] == 1
    assert selection.fit("all").forecast().to_polars()["predicted"].abs().max() < 15
