"""Formulas' fits and effects, against glmmTMB, textbook formulas and simulation."""

import importlib
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit

import foldwise as fw
from foldwise.cli import run
from foldwise.models.mixed import likelihood
from foldwise.report import methods, text
from foldwise.running import RunSettings
from foldwise.selection.held_out import HeldOut

pytestmark = pytest.mark.slow

MODELS = {"gaussian": "linear", "binomial": "logistic", "poisson": "poisson", "nbinom2": "negbin"}


def evaluate(table, target, *models, **roles):
    data = fw.Dataset(table, target=target, features=["elev", "wind", "habitat"], **roles)
    return fw.evaluate(data, list(models), cv=3, n_jobs=1)


def select(table, target, *models, **roles):
    return evaluate(table, target, *models, **roles).select(learning_curve=False)


def column(selection, name):
    return np.array([term[name] for term in selection.effects.to_records()], dtype=float)


@pytest.mark.parametrize("name", ["contraception", "owls", "quine", "sleep", "sleep_intercept", "ticks"])
def test_the_fit_is_glmmtmbs(name, shared):
    golden = json.loads((shared / f"golden/mixed/{name}.json").read_text())
    target, terms = golden["formula"].split(" ~ ")
    table = pl.read_csv(shared / "golden/mixed" / golden["table"])
    model = f"{MODELS[golden['family']]} ~ {terms}"
    selection = fw.evaluate(fw.Dataset(table, target=target), [model], cv=3, n_jobs=1).select()
    effects, fitted = selection.effects.to_dict(), selection.fit()
    names = [term["term"].replace("[", "").replace("]", "").lower() for term in effects["terms"]]
    assert names == [name.lower() for name in golden["coefficients"]]
    estimates, errors = (np.array(list(golden[key].values())) for key in ("coefficients", "standard_errors"))
    assert np.abs((column(selection, "estimate") - estimates) / errors).max() < 0.05
    assert column(selection, "se") == pytest.approx(errors, rel=0.05)
    sds = [sd for group in dict(golden["random_sd"]).values() for sd in group.values()]
    assert [effect["sd"] for effect in effects["random"]] == pytest.approx(sds, rel=0.01)
    assert (effects["residual_sd"] or effects["size"] or 0) == pytest.approx(
        golden["dispersion"] or 0, rel=0.01
    )

    def predict(rows):
        return fitted.predict_proba(rows)[:, 1] if fitted.classes else fitted.predict(rows)

    assert predict(table) == pytest.approx(golden["known_group"], rel=0.01)
    new_groups = table.with_columns(pl.lit("new").alias(group) for group in golden["random_sd"])
    typical, sd = np.array(golden["typical_group"]), np.linalg.norm(sds)
    if golden["family"] == "binomial":
        draws = sd * stats.norm.ppf(np.linspace(0, 1, 1001)[1::2])
        typical = expit(np.log(typical / (1 - typical))[:, None] + draws).mean(axis=1)
    elif golden["family"] != "gaussian":
        typical = typical * np.exp(sd**2 / 2)
    assert predict(new_groups) == pytest.approx(typical, rel=0.01)


def test_least_squares_has_the_textbook_errors_in_the_predictors_units(birds):
    selection = select(birds, "mass", "linear ~ elev")
    line = stats.linregress(birds["elev"], birds["mass"])
    assert column(selection, "estimate") == pytest.approx([line.intercept, line.slope])
    assert column(selection, "se") == pytest.approx([line.intercept_stderr, line.stderr])
    assert column(selection, "high")[1] == pytest.approx(line.slope + stats.t.ppf(0.975, 148) * line.stderr)


def test_with_groups_a_sites_predictor_has_the_errors_of_the_sites_means(birds):
    selection = select(birds.with_columns(wind=pl.col("site") % 2), "mass", "linear ~ wind", groups="site")
    means = birds.group_by("site").agg(pl.col("mass").mean()).sort("site")["mass"].to_numpy()
    interval = stats.ttest_ind(means[1::2], means[::2]).confidence_interval()
    assert [column(selection, end)[1] for end in ("low", "high")] == pytest.approx(list(interval))


def test_groups_count_where_the_random_effect_is_of_something_else(birds):
    models = ["linear ~ elev + (1|site)", "linear ~ elev + (1|year)"]
    right, other = (column(select(birds, "mass", model, groups="site"), "se")[1] for model in models)
    assert other == pytest.approx(right, rel=0.3)
    assert column(select(birds, "mass", models[1]), "se")[1] < 0.6 * right


@pytest.mark.parametrize(
    "only",
    [
        "linear ~ x + z 30 groups",
        "poisson ~ x + z + (1|site) 30 sites, effort",
        "linear ~ x + z 200 places, alike over 0.1",
    ],
)
def test_intervals_cover(only, root, monkeypatch):
    monkeypatch.syspath_prepend(root / "benchmarks")
    benchmark = importlib.import_module("hypotheses")
    (design,) = (design for design in benchmark.DESIGNS if only == f"{design.formula} {design.name}")
    assert 0.91 < np.mean([benchmark.covers(design, number) for number in range(120)]) < 0.985


def test_effects_come_from_the_complete_rows_and_are_for_the_positive_class(birds):
    gappy = birds.with_columns(wind=pl.when(pl.col("trust") < 1.7).then("wind"))
    ours = select(gappy, "seen", "logistic ~ wind", positive=0)
    complete = select(gappy.drop_nulls(), "seen", "logistic ~ wind")
    assert column(ours, "estimate") == pytest.approx(-column(complete, "estimate"))
    assert ours.effects.to_dict()["incomplete"] == gappy["wind"].null_count() > 0


def test_a_term_that_the_rows_cant_tell_has_no_estimate(birds):
    table = birds.with_columns(count=pl.when(habitat="wet").then(0).otherwise("count"))
    terms = select(table, "count", "poisson ~ habitat + elev + I(elev/1000)").effects.to_dict()["terms"]
    assert [term["lacking"] for term in terms] == [None, "unbounded", None, None, "aliased"]


def test_an_offset_is_the_effort(birds):
    stated = select(birds, "count", "negbin ~ wind + offset(log(hours))")
    declared = select(birds, "count", "negbin ~ wind", effort="hours")
    assert stated.effects.to_records() == declared.effects.to_records()


@pytest.mark.parametrize(
    ("model", "target"), [("linear", "mass"), ("ridge", "mass"), ("poisson", "count"), ("logistic", "seen")]
)
def test_formulas_use_the_engines_and_equal_refitting(model, target, birds):
    fast = evaluate(birds, target, f"{model} ~ poly(elev, 2) + wind*habitat", weights="trust").held_out
    slow = HeldOut.run(fast.candidates, fast.data, fast.folds, RunSettings(fast=False))
    assert fast.engines[0] != "refit" == slow.engines[0]
    kind = "proba" if fast.data.classes else "predicted"
    assert getattr(fast.blocks[0], kind)[0] == pytest.approx(getattr(slow.blocks[0], kind)[0], rel=1e-5)


def test_terms_learn_inside_each_fold(birds):
    """A held-out row's wild value would move the knots, and so the other held-out rows' predictions."""
    folds = [(np.arange(100), np.arange(100, 150))]
    predicted = [
        fw.evaluate(fw.Dataset(table, target="mass"), ["linear ~ ns(wind, 3)"], cv=folds)
        .held_out.blocks[0]
        .predicted[0, :-1]
        for table in (birds, birds.with_columns(birds["wind"].clone().scatter(149, 40.0)))
    ]
    assert predicted[0] == pytest.approx(predicted[1])


@pytest.mark.parametrize("same_groups", [False, True])
def test_an_interval_is_only_for_the_kind_of_group_that_was_held_out(same_groups, birds):
    roles = {"groups": "site", "same_groups": same_groups, "effort": "hours"}
    model = select(birds, "count", "poisson ~ elev + wind + (1|site)", **roles).fit()
    rows = birds[[7, 7]].with_columns(site=pl.Series([101, 500]))
    known, new = model.predict(rows)
    assert known != pytest.approx(new, rel=0.01)
    assert np.isfinite(model.predict_interval(rows, level=0.8)[:, 0]).tolist() == [
        same_groups,
        not same_groups,
    ]


def test_overdispersed_counts_get_a_finding_that_names_negbin(birds):
    def remedies(model):
        findings = select(birds, "count", model, effort="hours").findings
        return [finding["remedy"] for finding in findings if finding["code"] == "overdispersion"]

    assert "negbin" in remedies("poisson ~ elev + wind")[0]
    assert remedies("negbin ~ elev + wind") == remedies("poisson ~ elev + wind + (1|site)") == []


def test_the_hypotheses_and_effects_are_printed_drawn_and_exported(birds, tmp_path, capsys):
    birds.write_csv(tmp_path / "birds.csv")
    study, output = str(tmp_path / "study"), tmp_path / "effects.csv"
    models = ["--model", "<b>null=linear ~ 1", "--model", "full=linear ~ elev + wind + (1|site)"]
    options = ["--target", "mass", "--cv", "3", "--jobs", "1", "--study", study]
    assert run(["select", str(tmp_path / "birds.csv"), *models, *options]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "The hypotheses" in printed and "Term Estimate SE 95% interval" in printed
    stored, page = fw.open_study(study), (tmp_path / "study/report.html").read_text("utf-8")
    full, null = stored.hypotheses
    assert (full["label"], null["formula"]) == ("full", "linear ~ 1")
    assert null["low"] < null["difference"] == pytest.approx(null["score"] - full["score"])
    assert {"hypotheses", "effects"} <= set(stored.plots) and "<b>null" not in page
    assert "were estimated by maximum likelihood" in page and "intercepts of site (30 groups)" in page
    assert run(["effects", study, "-o", str(output)]) == 0
    assert pl.read_csv(output).to_dicts() == stored.effects.to_records()
    with pytest.raises(fw.SealError):
        stored.effects_from("all")
    stored.test()
    assert stored.effects_from("all").to_dict()["rows"] == 150


def test_a_stored_formula_is_read_as_any_other(birds, tmp_path):
    study = fw.Study(fw.Dataset(birds, target="mass"), cv=3, path=tmp_path / "study")
    recipe = study.evaluate(["linear ~ elev"]).held_out.candidates[0].to_recipe()
    with pytest.raises(fw.InputError, match="no function for formulas"):
        fw.models.Candidate.from_recipe(recipe | {"formula": "eval(elev)"}, study.data)


def test_without_gpboost_the_message_names_the_extra(birds, monkeypatch):
    monkeypatch.setitem(sys.modules, "gpboost", None)
    likelihood.gpboost.cache_clear()
    assert select(birds, "count", "negbin ~ wind").effects is not None
    with pytest.raises(fw.InputError, match=r"\[mixed\]"):
        evaluate(birds, "count", "negbin ~ wind + (1|site)")


def test_gpboost_prints_nothing_from_another_thread(capfd, caplog, monkeypatch):
    caplog.set_level("INFO", logger="gpboost")
    monkeypatch.setitem(likelihood._OPTIMISER, "trace", True)
    likelihood.gpboost()
    groups = likelihood.RandomColumns(np.arange(30) % 5, True, None)
    problem = likelihood.MixedProblem(
        "gaussian", np.ones((30, 1)), np.sin(np.arange(30)), None, None, [groups]
    )
    with ThreadPoolExecutor(1) as pool:
        pool.submit(likelihood.maximise_likelihood, problem).result()
    assert "[GPBoost]" not in capfd.readouterr().out and "[GPBoost]" in caplog.text


@pytest.mark.parametrize("random", ["", " + (1|site)"])
def test_negbin_is_poisson_where_counts_vary_less_than_that(random, birds):
    table = birds.with_columns(count=(3 + pl.col("wind") + pl.col("site") % 4).round().clip(0))
    negbin, poisson = (select(table, "count", f"{model} ~ wind{random}") for model in ("negbin", "poisson"))
    assert column(negbin, "estimate") == pytest.approx(column(poisson, "estimate"), rel=1e-4)
    assert "Poisson's model" in repr(negbin.effects)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("negbin:transform=log1p", "no transform"),
        ("poisson:transform=log1p ~ wind", "log link already"),
        ("ridge ~ wind + (1|site)", "has random effects"),
        ("linear ~ wind + offset(log(hours))", "needs a log link"),
        ("linear ~ wind + (1|site/habitat)", "make the same groups"),
        ("poisson ~ log(wind)", "has no value"),
        ("poisson ~ log1p(count)", "can't predict itself"),
        ("poisson ~ log(habitat)", "holds categories"),
    ],
)
def test_what_the_model_or_the_rows_cant_take_is_refused(model, message, birds):
    with pytest.raises(fw.InputError, match=message):
        evaluate(birds, "count", model)


@pytest.mark.parametrize("model", ["linear ~ elev + valley", "linear ~ valley", "linear:features=valley"])
def test_the_check_for_undeclared_groups_may_take_a_models_column_away(model, birds):
    valley = pl.col("site") // 3
    table = birds.select(
        "elev", valley=pl.format("v{}", valley), slope=pl.col("elev").sin(), mass=valley + pl.col("wind")
    )
    selection = fw.evaluate(fw.Dataset(table, target="mass"), [model], cv=3, n_jobs=1).select()
    assert "valley" in selection.to_dict()["selected"]["features"]


def test_a_row_with_an_undefined_term_is_not_said_to_lack_predictors(birds, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    study = fw.Study(fw.Dataset(birds["mass", "elev"], target="mass"), path="birds.study", cv=2)
    study.select(["linear ~ log(elev)"], n_jobs=1, learning_curve=False)
    pl.DataFrame({"elev": [0, 500]}).write_csv("new.csv")
    assert run(["predict", "birds.study", "new.csv", "-o", "out.csv"]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert "since a term of the formula has no value" in said and "lack all" not in said


def test_a_factor_of_dates_is_labelled_with_dates(birds):
    table = birds.select("mass", "elev", date=pl.date("year", 1, 1))
    evaluation = fw.evaluate(fw.Dataset(table, target="mass"), ["linear ~ factor(date)"], cv=3, n_jobs=1)
    effects = evaluation.select(learning_curve=False).to_dict()["effects"]
    assert effects["terms"][1]["term"] == "date[2011-01-01]"
    assert effects["references"] == {"date": "2010-01-01"}


@pytest.mark.parametrize("limit", [" ~ ", ":features="])
def test_the_words_name_only_the_predictors_that_were_tried(limit, birds):
    selection = select(birds, "mass", f"linear{limit}elev", f"ridge{limit}wind", "baseline")
    assert text.subject(selection.to_dict()).startswith("Predicting mass from elev and wind;")
    assert "Other candidates also used wind." in methods.paragraph(selection.to_dict())


@pytest.mark.parametrize("groups", ["site", "site,habitat"])
@pytest.mark.parametrize(
    ("terms", "remedy"), [("trust", "to its formula"), ("1 + (1|site:habitat)", "Collect")]
)
def test_a_formula_is_told_to_add_the_groups_only_if_it_lacks_them(groups, terms, remedy, birds):
    data = fw.Dataset(birds, target="mass", features=["trust"], groups=groups, same_groups=True)
    result = fw.evaluate(data, [f"linear ~ {terms}"], cv=3, n_jobs=1).select(learning_curve=False).to_dict()
    (finding,) = (entry for entry in result["findings"] if entry["code"] == "no-better-than-baseline")
    assert remedy in finding["remedy"]


@pytest.mark.parametrize("groups", [None, "site"])
def test_numbered_sites_are_labels_in_a_formula_too(groups, birds):
    table = birds.select("site", "wind", "mass", day=pl.date("year", 5, 1))
    data = fw.Dataset(table, target="mass", groups=groups)
    result = fw.evaluate(data, ["linear ~ site + day"], cv=3, n_jobs=1).select(learning_curve=False).to_dict()
    assert [term["term"] for term in result["effects"]["terms"][1:3]] == ["site[101]", "site[102]"]
    assert not [note for note in result["notes"] if "left out" in note or "not used" in note]


@pytest.mark.parametrize(
    ("terms", "name", "unseen"),
    [
        ("wind + factor(year)", "year", pl.col("year") == 2012),
        ("habitat*factor(year)", "habitat:year", (pl.col("year") == 2012) & (pl.col("habitat") == "wet")),
    ],
)
def test_a_new_number_in_a_factor_or_a_new_combination_is_a_new_category(terms, name, unseen, birds):
    model = select(birds.filter(~unseen), "mass", f"linear ~ {terms}").fit()
    rows = birds[[6, 7]]
    assert model.outside_area(rows).tolist() == [False, True]
    assert np.isfinite(model.predict_interval(rows)[:, 0]).tolist() == [True, False]
    assert f"{name!r} has a category that no training row had in 1 of 2" in model.gaps(rows)[0]


@pytest.mark.parametrize("random", ["", " + (1|site)"])
def test_errors_follow_blocks_where_residuals_are_alike_in_space(random):
    """`z` and what the formula lacks are both smooth, so 144 places are far fewer than 144 replicates."""
    rng, site = np.random.default_rng(0), np.repeat(np.arange(144), 2)
    east, north = np.divmod(site, 12)
    table = pl.DataFrame({"site": site, "east": east, "north": north, "z": np.sin(east / 3) + north / 6})

    def effects(level):
        rows = table.with_columns(y=level + rng.normal(0, 0.3, len(site)))
        data = fw.Dataset(rows, target="y", features=["z"], coords=("east", "north"), crs="planar")
        return fw.evaluate(data, [f"linear ~ z{random}"], cv=3, n_jobs=1).select(learning_curve=False).effects

    smooth = np.cos(east / 2) * np.cos(north / 3) + np.sin(north / 2)
    alike, chequered = effects(smooth), effects(np.abs(smooth) * (-1) ** (east + north))
    assert "6 spatial blocks" in repr(alike)
    assert "block" not in repr(chequered)
    assert alike.to_records()[1]["se"] > chequered.to_records()[1]["se"]


@pytest.mark.parametrize("model", ["poisson ~ habitat", "negbin ~ habitat + (1|year)"])
def test_a_level_of_zeros_does_not_drag_a_new_category_to_zero(model, birds):
    table = birds.with_columns(count=pl.when(pl.col("habitat") == "wet").then(0).otherwise("count"))
    rows = pl.DataFrame({"habitat": ["open", "wood", "bog"], "year": 2010})
    in_open, in_wood, in_new = select(table, "count", model).fit().predict(rows)
    assert in_new == pytest.approx(np.sqrt(in_open * in_wood))


def test_a_test_row_in_which_a_term_has_no_value_is_left_out_of_the_effects(birds):
    is_test = pl.int_range(150) >= 120
    table = birds.select(
        "mass", elev=pl.when(pl.int_range(150) == 149).then(0).otherwise("elev"), part=is_test
    )
    study = fw.Study(fw.Dataset(table, target="mass"), test_column="part", test_value=True)
    final = study.test(study.evaluate(["linear ~ log(elev)"], cv=3).select(learning_curve=False))
    expected = stats.linregress(np.log(table["elev"][:149]), table["mass"][:149])
    assert final.effects_from("all").to_records()[1]["estimate"] == pytest.approx(expected.slope)


def test_plots_1_1_and_1_10_are_two_groups(birds, tmp_path):
    plots = pl.Series(["1.1", "1.10", "1.2", "1.20", "1.3"] * 30)
    table = birds.select("wind", plot=plots, mass=pl.col("trust") / 10 + pl.col("year") % 5)
    table.write_csv(path := tmp_path / "plots.csv")
    selection = fw.evaluate(fw.Dataset(path, target="mass"), ["linear ~ wind + (1|plot)"], cv=3).select()
    assert selection.effects.random[0]["count"] == 5
    assert selection.fit().predict(path) == pytest.approx(table["mass"].to_numpy(), abs=0.1)
